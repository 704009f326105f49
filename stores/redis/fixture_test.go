package redis

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/stores"
)

// The fixture is what released relays have stored. It must never change.
func TestVersion1Opens(t *testing.T) {
	t.Parallel()
	var fixture struct {
		Lists   map[string][]string
		Hashes  map[string]map[string]string
		Strings map[string]string
	}
	text, err := os.ReadFile("testdata/v1.json")
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &fixture))
	r, ctx := redistest.Standalone(t), t.Context()
	admin := r.Masters[0].Admin
	for name, entries := range fixture.Lists {
		testkit.Must(t, admin.RPush(ctx, name, entries).Err())
	}
	for name, fields := range fixture.Hashes {
		testkit.Must(t, admin.HSet(ctx, name, fields).Err())
	}
	for name, value := range fixture.Strings {
		testkit.Must(t, admin.Set(ctx, name, value, 0).Err())
	}

	s := open(t, r.Settings, "fixture")
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := []stores.CallRecord{{
		Version: 1, MsgID: "m1", At: at.Add(123456789), Route: "triage", Key: "c-42", State: `{"text":"late"}`,
		Decision: []stores.Answer{{Candidate: "shipping", P: 0.9, Chosen: true, Margin: 0.8}, {Candidate: "billing", P: 0.1}},
		Model:    "typesafe/jev", DeliveredTo: []string{"shipping"}, Outcome: "delivered", CacheKey: "aicache:triage:0f",
		Feedback: &stores.Feedback{Correct: []string{"billing"}, Note: "a refund", Source: "cli", At: time.Date(2026, 1, 2, 4, 0, 0, 0, time.UTC)},
	}, {
		Version: 1, MsgID: "m2", At: at.Add(time.Second), Route: "triage", Key: "c-42",
		Decision: []stores.Answer{}, DeliveredTo: []string{}, Outcome: "dlq",
	}}
	equal(t, recent(t, s, "triage", "c-42"), want)
	equal(t, len(recent(t, s, "triage", "{5%}")), 1)

	fb := stores.Feedback{Correct: []string{"returns"}, At: at}
	want[0].Feedback = &fb
	rec, err := s.Feedback(ctx, "m1", fb)
	testkit.Must(t, err)
	equal(t, rec, want[0])
	rec, err = s.Feedback(ctx, "{m3}", fb)
	testkit.Must(t, err)
	equal(t, rec.Key, "{5%}")

	century := stores.AppendOptions{TTL: 100 * 365 * 24 * time.Hour}
	for after, want := range map[time.Duration]error{0: stores.ErrForgotten, 500 * time.Millisecond: stores.ErrForgotten, 500*time.Millisecond + 1: nil, time.Second: nil} {
		if err := s.Append(ctx, "triage", "c-7", stores.CallRecord{MsgID: "m4", At: at.Add(after)}, century); !errors.Is(err, want) {
			t.Errorf("a record at +%v: got %v, want %v", after, err, want)
		}
	}
	for k, want := range map[string]string{"dedupe:tickets:t-1": "m1", "dedupe:tickets:{t-2}": "m2", strings.Repeat("k", 257): "m3"} {
		got, _, err := s.Get(ctx, k)
		testkit.Must(t, err)
		equal(t, string(got), want)
	}
	n, err := s.Incr(ctx, "aibudget:triage:calls:29455384", time.Minute)
	testkit.Must(t, err)
	equal(t, n, 8)
}

// These records of version 1 say which router decided. They must never change either.
func TestRecordsWithRoutersOpenWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/v1-routers.ndjson")
	testkit.Must(t, err)
	for entry := range strings.Lines(string(text)) {
		var want stores.CallRecord
		testkit.Must(t, json.Unmarshal([]byte(entry), &want))
		equal(t, decode([]string{entry}), []stores.CallRecord{want})
		again, err := encode(want)
		testkit.Must(t, err)
		equal(t, string(again), strings.TrimSpace(entry))
	}
}

func BenchmarkDecodeWindow(b *testing.B) {
	text, err := os.ReadFile("testdata/v1-routers.ndjson")
	testkit.Must(b, err)
	window := slices.Repeat(slices.Collect(strings.Lines(string(text))), 5)
	for b.Loop() {
		decode(window)
	}
}
