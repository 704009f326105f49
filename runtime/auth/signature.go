package auth

import (
	"crypto/hmac"
	"errors"
	"fmt"
	"hash"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A request whose headers cannot be right is refused before its body is read.

var errMismatch = errors.New("the signature does not match")

// A scheme is one way to sign.
type scheme struct {
	name string
	hash func() hash.Hash
	// key turns a secret into a key. If it is nil, the secret's text is the key.
	key  func(secret string) ([]byte, error)
	read func(Request) (claim, error)
}

// A claim is what a request's headers say: that one of the signatures is of
// one of the preambles, followed by the payload.
type claim struct {
	signatures [][]byte
	preambles  []string
	// payload derives what was signed from the body. If it is nil, the body was.
	payload func(body []byte) ([]byte, error)
}

func (s scheme) option(secret, previous string) Option {
	return func(_ *driver.Host, g *Guard) error {
		keys, err := s.keys(secret, previous)
		if err != nil {
			return fmt.Errorf("auth: %s: %w", s.name, err)
		}
		g.Signatures++
		g.Checks = append(g.Checks, func(r Request) (BodyCheck, error) {
			c, err := s.read(r)
			if err != nil {
				return nil, s.named(err)
			}
			return func(body []byte) error { return s.named(c.verify(keys, body)) }, nil
		})
		return nil
	}
}

func (s scheme) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// keys leaves out an empty secret, with which anyone could sign.
func (s scheme) keys(secrets ...string) (keys []*MACKey, err error) {
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		raw := []byte(secret)
		if s.key != nil {
			if raw, err = s.key(secret); err != nil {
				return nil, err
			}
		}
		keys = append(keys, NewMACKey(s.hash, raw))
	}
	return keys, nil
}

func (c claim) verify(keys []*MACKey, body []byte) (err error) {
	if c.payload != nil {
		if body, err = c.payload(body); err != nil {
			return err
		}
	}
	var room [maxMACSize]byte
	for _, key := range keys {
		for _, preamble := range c.preambles {
			want := key.Sum(room[:0], preamble, body)
			for _, signature := range c.signatures {
				if hmac.Equal(signature, want) {
					return nil
				}
			}
		}
	}
	return errMismatch
}

// A decoder reads hex or base64.
type decoder func(string) ([]byte, error)

// claimOf returns a claim of those texts, found in a header, that decode.
func claimOf(header, preamble string, decode decoder, texts ...string) (claim, error) {
	c := claim{preambles: []string{preamble}}
	for _, text := range texts {
		if signature, err := decode(text); err == nil && len(signature) > 0 {
			c.signatures = append(c.signatures, signature)
		}
	}
	if c.signatures == nil {
		return c, fmt.Errorf("the header %s is missing or malformed", header)
	}
	return c, nil
}
