// Package router picks the destinations of a message.
package router

import (
	"context"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Router is one link of a route's chain. A false When, an empty choice or an
// error of Decide passes the message to the next. An error of When, or one that
// wraps [ErrCondition], fails the message.
type Router struct {
	// Type names the kind of router in metrics and reports.
	Type string
	// To is set for a router that always picks the same destinations.
	To []string
	// When, if set, says which messages the router sees.
	When message.Condition
	// Decide must be safe for concurrent use.
	Decide func(ctx context.Context, m *message.Message) (Decision, error)
	// Waits marks a router that does I/O. Only such a router may edit the message.
	Waits bool
	// Open, if set, is called once, before Decide.
	Open func(*driver.Host) error
	// Recorder, if set, hears of every decision of the route.
	Recorder decision.Recorder
}

// A Decision is a router's answer.
type Decision struct {
	// To names the destinations, each once. The caller must not change it.
	To []string
	// Detail, if set, says how the router came to it, even beside an error.
	Detail *decision.Detail
}

// If returns r limited to the messages for which when holds.
func (r Router) If(when message.Condition) Router {
	r.When = when
	return r
}

// Static sends every message to the same destinations.
func Static(to ...string) Router {
	to = union(nil, to)
	return Router{Type: "static", To: to, Decide: func(context.Context, *message.Message) (Decision, error) {
		return Decision{To: to}, nil
	}}
}

// A Rule picks destinations for the messages for which When holds.
type Rule struct {
	When message.Condition
	To   []string
}

// FirstMatch picks the destinations of the first rule that holds, or else otherwise. The switch may be nil.
func FirstMatch(rules []Rule, by message.Switch, otherwise ...string) Router {
	return match(rules, by, otherwise, false)
}

// AllMatches is [FirstMatch] for every rule that holds.
func AllMatches(rules []Rule, by message.Switch, otherwise ...string) Router {
	return match(rules, by, otherwise, true)
}

func match(rules []Rule, by message.Switch, otherwise []string, all bool) Router {
	rules, otherwise = slices.Clone(rules), union(nil, otherwise)
	for i := range rules {
		rules[i].To = union(nil, rules[i].To)
	}
	candidates := NewShortlist(len(rules), by)
	return Router{Type: "rules", Decide: func(_ context.Context, m *message.Message) (Decision, error) {
		var to []string
		for _, i := range candidates.For(m) {
			switch holds, err := rules[i].When(m); {
			case err != nil:
				return Decision{}, fmt.Errorf("rules[%d]: %w: %w", i, ErrCondition, err)
			case !holds:
			case !all:
				return Decision{To: rules[i].To}, nil
			case to == nil:
				to = rules[i].To
			default:
				to = union(to, rules[i].To)
			}
		}
		if to == nil {
			to = otherwise
		}
		return Decision{To: to}, nil
	}}
}

// union returns names followed by those of more that are new. It leaves names' array alone.
func union(names, more []string) []string {
	names = slices.Clip(names)
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
