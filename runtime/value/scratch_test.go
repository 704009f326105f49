package value

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestRunsAreSummed(t *testing.T) {
	const runs, limit, step = 16, 32 << 20, 64 << 10
	var held atomic.Int64
	var all sync.WaitGroup
	for range runs {
		all.Go(func() {
			var l ScratchLease
			defer l.Release()
			for bytes := int64(step); bytes <= limit; bytes += step {
				l.Hold(bytes)
				if sum := held.Add(step); sum > limit+pool+runs*free {
					t.Errorf("%d bytes are held at once", sum)
					break
				}
				runtime.Gosched()
			}
			held.Add(-limit)
		})
	}
	all.Wait()
	if pooled.Load() != 0 || !large.TryLock() {
		t.Fatal("something was not released")
	}
	large.Unlock()
}
