package drivertest

import (
	"context"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Stored returns the source of a [Pair] whose destination is a database. The function list
// returns the bodies that are stored, by an identity, and each is handed over once among all the sources.
func Stored(list func() map[string]string) func() driver.Source {
	seen := new(sync.Map)
	return func() driver.Source { return storedSource{list, seen} }
}

type storedSource struct {
	list func() map[string]string
	seen *sync.Map
}

func (storedSource) Open(*driver.Host) error { return nil }

func (s storedSource) Run(ctx context.Context, in driver.Intake) error {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		for id, body := range s.list() {
			if _, again := s.seen.LoadOrStore(id, true); again {
				continue
			}
			m := message.New([]byte(body))
			m.SetID(id)
			_ = in.Admit(ctx, &driver.Batch{Messages: []*message.Message{m}}) // it fails only when ctx ends
		}
	}
	return nil
}
