package value

import (
	"math"
	"sync"
	"sync/atomic"
)

// Each run may hold a little freely, and more from a pool that all share. A run
// that the pool cannot serve waits until no other such run is under way, and is
// then bounded by its own limit alone. So the sum is the pool and one run's
// limit. That run waits for nothing, so no two runs can wait for each other.

const (
	free = 256 << 10
	pool = 8 << 20
)

var (
	pooled atomic.Int64
	large  sync.Mutex
)

// A ScratchLease is the memory of one run. The zero ScratchLease holds none. A goroutine must
// release one lease before it takes another.
type ScratchLease struct {
	granted int64 // beyond what is free
	pooled  int64
}

// Hold returns once the run may hold so many bytes in all.
func (l *ScratchLease) Hold(bytes int64) {
	if bytes-free > l.granted {
		l.grow(bytes)
	}
}

func (l *ScratchLease) grow(bytes int64) {
	more := bytes - l.pooled // this leaves room for as much as is free
	if pooled.Add(more) <= pool {
		l.granted, l.pooled = bytes, bytes
		return
	}
	pooled.Add(-more)
	large.Lock()
	l.granted = math.MaxInt64
}

// Release ends the run.
func (l *ScratchLease) Release() {
	if l.granted != 0 {
		l.release()
	}
}

func (l *ScratchLease) release() {
	pooled.Add(-l.pooled)
	if l.granted == math.MaxInt64 {
		large.Unlock()
	}
	*l = ScratchLease{}
}

// Decoded estimates the bytes that a JSON body takes as Go's maps and slices.
func Decoded(body []byte) int64 { return 16 * int64(len(body)) }
