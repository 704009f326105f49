package storetest

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

var historyCases = []testCase{
	{"a record reads back whole", roundTrip},
	{"a window bounds a read", window},
	{"a key keeps two windows", trim},
	{"old records are dropped", age},
	{"an idle key expires", idleKey},
	{"a repeated append replaces its record", repeat},
	{"feedback replaces feedback", feedback},
	{"a message on two routes", twoRoutes},
	{"forget removes a key and refuses late records", forget},
	{"forget wins against appends in flight", forgetRace},
	{"Records filters and stops", export},
	{"unlike keys and ids are never confused", awkwardHistory},
	{"no concurrent append is lost", appendRace},
}

var roomy = stores.AppendOptions{MaxEntries: 50, TTL: time.Hour}

func now() time.Time { return time.Now().UTC() }

func record(route, key, id string, age time.Duration) stores.CallRecord {
	return stores.CallRecord{
		Version: stores.RecordVersion, MsgID: id, At: now().Add(-age), Route: route, Key: key,
		Decision: []stores.Answer{}, DeliveredTo: []string{}, Outcome: "delivered",
	}
}

func correction(to string) stores.Feedback {
	return stores.Feedback{Correct: []string{to}, Source: "api", At: now()}
}

func (s subject) append(o stores.AppendOptions, records ...stores.CallRecord) {
	s.Helper()
	for _, rec := range records {
		s.must(s.store.Append(s.Context(), rec.Route, rec.Key, rec, o))
	}
}

func (s subject) recent(route, key string, w stores.Window) []stores.CallRecord {
	s.Helper()
	records, err := s.store.Recent(s.Context(), route, key, w)
	s.must(err)
	return records
}

func (s subject) all(route, key string) []stores.CallRecord {
	s.Helper()
	return s.recent(route, key, stores.Window{})
}

// exported returns the ids that Records gives, sorted.
func (s subject) exported(route string, since time.Time) string {
	s.Helper()
	var records []stores.CallRecord
	s.must(s.store.Records(s.Context(), route, since, func(rec stores.CallRecord) error {
		records = append(records, rec)
		return nil
	}))
	slices.SortFunc(records, func(a, b stores.CallRecord) int { return strings.Compare(a.MsgID, b.MsgID) })
	return ids(records)
}

func (s subject) correct(id string, fb stores.Feedback) stores.CallRecord {
	s.Helper()
	rec, err := s.store.Feedback(s.Context(), id, fb)
	s.must(err)
	return rec
}

func (s subject) unknown(id string) {
	s.Helper()
	if _, err := s.store.Feedback(s.Context(), id, correction("x")); !errors.Is(err, stores.ErrNotFound) {
		s.Errorf("feedback on %q: got %v, want ErrNotFound", id, err)
	}
}

func ids(records []stores.CallRecord) string {
	var all []string
	for _, rec := range records {
		all = append(all, rec.MsgID)
	}
	return strings.Join(all, " ")
}

func roundTrip(s subject) {
	s.equal("an unknown key", len(s.all("r", "k")), 0)
	bare, full := record("r", "k", "bare", 0), record("r", "k", "full", 0)
	full.State = `{"msg_id":"bare","at":"2001-01-01T00:00:00Z","feedback":{"n":12345678901234567890}} é` + "\n\\"
	full.Decision = []stores.Answer{{Candidate: "a", P: 0.1234567890123456, Chosen: true, Margin: 1e-20}, {Candidate: "b"}}
	full.Model = "m/1"
	full.DeliveredTo = []string{"a", "b"}
	full.Outcome = "fallback"
	full.CacheKey = "cached"
	full.Router = "ai"
	full.To = []string{"a", "c"}
	full.Why = `,"feedback":{`
	full.Sure = true
	full.Sticky = true
	full.Follow = []string{"a"}
	full.Passed = []stores.Pass{{Router: "rules", Why: "nothing matched"}, {Router: "learned", Why: "unsure", Answers: full.Decision}}
	s.append(roomy, bare, full)
	s.equal("the records", s.all("r", "k"), []stores.CallRecord{bare, full})
	for _, rec := range []*stores.CallRecord{&bare, &full} {
		rec.Feedback = new(correction("b"))
		s.equal("the corrected record", s.correct(rec.MsgID, *rec.Feedback), *rec)
	}
	s.equal("the corrected records", s.all("r", "k"), []stores.CallRecord{bare, full})
}

