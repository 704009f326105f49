package relay_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A ledger records what senders and receivers have seen, and fails the test
// when that breaks a guarantee:
//
//   - A message is acked only when it is on disk, or delivered or dead-lettered for every required destination.
//   - In the end, each that was acked is so delivered or dead-lettered, whole.
//   - A destination that waits dead-letters no sound message for an outage.
//   - A message with an ordering key does not overtake an earlier one.
//   - A delivery keeps its idempotency key, and shares it with no other at its receiver.
//   - A source has no more in flight than the buffer allows.
type ledger struct {
	*world

	mu       sync.Mutex
	isSafe   map[*sent]bool              // acked, or read from a source that cannot be acked
	forfeit  map[*sent]bool              // read from such a source before a power cut
	arrivals map[arrival]map[string]bool // the keys under which each has come
	letters  map[delivery]bool
	brokeAt  time.Time // when a message last broke a server
}

// A delivery with no destination stands for all of its route's, and with no route either, for all.
type delivery struct {
	message            *sent
	part               int
	route, destination string
}

// unsplit is the part of a message that is not split. In a dead letter, it stands for all the parts.
const unsplit = -1

func partOf(m *message.Message) int {
	index, isPart := m.Attributes.Get("split.index")
	if !isPart {
		return unsplit
	}
	n, _ := index.Int()
	return int(n)
}

// An arrival is a message on a route at a driver, which may be a fallback's.
type arrival struct {
	message   *sent
	part      int
	route, at string
}

func newLedger(w *world) *ledger {
	return &ledger{world: w, isSafe: map[*sent]bool{}, forfeit: map[*sent]bool{}, arrivals: map[arrival]map[string]bool{}, letters: map[delivery]bool{}}
}

// message returns m with what is easily damaged: bytes that are not UTF-8, spellings, order and a null.
func (m *sent) message() *message.Message {
	whole := message.New(fmt.Appendf(nil, "<message %d>\xff\x00\n", m.number))
	whole.SetID(fmt.Sprint("id", m.number))
	whole.Sent = &message.Sent{Key: []byte{0xfe, byte(m.key)}}
	whole.Header = message.Header{
		message.NewField("orderingKey", strconv.Itoa(m.key)),
		message.NewField("Number", strconv.Itoa(m.number)),
		message.NewField("b", "\xff"),
		{Name: "B", Wire: &message.Wire{Type: message.TypeNull}},
	}
	return whole
}

func (l *ledger) sent(m *message.Message) *sent {
	number, _ := strconv.Atoi(m.Header.Get("Number"))
	return l.traffic[number]
}

func (l *ledger) checkWhole(got *message.Message) {
	describe := func(m *message.Message) string {
		text := fmt.Sprintf("%q %q %+v", m.ID(), m.Body(), m.Sent)
		for _, f := range m.Header.Without("Route").Without("Idempotency-Key") {
			text += fmt.Sprintf(" %q=%q %+v", f.Name, f.Value, f.Wire)
		}
		return text
	}
	want := l.sent(got).message()
	if part := partOf(got); part != unsplit {
		want = want.Part(part, want.Body())
	}
	if describe(got) != describe(want) {
		l.t.Errorf("a message was altered:\n got %s\nwant %s", describe(got), describe(want))
	}
}

// The caller of owed, isOver and unfinished holds the lock.

func (l *ledger) owed(m *sent) (all []delivery) {
	for _, r := range l.Routes {
		for _, to := range r.To {
			if !r.takes(m) || l.destination(to).BestEffort {
				continue
			}
			if r.Parts == 0 {
				all = append(all, delivery{m, unsplit, r.Name, to})
			}
			for part := range r.Parts {
				all = append(all, delivery{m, part, r.Name, to})
			}
		}
	}
	return all
}

func (l *ledger) isOver(d delivery) bool {
	arrived := func(hop *destinationSpec) bool {
		return l.arrivals[arrival{d.message, d.part, d.route, hop.Name}] != nil
	}
	letters := []delivery{d, {d.message, d.part, d.route, ""}, {d.message, unsplit, d.route, ""}, {d.message, unsplit, "", ""}}
	return slices.ContainsFunc(letters, func(letter delivery) bool { return l.letters[letter] }) || slices.ContainsFunc(l.chain(d.destination), arrived)
}

func (l *ledger) unfinished(m *sent) []delivery { return slices.DeleteFunc(l.owed(m), l.isOver) }

func (l *ledger) isAcked(m *sent) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.isSafe[m]
}

func (l *ledger) read(m *sent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isSafe[m] = true
}

func (l *ledger) acked(m *sent, o driver.Outcome, disk func() files) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isSafe[m] = true
	if left := l.unfinished(m); len(left) > 0 && !disk().hold(m.message().Body()) {
		l.t.Errorf("message %d was acked as %+v, and is neither on disk nor at %s", m.number, o, left[0].destination)
	}
}

func (l *ledger) inFlight(source *sourceSpec, n int) {
	if n > l.BufferSize+1 {
		l.t.Errorf("%s has %d messages in flight, with a buffer of %d", source.Name, n, l.BufferSize)
	}
}

func (l *ledger) powerCut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for m := range l.isSafe {
		l.forfeit[m] = m.source.Kind == lines
	}
}

// ways returns the destinations of a route whose chains hold a driver.
func (l *ledger) ways(route string, at *destinationSpec) (all []string) {
	for _, to := range l.Routes[slices.IndexFunc(l.Routes, func(r routeSpec) bool { return r.Name == route })].To {
		if slices.Contains(l.chain(to), at) {
			all = append(all, to)
		}
	}
	return all
}

