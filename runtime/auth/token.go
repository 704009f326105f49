package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Bearer demands one of some tokens in the Authorization header.
func Bearer(s settings.BearerAuth) Option {
	return func(_ *driver.Host, g *Guard) error {
		g.Checks = append(g.Checks, oneOf("bearer", s.Tokens, Request.Bearer))
		return nil
	}
}

// APIKey demands one of some keys in a header, or failing that, in the query.
func APIKey(s settings.APIKeyAuth) Option {
	return func(_ *driver.Host, g *Guard) error {
		header := message.CanonicalName(s.WithDefaults().Header)
		g.KeyHeader, g.KeyParameter = header, s.Query
		g.Checks = append(g.Checks, oneOf("api_key", s.Keys, func(r Request) string {
			key := r.Header.Get(header)
			if key == "" && s.Query != "" {
				key, _ = CutParameter(r.Query, s.Query)
			}
			return key
		}))
		return nil
	}
}

var (
	errAbsent  = errors.New("the request has none")
	errUnknown = errors.New("it matches none of the spec's")
)

// oneOf compares digests, so that its time tells nothing of a token's length either.
func oneOf(method string, accepted []string, find func(Request) string) Check {
	var digests [][sha256.Size]byte
	for _, token := range accepted {
		digests = append(digests, sha256.Sum256([]byte(token)))
	}
	return func(r Request) (BodyCheck, error) {
		token := find(r)
		if token == "" {
			return nil, fmt.Errorf("%s: %w", method, errAbsent)
		}
		given, matches := sha256.Sum256([]byte(token)), 0
		for _, digest := range digests {
			matches |= subtle.ConstantTimeCompare(given[:], digest[:])
		}
		if matches == 0 {
			return nil, fmt.Errorf("%s: %w", method, errUnknown)
		}
		return nil, nil
	}
}