func window(s subject) {
	s.append(roomy, record("r", "k", "1", 30*time.Minute), record("r", "k", "2", 20*time.Minute), record("r", "k", "3", 0))
	s.equal("two entries", ids(s.recent("r", "k", stores.Window{MaxEntries: 2})), "2 3")
	s.equal("ten entries", ids(s.recent("r", "k", stores.Window{MaxEntries: 10})), "1 2 3")
	s.equal("25 minutes", ids(s.recent("r", "k", stores.Window{MaxAge: 25 * time.Minute})), "2 3")
	s.equal("both bounds", ids(s.recent("r", "k", stores.Window{MaxEntries: 2, MaxAge: 10 * time.Minute})), "3")
}

func trim(s subject) {
	var dropped []stores.CallRecord
	o := stores.AppendOptions{MaxEntries: 2, TTL: time.Hour, Dropped: func(rec stores.CallRecord) { dropped = append(dropped, rec) }}
	for i := range 6 {
		s.append(o, record("r", "k", strconv.Itoa(i), 0))
	}
	s.equal("kept", ids(s.all("r", "k")), "2 3 4 5")
	s.equal("dropped", ids(dropped), "0 1")
	s.unknown("1")
}

func age(s subject) {
	s.append(roomy, record("r", "k", "fresh", 0), record("r", "k", "stale", 30*time.Minute))
	var dropped []stores.CallRecord
	s.append(stores.AppendOptions{TTL: 10 * time.Minute, Dropped: func(rec stores.CallRecord) { dropped = append(dropped, rec) }}, record("r", "k", "new", 0))
	s.equal("kept", ids(s.all("r", "k")), "fresh new")
	s.equal("dropped", ids(dropped), "stale")
	s.unknown("stale")
}

func idleKey(s subject) {
	s.append(stores.AppendOptions{TTL: brief}, record("r", "k", "1", 0))
	s.eventually("the key to expire", func() bool { return len(s.all("r", "k")) == 0 })
	s.equal("the export", s.exported("", time.Time{}), "")
	s.unknown("1")
}

func repeat(s subject) {
	first, second := record("r", "k", "1", 0), record("r", "k", "12", 0)
	s.append(roomy, first, second, first)
	s.equal("after a repeat", s.all("r", "k"), []stores.CallRecord{first, second})

	fb := correction("a")
	s.correct("1", fb)
	first.Outcome = "dlq"
	s.append(roomy, first)
	first.Feedback = &fb
	s.equal("after a repeat without feedback", s.all("r", "k"), []stores.CallRecord{first, second})

	first.Feedback = new(correction("b"))
	s.append(roomy, first)
	s.equal("after a repeat with feedback", s.all("r", "k"), []stores.CallRecord{first, second})
}

func feedback(s subject) {
	s.unknown("1")
	rec := record("r", "k", "1", 0)
	s.append(roomy, rec)
	s.correct("1", stores.Feedback{Correct: []string{"a", "b"}, Note: `} ,"feedback":{ %1`, At: now()})
	rec.Feedback = new(correction("c"))
	s.correct("1", *rec.Feedback)
	s.equal("the record", s.all("r", "k"), []stores.CallRecord{rec})
}

