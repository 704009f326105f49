package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // to lock a journal

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// outlastJournalFault keeps a relay's journal from being written, between begin and end, and restarts the relay meanwhile.
func outlastJournalFault(t *testing.T, path string, begin, end func()) {
	ledger, audit, parts := rig.NewSink(t), rig.NewSink(t), rig.NewSink(t)
	options := rig.Options{Env: rig.Env{"DIR": t.TempDir(), "JOURNAL": path, "LEDGER": ledger.URL, "AUDIT": audit.URL, "PARTS": parts.URL}}
	binary := rig.Build(t, journalSpec)
	p := binary.Start(t, options)
	delivers := func(id, tenant string) {
		t.Helper()
		answered(t, rig.Post(t, p.URL("in"), fmt.Sprintf(`{"id":%q,"tenant":%q}`, id, tenant)), 200, "delivered")
	}
	begin()

	// More letters wait for the journal than the customer may have requests at once.
	const letters = 12
	ledger.Script(rig.Reply{Code: 400})
	address := p.URL("in")
	for i := range letters {
		go func() {
			_, _ = rig.Do("POST", address, strings.NewReader(fmt.Sprintf(`{"id":"bad%d","tenant":"acme"}`, i))) // the kill ends it
		}()
	}
	ledger.Await(letters)
	ledger.Script(rig.Reply{})
	delivers("before", "acme")
	ledger.Script(rig.Reply{Code: 400})
	p.Kill()

	p = binary.Start(t, options)
	p.AwaitLog("the journal cannot be used")
	testkit.Eventually(t, "the letters' deliveries to be tried again", func() bool { return len(ledger.Requests()) >= 2*letters+1 })
	answered(t, rig.Post(t, p.URL("in"), `{"id":"after","items":[1]}`), 200, "delivered")
	end()
	testkit.Eventually(t, "the letters", func() bool {
		return strings.Count(rig.Get(t, p.Admin()+"/v1/events?open=true").Body, `"id":"bad`) == letters
	})
	testkit.Contains(t, rig.Get(t, p.Admin()+"/v1/events/after").Body, `"status":"delivered"`)
	ledger.Script(rig.Reply{})
	delivers("mended", "acme")
}

func TestALockedJournalStopsNoDeliveryAndLosesNoLetter(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/journal.db"
	db, err := sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	testkit.Must(t, err)
	defer db.Close()
	var lock *sql.Tx
	outlastJournalFault(t, path, func() {
		lock, err = db.Begin()
		testkit.Must(t, err)
	}, func() { testkit.Must(t, lock.Rollback()) })
}
