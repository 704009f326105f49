package relay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const scriptPatience = settings.ScriptPatience

var errNotSent = errors.New("the relay gave up")

// A script is a relay that reads only stdin or whole files. Somebody waits for
// it to end, so it gives up on a destination, and says where to start again.
type script struct {
	relay  *relay
	gaveUp atomic.Bool

	mu    sync.Mutex
	why   error
	first map[string]unsent // by source
}

// An unsent message has the line 0 if it was read from an envelope.
type unsent struct {
	line   int
	id     string
	heldBy string // the destination, if it is on disk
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
	return &script{relay: r, first: map[string]unsent{}}
}

func (s *script) watch(d *delivery.Destination) {
	if s == nil || !d.Waits {
		return
	}
	d.OnOutage = func(it *delivery.Item, since time.Time, refused bool) {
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
	d.OnRecovery = func() { s.forgetHeld(d.Name) }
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

// leavesUnsent reports whether l, now that s has given up, needs no dead letter, since its line is named.
func (s *script) leavesUnsent(l *leg) bool {
	if !l.interrupted() && !l.MayPassLater() && !errors.Is(l.fault, errShutdown) {
		return false
	}
	s.note(cmp.Or(l.Message, l.received), "")
	if l.to != nil && !l.to.Waits {
		return false
	}
	l.keepError = errNotSent
	return true
}

// noteEnd is told of each leg of a job. One that ends on disk has not been sent.
func (s *script) noteEnd(l *leg) {
	switch {
	case l.Hop.Outcome == delivery.Held:
		s.note(l.Message, l.to.Name)
	case l.required() && l.interrupted():
		s.note(cmp.Or(l.Message, l.received), "")
	}
}

// note remembers m if it is the first of its source that has not been sent.
func (s *script) note(m *message.Message, heldBy string) {
	line, _ := m.Attributes.Get("line")
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, ok := s.first[m.Source]; !ok || int(line.Float()) < first.line {
		s.first[m.Source] = unsent{int(line.Float()), strings.Clone(m.ID()), heldBy}
	}
}

func (s *script) forgetHeld(destination string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for source, first := range s.first {
		if first.heldBy == destination {
			delete(s.first, source)
		}
	}
}

// report logs why it gave up, and where.
func (s *script) report() {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.relay.Logger
	log.Error("the relay gave up", "error", s.why)
	for _, source := range s.relay.sources {
		first, ok := s.first[source.name]
		switch {
		case !ok:
		case first.line == 0:
			log.Error("a message and perhaps later ones were not sent", "source", source.name, "id", first.id)
		default:
			log.Error(fmt.Sprintf("line %d is the first that was not sent", first.line), "source", source.name, "line", first.line)
		}
	}
	if s.relay.config.Disk != nil {
		log.Error("what was read and not sent stays in the disk buffer, and is sent at the next start")
	}
}
