package driver

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Received returns the fields of a request that belong in its message, reusing
// h. It leaves out the caller's credentials, and the fields that Connection
// says are for this hop. Those go now, so that a caller cannot name one that
// the relay sets later.
func Received(h message.Header) message.Header {
	var listed []string
	for _, f := range h {
		if f.Name == "Connection" && !strings.EqualFold(f.Value, "keep-alive") {
			for name := range strings.SplitSeq(f.Value, ",") {
				listed = append(listed, message.CanonicalName(strings.TrimSpace(name)))
			}
		}
	}
	return slices.DeleteFunc(h, func(f message.Field) bool {
		switch f.Name {
		case "Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "Api-Key":
			return true
		}
		return slices.Contains(listed, f.Name)
	})
}

// AppendForwarded appends the fields of h that may travel to another hop.
func AppendForwarded(dst, h message.Header) message.Header {
	for _, f := range h {
		if !hop.Only(f.Name) {
			dst = append(dst, f)
		}
	}
	return dst
}
