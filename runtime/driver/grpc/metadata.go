// Package grpc serves and calls gRPC methods of any shape, with no generated code.
//
// Messages are JSON inside the relay. Their types come from descriptors that
// the compiler has built in, or from the server's reflection. A caller is told
// OK only once its message is on disk or has its outcome.
package grpc

import (
	"encoding/base64"
	"regexp"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// isOwn reports whether a key, in lower case, belongs to the protocol.
func isOwn(key string) bool {
	return strings.HasPrefix(key, ":") || strings.HasPrefix(key, "grpc-") || key == "content-type"
}

// headerOf returns metadata as a header, with binary values in base64.
func headerOf(md metadata.MD) (h message.Header) {
	for key, values := range md {
		for _, text := range values {
			if strings.HasSuffix(key, "-bin") {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			}
			if !isOwn(key) {
				h = append(h, message.Field{Name: message.CanonicalName(key), Value: text})
			}
		}
	}
	return h
}

var metadataKey = regexp.MustCompile(`^[a-z0-9_.-]+$`)

// metadataOf returns the fields of h that metadata can carry.
func metadataOf(h message.Header) metadata.MD {
	md, _ := carried(h)
	return md
}

// carried is [metadataOf], with the number of fields that are left out for their characters.
func carried(h message.Header) (md metadata.MD, leftOut int) {
	md = metadata.MD{}
	for _, f := range h {
		key, text := strings.ToLower(f.Name), f.Value
		fits := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
		if strings.HasSuffix(key, "-bin") {
			data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
			text, fits = string(data), err == nil
		}
		switch {
		case isOwn(key) || hop.Framing(f.Name) || key == "host" || key == "user-agent" || key == "content-encoding":
		case fits && metadataKey.MatchString(key):
			md[key] = append(md[key], text)
		default:
			leftOut++
		}
	}
	return md, leftOut
}
