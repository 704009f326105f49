// Package iprange reads the addresses and CIDR ranges that a spec lists.
package iprange

import (
	"fmt"
	"net/netip"
	"slices"
)

// A Set is the addresses in any of its ranges.
type Set []netip.Prefix

// Parse reads addresses, such as 10.1.2.3, and ranges, such as 10.0.0.0/8.
func Parse(entries ...string) (Set, error) {
	var set Set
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
func (s Set) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(s, func(p netip.Prefix) bool { return p.Contains(addr) })
}
