package auth

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/netrule"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// IPAllow demands that the caller's address be in allow. That is the socket's
// peer, unless trustedProxies holds it.
func IPAllow(allow, trustedProxies []string) Option {
	return func(_ *driver.Host, g *Guard) error {
		allowed, err := netrule.ParseRange(allow...)
		if err != nil {
			return fmt.Errorf("auth.ip_allow: %w", err)
		}
		proxies, err := netrule.ParseRange(trustedProxies...)
		if err != nil {
			return fmt.Errorf("auth.trusted_proxies: %w", err)
		}
		g.Checks = append(g.Checks, func(r Request) (BodyCheck, error) {
			switch addr := caller(r, proxies); {
			case !addr.IsValid():
				return nil, errors.New("ip_allow: the caller's address is malformed")
			case !allowed.Contains(addr):
				return nil, fmt.Errorf("ip_allow: %v is not listed", addr)
			}
			return nil, nil
		})
		return nil
	}
}

// caller follows X-Forwarded-For from the right for as long as a trusted proxy
// wrote it. Whatever is further left, the caller may have made up.
func caller(r Request, proxies netrule.Ranges) netip.Addr {
	addr := parseHop(r.RemoteAddr)
	for _, f := range slices.Backward(r.Header) {
		if f.Name != "X-Forwarded-For" {
			continue
		}
		for end := len(f.Value); end >= 0 && proxies.Contains(addr); {
			comma := strings.LastIndexByte(f.Value[:end], ',')
			addr, end = parseHop(strings.TrimSpace(f.Value[comma+1:end])), comma
		}
	}
	return addr
}

// parseHop reads an address with or without a port. It returns the zero Addr for anything else.
func parseHop(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr()
	}
	addr, _ := netip.ParseAddr(text)
	return addr
}
