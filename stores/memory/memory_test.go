package memory

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/storetest"
)

func TestSuite(t *testing.T) { storetest.Run(t, Opener(settings.MemoryStore{})) }

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	s, ctx := NewCache(2), t.Context()
	for _, k := range []string{"a", "b", "a", "c"} {
		if _, err := s.Incr(ctx, k, time.Hour); err != nil {
			t.Fatal(err)
		}
	}
	for k, want := range map[string]string{"a": "2", "b": "", "c": "1"} {
		if got, _, _ := s.Get(ctx, k); string(got) != want {
			t.Errorf("%s is %q, want %q", k, got, want)
		}
	}
}

func TestHistoryIsBoundedInBytes(t *testing.T) {
	s, state := New().(*store), strings.Repeat("x", defaultBytes/10)
	for i := range 100 {
		id := strconv.Itoa(i)
		if err := s.Append(t.Context(), "r", id, stores.CallRecord{MsgID: id, At: time.Now(), State: state}, stores.AppendOptions{TTL: time.Hour}); err != nil {
			t.Fatal(err)
		}
	}
	if len(s.keys.entries) != 9 || len(s.index) != 9 {
		t.Errorf("%d keys and %d ids are kept, want 9", len(s.keys.entries), len(s.index))
	}
}

func TestTombstoneExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, rec := New(), stores.CallRecord{MsgID: "1", At: time.Now()}
		add := func() error { return s.Append(t.Context(), "r", "k", rec, stores.AppendOptions{TTL: 24 * time.Hour}) }
		if err := s.Forget(t.Context(), "r", "k"); err != nil {
			t.Fatal(err)
		}
		time.Sleep(stores.TombstoneTTL - time.Second)
		if err := add(); !errors.Is(err, stores.ErrForgotten) {
			t.Errorf("within the hour: %v", err)
		}
		time.Sleep(time.Second)
		if err := add(); err != nil {
			t.Errorf("after the hour: %v", err)
		}
	})
}

func TestOnlyWhatHasNotExpiredCountsAsEvicted(t *testing.T) {
	s, evictions := newStore(math.MaxInt, 10*(valueOverhead+2)), 0
	s.OnEviction(func(int) { evictions++ })
	for i := range 30 {
		ttl := time.Hour
		if i < 15 {
			ttl = time.Nanosecond
		}
		testkit.Must(t, s.Set(t.Context(), fmt.Sprintf("%02d", i), nil, ttl))
	}
	if evictions != 5 || s.Bytes() != s.values.maxBytes {
		t.Errorf("%d evictions left %d bytes", evictions, s.Bytes())
	}
}
