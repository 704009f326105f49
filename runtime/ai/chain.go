package ai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A chain puts a question to one model after another. It is the only layer that retries.
type chain struct {
	host   *host.Host
	links  []link
	retry  settings.ModelRetry
	budget *budget
}

type link struct {
	model.Model
	latency metric.Histogram
	tokens  metric.Counter
	cost    metric.Counter // nil without a price
	price   settings.Price
	breaker *breaker
}

// errNoTime is no fault of the model: something before it took all the time.
var errNoTime = fmt.Errorf("no time was left to ask it: %w", context.DeadlineExceeded)

func newLink(h *host.Host, m model.Model, prices settings.Map[settings.Price]) link {
	l := link{
		Model:   m,
		latency: h.Metrics.Histogram(metric.AILatency, h.Name, m.Name()),
		tokens:  h.Metrics.Counter(metric.AITokens, h.Name, m.Name()),
		breaker: &breaker{log: h.Log.With("model", m.Name())},
	}
	if price, ok := settings.PriceOf(prices, m.Name()); ok {
		l.price, l.cost = price, h.Metrics.Counter(metric.AICost, h.Name, m.Name())
	}
	return l
}

func newChain(h *host.Host, c Config) chain {
	ch := chain{host: h, budget: newBudget(h, c), retry: c.Retry}
	for _, m := range c.Models {
		if !slices.ContainsFunc(ch.links, func(l link) bool { return l.Name() == m.Name() }) {
			ch.links = append(ch.links, newLink(h, m, c.Prices))
		}
	}
	return ch
}

// ask returns the first usable answer, and adds each model that gave none to
// hops. Each gets an even share of the time that ctx has left, so that one that
// hangs does not starve the rest.
func (c *chain) ask(ctx context.Context, q *model.Question, hops *[]string) (*model.Answer, error) {
	deadline, _ := ctx.Deadline()
	for i := 0; ; i++ {
		l := &c.links[i]
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(c.links)-i))
		answer, err := c.askOne(share, l, q)
		cancel()
		if err == nil || errors.Is(err, errOverBudget) {
			return answer, err
		}
		*hops = append(*hops, c.host.Masker.Mask(l.Name()+": "+err.Error()))
		if i+1 == len(c.links) || ctx.Err() != nil {
			return nil, fmt.Errorf("model %s: %w", l.Name(), err)
		}
		c.host.Metrics.Counter(metric.ModelFallback, c.host.Name, l.Name(), c.links[i+1].Name(), string(model.Classify(err).Reason)).Add(1)
	}
}

// askOne asks l unless its breaker is open. A dry run is there to judge the model, so it always asks.
func (c *chain) askOne(ctx context.Context, l *link, q *model.Question) (*model.Answer, error) {
	if decision.IsDryRun(ctx) {
		return c.try(ctx, l, q)
	}
	trial, err := l.breaker.allow()
	if err != nil {
		return nil, err
	}
	answer, err := c.try(ctx, l, q)
	l.breaker.report(trial, err)
	return answer, err
}

func (c *chain) try(ctx context.Context, l *link, q *model.Question) (*model.Answer, error) {
	for n := 1; ; n++ {
		if err := c.budget.charge(ctx); err != nil {
			return nil, err
		}
		if n == 1 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, errNoTime
		}
		answer, failure := c.request(ctx, l, q)
		if failure == nil {
			return answer, nil
		}
		wait := cmp.Or(failure.RetryAfter, backoff.Wait(n, c.retry.Backoff, c.retry.MaxBackoff, "equal"))
		deadline, _ := ctx.Deadline()
		inTime := backoff.Affords(wait, c.retry.Attempts-n, c.retry.MaxBackoff) && wait < time.Until(deadline)
		if !failure.Retryable() || !inTime || backoff.Sleep(ctx, wait) != nil {
			return nil, failure
		}
	}
}

func (c *chain) request(ctx context.Context, l *link, q *model.Question) (*model.Answer, *model.Error) {
	start := time.Now()
	answer, err := askSafely(ctx, l.Model, q)
	l.latency.Observe(time.Since(start).Seconds())
	var failure *model.Error
	var tokens, output int
	if err != nil {
		failure = model.Classify(err)
		tokens, output = failure.Tokens, failure.OutputTokens
	} else {
		tokens, output = answer.Tokens, answer.OutputTokens
	}
	cost := l.price.Of(tokens-output, output)
	if l.cost != nil {
		l.cost.Add(cost)
	}
	l.tokens.Add(float64(max(tokens, 0)))
	c.budget.spend(ctx, max(tokens, 0), cost)
	return answer, failure
}

// askSafely makes a failed request of a panic, or of an answer that does not fit the question.
func askSafely(ctx context.Context, m model.Model, q *model.Question) (a *model.Answer, err error) {
	defer func() {
		if p := recover(); p != nil {
			a, err = nil, &model.Error{Reason: model.Other, Err: fmt.Errorf("panic: %v", p)}
		}
	}()
	if a, err = model.Ask(ctx, m, q); err != nil {
		return nil, err
	}
	want := max(len(q.Candidates), 1)
	if len(a.P) != want || a.Choice < 0 || a.Choice >= want || slices.ContainsFunc(a.P, func(p float64) bool { return !(p >= 0 && p <= 1) }) {
		return nil, &model.Error{Reason: model.BadOutput, Tokens: a.Tokens, OutputTokens: a.OutputTokens, Err: errors.New("the answer does not fit the question")}
	}
	return a, nil
}
