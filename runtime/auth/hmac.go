package auth

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// longestLabel bounds what is cut from a signature when no prefix is set, as in "sha256=".
const longestLabel = 9

// HMAC demands a signature of the body alone.
func HMAC(s settings.HMACAuth) Option {
	decode := hex.DecodeString
	if s.Encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	plain := ofBody("hmac", message.CanonicalName(s.Header), decode, func(text string) string {
		if i := strings.IndexByte(text, '='); s.Prefix == "" && i > 0 && i <= longestLabel {
			return text[i+1:]
		}
		return strings.TrimPrefix(text, s.Prefix)
	})
	switch s.Algo {
	case "sha1":
		plain.hash = sha1.New
	case "sha512":
		plain.hash = sha512.New
	}
	check := plain.option(s.Secret, s.PreviousSecret)
	return func(h *driver.Host, g *Guard) error {
		g.SignatureHeader = message.CanonicalName(s.Header)
		return check(h, g)
	}
}

// ofBody returns the scheme in which a header, once trimmed, is the body's HMAC-SHA256.
func ofBody(name, header string, decode decoder, trim func(string) string) scheme {
	return scheme{name: name, hash: sha256.New, read: func(r Request) (claim, error) {
		return claimOf(header, "", decode, trim(r.Header.Get(header)))
	}}
}
