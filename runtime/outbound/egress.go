package outbound

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/netrule"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The guard resolves each host itself and dials the very address that it has
// checked, so a name cannot change its meaning in between. Redirects pass it too.

const (
	dialTimeout = 30 * time.Second
	// An address that is not the last gets this long, so that a dead one leaves time for the others.
	turnTimeout = 2 * time.Second
)

// Egress guards every connection of a client. A refusal is permanent, and has the tag egress.
func Egress(s settings.Egress) httpclient.Option {
	return guard{lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}.option(s)
}

type guard struct {
	rules  netrule.Egress
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func (g guard) option(s settings.Egress) httpclient.Option {
	return func(setup *httpclient.Setup) error {
		g := g
		g.rules.AllowPrivate = s.AllowPrivate
		for i, entry := range s.Allow {
			if err := g.rules.Allow(entry); err != nil {
				return fmt.Errorf("egress.allow[%d] %w", i, err)
			}
		}
		setup.Guard = g.connect
		return nil
	}
}

func (g *guard) connect(ctx context.Context, network, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.permitted(ctx, host)
	for i, addr := range addrs {
		limit := turnTimeout
		if i == len(addrs)-1 {
			limit = dialTimeout
		}
		turn, cancel := context.WithTimeout(ctx, limit)
		conn, err = g.dial(turn, network, net.JoinHostPort(addr.Unmap().String(), port))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// permitted returns some addresses of host, or an error.
func (g *guard) permitted(ctx context.Context, host string) (addrs []netip.Addr, _ error) {
	refusal := g.rules.CheckHost(host) // first, as a look-up also carries data out
	if refusal == nil {
		all, err := g.lookup(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		refusal = errors.New("has no address")
		for _, addr := range all {
			if err := g.rules.Check(host, addr); err != nil {
				refusal = err
			} else {
				addrs = append(addrs, addr)
			}
		}
	}
	if addrs == nil {
		return nil, driver.Fail(driver.Permanent, fmt.Errorf("egress: %s %w", host, refusal), "egress")
	}
	return addrs, nil
}
