package netrule

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
)

var (
	errUnlisted = errors.New("is not in egress.allow")
	errPrivate  = errors.New("is not a public address; list its range in egress.allow, or set egress.allow_private")
)

// Egress decides where a URL that depends on the message may lead, and looks nothing up.
// The zero Egress permits every public address.
type Egress struct {
	AllowPrivate bool

	ranges []netip.Prefix
	names  []string // a wildcard keeps its leading dot
}

// Allow adds a host name, *.suffix, an address or a CIDR range.
func (r *Egress) Allow(entry string) error {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		r.ranges = append(r.ranges, prefix)
		return nil
	}
	if addr, err := netip.ParseAddr(entry); err == nil {
		addr = plain(addr)
		r.ranges = append(r.ranges, netip.PrefixFrom(addr, addr.BitLen()))
		return nil
	}
	name, wildcard := strings.CutPrefix(canonical(entry), "*.")
	if slices.Contains(strings.Split(name, "."), "") || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return errors.New("must be a host name, *.suffix, an IP address or a CIDR range, with no scheme, port or path")
	}
	if wildcard {
		name = "." + name
	}
	r.names = append(r.names, name)
	return nil
}

// CheckHost refuses a host that no address could make acceptable. An error's text follows the host's name.
func (r *Egress) CheckHost(host string) error {
	if len(r.ranges) == 0 && !r.admits(host) {
		return errUnlisted
	}
	return nil
}

// Check decides on one address of host. An error's text follows the host's name.
func (r *Egress) Check(host string, addr netip.Addr) error {
	switch addr = plain(addr); {
	case within(r.ranges, addr):
		return nil
	case !r.admits(host):
		return errUnlisted
	case !r.AllowPrivate && !public(addr):
		return errPrivate
	}
	return nil
}

func (r *Egress) admits(host string) bool {
	host = canonical(host)
	return len(r.names)+len(r.ranges) == 0 || slices.ContainsFunc(r.names, func(name string) bool {
		return host == name || name[0] == '.' && strings.HasSuffix(host, name)
	})
}

func canonical(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func plain(addr netip.Addr) netip.Addr { return addr.WithZone("").Unmap() }

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

var (
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// internal lists what netip takes for global and is not.
	internal = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("168.63.129.16/32"), // the host of an Azure machine
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("fec0::/10"),
		netip.MustParsePrefix("64:ff9b:1::/48"), // a site's own NAT64
	}
)

func public(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		b := addr.As16()
		addr = netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !within(internal, addr)
}
