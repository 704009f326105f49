// Package router picks the destinations of a message.
package router

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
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
	// Waits marks a router that does I/O. It may edit the message.
	Waits bool
	// Edits marks a router that edits the message and does no I/O.
	Edits bool
	// Learner is set for a learned router.
	Learner *Learner
	// Open, if set, is called once, before Decide.
	Open func(*driver.Host) error
	// Recorder, if set, hears of every decision of the route.
	Recorder decision.Recorder
}

// A Decision is a router's answer.
type Decision struct {
	// To names the destinations, each once. The caller must not change it.
	To []string
	// CatchAll says that To is a default, and that nothing in the message chose it.
	CatchAll bool
	// Detail, if set, says how the router came to it, even beside an error.
	Detail *decision.Detail
	// Review, if set beside an empty choice, is given the choice of the next router that
	// is asked. If that is empty too, the decision that Review returns stands.
	Review func(m *message.Message, next []string) Decision
}

// A Learner is what the commands that train and score a learned router need of it.
type Learner struct {
	settings.Learned
	// Model returns nil until the router is open, and if it has no weights yet.
	Model func() *classifier.Model
}

// TextOf returns what the router reads of m, which is good for as long as m's body. A template that fails gives nothing.
func (l *Learner) TextOf(m *message.Message) string {
	if l.Text.Func == nil {
		return cmp.Or(l.Text.Text, m.BodyText())
	}
	text, err := m.Render(l.Text.Func)
	if err != nil {
		return ""
	}
	return value.View(text)
}

// TextOfState is TextOf for a stored state, which is a body or else text that a template has made of one.
func (l *Learner) TextOfState(state string) string {
	if _, isJSON := value.Parse(state); isJSON && strings.ContainsAny(state, "{[") {
		return strings.TrimSpace(l.TextOf(message.New([]byte(state))))
	}
	return state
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
			return Decision{To: otherwise, CatchAll: true}, nil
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