func (l *ledger) received(at *destinationSpec, got *message.Message) {
	l.checkWhole(got)
	l.mu.Lock()
	defer l.mu.Unlock()
	a, key := arrival{l.sent(got), partOf(got), got.Header.Get("Route"), at.Name}, got.Header.Get("Idempotency-Key")
	if l.arrivals[a] == nil {
		l.arrivals[a] = map[string]bool{}
	}
	l.arrivals[a][key] = true
	ways := l.ways(a.route, at)
	if len(l.arrivals[a]) > len(ways) {
		l.t.Errorf("message %d reached %s under the keys %v", a.message.number, at.Name, l.arrivals[a])
	}
	for other, keys := range l.arrivals {
		shared := slices.ContainsFunc(l.ways(other.route, l.destination(other.at)), func(to string) bool { return slices.Contains(ways, to) })
		sameDelivery := other.message == a.message && other.part == a.part && other.route == a.route && shared
		if keys[key] && !sameDelivery && l.destination(other.at).Address == at.Address {
			l.t.Errorf("%+v and %+v have one key, %s", a, other, key)
		}
	}
	if len(ways) == 1 && a.message.source.Ordered && !l.destination(ways[0]).BestEffort {
		l.checkOrder(delivery{a.message, a.part, a.route, ways[0]})
	}
}

func (l *ledger) checkOrder(d delivery) {
	for _, earlier := range l.traffic[:d.message.number+1] {
		if earlier.source != d.message.source || earlier.key != d.message.key || l.forfeit[earlier] || l.givenUp(earlier) {
			continue
		}
		if to := l.destination(d.destination); earlier.flaw != sound && (to.Batches || to.Merges || to.Stream) { // it may fail in the same call
			continue
		}
		for _, left := range l.unfinished(earlier) {
			if left.route == d.route && left.destination == d.destination && (earlier != d.message || left.part < d.part) {
				l.t.Errorf("message %d.%d overtook %d.%d on %s to %s", d.message.number, d.part, earlier.number, left.part, d.route, d.destination)
			}
		}
	}
}

// givenUp reports whether m's sender need not have it delivered.
func (l *ledger) givenUp(m *sent) bool {
	return m.source.Kind == caller && m.flaw == breaksServer && !l.isSafe[m]
}

func (l *ledger) deadLettered(line []byte, stopping bool) {
	for letter, err := range dlq.Read(bytes.NewReader(line)) {
		if err != nil {
			l.t.Errorf("%s: %v", line, err)
			return
		}
		l.checkWhole(letter.Message)
		m := l.sent(letter.Message)
		l.mu.Lock()
		l.letters[delivery{m, partOf(letter.Message), letter.Route, letter.Destination}] = true
		l.mu.Unlock()
		// A line has no sender to go back to at a stop.
		if m.flaw == sound && (m.source.Kind != lines || !stopping) && (letter.Destination == "" || l.mustWait(letter.Destination)) {
			l.t.Errorf("the sound message %d was dead-lettered: %s", m.number, line)
		}
	}
}

// mustWait reports whether a destination waits, and has outages that cannot be
// mistaken for a bad message, as one can that follows the end of another.
func (l *ledger) mustWait(name string) bool {
	unclear, all := 0, 0
	for _, hop := range l.chain(name) {
		for _, o := range hop.Outages {
			all++
			if o.Status == noAnswer || o.Status == 500 || o.Status == 401 {
				unclear++
			}
		}
	}
	return l.waits(l.destination(name)) && l.destination(name).Deadline == 0 && (unclear == 0 || all == 1)
}

func (l *ledger) brokeServer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.brokeAt = time.Now()
}

// isBlocked reports whether a message that breaks the server still waits, and so may
// those behind it. It is known for a bad one only once another has succeeded.
func (l *ledger) isBlocked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// After a restart, it may be the repeat of one that already has its dead letter.
	if l.starts > 1 && time.Since(l.began) >= troubled+recovery && time.Since(l.brokeAt) < time.Minute {
		return true
	}
	return slices.ContainsFunc(l.traffic, func(m *sent) bool {
		return m.flaw == breaksServer && !l.givenUp(m) && len(l.unfinished(m)) > 0
	})
}

// missing returns what should have happened and has not. What is blocked may be unacked, or on disk.
func (l *ledger) missing(blocked bool, disk files) (all []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range l.traffic {
		switch left := l.unfinished(m); {
		case l.forfeit[m] || l.givenUp(m):
		case l.isSafe[m] && len(left) > 0 && (!blocked || !disk.hold(m.message().Body())):
			all = append(all, fmt.Sprintf("message %d was acked, and never reached %s on %s", m.number, left[0].destination, left[0].route))
		case !l.isSafe[m] && !blocked:
			all = append(all, fmt.Sprintf("message %d was never acked", m.number))
		}
	}
	return all
}

func (l *ledger) complete() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(l.traffic, func(m *sent) bool {
		return !l.forfeit[m] && !l.givenUp(m) && (!l.isSafe[m] || len(l.unfinished(m)) > 0)
	})
}

// audit stops the relay, and checks that nothing is missing.
func (l *ledger) audit(p *process) {
	blocked := l.isBlocked() // the stop may dead-letter what blocks
	disk := p.stop()
	if missing := l.missing(blocked || l.isBlocked(), disk); len(missing) > 0 {
		l.t.Errorf("%s (and %d more)", missing[0], len(missing)-1)
	}
}
