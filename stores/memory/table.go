package memory

import (
	"hash/maphash"
	"math"
	"strings"
	"time"
)

const (
	// valueOverhead is roughly what a value costs beside its bytes and those of its key.
	valueOverhead = 72
	slotsPerPage  = 256
)

// A table holds values that expire, bounded in number and in bytes. When it is
// full, the value that was used longest ago goes first.
//
// Dedupe keeps an hour of keys here, and the collector visits every pointer to
// them. So a value is one allocation, and slots refer to each other by number.
type table struct {
	limit, maxBytes int
	// evicted, if set, hears of each value that is pushed out before it expires.
	evicted func()

	count, bytes int
	epoch        time.Time
	seed         maphash.Seed
	byHash       map[uint32]slotID // the first slot of those whose keys have that hash
	pages        []*[slotsPerPage]slot
	used         slotID // the highest so far
	free         slotID // the first of a chain
}

// A slotID is the position of a slot. Zero stands for none. Its slot holds no
// value, and closes the ring of the others: the newest is older than it, and the oldest newer.
type slotID uint32

type slot struct {
	text         string        // the key, and then the value
	expires      time.Duration // since the epoch
	keyLength    uint32
	older, newer slotID
	next         slotID // with the same hash, or free too
}

func (s *slot) key() string   { return s.text[:s.keyLength] }
func (s *slot) value() string { return s.text[s.keyLength:] }

func newTable(limit, maxBytes int) *table {
	return &table{limit: limit, maxBytes: maxBytes, epoch: time.Now(), seed: maphash.MakeSeed(), byHash: map[uint32]slotID{}}
}

func (t *table) now() time.Duration { return time.Since(t.epoch) }

func (t *table) slot(id slotID) *slot { return &t.pages[id/slotsPerPage][id%slotsPerPage] }

func (t *table) hash(key string) uint32 { return uint32(maphash.String(t.seed, key)) }

func (t *table) find(key string) slotID {
	id := t.byHash[t.hash(key)]
	for id != 0 && t.slot(id).key() != key {
		id = t.slot(id).next
	}
	return id
}

// get returns the value of key, and how long it has to live.
func (t *table) get(key string) (value string, ttl time.Duration, ok bool) {
	id := t.find(key)
	if id == 0 {
		return "", 0, false
	}
	s := t.slot(id)
	if ttl = s.expires - t.now(); ttl <= 0 {
		t.release(id)
		return "", 0, false
	}
	t.unlink(id)
	t.linkNewest(id)
	return s.value(), ttl, true
}

// put copies key and value.
func (t *table) put(key string, value []byte, ttl time.Duration) {
	id := t.find(key)
	if id == 0 {
		id = t.claim(key)
	} else {
		t.unlink(id)
	}
	t.linkNewest(id)

	var text strings.Builder
	text.Grow(len(key) + len(value))
	text.WriteString(key)
	text.Write(value)
	s, now := t.slot(id), t.now()
	t.bytes += text.Len() - len(s.text)
	s.text, s.keyLength = text.String(), uint32(len(key))
	s.expires = now + min(ttl, math.MaxInt64-now)
	t.trim(now)
}

// trim drops the oldest values while they have expired or are past a bound. It leaves the newest.
func (t *table) trim(now time.Duration) {
	for t.count > 1 {
		oldest := t.slot(0).newer
		live := now < t.slot(oldest).expires
		if live && t.count <= t.limit && t.bytes <= t.maxBytes {
			return
		}
		if live && t.evicted != nil {
			t.evicted()
		}
		t.release(oldest)
	}
}

func (t *table) remove(key string) {
	if id := t.find(key); id != 0 {
		t.release(id)
	}
}

// claim returns an empty slot for key, which is not yet in the ring.
func (t *table) claim(key string) slotID {
	id := t.free
	if id != 0 {
		t.free = t.slot(id).next
	} else {
		t.used++
		id = t.used
	}
	if int(id/slotsPerPage) == len(t.pages) {
		t.pages = append(t.pages, new([slotsPerPage]slot))
	}
	hash := t.hash(key)
	t.slot(id).next = t.byHash[hash]
	t.byHash[hash] = id
	t.count++
	t.bytes += valueOverhead
	return id
}

func (t *table) release(id slotID) {
	s := t.slot(id)
	hash := t.hash(s.key())
	switch before := t.byHash[hash]; {
	case before != id:
		for t.slot(before).next != id {
			before = t.slot(before).next
		}
		t.slot(before).next = s.next
	case s.next != 0:
		t.byHash[hash] = s.next
	default:
		delete(t.byHash, hash)
	}
	t.unlink(id)
	t.count--
	t.bytes -= len(s.text) + valueOverhead
	*s = slot{next: t.free}
	t.free = id
}

func (t *table) unlink(id slotID) {
	s := t.slot(id)
	t.slot(s.older).newer = s.newer
	t.slot(s.newer).older = s.older
}

func (t *table) linkNewest(id slotID) {
	s, ring := t.slot(id), t.slot(0)
	s.older, s.newer = ring.older, 0
	t.slot(ring.older).newer = id
	ring.older = id
}
