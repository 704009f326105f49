package storetest

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var valueCases = []testCase{
	{"values are set, replaced and deleted", setAndDelete},
	{"values expire", valuesExpire},
	{"only the first SetNX sets", setOnce},
	{"a counter keeps its first ttl", counter},
	{"CompareAndSwap needs the old value", swap},
	{"values are atomic", valueRaces},
	{"unlike keys never share a value", awkwardValueKeys},
}

// awkward holds texts that a store might confuse or mangle when it builds a name from them.
var awkward = []string{
	"a", "A", "a ", "a:b", "a}", "a}b", "}", "{a}", "{}", "%7D", "a%7D", "%", "*", "[a]", `a\`, `"a"`, "<a&b>", "a\x00", "a\r\nb", "日本語",
	strings.Repeat("k", 256), strings.Repeat("k", 5000), strings.Repeat("k", 5000) + "2",
}

const absent = "(absent)"

func (s subject) get(k string) string {
	s.Helper()
	v, found, err := s.store.Get(s.Context(), k)
	s.must(err)
	if !found {
		return absent
	}
	return string(v)
}

func (s subject) set(k, v string, ttl time.Duration) {
	s.Helper()
	s.must(s.store.Set(s.Context(), k, []byte(v), ttl))
}

func (s subject) did(done bool, err error) bool {
	s.Helper()
	s.must(err)
	return done
}

func (s subject) incr(k string, ttl time.Duration) int64 {
	s.Helper()
	n, err := s.store.Incr(s.Context(), k, ttl)
	s.must(err)
	return n
}

func (s subject) awaitExpiry(k string) {
	s.Helper()
	s.eventually(k+" to expire", func() bool { return s.get(k) == absent })
}

func setAndDelete(s subject) {
	s.equal("a key never set", s.get("k"), absent)
	for _, v := range []string{"one", "", "\x00\xff\r\n"} {
		s.set("k", v, time.Hour)
		s.equal("the value", s.get("k"), v)
	}
	for range 2 {
		s.must(s.store.Delete(s.Context(), "k"))
		s.equal("a deleted key", s.get("k"), absent)
	}
}

func valuesExpire(s subject) {
	s.set("longer", "v", brief)
	s.set("longer", "v", time.Hour)
	s.set("shorter", "v", time.Hour)
	s.set("shorter", "v", brief)
	s.set("tiny", "v", time.Microsecond)
	s.awaitExpiry("shorter")
	s.awaitExpiry("tiny")
	s.equal("a value set again for longer", s.get("longer"), "v")
}

func setOnce(s subject) {
	ctx := s.Context()
	s.did(s.store.SetNX(ctx, "k", []byte("brief"), brief))
	s.awaitExpiry("k")
	s.equal("SetNX of an expired key", s.did(s.store.SetNX(ctx, "k", []byte("first"), time.Hour)), true)
	s.equal("a second SetNX", s.did(s.store.SetNX(ctx, "k", []byte("second"), time.Millisecond)), false)
	time.Sleep(brief)
	s.equal("the value", s.get("k"), "first")
}

func counter(s subject) {
	s.equal("a new counter", s.incr("n", time.Hour), int64(1))
	s.equal("its next count", s.incr("n", time.Millisecond), int64(2))
	s.incr("brief", brief)
	s.eventually("a busy counter to start again", func() bool { return s.incr("brief", time.Hour) == 1 })
	s.equal("the counter as text", s.get("n"), "2")
	s.set("text", "no number", time.Hour)
	if _, err := s.store.Incr(s.Context(), "text", time.Hour); err == nil {
		s.Error("Incr of text succeeded")
	}
}

func swap(s subject) {
	swap := func(old string, next []byte, ttl time.Duration) bool {
		return s.did(s.store.CompareAndSwap(s.Context(), "k", []byte(old), next, ttl))
	}
	s.equal("a swap of no value", swap("", []byte("b"), time.Hour), false)
	s.set("k", "a", time.Hour)
	s.equal("a swap of another value", swap("x", []byte("b"), time.Hour), false)
	s.equal("a removal of another value", swap("x", nil, time.Hour), false)
	s.equal("a swap for an empty value", swap("a", []byte{}, time.Hour), true)
	s.equal("the value", s.get("k"), "")
	s.equal("a removal", swap("", nil, time.Hour), true)
	s.equal("the removed value", s.get("k"), absent)
	s.set("k", "a", time.Hour)
	s.equal("a swap for a brief value", swap("a", []byte("b"), brief), true)
	s.awaitExpiry("k")
}

// race calls fn n times at once, and returns how many calls reported true.
func (s subject) race(n int, fn func(i int) (bool, error)) int {
	var wg sync.WaitGroup
	var wins atomic.Int64
	for i := range n {
		wg.Go(func() {
			if won, err := fn(i); err != nil {
				s.Error(err)
			} else if won {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	return int(wins.Load())
}

func valueRaces(s subject) {
	ctx := s.Context()
	s.equal("SetNX calls that set", s.race(20, func(int) (bool, error) {
		return s.store.SetNX(ctx, "k", []byte("old"), time.Hour)
	}), 1)
	s.equal("swaps that swapped", s.race(20, func(int) (bool, error) {
		return s.store.CompareAndSwap(ctx, "k", []byte("old"), []byte("new"), time.Hour)
	}), 1)
	s.equal("counts up to 5", s.race(20, func(int) (bool, error) {
		n, err := s.store.Incr(ctx, "n", time.Hour)
		return n <= 5, err
	}), 5)
	s.equal("the counter", s.get("n"), "20")
}

func awkwardValueKeys(s subject) {
	for i, k := range awkward {
		s.set(k, strconv.Itoa(i), time.Hour)
	}
	for i, k := range awkward {
		s.equal("the value of "+strconv.Quote(k), s.get(k), strconv.Itoa(i))
	}
}
