package message

import (
	"math/rand/v2"
	"time"
)

// A ulid is 48 bits of Unix milliseconds and 80 random ones. It stays a number
// until somebody reads it, and consecutive messages count up from one draw.
type ulid struct{ high, low uint64 }

func newULID(now time.Time) ulid {
	return ulid{uint64(now.UnixMilli())<<16 | rand.Uint64()>>48, rand.Uint64()}
}

func (u ulid) next() ulid {
	if u.low++; u.low == 0 {
		u.high++
	}
	return u
}

func (u ulid) String() string {
	var text [26]byte
	for i := len(text) - 1; i >= 0; i-- {
		text[i] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[u.low&31]
		u = ulid{u.high >> 5, u.high<<59 | u.low>>5}
	}
	return string(text[:])
}
