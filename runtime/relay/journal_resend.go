package relay

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Resend is part of [event.Relay].
func (j *journal) Resend(r event.Resend) (event.Status, error) {
	rep, err := j.resend(r)
	switch {
	case errors.Is(err, errNotRunning), errors.Is(err, driver.ErrBusy), err != nil && j.relay.Stopping.Err() != nil:
		return event.Failed, nil
	case err != nil:
		return event.Failed, err
	case rep.Status == driver.DeadLettered.String():
		return event.DeadLettered, nil
	case rep.Status == driver.Failed.String() && r.To != "" && !j.relay.byName[r.To].Required:
		return event.Failed, errors.New(rep.Error)
	case rep.Status == driver.Failed.String(), rep.Status == send.Waiting.String():
		return event.Failed, nil
	}
	return event.Delivered, nil
}

func (j *journal) resend(r event.Resend) (*report.Message, error) {
	o, ctx, at := operator{j.relay}, j.relay.Work, entryPoint{resent: r.Entry}
	if r.IsLetter && (r.To == "" || isRouted(r.Message)) {
		return o.replay(ctx, r.Message, r.To, at)
	}
	if r.IsLetter {
		return nil, errors.New("it failed before it was routed, so it lacks its route's steps; resend it without naming a destination")
	}
	s, routes, err := o.find(r.Message.Source, "")
	if err != nil {
		return nil, err
	}
	if r.To == "" {
		return o.admit(ctx, s, r.Message, at)
	}
	// The destination must not get what the steps of the route would have taken out.
	routes = slices.DeleteFunc(routes, func(rt *route) bool { return rt.turnsAway(r.Message) })
	if len(routes) == 0 {
		return nil, errors.New("no route takes it")
	}
	picks := func(rt *route) bool { return slices.Contains(rt.mayPick, j.relay.byName[r.To]) }
	rt := routes[max(slices.IndexFunc(routes, picks), 0)]
	if len(rt.stages) > 1 {
		return nil, fmt.Errorf("route %q splits it; use reroute", rt.name)
	}
	if err := rt.steps.Apply(ctx, r.Message); err != nil {
		return nil, fmt.Errorf("route %q: %w", rt.name, err)
	}
	at.route, at.beforeSecrets = rt.name, rt.secretSteps != nil
	return o.send(ctx, r.To, r.Message, at)
}

// isRouted reports whether a dead letter had reached a destination.
func isRouted(letter *message.Message) bool {
	record, _ := letter.Attributes.Get("dlq")
	_, ok := message.Attributes(record.Members()).Get("destination")
	return ok
}

// Redactions is part of [event.Relay]. A source that has left the spec gets those of every route.
func (j *journal) Redactions(source string) []func(*message.Message) {
	t := j.relay.table.Load()
	if routes := t.bySource[source]; routes != nil {
		return redactionsFor(routes)
	}
	return redactionsFor(slices.Collect(maps.Values(t.byName)))
}

// Names is part of [event.Relay].
func (j *journal) Names() (names event.Names) {
	for _, s := range j.relay.sources {
		names.Sources = append(names.Sources, s.name)
	}
	for id, rt := range j.relay.table.Load().byName {
		if id == rt.name { // and not that of a later stage
			names.Routes = append(names.Routes, id)
		}
	}
	names.Destinations = slices.Collect(maps.Keys(j.relay.byName))
	return names
}
