package httpout

import (
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns a destination that sends with net/http.
func New(s settings.HTTP, options ...httpclient.Option) driver.Destination {
	return &destination{settings: s, engine: nethttp.Engine, options: options}
}
