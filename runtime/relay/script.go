package relay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const scriptPatience = settings.ScriptPatience

// A script is a relay that reads only stdin or whole files. Somebody waits for
// it to end, so it gives up on a destination, and says where to start again.
type script struct {
	relay  *relay
	gaveUp atomic.Bool

	mu    sync.Mutex
	why   error
	first map[holder]unsent
}

// A holder is a source, and the queue that has its message on disk, if one has.
type holder struct{ source, queue string }

// An unsent message has the line 0 if it was read from an envelope.
type unsent struct {
	line int
	id   string
}

// newScript returns nil if a source of r can go on for good.
func newScript(r *relay) *script {
	endless := func(s Source) bool {
		finite, ok := s.Driver.(driver.Finite)
		return !ok || !finite.Finite()
	}
	if slices.ContainsFunc(r.config.Sources, endless) {
		return nil
	}
	return &script{relay: r, first: map[holder]unsent{}}
}

func (s *script) watch(d *send.Destination) {
	if s == nil || !d.Waits {
		return
	}
	d.OnOutage = func(it *send.Item, since time.Time, refused bool) {
		switch {
		case s.hasGivenUp():
		case refused:
			s.giveUp(fmt.Errorf("the relay is refused at %q: %w", d.Name, it.Hop.Err))
		case time.Since(since) >= scriptPatience:
			s.giveUp(fmt.Errorf("%q has been down for %v: %w", d.Name, scriptPatience, it.Hop.Err))
		default:
			return
		}
		s.relay.cancelWork()
	}
}

// giveUp stops reading. What has been read is finished, unless it would have to wait.
func (s *script) giveUp(why error) {
	s.mu.Lock()
	s.why = cmp.Or(s.why, why)
	s.mu.Unlock()
	s.gaveUp.Store(true)
	s.relay.stopSources()
}

// hasGivenUp may be called on nil.
func (s *script) hasGivenUp() bool { return s != nil && s.gaveUp.Load() }

// leavesUnsent reports whether d needs no dead letter, because s has given up and will name its line. s may be nil.
func (s *script) leavesUnsent(d *delivery) bool {
	if !s.hasGivenUp() || !d.interrupted() && !d.MayPassLater() {
		return false
	}
	s.note(d.storable(), "")
	if to := d.destination(); to != nil && !to.Waits {
		return false
	}
	d.Hop.Outcome = send.Cancelled
	return true
}

// noteEnd is told of each delivery that is finished. One that ends on disk has not been sent.
func (s *script) noteEnd(d *delivery) {
	if d.Hop.Outcome == send.Held && d.to != nil && (d.to.sender == nil || d.to.sender.InOutage() || s.hasGivenUp()) {
		s.note(d.storable(), d.to.name)
	}
}

// note remembers m if it is the first of its source that has not been sent.
func (s *script) note(m *message.Message, heldBy string) {
	if m == nil { // it is on disk, behind others
		return
	}
	line, _ := m.Attributes.Get("line")
	s.mu.Lock()
	defer s.mu.Unlock()
	h := holder{m.Source, heldBy}
	if first, ok := s.first[h]; !ok || int(line.Float()) < first.line {
		s.first[h] = unsent{int(line.Float()), strings.Clone(m.ID())}
	}
}

// firstOf returns the first message of a source that has not been sent. The caller holds the lock.
func (s *script) firstOf(source string) (first unsent, ok bool) {
	for h, u := range s.first {
		if h.source == source && (!ok || u.line < first.line) {
			first, ok = u, true
		}
	}
	return first, ok
}

// forgetHeld may be called on nil.
func (s *script) forgetHeld(destination string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.first, func(h holder, _ unsent) bool { return h.queue == destination })
}

// report logs why it gave up, and where.
func (s *script) report() {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.relay.Logger
	log.Error("the relay gave up", "error", s.why, "help", "mend the destination; the next lines say where to go on from")
	for _, source := range s.relay.sources {
		first, ok := s.firstOf(source.name)
		switch {
		case !ok:
		case first.line == 0:
			log.Error("a message and perhaps later ones were not sent", "source", source.name, "id", first.id,
				"help", "send the input again from this id")
		default:
			log.Error(fmt.Sprintf("line %d is the first that was not sent", first.line), "source", source.name, "line", first.line,
				"help", "send the input again from this line")
		}
	}
	if s.relay.config.Disk != nil {
		log.Error("what was read and not sent stays in the disk buffer, and is sent at the next start",
			"help", "start the relay again once the destination works")
	}
}
