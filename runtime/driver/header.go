package driver

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Credential reports whether a canonical header name carries the caller's
// credentials, which a listener keeps out of the message.
func Credential(name string) bool {
	switch name {
	case "Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "Api-Key":
		return true
	}
	return false
}

// AppendForwarded appends the fields of h that may travel to another hop. The
// rest describe one connection, or prove who was on it.
func AppendForwarded(dst, h message.Header) message.Header {
	var listed []string // Connection can name more
	for _, f := range h {
		if f.Name == "Connection" {
			for name := range strings.SplitSeq(f.Value, ",") {
				listed = append(listed, message.CanonicalName(strings.TrimSpace(name)))
			}
		}
	}
	for _, f := range h {
		switch f.Name {
		case "Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect",
			"Host", "Content-Length", "Accept-Encoding", "Proxy-Authenticate", "Proxy-Authorization", "Authorization", "Cookie":
		default:
			if !slices.Contains(listed, f.Name) {
				dst = append(dst, f)
			}
		}
	}
	return dst
}
