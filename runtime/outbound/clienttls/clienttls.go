// Package clienttls gives an HTTP client its own authorities and certificate.
package clienttls

import (
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New reads the files of s each time that a client opens, as at a reload.
func New(s settings.TLS) httpclient.Option {
	return func(setup *httpclient.Setup) (err error) {
		setup.TLS, err = tlsconf.Client(&s)
		return err
	}
}
