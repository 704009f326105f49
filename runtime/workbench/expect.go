package workbench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// judge notes each way in which rep is not what the test expects.
func (t *trial) judge(rep *report.Message) {
	e, at := &t.Expect, t.at.Key("expect")
	var to, shadowed, failed []string
	for _, route := range rep.Routes {
		to, shadowed = append(to, t.picked(route)...), append(shadowed, route.Shadowed...)
		t.noteFilterError(route.Error)
		for _, d := range route.Deliveries {
			t.noteFilterError(d.Error)
			if d.Error != "" && !d.Filtered {
				failed = append(failed, d.Destination)
			}
		}
	}
	if e.Status != "" && e.Status != rep.Status {
		t.failf(at.Key("status"), "%s", strings.TrimSpace(fmt.Sprintf("status: want %s, got %s\n%s", e.Status, rep.Status, rep.Error)))
	}
	if e.Status == "" && rep.Status == unauthorized {
		t.failf(at, "the listener refused it: %s", rep.Error)
	}
	t.judgeReply(rep.Status)
	t.sameSet(at.Key("to"), "to", e.To, to)
	t.sameSet(at.Key("shadowed"), "shadowed", e.Shadowed, shadowed)
	t.sameSet(at.Key("failed"), "failed", e.Failed, failed)
	for _, name := range e.NotTo {
		if slices.Contains(to, name) || slices.Contains(shadowed, name) {
			t.failf(at.Key("not_to").Item(name), "not_to: it went to %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Routes)) {
		t.judgeRoute(at.Key("routes", name), name, rep)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Delivered)) {
		t.judgeDelivery(at.Key("delivered", name), name, rep)
	}
	if !e.FilterErrors {
		for _, text := range setOf(t.filterErrors) {
			t.failf(at, "a filter failed, and filter_errors is not true: %s", text)
		}
	}
}

// noteFilterError keeps an error that dead-lettered the message, if it was a filter's.
func (t *trial) noteFilterError(text string) {
	if cause, ok := strings.CutPrefix(text, (&transform.FilterError{Err: errors.New("")}).Error()); ok {
		t.filterErrors = append(t.filterErrors, cause)
	}
}

// picked returns the destinations that a route chose, less shadows.
func (t *trial) picked(route *report.Route) []string {
	if route.Decision == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(route.Decision.Destinations), func(name string) bool { return slices.Contains(t.shadows, name) })
}

func setOf(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (t *trial) sameSet(at yamljson.Place, key string, want, got []string) {
	if want != nil && !slices.Equal(setOf(want), setOf(got)) {
		t.failf(at, "%s: want [%s], got [%s]", key, strings.Join(setOf(want), ", "), strings.Join(setOf(got), ", "))
	}
}

func (t *trial) judgeRoute(at yamljson.Place, name string, rep *report.Message) {
	i := slices.IndexFunc(rep.Routes, func(r *report.Route) bool { return r.Route == name })
	switch {
	case rep.Status == unauthorized || rep.Status == replied || rep.Status == "duplicate":
		t.failf(at, "route %s was not reached: %s", name, rep.Status)
		return
	case i < 0:
		t.failf(at, "route %s takes nothing from source %s", name, t.Source)
		return
	}
	want, got := t.Expect.Routes[name], rep.Routes[i]
	if want.Filtered != nil && *want.Filtered != got.Filtered {
		t.failf(at.Key("filtered"), "route %s: filtered: want %t, got %t", name, *want.Filtered, got.Filtered)
	}
	t.sameSet(at.Key("to"), "route "+name+": to", want.To, t.picked(got))
	if router := cmp.Or(got.Decision, &report.Decision{Router: "none"}).Router; want.Router != "" && want.Router != router {
		t.failf(at.Key("router"), "route %s: router: want %s, got %s", name, want.Router, router)
	}
	if !strings.Contains(got.Error, want.Error) {
		t.failf(at.Key("error"), "route %s: want an error with %q, got %q", name, want.Error, got.Error)
	}
}

// judgeDelivery passes if any message that the serving destination got is as expected.
func (t *trial) judgeDelivery(at yamljson.Place, name string, rep *report.Message) {
	want, problems := t.Expect.Delivered[name], []string{"it was not picked"}
	for _, route := range rep.Routes {
		deliveries := route.Deliveries
		if slices.Contains(route.Shadowed, name) {
			deliveries = []report.Delivery{{Destination: name, ServedBy: name}}
		}
		for _, d := range deliveries {
			switch {
			case d.Destination != name:
			case d.Filtered || len(t.received[d.ServedBy]) == 0:
				problems = []string{"nothing arrived: " + cmp.Or(d.Error, "it was filtered out, or a shadow is down")}
			case want.Via != "" && want.Via != d.ServedBy && want.Via != d.Endpoint:
				problems = []string{fmt.Sprintf("via: want %s, got %s", want.Via, d.ServedBy)}
			default:
				for _, m := range t.received[d.ServedBy] {
					if problems = want.compare(m); problems == nil {
						return
					}
				}
			}
		}
	}
	for _, problem := range problems {
		t.failf(at, "delivered to %s: %s", name, problem)
	}
}

func (e deliveryExpectation) compare(m *message.Message) (problems []string) {
	add := func(subject string, differences []string) {
		if differences != nil {
			problems = append(problems, subject+" differs\n"+strings.Join(differences, "\n"))
		}
	}
	add("the body", compareBody(e.Body, m.BodyText(), false))
	add("the body", compareBody(e.Contains, m.BodyText(), true))
	if e.ContentType != "" {
		add("the content type", compare("", e.ContentType, m.ContentType(), false))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		var got any = absent{}
		if text, ok := m.Header.Lookup(message.CanonicalName(name)); ok {
			got = text
		}
		add("header "+name, compare("", string(e.Headers[name]), got, false))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Attributes)) {
		var got any = absent{}
		if v, ok := m.Attributes.Get(name); ok {
			got = decode(jsonText(v.Any()))
		}
		add("attribute "+name, compare("", decode(string(e.Attributes[name])), got, false))
	}
	return problems
}
