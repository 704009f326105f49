package redis

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/stores"
)

// The server starts without the scripts, and every fifth key is of the wrong type.
func TestPipelinedCallersGetTheirOwnRepliesAndErrors(t *testing.T) {
	t.Parallel()
	r, ctx := redistest.Standalone(t), t.Context()
	s := open(t, r.Settings, "many")
	const callers = 200
	for i := 0; i < callers; i += 5 {
		testkit.Must(t, r.Masters[0].Admin.Set(ctx, "hikyaku:many:r:hist:{"+strconv.Itoa(i)+"}", "x", 0).Err())
	}
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			key, damaged := strconv.Itoa(i), i%5 == 0
			if !damaged {
				if err := s.Append(ctx, "r", key, stores.CallRecord{MsgID: key, At: time.Now()}, stores.AppendOptions{TTL: time.Hour}); err != nil {
					t.Error(err)
				}
			}
			records, err := s.Recent(ctx, "r", key, stores.Window{})
			if (err != nil) != damaged || !damaged && (len(records) != 1 || records[0].MsgID != key) {
				t.Errorf("key %s: %v, %v", key, records, err)
			}
		})
	}
	all.Wait()
}
