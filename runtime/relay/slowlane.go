package relay

import (
	"bytes"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A slowLane is the [driver.Lane] of a source whose messages may have to wait
// before they are routed. It hands them over one by one.
type slowLane struct {
	source *source
	msgs   []*message.Message
	// settled is set if a route keeps history. Each message is then finished
	// before the next begins, as it may be that one's past.
	settled doorbell
}

// A doorbell is the ack of a sender that only wants to know when.
type doorbell chan struct{}

func (s doorbell) Settle(driver.Outcome) bool {
	s <- struct{}{}
	return false
}

func newSlowLane(s *source) *slowLane {
	ln := &slowLane{source: s}
	if slices.ContainsFunc(s.routes(), func(r *route) bool { return r.recorders != nil }) {
		ln.settled = make(doorbell, 1)
	}
	return ln
}

func (ln *slowLane) Add(body []byte) *message.Message {
	ln.Adopt(message.New(bytes.Clone(body)))
	return ln.msgs[len(ln.msgs)-1]
}

func (ln *slowLane) Adopt(m *message.Message) { ln.msgs = append(ln.msgs, m) }

func (ln *slowLane) Route() {}

func (ln *slowLane) Deliver() {
	s := ln.source
	var overtaken []*leg
	for _, m := range ln.msgs {
		s.stamp(m)
		o := intake.Offer{Message: m, Patient: true, Patience: delivery.OnlyCopy, InOrder: true}
		if ln.settled != nil {
			o.Ack = ln.settled
		}
		if s.relay.Work.Err() != nil || s.take(s.relay.Work, o) != nil {
			for _, r := range s.routes() {
				overtaken = append(overtaken, &leg{route: r, received: m, fault: errShutdown})
			}
		} else if ln.settled != nil {
			<-ln.settled
		}
	}
	s.keepOvertaken(overtaken)
	clear(ln.msgs)
	ln.msgs = ln.msgs[:0]
}

// keepOvertaken dead-letters what was read and never routed, since it has no sender to go back to.
func (s *source) keepOvertaken(legs []*leg) {
	if len(legs) == 0 {
		return
	}
	legs[0].route.graph.deadLetters.keep(s.relay.Work, legs...)
	for _, l := range legs {
		s.settle(l.received.ID(), outcomeOf([]leg{*l}), nil)
	}
}
