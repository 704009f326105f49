package admin

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

func TestBacklogIsBoundedInCountAndBytes(t *testing.T) {
	for size, kept := range map[int]int{1: tailEvents, tailBytes / 4: 4, tailBytes + 1: 1} {
		b := &backlog{events: make(chan host.TailEvent, tailEvents)}
		e := host.TailEvent{Envelope: make([]byte, size)}
		for range 1000 {
			b.add(e)
		}
		if len(b.events) != kept || b.lost.Load() != int64(1000-kept) {
			t.Errorf("size %d: kept %d and lost %d, want %d kept", size, len(b.events), b.lost.Load(), kept)
		}
	}
}
