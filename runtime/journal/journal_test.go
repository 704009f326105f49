package journal_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/pgtest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/journal/postgres"
	"github.com/hikyakuc/hikyakuc/runtime/journal/sqlite"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A replica is a journal, and stands in for its relay.
type replica struct {
	*journal.Journal
	t      testing.TB
	host   *host.Relay
	close  func()
	resent chan string
	send   func() error // if set, it is what a resend does first
}

func (r *replica) Redactions(string) []func(*message.Message) { return nil }

func (r *replica) Names() event.Names { return event.Names{Destinations: []string{"spare", "audit"}} }

func (r *replica) Resend(resend event.Resend) (event.Status, error) {
	r.resent <- resend.Entry.ID
	if r.send != nil {
		if err := r.send(); err != nil {
			return event.Failed, err
		}
	}
	r.Record(event.Change{Entry: resend.Entry, Delivery: ledger, Status: event.Delivered})
	return event.Delivered, nil
}

func open(t testing.TB, s settings.Journal) *replica {
	database := sqlite.Database()
	s.Keep = 100 * 365 * 24 * time.Hour
	if s.URL != "" {
		database = postgres.Database()
	}
	ending, end := context.WithCancel(context.Background())
	r := &replica{Journal: journal.New(s, database), t: t, resent: make(chan string, 1000)}
	r.host = &host.Relay{RelayName: "test", Logger: slog.New(slog.DiscardHandler), Registry: metric.Off, Masker: new(secret.Masker), Work: context.Background(), Ending: ending}
	r.host.Masker.Add("KEY", "hunter2")
	testkit.Must(t, r.Open(r.host.Part("server", "journal"), r))
	r.close = sync.OnceFunc(func() {
		end()
		r.host.Finish(context.Background())
	})
	t.Cleanup(r.close)
	return r
}

var ledger = &event.Delivery{Slot: 1, Route: "all", Destination: "ledger"}

func (r *replica) add(id string, status event.Status) *event.Entry {
	m := message.New([]byte(`{"card":"4242424242","n":1}`))
	m.SetID(id)
	m.Source = "in"
	m.SetHeader("X-Key", "hunter2")
	e := r.NewEntry(m)
	r.Record(event.Change{Entry: e, Message: m.Clone(), Status: event.Accepted})
	c := event.Change{Entry: e, Delivery: ledger, Key: "acme", Status: status, Attempt: &event.Attempt{Status: 400, Answer: "bad\x00 4242424242 hunter2"}}
	if status == event.DeadLettered {
		c.Letter = &event.Letter{Message: m, Reason: "delivery", Cause: "status 400"}
	}
	r.Record(c)
	return e
}

// want checks the ids and statuses that f selects, in pages of two.
func (r *replica) want(f journal.Filter, want string) {
	r.t.Helper()
	testkit.Must(r.t, r.Flush(r.t.Context()))
	var got []string
	for cursor := int64(0); ; {
		page, err := r.List(r.t.Context(), f, cursor, 2)
		testkit.Must(r.t, err)
		for _, e := range page.Events {
			got = append(got, e.ID+":"+e.Status)
		}
		if _, err := fmt.Sscan(page.Cursor, &cursor); err != nil {
			break
		}
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("%+v selects %v, want %s", f, got, want)
	}
}

