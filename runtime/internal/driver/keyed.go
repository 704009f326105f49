package driver

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// A Keyed destination shows its keys, so that `hikyakuc diff` can render the templates among them.
type Keyed interface {
	// Keys returns what it was made from. It need not be open.
	Keys() settings.Driver
}
