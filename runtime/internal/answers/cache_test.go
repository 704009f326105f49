package answers

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func TestCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewCache(time.Minute)
		for i := range maxCached + 1 {
			c.Put(strconv.Itoa(i), value.Null, 1)
		}
		if _, ok := c.Get("0"); ok || len(c.answers) != maxCached {
			t.Errorf("it holds %d answers", len(c.answers))
		}
		c.Put("large", value.Null, maxCachedBytes-len("large"))
		if len(c.answers) != 1 {
			t.Errorf("it holds %d answers with a large one", len(c.answers))
		}
		time.Sleep(time.Minute)
		if _, ok := c.Get("large"); ok || c.bytes != 0 {
			t.Error("an answer outlived its time")
		}
	})
}
