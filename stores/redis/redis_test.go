package redis

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/storetest"
)

var hour = stores.AppendOptions{MaxEntries: 1, TTL: time.Hour}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func open(t testing.TB, s settings.Redis, relay string) stores.Store {
	t.Helper()
	store, err := Opener(s)(relay, slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, store.Close()) })
	return store
}

func add(t testing.TB, s stores.Store, route, key string, ids ...string) {
	t.Helper()
	for _, id := range ids {
		testkit.Must(t, s.Append(t.Context(), route, key, stores.CallRecord{MsgID: id, At: time.Now()}, hour))
	}
}

func recent(t testing.TB, s stores.Store, route, key string) []stores.CallRecord {
	t.Helper()
	records, err := s.Recent(t.Context(), route, key, stores.Window{})
	testkit.Must(t, err)
	return records
}

func count(t *testing.T, s stores.Store) (n int) {
	t.Helper()
	testkit.Must(t, s.Records(t.Context(), "", time.Time{}, func(stores.CallRecord) error { n++; return nil }))
	return n
}

func TestServers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *redistest.Redis{"tls": redistest.TLS, "sentinel": redistest.Sentinel, "cluster": redistest.Cluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			storetest.Run(t, Opener(r.Settings))
			t.Run("layout", func(t *testing.T) { testLayout(t, r) })
			t.Run("export", func(t *testing.T) { testExport(t, r) })
			r.Dump(t, "") // every key expires
			for _, n := range r.Masters {
				if refusals := n.Admin.ACLLog(t.Context(), 1).Val(); len(refusals) > 0 {
					t.Errorf("the ACL refused %+v", refusals[0])
				}
			}
		})
	}
}

func testLayout(t *testing.T, r *redistest.Redis) {
	s, long := open(t, r.Settings, "shop"), strings.Repeat("i", 300)
	names := func() []string { return slices.Sorted(maps.Keys(r.Dump(t, "hikyaku:shop:"))) }
	add(t, s, "a", "c:{1}%", "trimmed", "{trimmed}", long, "\xff", "m1", "m}2")
	add(t, s, "b", "other", "m1")
	testkit.Must(t, s.Set(t.Context(), "dedupe:in:7", []byte("m1"), time.Hour))
	equal(t, names(), []string{"a:hist:{c:%7B1%7D%25}", "b:hist:{other}", "kv:dedupe:in:7", "msg:{m%7D2}", "msg:{m1}"})
	equal(t, r.Dump(t, "hikyaku:shop:")["msg:{m1}"], "map[a:c:%7B1%7D%25 b:other]")

	late := stores.CallRecord{MsgID: "late", At: time.Now()}
	testkit.Must(t, s.Forget(t.Context(), "a", "c:{1}%"))
	equal(t, s.Append(t.Context(), "a", "c:{1}%", late, hour), stores.ErrForgotten)
	equal(t, names(), []string{"a:gone:{c:%7B1%7D%25}", "b:hist:{other}", "kv:dedupe:in:7", "msg:{m1}"})
	left := r.Dump(t, "hikyaku:shop:")
	equal(t, left["msg:{m1}"], "map[b:other]")
	_, err := time.Parse(time.RFC3339, left["a:gone:{c:%7B1%7D%25}"])
	testkit.Must(t, err)
}

// testExport needs several pages of SCAN from each master, beside relays with like prefixes.
func testExport(t *testing.T, r *redistest.Redis) {
	prefixed := func(prefix, relay string) stores.Store {
		s := r.Settings
		s.KeyPrefix = prefix
		return open(t, s, relay)
	}
	s := prefixed("hikyaku:[x]*", "big")
	for i := range 1600 {
		add(t, s, "r", strconv.Itoa(i), strconv.Itoa(i))
	}
	add(t, prefixed("hikyaku:x", "big"), "r", "k", "1")
	add(t, prefixed("hikyaku:[x]*:big", "nested"), "r", "k", "1")
	equal(t, count(t, s), 1600)
}