func twoRoutes(s subject) {
	narrow := stores.AppendOptions{MaxEntries: 1, TTL: time.Hour}
	s.append(narrow, record("a", "ka", "1", 0), record("b", "kb", "1", 0), record("c", "kc", "1", 0))
	fb := correction("x")
	s.correct("1", fb)
	for _, route := range []string{"a", "b", "c"} {
		s.equal("the feedback on route "+route, s.all(route, "k"+route)[0].Feedback, &fb)
	}
	s.append(narrow, record("a", "ka", "2", 0), record("a", "ka", "3", 0))
	s.must(s.store.Forget(s.Context(), "c", "kc"))
	s.equal("the route that still has it", s.correct("1", fb).Route, "b")
}

func forget(s subject) {
	late := record("r", "k", "late", 0)
	s.append(roomy, record("r", "k", "gone", 0), record("r", "k2", "other-key", 0), record("r2", "k", "other-route", 0))
	for range 2 {
		s.must(s.store.Forget(s.Context(), "r", "k"))
	}
	if err := s.store.Append(s.Context(), "r", "k", late, roomy); !errors.Is(err, stores.ErrForgotten) {
		s.Errorf("a late append: got %v, want ErrForgotten", err)
	}
	s.equal("the key", len(s.all("r", "k")), 0)
	s.equal("the export", s.exported("", time.Time{}), "other-key other-route")
	s.unknown("gone")
	s.unknown("late")

	time.Sleep(time.Millisecond)
	s.append(roomy, record("r", "k", "new", 0))
	if err := s.store.Append(s.Context(), "r", "k", late, roomy); !errors.Is(err, stores.ErrForgotten) {
		s.Errorf("a late append after a new one: got %v, want ErrForgotten", err)
	}
	s.equal("the key's new history", ids(s.all("r", "k")), "new")
}

func forgetRace(s subject) {
	s.race(21, func(i int) (bool, error) {
		if i == 10 {
			return true, s.store.Forget(s.Context(), "r", "k")
		}
		if err := s.store.Append(s.Context(), "r", "k", record("r", "k", strconv.Itoa(i), 10*time.Minute), roomy); !errors.Is(err, stores.ErrForgotten) {
			return true, err
		}
		return false, nil
	})
	s.equal("the export", s.exported("", time.Time{}), "")
}

func export(s subject) {
	s.append(roomy, record("r", "a", "1", 30*time.Minute), record("r", "a", "2", 0), record("r", "b", "3", 0), record("r2", "c", "4", 0))
	s.set("r:hist:{x}", "a value is no record", time.Hour)
	s.equal("all routes", s.exported("", time.Time{}), "1 2 3 4")
	s.equal("one route", s.exported("r", time.Time{}), "1 2 3")
	s.equal("an unknown route", s.exported("r3", time.Time{}), "")
	s.equal("the last 10 minutes", s.exported("r", now().Add(-10*time.Minute)), "2 3")
	stop, calls := errors.New("stop"), 0
	err := s.store.Records(s.Context(), "", time.Time{}, func(stores.CallRecord) error { calls++; return stop })
	if !errors.Is(err, stop) || calls != 1 {
		s.Errorf("after %d calls that failed, Records returned %v", calls, err)
	}
}

func awkwardHistory(s subject) {
	for _, text := range awkward {
		s.append(roomy, record("r", text, text, 0), record("r", "shared", text+"+", 0))
	}
	s.equal("ids under one key", len(s.all("r", "shared")), len(awkward))
	for _, text := range awkward {
		s.equal("the history of a key", ids(s.all("r", text)), text)
		s.equal("the key of a message", s.correct(text, correction("x")).Key, text)
		s.equal("the corrected message", s.correct(text+"+", correction("x")).MsgID, text+"+")
		s.must(s.store.Forget(s.Context(), "r", text))
		s.unknown(text)
	}
	s.must(s.store.Forget(s.Context(), "r", "shared"))
	s.equal("the export", s.exported("r", time.Time{}), "")
}

func appendRace(s subject) {
	s.race(40, func(i int) (bool, error) {
		return true, s.store.Append(s.Context(), "r", "k", record("r", "k", strconv.Itoa(i/2), 0), roomy)
	})
	s.equal("records", len(s.all("r", "k")), 20)
}
