// Package netrule has the rules on addresses that the compiler and relays both apply: who may call, and where a request may go.
package netrule

import (
	"fmt"
	"net/netip"
	"slices"
)

// Ranges is a set of addresses.
type Ranges []netip.Prefix

// ParseRange reads addresses, such as 10.1.2.3, and ranges, such as 10.0.0.0/8.
func ParseRange(entries ...string) (Ranges, error) {
	var set Ranges
	for _, text := range entries {
		p, err := netip.ParsePrefix(text)
		if addr, notOne := netip.ParseAddr(text); notOne == nil {
			p = netip.PrefixFrom(addr, addr.BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("%q is neither an IP address nor a CIDR range, such as 10.0.0.0/8", text)
		}
		if p.Addr().Is4In6() && p.Bits() >= 96 {
			p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
		}
		set = append(set, p)
	}
	return set, nil
}

// Contains reports whether addr is in s, whatever its zone, and whether or not it is mapped to IPv6.
func (s Ranges) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(s, func(p netip.Prefix) bool { return p.Contains(addr) })
}