func TestOneRoundTripEach(t *testing.T) {
	t.Parallel()
	r := redistest.Standalone(t)
	s := open(t, r.Settings, "shop")
	add(t, s, "r", "k", "a", "b")
	const n = 100
	before := r.Masters[0].Stat("total_writes_processed")
	for i := range n {
		add(t, s, "r", "k", strconv.Itoa(i)) // each drops a record
		recent(t, s, "r", "k")
	}
	if replies := r.Masters[0].Stat("total_writes_processed") - before; replies < 2*n || replies > 2*n+20 {
		t.Errorf("%d reads and %[1]d appends took %d replies", n, replies)
	}
}

func TestDamage(t *testing.T) {
	t.Parallel()
	r, ctx := redistest.Standalone(t), t.Context()
	s, admin := open(t, r.Settings, "shop"), r.Masters[0].Admin
	testkit.Must(t, admin.LPush(ctx, "hikyaku:shop:r:hist:{k}", "{not json", "null", "7", `{"msg_id":5}`, "").Err())
	add(t, s, "r", "k", "1")
	testkit.Must(t, admin.LPush(ctx, "hikyaku:shop:r:hist:{k}", "\xff").Err())
	equal(t, len(recent(t, s, "r", "k")), 1)
	equal(t, count(t, s), 1)
	testkit.Must(t, s.Forget(ctx, "r", "k"))

	testkit.Must(t, admin.HSet(ctx, "hikyaku:shop:msg:{dangling}", "r", "k").Err())
	_, err := s.Feedback(ctx, "dangling", stores.Feedback{})
	equal(t, err, stores.ErrNotFound)

	testkit.Must(t, admin.Set(ctx, "hikyaku:shop:r:hist:{text}", "no list", 0).Err())
	for range 20 {
		if _, err := s.Recent(ctx, "r", "text", stores.Window{}); err == nil || errors.Is(err, errOpen) {
			t.Fatalf("a key of the wrong type gives %v", err)
		}
	}
	testkit.Must(t, s.Health())
}

func TestDatabase(t *testing.T) {
	t.Parallel()
	r := redistest.Standalone(t)
	r.Settings.DB = 3
	add(t, open(t, r.Settings, "shop"), "r", "k", "1")
	if keyspace := r.Masters[0].Admin.Info(t.Context(), "keyspace").Val(); !strings.Contains(keyspace, "db3:keys=2") {
		t.Error(keyspace)
	}
}

func TestRefusedSettings(t *testing.T) {
	for want, s := range map[string]settings.Redis{
		"needs addr": {},
		"braces":     {Addr: "127.0.0.1:0", KeyPrefix: "{a}"},
		"absent.pem": {Addr: "127.0.0.1:0", TLS: &settings.TLS{CAFile: "absent.pem"}},
		"db must":    {Cluster: &settings.Cluster{Addrs: []string{"127.0.0.1:0"}}, DB: 1},
	} {
		if _, err := Opener(s)("shop", slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManualHasTheTestedACL(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/stores.md")
	testkit.Must(t, err)
	if !strings.Contains(string(manual), redistest.Rules+"\n") {
		t.Error("docs/reference/stores.md lacks " + redistest.Rules)
	}
}

func BenchmarkHistory(b *testing.B) {
	s := open(b, redistest.Standalone(b).Settings, "shop")
	rec := stores.CallRecord{
		State: strings.Repeat("my parcel is late ", 10), Model: "typesafe/jev", DeliveredTo: []string{"shipping"}, Outcome: "delivered",
		Decision: []stores.Answer{{Candidate: "shipping", P: 0.9, Chosen: true, Margin: 0.8}, {Candidate: "billing", P: 0.1}},
	}
	b.Run("append", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			rec.MsgID, rec.At = strconv.Itoa(i), time.Now()
			testkit.Must(b, s.Append(b.Context(), "r", "k", rec, stores.AppendOptions{MaxEntries: 10, TTL: time.Hour}))
		}
	})
	b.Run("read 10", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Recent(b.Context(), "r", "k", stores.Window{MaxEntries: 10})
			testkit.Must(b, err)
		}
	})
}
