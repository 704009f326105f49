package journal_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/pgtest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/journal/sqlite"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// frozen returns a fixture. No command rewrites one.
func frozen(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	testkit.Must(t, err)
	return string(text)
}

func TestVersion1Opens(t *testing.T) {
	s := settings.Journal{Path: t.TempDir() + "/journal.db"}
	testkit.Must(t, os.WriteFile(s.Path, []byte(frozen(t, "v1.db")), 0o600))
	r := open(t, s)
	r.want(journal.Filter{Key: "acme"}, "b:dead_lettered a:delivered")
	e, err := r.Show(t.Context(), "b")
	if err != nil || !strings.Contains(string(e.Message), "4242424242") || !e.Deliveries[0].Open || e.Deliveries[0].Attempts[0].Status != 400 {
		t.Errorf("the entry is %+v, %v", e, err)
	}
	testkit.Must(t, r.Exec(t.Context(), "UPDATE journal_meta SET version = 99"))
	s.Keep = time.Hour
	if err := journal.New(s, sqlite.Database()).Open(r.host.Part("server", "journal"), r); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("a newer schema gives %v", err)
	}
}

// v1-postgres.sql is a dump of what a built relay stored, and v1-postgres.jsonl is how that relay showed each entry.
func testPostgresVersion1Opens(t *testing.T, server *pgtest.Server) {
	r := open(t, settings.Journal{URL: server.NewDatabase(t, frozen(t, "v1-postgres.sql")).URL})
	for line := range strings.Lines(frozen(t, "v1-postgres.jsonl")) {
		want := decode(t, line)
		e, err := r.Show(t.Context(), want["id"].(string))
		testkit.Must(t, err)
		if got := jsonOf(t, e); !covers(decode(t, got), want) {
			t.Errorf("\n got %s\nwant %s", got, line)
		}
	}
	r.want(journal.Filter{Open: true}, "unshaped:dead_lettered queued:dead_lettered open:dead_lettered")
	r.want(journal.Filter{Destination: "ledger", Key: "globex"}, "queued:dead_lettered")
	if pauses, err := r.Pauses(t.Context()); fmt.Sprint(pauses, err) != "[{ledger globex} {spare }] <nil>" {
		t.Errorf("the pauses are %v, %v", pauses, err)
	}

	// Its resend is made, whatever the clock says of the lease, and it takes new entries.
	testkit.Must(t, r.Exec(t.Context(), "UPDATE journal_resends SET lease = 1"))
	testkit.Must(t, r.host.Start())
	r.awaitResends("queued", "null")
	r.add("new", event.DeadLettered)
	r.want(journal.Filter{Open: true}, "new:dead_lettered unshaped:dead_lettered open:dead_lettered")
}

func jsonOf(t testing.TB, v any) string {
	text, err := json.Marshal(v)
	testkit.Must(t, err)
	return string(text)
}

func decode(t *testing.T, text string) (object map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	testkit.Must(t, decoder.Decode(&object))
	return object
}

// covers reports whether got equals want, but for the keys that only got has.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, member := range want {
			ok = ok && covers(object[key], member)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	}
	return got == want
}
