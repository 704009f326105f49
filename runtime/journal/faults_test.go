package journal_test

import (
	"fmt"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/journal/sqlite"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestALockedFileOpensWithItsPausesAndTakesItsBacklogLater(t *testing.T) {
	t.Parallel()
	s := settings.Journal{Path: t.TempDir() + "/journal.db"}
	first := open(t, s)
	testkit.Must(t, first.SetPause(t.Context(), host.Pause{Destination: "ledger"}, true))
	first.close()
	db, err := sqlite.Database().Open(s)
	testkit.Must(t, err)
	defer db.Close()
	lock, err := db.Begin()
	testkit.Must(t, err)

	r := open(t, s)
	if pauses, err := r.Pauses(t.Context()); len(pauses) != 1 || err != nil {
		t.Errorf("the pauses are %v, %v", pauses, err)
	}
	// The backlog takes several groups.
	const entries = 20
	for i := range entries {
		m := message.New(make([]byte, 1<<20))
		m.SetID(fmt.Sprint(i))
		e := r.NewEntry(m)
		r.Record(event.Change{Entry: e, Message: m, Status: event.Accepted})
		r.Record(event.Change{Entry: e, Delivery: ledger, Status: event.Delivered})
	}
	testkit.Must(t, lock.Rollback())
	testkit.Eventually(t, "a write", func() bool { return r.Flush(t.Context()) == nil })
	if page, err := r.List(t.Context(), journal.Filter{Status: new(event.Delivered)}, 0, 100); len(page.Events) != entries || err != nil {
		t.Errorf("%d are delivered, %v", len(page.Events), err)
	}
}
