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

// redactions returns what must be hidden of l's dead letter.
func (l *leg) redactions() (all redactions) {
	table := l.route.graph.table.Load()
	r := table.byName[l.route.name]
	switch {
	case l.to != nil && r != nil:
		return slices.Concat(r.private, l.to.private)
	case l.to != nil:
		return l.to.private
	case r != nil:
		return r.redactions()
	}
	return redactionsFor(table.bySource[l.received.Source]) // it was never routed
}

func redactionsFor(routes []*route) (all redactions) {
	for _, r := range routes {
		all = append(all, r.redactions()...)
	}
	return all
}
