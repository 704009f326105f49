package fault

import "github.com/hikyakuc/hikyakuc/runtime/settings"

func (d *destination) Keys() settings.Driver { return &settings.FaultOutput{Fault: d.settings} }
