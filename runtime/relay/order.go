package relay

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Order is kept in two places. Every queue sends the deliveries of one key in
// the order that they came. Where that is not enough, a message also takes its
// key from its source before it is routed, and the next waits in the source's
// own queue until the deliveries that hold the key are over.

// An order is the reason why a message has a key.
type order uint8

const (
	unordered order = iota
	// byTemplate is the key ordering, which spans destinations: every delivery holds the key.
	byTemplate
	// byBrokerKey is kept at each destination, so only a route that does I/O holds the key.
	byBrokerKey
	// byStream is the order of lines, which only streams keep.
	byStream
)

// hashKey is 64-bit FNV-1a, and never 0. It is the same in every release, since the disk buffer stores it.
func hashKey(source, kind, key string) uint64 {
	hash := uint64(14695981039346656037)
	for _, text := range [...]string{source, "\x00", kind, key} {
		for i := range len(text) {
			hash = (hash ^ uint64(text[i])) * 1099511628211
		}
	}
	return max(hash, 1)
}

// findKey gives a the ordering key of m, if it has one.
func (s *source) findKey(a *admission, m *message.Message) {
	ordering := s.settings.Ordering
	if ordering == nil && m.Sent != nil && m.Sent.Key != nil {
		a.order, a.key = byBrokerKey, hashKey(s.name, "key\x00", value.View(m.Sent.Key))
	}
	if !ordering.IsOn() {
		return
	}
	natural, _ := m.Attributes.Get("ordering_key")
	key, err := natural.Text(), error(nil)
	if ordering.Key.IsSet() {
		key, err = ordering.Key.Render(m)
	}
	if err == nil && key != "" {
		a.order, a.key = byTemplate, hashKey(s.name, "", key)
	}
}

// planOrder finds out which keys must be taken before routing.
func (s *source) planOrder() {
	writers := map[int]*destination{} // by sink
	for _, r := range s.routes() {
		s.routesWait = s.routesWait || r.waits
		s.keepsHistory = s.keepsHistory || r.recorders != nil
		s.streamsWait = s.streamsWait || r.waits && r.feedsStream()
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
func (s *source) mustTake(o order) bool {
	switch o {
	case byTemplate:
		return true
	case byBrokerKey:
		return s.routesWait
	case byStream: // with history, each line may be the past of the next
		return s.streamsWait || s.keepsHistory
	}
	return false
}

// ordersBeforeRoutes reports whether a message of b may have to wait for its key.
func (s *source) ordersBeforeRoutes(b *driver.Batch) bool {
	return s.settings.Ordering.IsOn() || b.InOrder && s.mustTake(byStream) ||
		s.routesWait && slices.ContainsFunc(b.Messages, func(m *message.Message) bool { return m.Sent != nil })
}

// takeKey reports whether the message of a may be routed now. If not, it has a place in line.
func (s *source) takeKey(a *admission) bool {
	if !s.mustTake(a.order) {
		return true
	}
	a.hasKey = s.waiting.takeKey(a.key)
	a.inLine = !a.hasKey
	return a.hasKey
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
	case a.order == byTemplate:
		d.key, d.holdsKey, d.awaited = a.key, true, true
	case a.order == byBrokerKey:
		d.key, d.holdsKey = a.key, d.isRouting()
	case a.order == byStream:
		if d.to == a.source.waiting || d.isRouting() && d.route.feedsStream() || d.writesStream() {
			d.key = a.key
		}
		d.holdsKey = d.key != 0 || a.source.keepsHistory && d.awaited
	}
	d.Ordered = d.key != 0
}

// routeInTurn routes a message that has waited for its key, and now has it.
func (s *source) routeInTurn(d *delivery) {
	f := s.relay.parentOf(d)
	f.mu.Lock()
	f.hasKey, f.inLine = d.key != 0, false
	f.mu.Unlock()
	d.key = 0 // the message frees it, and not the end of this delivery
	deliveries := slices.DeleteFunc(s.plan(&f.admission, nil, d.Message, ""), func(next delivery) bool {
		return slices.Contains(d.done, next.mark())
	})
	followed := s.waiting.isFollowed(f.key)
	for i := range deliveries {
		deliveries[i].followed = followed && f.order == byTemplate
	}
	s.relay.handOn(d, deliveries)
}
