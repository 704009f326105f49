// Package mac computes HMACs without setting up the key for each. It is apart
// so that a relay that signs nothing links no hash.
package mac

import (
	"crypto/hmac"
	"hash"
	"sync"
)

// MaxSize is the length of the longest sum, that of SHA-512.
const MaxSize = 64

// A Key is a secret with its hash function. It is safe for concurrent use.
type Key struct{ states sync.Pool }

type state struct {
	hash    hash.Hash
	scratch []byte
}

// NewKey keeps secret.
func NewKey(algorithm func() hash.Hash, secret []byte) *Key {
	k := new(Key)
	k.states.New = func() any { return &state{hash: hmac.New(algorithm, secret)} }
	return k
}

// Sum appends to dst the HMAC of lead followed by body.
func (k *Key) Sum(dst []byte, lead string, body []byte) []byte {
	s := k.states.Get().(*state)
	defer k.states.Put(s)
	s.hash.Reset()
	s.scratch = append(s.scratch[:0], lead...)
	s.hash.Write(s.scratch)
	s.hash.Write(body)
	s.scratch = s.hash.Sum(s.scratch[:0])
	return append(dst, s.scratch...)
}
