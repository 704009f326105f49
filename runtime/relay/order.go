package relay

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Order is kept in two places. Every queue sends the deliveries of one key in
// the order that they came. Where that is not enough, a message also takes its
// key from its source before it is routed, and the next waits in the source's
// own queue until the deliveries that hold the key are over.

// findKey gives a the ordering key of m, if it has one.
func (s *source) findKey(a *admission, m *message.Message) {
	ordering := s.settings.Ordering
	if ordering == nil && m.Sent != nil && m.Sent.Key != nil {
		a.order, a.key = segment.ByBrokerKey, segment.ByBrokerKey.Key(s.name, value.View(m.Sent.Key))
	}
	if !ordering.IsOn() {
		return
	}
	natural, _ := m.Attributes.Get("ordering_key")
	key, err := natural.Text(), error(nil)
	if ordering.Key.IsSet() {
		key, err = ordering.Key.Render(m)
	}
	if err != nil {
		s.unordered.Log("id", strings.Clone(m.ID()), "error", driver.Loggable(s.host.Log, err))
	} else if key != "" {
		a.order, a.key = segment.ByTemplate, segment.ByTemplate.Key(s.name, key)
	}
}

// planOrder finds out which keys must be taken before routing.
func (s *source) planOrder() {
	writers := map[int]*destination{} // by sink
	for _, r := range s.routes() {
		for _, stage := range r.stages {
			// After a crash, nothing else would keep later messages behind the parts of a stored one.
			waits := stage.waits || stage.splitter != nil && s.relay.disk != nil
			s.routesWait = s.routesWait || waits
			s.keepsHistory = s.keepsHistory || stage.recorders != nil
			s.streamsWait = s.streamsWait || waits && r.feedsStream()
		}
		for _, d := range r.mayPick {
			// On disk, two destinations write to one stream from two queues.
			if other := writers[d.sink]; d.sink != 0 && other != nil && other != d && s.relay.disk != nil {
				s.streamsWait = true
			}
			writers[d.sink] = d
		}
	}
}

// mustTake reports whether the messages with such a key take it before they are routed.
func (s *source) mustTake(o segment.Order) bool {
	switch o {
	case segment.ByTemplate:
		return true
	case segment.ByBrokerKey:
		return s.routesWait
	case segment.ByStream: // with history, each line may be the past of the next
		return s.streamsWait || s.keepsHistory
	}
	return false
}

// ordersBeforeRoutes reports whether a message of b may have to wait for its key.
func (s *source) ordersBeforeRoutes(b *driver.Batch) bool {
	return s.settings.Ordering.IsOn() || s.isCatchingUp() || b.InOrder && s.mustTake(segment.ByStream) ||
		s.routesWait && slices.ContainsFunc(b.Messages, func(m *message.Message) bool { return m.Sent != nil })
}

// takeKey reports whether the message of a may be routed now. If not, it has a place in line.
func (s *source) takeKey(a *admission) bool {
	if a.order == segment.Unordered || !s.mustTake(a.order) && !s.isCatchingUp() {
		return true
	}
	a.hasKey = s.waiting.takeKey(a.key)
	a.inLine = !a.hasKey
	return a.hasKey
}

// isCatchingUp reports whether messages from before the start have yet to be routed. Later ones with a key must follow those.
func (s *source) isCatchingUp() bool {
	if s.catchingUp.Load() && s.waiting.isIdle() {
		s.catchingUp.Store(false)
	}
	return s.catchingUp.Load()
}

// reclaimKeys gives the oldest stored deliveries the keys that they held when the relay
// stopped. It comes before anything is sent or routed.
func (r *relay) reclaimKeys() {
	for _, q := range r.queues {
		if q.disk.log != nil && q.lanes != nil {
			q.lanes.recover()
		} else if q.disk.log != nil && q.sender != nil && q.disk.longBacklog == 0 {
			q.reclaimKeys()
		}
	}
}

func (q *queue) reclaimKeys() {
	q.mu.Lock()
	defer q.mu.Unlock()
	r, t := q.relay, now()
	taken := q.take(window, t)
	for _, d := range taken {
		q.insert(d, t)
	}
	if !q.routes && wereHeld(taken) {
		return
	}
	for _, d := range taken {
		holdsKey := func(s *source) bool { return s.mustTake(d.order) && (q.routes || d.order != segment.ByBrokerKey) }
		if d.key == 0 || d.due > t+int64(longWait) || !slices.ContainsFunc(r.sources, holdsKey) {
			continue
		}
		record, err := q.disk.log.Read(d.position)
		if err == nil { // its round reports any error
			d.Message, err = message.ParseRecord(record.Payload)
		}
		if err == nil && holdsKey(r.sourceOf(d)) {
			f := r.newParent(d, true)
			f.hasKey = true
			f.source.waiting.forceKey(d.key)
		}
		d.Message = nil
	}
}

// wereHeld reports whether a message has passed its key while an earlier one waited in the same queue.
func wereHeld(deliveries []*delivery) bool {
	storedAt := map[uint64]int64{}
	for _, d := range deliveries {
		if at, seen := storedAt[d.key]; seen && at != d.since && d.order == segment.ByTemplate {
			return true
		}
		storedAt[d.key] = d.since
	}
	return false
}

// dropKey undoes takeKey.
func (s *source) dropKey(a *admission) {
	switch {
	case a.hasKey:
		s.waiting.releaseKey(a.key)
	case a.inLine:
		s.waiting.leaveLine(a.key)
	}
}

// orderDelivery says what d has to do with the key of its message.
func (a *admission) orderDelivery(d *delivery) {
	switch {
	case a.order == segment.ByTemplate:
		d.key, d.holdsKey, d.awaited = a.key, true, true
	case a.order == segment.ByBrokerKey && (d.to == nil || !d.to.dueVaries): // deliver_at sends by due time
		d.key, d.holdsKey = a.key, d.isRouting()
	case a.order == segment.ByStream:
		if d.to == a.source.waiting || d.isRouting() && d.route.feedsStream() || d.writesStream() {
			d.key = a.key
		}
		d.holdsKey = d.key != 0 && (d.isRouting() || a.source.mustTake(a.order)) || a.source.keepsHistory && d.awaited
	}
	d.Ordered, d.order = d.key != 0, a.order
}

// routeInTurn routes a message that has waited for its key, and now has it.
func (s *source) routeInTurn(d *delivery) {
	f := s.relay.parentOf(d)
	f.mu.Lock()
	f.hasKey, f.inLine = d.key != 0, false
	f.mu.Unlock()
	d.key = 0 // the message frees it, and not the end of this delivery
	if d.position.IsSet() {
		s.relay.buffer.awaitWriter(s.relay.Work, false)
	}
	deliveries := s.plan(&f.admission, nil, d.Message, "")
	followed := s.waiting.isFollowed(f.key)
	for i := range deliveries {
		deliveries[i].followed = followed && f.order == segment.ByTemplate
	}
	s.relay.handOn(d, deliveries)
}
