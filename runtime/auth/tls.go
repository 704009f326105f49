package auth

import (
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// TLS makes a listener speak TLS. Only an explicit "enabled: false" with no
// other key leaves it in the clear: variables that are unset by mistake do not.
func TLS(s settings.TLS) Option {
	return func(_ *driver.Host, g *Guard) (err error) {
		if g.ChecksOnly {
			return nil
		}
		keys := s
		if keys.Enabled == nil {
			keys.Enabled = new(true)
		}
		g.TLS, err = tlsconf.Server(&keys)
		g.TLSKeys = settings.TLS{CertFile: s.CertFile, KeyFile: s.KeyFile, ClientCAFile: s.ClientCAFile}
		return err
	}
}
