package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/internal/testkit/oldbuffer"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/disk"
)

// backlog writes a buffer in which "first" was held after "second" and "third" had come.
// The first two are large, so that the file has pages to lose.
func (p *project) backlog(name string) {
	p.Helper()
	record := func(queue spool.Queue, seq uint64, route, id string, padding int) *spool.Record {
		return &spool.Record{
			Ref: spool.Ref{Queue: queue, Seq: seq}, Route: route, At: time.Date(2026, 1, 2, 3, 4, int(seq), 0, time.UTC),
			Message: fmt.Appendf(nil, `{"id":%q,"source":"in","received_at":"2026-01-02T03:04:00Z","body_text":%[1]q,"attributes":{"padding":%q}}`,
				id, strings.Repeat("x", padding)),
		}
	}
	oldbuffer.Write(p.T, p.path(name), []*spool.Record{
		record("queued:in", 2, "", "second", 9000),
		record("queued:in", 3, "", "third", 0),
		record("held:ledger", 4, "all", "first", 9000),
	})
}

// importBuffer opens a buffer as a relay would.
func (p *project) importBuffer(name string) segment.Store {
	store, err := disk.Open(p.path(name), segment.Options{}, slog.New(slog.DiscardHandler))
	p.must(err)
	return store
}

func TestBufferIsInspected(t *testing.T) {
	p := newProject(t, "")
	p.backlog("data/buffer.db")
	out, _ := p.run(0, hikyakuc, "buffer", "inspect", "data/buffer.db")
	p.contains(strings.Join(strings.Fields(out), " "), "held for ledger 1 ", "from in 2 ", "2026-01-02T03:04:02Z")
	out, _ = p.run(0, hikyakuc, "buffer", "inspect", "data/buffer.db", "--json")
	p.contains(out, `"held_for": "ledger"`, `"messages": 2`, `"damaged": false`)

	_, log := p.run(cli.ExitUsage, hikyakuc, "buffer", "inspect")
	p.contains(log, "buffer.path")
	_, log = p.run(cli.ExitUsage, hikyakuc, "buffer", "export", "data")
	p.contains(log, "data is no buffer")
	p.run(cli.ExitUsage, hikyakuc, "buffer", "inspect", "absent.db")

	running := p.importBuffer("data/buffer.db")
	_, log = p.run(cli.ExitInfrastructure, hikyakuc, "buffer", "inspect", "data/buffer.db")
	p.contains(log, "another process has the file open")
	p.must(running.Close())
	if after, _ := p.run(0, hikyakuc, "buffer", "inspect", "data/buffer.db", "--json"); after != out {
		t.Errorf("once it is imported:\n%s\nbefore:\n%s", after, out)
	}
}

func TestBufferIsExportedAndReplayedInOrder(t *testing.T) {
	p, sink := operated(t)
	p.backlog("whole.db")
	whole := p.read("whole.db")
	saved, _ := p.run(0, hikyakuc, "buffer", "export", "whole.db")

	// Cut just after the last message, and then inside it.
	end := max(strings.LastIndex(whole, `"padding":""}}`), strings.LastIndex(whole, `x"}}`)) + len(`"padding":""}}`)
	p.write("cut.db", whole[:end])
	found, log := p.run(cli.ExitNo, hikyakuc, "buffer", "export", "cut.db")
	p.contains(log, "cut.db: it is damaged")
	if found != saved {
		t.Errorf("the search gave:\n%s\nwant:\n%s", found, saved)
	}
	p.write("short.db", whole[:end-20])
	if some, _ := p.run(cli.ExitNo, hikyakuc, "buffer", "export", "short.db"); len(rig.Lines(some)) != 2 {
		t.Errorf("want the two whole messages, got:\n%s", some)
	}
	out, _ := p.run(cli.ExitNo, hikyakuc, "buffer", "inspect", "cut.db", "--json")
	p.contains(out, `"damaged": true`, `"messages": 2`)
	if p.read("whole.db") != whole || p.read("cut.db") != whole[:end] {
		t.Error("reading a buffer changed it")
	}

	p.must(p.importBuffer("whole.db").Close())
	if imported, _ := p.run(0, hikyakuc, "buffer", "export", "whole.db"); imported != saved {
		t.Errorf("once it is imported:\n%s", imported)
	}
	segments, _ := filepath.Glob(p.path("whole.db/from.*"))
	p.must(os.Truncate(segments[0], 4096+9200))
	some, log := p.run(cli.ExitNo, hikyakuc, "buffer", "export", "whole.db")
	p.contains(log, "damaged")
	if len(rig.Lines(some)) != 2 {
		t.Errorf("want the two whole messages, got %d", len(rig.Lines(some)))
	}

	p.write("saved.jsonl", found)
	p.run(0, hikyakuc, "dlq", "replay", "--path", "saved.jsonl")
	if got := sink.Bodies(); !slices.Equal(got, []string{"first", "second", "third"}) {
		t.Errorf("replayed %q", got)
	}
}
