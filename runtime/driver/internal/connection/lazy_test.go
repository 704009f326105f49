package connection

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSilentConnectionIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials := 0
		c := &Lazy[int]{Disconnect: func(int) {}, Dial: func(context.Context) (int, error) {
			dials++
			return dials, nil
		}}
		attempt := func(takes time.Duration) int {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			conn, _ := c.Get(ctx)
			defer c.Report(ctx, conn, time.Now())
			time.Sleep(takes)
			return conn
		}
		const slow = 2 * time.Second
		var together sync.WaitGroup
		for range 3 {
			together.Go(func() { attempt(slow) })
		}
		together.Wait()
		var used []int
		for _, takes := range []time.Duration{0, slow, 0, slow, slow, 0} {
			time.Sleep(time.Millisecond)
			used = append(used, attempt(takes))
		}
		if want := []int{1, 1, 1, 1, 1, 2}; !slices.Equal(used, want) {
			t.Errorf("the attempts used the connections %v, want %v", used, want)
		}
	})
}