func TestJournal(t *testing.T) {
	cases := map[string]func(*testing.T, settings.Journal){
		"life": testLife, "replicas": testReplicas, "bodies": testBodies, "names": testNames, "one id": testTwoOfABatchWithOneID,
		"resends": testResendsAreShown, "reroutes": testWaitingReroutesLeaveRoom,
	}
	for name, test := range cases {
		t.Run("sqlite/"+name, func(t *testing.T) { test(t, settings.Journal{Path: t.TempDir() + "/a b?/journal.db"}) })
	}
	t.Run("postgres", func(t *testing.T) {
		server := pgtest.Start(t)
		for name, test := range cases {
			t.Run(name, func(t *testing.T) { test(t, settings.Journal{URL: server.NewDatabase(t, "select 1").URL}) })
		}
		t.Run("version 1", func(t *testing.T) { testPostgresVersion1Opens(t, server) })
		r := open(t, settings.Journal{URL: server.NewDatabase(t, "select 1").URL})
		server.Kill()
		e := r.add("late", event.Held)
		if r.Keep(t.Context(), event.Change{Entry: e, Delivery: ledger, Status: event.Failed}) == nil {
			t.Error("a database that is down kept a change")
		}
		server.Resume()
		testkit.Eventually(t, "a write", func() bool { return r.Flush(t.Context()) == nil })
		r.want(journal.Filter{}, "late:held")
	})
}

// Both come back from the disk buffer, which does not know their entries.
func testTwoOfABatchWithOneID(t *testing.T, s settings.Journal) {
	r, batch := open(t, s), new(message.Arena)
	batch.Reset()
	first, second := batch.New([]byte("1")), batch.New([]byte("2"))
	for _, m := range []*message.Message{first, second} {
		m.SetID("order")
		r.Record(event.Change{Entry: r.NewEntry(m), Message: m.Clone(), Status: event.Accepted})
	}
	stored := func(m *message.Message) *event.Entry { return &event.Entry{ID: m.ID(), ReceivedAt: m.ReceivedAt} }
	r.Record(event.Change{Entry: stored(first), Delivery: ledger, Status: event.DeadLettered, Letter: &event.Letter{Message: first.Clone()}})
	r.Record(event.Change{Entry: stored(second), Delivery: ledger, Status: event.Delivered})
	r.want(journal.Filter{}, "order:delivered order:dead_lettered")
}

func testLife(t *testing.T, s settings.Journal) {
	s.Redact = []string{"$.card"}
	r, ctx := open(t, s), t.Context()
	r.add("a", event.Delivered)
	r.add("b", event.DeadLettered)
	held := r.add("c", event.Held)
	r.add("d", event.DeadLettered)
	r.want(journal.Filter{Key: "acme", Destination: "ledger"}, "d:dead_lettered c:held b:dead_lettered a:delivered")
	r.want(journal.Filter{Status: new(event.Held), Destination: "ledger", Source: "in"}, "c:held")
	r.want(journal.Filter{Since: time.Now().Add(time.Hour)}, "")
	e, err := r.Show(ctx, "b")
	testkit.Must(t, err)
	testkit.Contains(t, string(e.Message), `"card":"[redacted]"`, "‹secret:KEY›")
	if d := e.Deliveries[0]; !d.Open || d.Attempts[0].Answer != "bad\uFFFD [redacted] ‹secret:KEY›" {
		t.Errorf("the delivery is %+v", d)
	}
	if groups, err := r.DeadLetters(ctx); err != nil || len(groups) != 1 || groups[0].Count != 2 {
		t.Errorf("the groups are %+v, %v", groups, err)
	}

	// A part comes back from the disk buffer, and its outcome overtakes the news that it waits.
	part := &event.Entry{ID: "c-3", ReceivedAt: held.ReceivedAt, IsPart: true}
	testkit.Must(t, r.Keep(ctx, event.Change{Entry: part, Delivery: ledger, Status: event.Delivered}))
	r.Record(event.Change{Entry: held, Delivery: ledger, Status: event.Held})
	r.want(journal.Filter{IDs: []string{"c"}}, "c:delivered")

	repeated := r.add("e", event.DeadLettered)
	r.want(journal.Filter{IDs: []string{"e"}, Open: true}, "e:dead_lettered")
	r.Record(event.Change{Entry: repeated, Delivery: ledger, Status: event.Delivered})
	r.want(journal.Filter{IDs: []string{"e"}, Open: true}, "")

	if n, err := r.Discard(ctx, journal.Filter{IDs: []string{"a", "d"}}, false); n != 1 || err != nil {
		t.Errorf("discarded %d, %v", n, err)
	}
	r.want(journal.Filter{Cause: "status 400"}, "b:dead_lettered")
	if n, err := r.Erase(ctx, journal.Filter{IDs: []string{"a"}}, false); n != 1 || err != nil {
		t.Errorf("erased %d, %v", n, err)
	}
	testkit.Must(t, r.Prune(ctx, time.Now().AddDate(101, 0, 0)))
	r.want(journal.Filter{}, "b:dead_lettered")
	testkit.Must(t, r.SetPause(ctx, host.Pause{Destination: "ledger"}, true))
	if pauses, err := open(t, s).Pauses(ctx); len(pauses) != 1 || err != nil {
		t.Errorf("the pauses are %v, %v", pauses, err)
	}
}

