// Package jwt checks JSON Web Tokens against the keys that their issuer publishes.
package jwt

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// leeway allows for the issuer's clock.
const leeway = 30 * time.Second

// New demands a valid token in the Authorization header.
func New(s settings.JWTAuth) auth.Option {
	s = s.WithDefaults()
	rules := []jwt.ParserOption{jwt.WithValidMethods(s.Algorithms), jwt.WithLeeway(leeway), jwt.WithIssuer(s.Issuer), jwt.WithExpirationRequired()}
	if s.Audience != "*" {
		rules = append(rules, jwt.WithAudience(s.Audience))
	}
	parser := jwt.NewParser(rules...)
	return func(h *driver.Host, g *auth.Guard) error {
		keys := sync.OnceValue(func() *keySet { return keysAt(h, s.JWKSURL) })
		if !g.ChecksOnly {
			keys() // starts the first fetch
		}
		g.Claims = func(r auth.Request) string {
			payload, _ := parser.DecodeSegment(strings.Split(r.Bearer(), ".")[1]) // the check has parsed it
			return string(payload)
		}
		g.Checks = append(g.Checks, func(r auth.Request) (auth.BodyCheck, error) {
			token := r.Bearer()
			if token == "" {
				return nil, errors.New("jwt: the request has none")
			}
			if _, err := parser.ParseWithClaims(token, new(jwt.RegisteredClaims), keys().find); err != nil {
				return nil, fmt.Errorf("jwt: %w", err)
			}
			return nil, nil
		})
		return nil
	}
}
