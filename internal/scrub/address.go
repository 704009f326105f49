package scrub

import (
	"net/netip"
	"strings"
)

// email matches an address, also with its @ escaped as in a link.
func email(p place) int {
	if !startsWord(p.rest) {
		return 0
	}
	at := span(p.rest, 128, func(r rune) bool { return isWord(r) || strings.ContainsRune("._%+-'", r) })
	start := at + 1
	if !strings.HasPrefix(p.rest[at:], "@") {
		if at = strings.Index(p.rest[:at], "%40"); at < 0 {
			return 0
		}
		start = at + len("%40")
	}
	domain := p.rest[start:]
	domain = domain[:span(domain, 255, func(r rune) bool { return isWord(r) || r == '.' || r == '-' })]
	// A domain ends in a label that starts with two letters. That rules out react@18.2.0.
	for {
		dot := strings.LastIndexByte(domain, '.')
		if dot <= 0 {
			return 0
		}
		top := strings.TrimRight(domain[dot+1:], "-")
		if len(top) >= 2 && startsWord(top) && !isDigit(top[0]) && !isDigit(top[1]) {
			return start + dot + 1 + len(top)
		}
		domain = domain[:dot]
	}
}

// ip matches an IPv4 or IPv6 address, without its port.
func ip(p place) int {
	if n := ipv6(p); n > 0 {
		return n
	}
	if !isDigit(p.rest[0]) || endsInNumber(p.before, ".") {
		return 0
	}
	text := p.rest[:span(p.rest, 20, func(r rune) bool { return r == '.' || '0' <= r && r <= '9' })]
	text = strings.TrimRight(text, ".")
	if strings.Count(text, ".") != 3 || !isAddress(text) || startsWord(p.rest[len(text):]) || isVersion(p) {
		return 0
	}
	return len(text)
}

func ipv6(p place) int {
	text := p.rest[:span(p.rest, 48, func(r rune) bool {
		return '0' <= r && r <= ':' || r == '.' || 'a' <= r|0x20 && r|0x20 <= 'f'
	})]
	if strings.Count(text, ":") < 2 || endsInNumber(p.before, ":") {
		return 0
	}
	text = strings.TrimRight(text, ".")
	if !strings.HasSuffix(text, "::") {
		text = strings.TrimSuffix(text, ":")
	}
	// Short ones, such as ::2 or a::b, are more often code.
	if len(text) < len("fe80::1") || !strings.ContainsAny(text, digits) || !isAddress(text) || startsWord(p.rest[len(text):]) {
		return 0
	}
	return len(text)
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// isVersion reports whether the text before p announces a version, as "version" and "Chrome/" do.
func isVersion(p place) bool {
	if product, ok := strings.CutSuffix(p.before, "/"); ok {
		product = product[max(0, len(product)-20):]
		product = product[strings.LastIndexByte(product, ' ')+1:]
		return product != "" && isUpper(product[0]) && !strings.Contains(product, "/")
	}
	cues := []string{"v", "ver", "version", "build", "release", "firmware", "fw", "section"}
	return p.follows(1, cues...) || p.follows(1, "is") && p.follows(2, cues...)
}
