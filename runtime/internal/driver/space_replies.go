package driver

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// maxReplyBytes bounds the large replies that are being read, or that callers have yet to take.
const maxReplyBytes = 24 << 20

// While a reader waits, finished replies are collected, and less often for as long as none is found.
const (
	firstPause   = 5 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

type repliesKey struct{}

// SpaceForReplies returns the space of all replies. It is apart from the buffer, whose messages wait for them.
func SpaceForReplies(h *host.Host) BodySpace {
	return host.Shared(h.Relay, repliesKey{}, func() BodySpace { return BodySpace{new(replies), make(chan struct{}, 1)} })
}

// ReleaseWith releases c once nothing refers to body. A reply may be dropped
// anywhere on its way to a caller, so no one place could release it.
func (c *Claim) ReleaseWith(body []byte) {
	if !c.Holds() || len(body) == 0 {
		c.Release()
		return
	}
	kept := *c
	runtime.AddCleanup(&body[0], (*Claim).Release, &kept)
}

type replies struct {
	mu        sync.Mutex
	bytes     int
	collected time.Time
	pause     time.Duration
}

func (r *replies) Reserve(ctx context.Context, bytes int) (release func(), _ error) {
	for !r.take(bytes) {
		select {
		case <-time.After(firstPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bytes, r.pause = r.bytes-bytes, 0
	}, nil
}

func (r *replies) take(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes+bytes <= maxReplyBytes {
		r.bytes += bytes
		return true
	}
	if time.Since(r.collected) > max(r.pause, firstPause) {
		r.collected, r.pause = time.Now(), min(2*max(r.pause, firstPause), longestPause)
		go runtime.GC()
	}
	return false
}
