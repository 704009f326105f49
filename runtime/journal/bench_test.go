package journal_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// BenchmarkWrite stores delivered messages of a kilobyte. Ids in no order touch the most pages of their index.
func BenchmarkWrite(b *testing.B) {
	body := []byte(`{"text":"` + strings.Repeat("x", 940) + `"}`)
	for name, number := range map[string]func(int) int{"ordered": func(i int) int { return i }, "random": func(int) int { return rand.Int() }} {
		b.Run(name, func(b *testing.B) {
			r := open(b, settings.Journal{Path: b.TempDir() + "/journal.db"})
			for i := 0; b.Loop(); i++ {
				m := message.New(body)
				m.SetID(fmt.Sprintf("evt_%024x", number(i)))
				m.SetHeader("Content-Type", "application/json")
				e, routes := r.NewEntry(m), []event.Route{{Route: "all", Decision: &report.Decision{Destinations: []string{"ledger"}, Router: "static"}}}
				r.Record(event.Change{Entry: e, Message: m, Routes: routes, Status: event.Accepted})
				r.Record(event.Change{Entry: e, Delivery: ledger, Status: event.Accepted})
				r.Record(event.Change{Entry: e, Delivery: ledger, Status: event.Accepted, Attempt: &event.Attempt{At: time.Now(), Status: 200, DurationMS: 1.5}})
				r.Record(event.Change{Entry: e, Delivery: ledger, Status: event.Delivered})
				if i%1000 == 999 {
					testkit.Must(b, r.Flush(b.Context()))
				}
			}
		})
	}
}

// BenchmarkEntries has one entry in a hundred dead-lettered, and fifty customers.
func BenchmarkEntries(b *testing.B) {
	for _, size := range []int{10_000, 1_000_000} {
		r, ctx := open(b, settings.Journal{Path: b.TempDir() + "/journal.db"}), b.Context()
		testkit.Must(b, r.Exec(ctx, fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO journal_events SELECT i, printf('evt_%%07d', i), 'in', i, CASE i %% 100 WHEN 0 THEN 8 ELSE 4 END, 0, 0, '', '[]', NULL FROM n`, size)))
		testkit.Must(b, r.Exec(ctx, `INSERT INTO journal_deliveries SELECT seq, 1, 'all', 'ledger', 'c' || (seq % 50), '', status, '', '', '' FROM journal_events`))
		b.Run(fmt.Sprint("id/", size), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				_, err := r.Show(ctx, fmt.Sprintf("evt_%07d", 1+i*7919%size))
				testkit.Must(b, err)
			}
		})
		dead := new(event.DeadLettered)
		for name, f := range map[string]journal.Filter{
			"status": {Status: dead, Source: "in"}, "key": {Key: "c7"}, "destination": {Destination: "ledger"}, "both": {Destination: "ledger", Status: dead}, "none": {Source: "other"},
		} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					_, err := r.List(ctx, f, 0, 50)
					testkit.Must(b, err)
				}
			})
		}
	}
}
