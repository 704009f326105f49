// Package ai is the router that asks a model.
//
// It goes in this order: history, state, sticky always_last, cache, budget, questions.
// If it fails, is unsure or runs out of time, the route's next router decides,
// so neither a model nor a store can hold a message up for longer than the timeout.
package ai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Model answers a router's questions. The packages below this one make them.
type Model = model.Model

// Config describes one ai router.
type Config struct {
	Settings settings.AI
	History  *settings.History
	// Models are tried in order. They are all of one engine.
	Models     []Model
	Generative bool
	Retry      settings.ModelRetry
	Prices     settings.Map[settings.Price]
	// Fingerprint stands for the router's templates in cache keys.
	Fingerprint string
}

type aiRouter struct {
	Config
	view    view
	history *history.History // nil without one
	chain   chain
	cache   *cache // likewise

	host     *host.Host
	outcomes map[string]metric.Counter
	sticky   map[string]metric.Counter
	turns    metric.Histogram
	failures *host.LogSummary
}

// Router returns the router, not yet open.
func Router(c Config) router.Router {
	c.Settings, c.Retry = c.Settings.WithDefaults(), c.Retry.WithDefaults()
	if c.History != nil {
		c.History = new(c.History.WithDefaults())
	}
	r := &aiRouter{Config: c}
	out := router.Router{Type: "ai", Waits: true, Open: r.open, Decide: r.decide}
	if c.History != nil {
		r.history = &history.History{Settings: *c.History, View: r, Shadow: c.Settings.Shadow}
		out.Recorder = r.history
	}
	return out
}

func (r *aiRouter) open(h *host.Host) (err error) {
	r.host, r.failures = h, h.Warnings("ai router failed, and the next router decides",
		"check the model's key, name and quota with hikyakuc doctor", 10*time.Second)
	if r.view, err = newView(r.Settings); err != nil {
		return err
	}
	r.view.asksFollowUp = r.stickyMode() == "model"
	r.chain, r.cache = newChain(h, r.Config), newCache(h, r.Config)
	r.outcomes = counters(h, metric.AIDecisions, "chosen", "low_confidence", "shadow", "cached", "sticky", "error", "over_budget")
	history.AddView(h, r)
	if r.history != nil {
		r.history.Open(h)
		r.turns = h.Metrics.Histogram(metric.HistoryTurns, h.Name)
		r.sticky = counters(h, metric.Sticky, "follow_up", "new", "no_history")
	}
	if h.ProbeModels {
		h.ModelChecks = append(h.ModelChecks, newProbe(h, r.Config).check)
	}
	return nil
}

func counters(h *host.Host, d *metric.Desc, outcomes ...string) map[string]metric.Counter {
	byOutcome := map[string]metric.Counter{}
	for _, outcome := range outcomes {
		byOutcome[outcome] = h.Metrics.Counter(d, h.Name, outcome)
	}
	return byOutcome
}

func (r *aiRouter) decide(ctx context.Context, m *message.Message) (router.Decision, error) {
	// A little is kept back, so that the next router too has decided within the timeout.
	timeout := r.Settings.Timeout
	ctx, cancel := context.WithTimeout(ctx, timeout-min(timeout/10, 250*time.Millisecond))
	defer cancel()

	d := &decision.Detail{Engine: "decision"}
	if r.Generative {
		d.Engine = "generative"
	}
	if r.history != nil {
		d.Owner = r.history
	}
	outcome, err := r.consult(ctx, m, d)
	if err != nil {
		outcome = "error"
		if errors.Is(err, errOverBudget) {
			outcome = "over_budget"
		}
		r.outcomes[outcome].Add(1)
		r.failures.Log("id", m.ID(), "error", err.Error())
		return router.Decision{Detail: d}, err
	}
	if d.LowConfidence && !r.Settings.FallbackOnLowConfidence {
		d.Destinations = append(d.Destinations, r.Settings.OnLowConfidence...)
	}
	if r.Settings.Shadow {
		r.outcomes["shadow"].Add(1)
		r.host.Log.Info("shadow decision", "id", m.ID(), "destinations", d.Destinations, "model", d.Model, "confidence", d.Confidence)
		d.Why = "it is a shadow; " + d.Why
		setAttribute(m, "ai.shadow", map[string]any{"destinations": d.Destinations, "model": d.Model, "confidence": d.Confidence, "decision": d})
		return router.Decision{Detail: d}, nil
	}
	r.outcomes[outcome].Add(1)
	if len(d.Destinations) > 0 {
		setAttribute(m, "ai.decision", d)
	}
	return router.Decision{To: d.Destinations, Detail: d}, nil
}

func setAttribute(m *message.Message, name string, v any) {
	if text, err := json.Marshal(v); err == nil {
		parsed, _ := value.Parse(string(text))
		m.SetAttribute(name, parsed)
	}
}

// consult fills d, and returns the outcome that the metric counts.
func (r *aiRouter) consult(ctx context.Context, m *message.Message, d *decision.Detail) (outcome string, err error) {
	var records []stores.CallRecord
	if r.history != nil {
		if records, err = r.history.Read(ctx, m); err != nil && r.History.OnStoreError == "fallback" {
			return "", fmt.Errorf("history: %w", err)
		}
	}
	q, err := r.question(m, records, d)
	// This sends nothing to a model, so it needs no state and no budget.
	if r.stickyMode() == "always_last" && r.stickAlways(records, d) {
		return "sticky", nil
	}
	if err != nil {
		return "", err
	}
	cacheKey := r.cache.key(ctx, m, q, records)
	if r.cache.load(ctx, cacheKey, d) {
		return "cached", nil
	}
	if err := r.chain.budget.check(); err != nil {
		return "", err
	}
	if r.stickyMode() == "model" && r.stickIfFollowUp(ctx, *q, records, d) {
		return "sticky", nil
	}
	q.Candidates, q.Multi = r.Settings.Candidates, r.Settings.Multi
	answer, err := r.chain.ask(ctx, q, &d.ModelHops)
	if err != nil {
		return "", err
	}
	r.judge(answer, d)
	if d.LowConfidence {
		return "low_confidence", nil
	}
	r.cache.save(ctx, cacheKey, d)
	return "chosen", nil
}

// question returns the turns for m.
func (r *aiRouter) question(m *message.Message, records []stores.CallRecord, d *decision.Detail) (*model.Question, error) {
	state, isJSON, err := r.view.state(m)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	d.State = history.Shorten(state, r.view.maxBytes)
	d.System, d.Turns = r.Turns(records, state)
	d.HistoryTurns = len(d.Turns) / 2
	if r.history != nil {
		r.turns.Observe(float64(d.HistoryTurns))
	}
	q := &model.Question{System: d.System, Turns: d.Turns}
	if r.Settings.StateJSON && isJSON && len(q.Turns) == 1 {
		_, q.JSON = value.Parse(q.Turns[0].Content)
	}
	return q, nil
}

// Describe, with Turns, Scrubs and Uncache, makes r a [history.View].
func (r *aiRouter) Describe(m *message.Message, summary settings.Template) string {
	return history.Shorten(r.view.describe(m, summary), r.view.maxBytes)
}

func (r *aiRouter) Turns(records []stores.CallRecord, state string) (string, []decision.Turn) {
	return r.view.turns(records, state)
}

func (r *aiRouter) Scrubs(text string) bool { return r.view.scrub.Text(text) != text }

func (r *aiRouter) Uncache(ctx context.Context, key string) error { return r.cache.drop(ctx, key) }
