package relay

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A lane is the [driver.Lane] of a source. Its messages stay in its arena while
// it writes them to streams itself; only one with another kind of destination
// is copied out and becomes a job.
type lane struct {
	source *source
	arena  message.Arena
	msgs   []*message.Message
	legs   []leg
	ends   []int // for each message, the index after its last leg

	parcels []parcel // by sink
	failed  []*leg
	tailed  bool // this run goes the slow way, for somebody to watch
}

// A parcel is consecutive items for one destination.
type parcel struct {
	delivery.Parcel
	to *destination
}

func (s *source) NewLane() driver.Lane {
	if s.staged || s.relay.Tracer != nil || slices.ContainsFunc(s.routes(), func(r *route) bool { return r.queue != nil }) {
		return newSlowLane(s)
	}
	return &lane{source: s}
}

func (ln *lane) Add(body []byte) *message.Message {
	if len(ln.msgs) == 0 {
		ln.arena.Reset()
	}
	m := ln.arena.New(body)
	ln.msgs = append(ln.msgs, m)
	return m
}

func (ln *lane) Adopt(m *message.Message) { ln.msgs = append(ln.msgs, m) }

func (ln *lane) Route() {
	if ln.tailed = ln.source.relay.tail.watches(ln.source.name); ln.tailed {
		return
	}
	routes := ln.source.routes()
	for _, m := range ln.msgs {
		ln.source.stamp(m)
		first := len(ln.legs)
		for _, i := range ln.source.wanting.For(m) {
			ln.legs = routes[i].plan(ln.source.relay.Work, ln.legs, m, nil)
		}
		identify(ln.legs[first:], nil)
		ln.ends = append(ln.ends, len(ln.legs))
	}
}

func (ln *lane) Deliver() {
	s := ln.source
	if ln.tailed {
		slow := newSlowLane(s)
		for _, m := range ln.msgs {
			slow.Adopt(m.Clone())
		}
		slow.Deliver()
		ln.msgs = ln.msgs[:0]
		return
	}
	s.received.Add(float64(len(ln.msgs)))
	ln.writeStreams()
	ln.keepFailures()

	var settled [driver.Failed]float64
	start := 0
	for i, end := range ln.ends {
		legs := ln.legs[start:end]
		queued := !allEnded(legs)
		if queued && !ln.queue(ln.msgs[i].ID(), legs) {
			ln.abandon(ln.legs[start:])
			queued = false
		}
		if start = end; queued {
			continue
		}
		if len(legs) == 0 {
			settled[s.nowhere().Status]++
		} else if o := outcomeOf(legs); o.Status == driver.Failed {
			s.settle(ln.msgs[i].ID(), o, nil)
		} else {
			settled[o.Status]++
		}
	}
	for status, n := range settled {
		s.acked[status].Add(n)
	}
	ln.msgs, ln.legs, ln.ends = ln.msgs[:0], ln.legs[:0], ln.ends[:0]
}

func allEnded(legs []leg) bool {
	for i := range legs {
		if !legs[i].ended {
			return false
		}
	}
	return true
}

// writeStreams delivers the legs that end in a stream, in as few writes as
// keep the order on each.
func (ln *lane) writeStreams() {
	for i := range ln.legs {
		l := &ln.legs[i]
		if l.to == nil || l.to.sink == 0 {
			continue
		}
		for len(ln.parcels) <= l.to.sink {
			ln.parcels = append(ln.parcels, parcel{})
		}
		p := &ln.parcels[l.to.sink]
		if p.to != l.to {
			ln.flush(p)
			p.to = l.to
		}
		l.Ordered, l.Patience = true, delivery.OnlyCopy
		p.Items, l.ended = append(p.Items, &l.Item), true
	}
	for i := range ln.parcels {
		ln.flush(&ln.parcels[i])
	}
}

func (ln *lane) flush(p *parcel) {
	if len(p.Items) > 0 {
		p.to.DeliverPatiently(ln.source.relay.Work, &p.Parcel)
		p.Items = p.Items[:0]
	}
}

// keepFailures stores the dead letters of failed routes and failed writes together.
func (ln *lane) keepFailures() {
	for i := range ln.legs {
		if l := &ln.legs[i]; l.ended || l.to == nil {
			ln.end(l)
		}
	}
	ln.keep()
}

// queue starts a job for legs once there is room, unless shutdown comes first.
func (ln *lane) queue(id string, legs []leg) bool {
	work := ln.source.relay.Work
	j := &job{source: ln.source, work: work, id: id, patience: delivery.OnlyCopy}
	if j.adopt(slices.Clone(legs)); work.Err() != nil || ln.source.admit(work, j, intake.Offer{Patient: true}) != nil {
		return false
	}
	j.start(false)
	return true
}

// abandon ends the legs that shutdown has overtaken. Their messages have been
// read and have no sender to go back to, so they are dead-lettered, and in one
// write, since little time is left.
func (ln *lane) abandon(legs []leg) {
	for i := range legs {
		if l := &legs[i]; !l.ended {
			// This sends nothing, and records why.
			l.to.Deliver(ln.source.relay.Work, &delivery.Parcel{Items: []*delivery.Item{&l.Item}})
			ln.end(l)
		}
	}
	ln.keep()
}

// end accounts for a leg whose delivery, if it has one, is over.
func (ln *lane) end(l *leg) {
	if l.ended = true; l.needsDeadLetter() {
		ln.failed = append(ln.failed, l)
	}
	l.reportDrop()
}

// keep stores the dead letters of the legs that have ended since it last did.
func (ln *lane) keep() {
	if len(ln.failed) > 0 {
		ln.failed[0].route.graph.deadLetters.keep(ln.source.relay.Work, ln.failed...)
		ln.failed = ln.failed[:0]
	}
}
