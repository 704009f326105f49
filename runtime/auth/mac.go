package auth

import (
	"crypto/hmac"
	"hash"
	"sync"
)

// maxMACSize is the length of the longest sum, that of SHA-512.
const maxMACSize = 64

// A MACKey is a secret with its hash function. It is safe for concurrent use.
type MACKey struct{ states sync.Pool }

type state struct {
	hash    hash.Hash
	scratch []byte
}

// NewMACKey keeps secret.
func NewMACKey(algorithm func() hash.Hash, secret []byte) *MACKey {
	k := new(MACKey)
	k.states.New = func() any { return &state{hash: hmac.New(algorithm, secret)} }
	return k
}

// Sum appends to dst the HMAC of lead followed by body.
func (k *MACKey) Sum(dst []byte, lead string, body []byte) []byte {
	s := k.states.Get().(*state)
	defer k.states.Put(s)
	s.hash.Reset()
	s.scratch = append(s.scratch[:0], lead...)
	s.hash.Write(s.scratch)
	s.hash.Write(body)
	s.scratch = s.hash.Sum(s.scratch[:0])
	return append(dst, s.scratch...)
}
