package httpout

import "github.com/hikyakuc/hikyakuc/runtime/settings"

func (d *destination) Keys() settings.Driver { return &d.settings }
