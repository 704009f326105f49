package outbound

import (
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// TLS reads the files of s each time that a client opens, as at a reload.
func TLS(s settings.TLS) httpclient.Option {
	return func(setup *httpclient.Setup) (err error) {
		setup.TLS, err = tlsconf.Client(&s)
		return err
	}
}
