package relay

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// redactions hide what redact steps keep private, in what is shown beside the
// logs: the tail, and dead letters on a standard stream.
type redactions []func(*message.Message)

func redactionsOf(steps ...[]transform.Step) (all redactions) {
	for _, step := range slices.Concat(steps...) {
		if step.Hide != nil {
			all = append(all, step.Hide)
		}
	}
	return all
}

// applied returns m without the private values, and leaves m as it is.
func (all redactions) applied(m *message.Message) *message.Message {
	if len(all) > 0 {
		m = m.Copy()
	}
	for _, hide := range all {
		hide(m)
	}
	return m
}

// redactions returns those of r, and of every destination that it may pick.
func (r *route) redactions() redactions {
	all := slices.Clone(r.private)
	for _, d := range r.mayPick {
		all = append(all, d.private...)
	}
	return all
}

// redactionsOf returns what must be hidden of d's dead letter.
func (r *relay) redactionsOf(d *delivery) redactions {
	if to := d.destination(); to != nil {
		return slices.Concat(d.route.private, to.private)
	}
	if d.route.name != "" {
		return d.route.redactions()
	}
	return redactionsFor(r.table.Load().bySource[d.storable().Source]) // it was never routed
}

func redactionsFor(routes []*route) (all redactions) {
	for _, r := range routes {
		all = append(all, r.redactions()...)
	}
	return all
}