func testReplicas(t *testing.T, s settings.Journal) {
	const letters = 100
	first := open(t, s)
	for i := range letters {
		first.add(fmt.Sprint(i), event.DeadLettered)
	}
	for _, want := range []int64{letters, 0} {
		if matched, queued, err := first.Journal.Resend(t.Context(), journal.ResendRequest{}); matched != letters || queued != want || err != nil {
			t.Fatalf("%d matched, %d queued, %v", matched, queued, err)
		}
	}
	first.close() // before it has sent any
	a, b := open(t, s), open(t, s)
	testkit.Must(t, a.host.Start())
	testkit.Must(t, b.host.Start())
	testkit.Eventually(t, "the letters to close", func() bool {
		matched, _, err := a.Journal.Resend(t.Context(), journal.ResendRequest{})
		return matched == 0 && err == nil
	})
	a.want(journal.Filter{Status: new(event.DeadLettered)}, "")
	a.close()
	b.close()
	if n := len(a.resent) + len(b.resent); n != letters {
		t.Errorf("%d were resent", n)
	}
}

func testBodies(t *testing.T, s settings.Journal) {
	s.Bodies, s.MaxBytes = "failed", 1
	r := open(t, s)
	late := r.add("late", event.Held)
	r.add("dead", event.DeadLettered)
	r.add("held", event.Held)
	testkit.Must(t, r.Flush(t.Context()))
	testkit.Must(t, r.Keep(t.Context(), event.Change{Entry: late, Delivery: ledger, Status: event.Delivered}))
	for id, want := range map[string]bool{"late": false, "dead": true} {
		if e, err := r.Show(t.Context(), id); err != nil || e.BodyKept != want || strings.Contains(string(e.Message), "4242424242") != want {
			t.Errorf("%s has %s, %v", id, e.Message, err)
		}
	}
	testkit.Must(t, r.Prune(t.Context(), time.Now()))
	r.want(journal.Filter{}, "held:held dead:dead_lettered")
}

func testNames(t *testing.T, s settings.Journal) {
	r := open(t, s)
	r.add("a", event.Delivered)
	if unknown, err := r.UnknownIDs(t.Context(), []string{"b", "a"}); fmt.Sprint(unknown, err) != "[b] <nil>" {
		t.Errorf("the unknown ids are %v, %v", unknown, err)
	}
	// The spec has spare, and only the entry has the other three.
	testkit.Must(t, r.CheckNames(t.Context(), journal.Filter{Destination: "spare"}))
	testkit.Must(t, r.CheckNames(t.Context(), journal.Filter{Source: "in", Route: "all", Destination: "ledger"}))
	for want, f := range map[string]journal.Filter{
		`no destination "ledgr"; choose from audit, spare`: {Destination: "ledgr"}, `no source "inn"`: {Source: "inn"}, `no route "al"`: {Route: "al"},
	} {
		testkit.Contains(t, fmt.Sprint(r.CheckNames(t.Context(), f)), want)
	}
}
