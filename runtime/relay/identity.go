package relay

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A delivery's idempotency key is that of its message. If another delivery of
// the message may reach the same receiver, each gets a suffix that stands for
// its route and its destination.

const maxIDBytes = 256

// keySuffix returns the suffix that stands for some names. It is the same in every release.
func keySuffix(names ...string) string {
	hash := fnv.New64a()
	for _, name := range names {
		_, _ = hash.Write(append([]byte(name), 0)) // a hash takes all
	}
	return fmt.Sprintf("-%016x", hash.Sum64())
}

// setID gives m the id that its source's template renders, if that is usable.
func (s *source) setID(m *message.Message) {
	id, err := s.settings.ID.Render(m)
	// A header could not carry some ids, or would make two of them one.
	if err != nil || id == "" || len(id) > maxIDBytes || !driver.ValidValue(id) || strings.TrimSpace(id) != id {
		return
	}
	m.SetID(id)
	if _, fromSender := m.Attributes.Get("idempotency_key"); fromSender {
		m.SetAttribute("idempotency_key", value.String(id))
	}
}

// receiversOf returns who gets the messages of d itself. A driver that cannot say is a receiver of its own.
func receiversOf(d Destination) (all []settings.Receiver) {
	for _, e := range endpointsOf(Config{Destinations: []Destination{d}}) {
		r := settings.Receiver{System: "destination " + e.name}
		if stream, ok := e.driver.(driver.Stream); ok {
			r.System = "stream " + stream.Sink()
		} else if keyed, ok := e.driver.(driver.Keyed); ok {
			if addressed, ok := keyed.Keys().(settings.Addressed); ok {
				r = addressed.Receiver()
			}
		}
		if len(d.Transforms) > 0 && r.Address.Func != nil { // the steps may change where it goes
			r.Address = settings.Template{}
		}
		all = append(all, r)
	}
	return all
}

// shares reports whether d, given m, and other, given theirs, may send to one
// receiver. Either message is nil if it is not known yet.
func (d *destination) shares(m *message.Message, other *destination, theirs *message.Message) bool {
	for _, a := range d.receivers {
		for _, b := range other.receivers {
			if a.System != b.System {
				continue
			}
			here, known := addressOf(a, m)
			there, alsoKnown := addressOf(b, theirs)
			if !known || !alsoKnown || here == there {
				return true
			}
		}
	}
	return false
}

func addressOf(r settings.Receiver, m *message.Message) (address string, known bool) {
	if !r.Address.IsSet() || r.Address.Func != nil && m == nil {
		return "", false
	}
	address, err := r.Address.Render(m)
	return address, err == nil
}

// sharesReceiver reports whether other, a delivery of the same message, may reach a receiver of d.
func (d *delivery) sharesReceiver(other *delivery) bool {
	if to := other.destination(); to != nil {
		return d.destination().shares(d.Message, to, other.Message)
	}
	// Its route has yet to run, or has failed and may be replayed.
	return d.meets(other.route)
}

// meets reports whether another route may send to a receiver of d.
func (d *delivery) meets(r *route) bool {
	return r != d.route && slices.ContainsFunc(r.mayPick, func(to *destination) bool { return d.destination().shares(d.Message, to, nil) })
}

// identify gives a suffix to each of a message's deliveries that has a rival among
// them, or may have one in the absent routes, whose deliveries are not at hand.
func identify(deliveries []delivery, absent []*route) { identifyAmong(deliveries, absent, false) }

// identifyAmong looks either at the deliveries of a whole message, or at those of one part, whose key is its own.
func identifyAmong(deliveries []delivery, absent []*route, ofPart bool) {
	if len(deliveries) < 2 && len(absent) == 0 {
		return
	}
	for i := range deliveries {
		d := &deliveries[i]
		to := d.destination()
		if to == nil || d.route.hasParts != ofPart || !to.Keyed() {
			continue
		}
		shared := slices.ContainsFunc(absent, func(r *route) bool { return r.id != d.route.id && d.meets(r) })
		for j := range deliveries {
			shared = shared || j != i && d.sharesReceiver(&deliveries[j])
		}
		if shared {
			d.setSuffix(d.route.suffixes[to])
		}
	}
}

// setSuffix also marks what would be stored of d.
func (d *delivery) setSuffix(suffix string) {
	if suffix == "" { // a sticky router may pick what the route does not list
		suffix = keySuffix(d.route.name, d.destinationName())
	}
	d.Message = d.Message.Copy()
	d.Message.KeySuffix = suffix
	if d.received != nil {
		d.received = d.received.Copy()
		d.received.KeySuffix = suffix
	}
}
