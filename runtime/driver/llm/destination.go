package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const tagBadRequest = "model:bad_request"

// New returns a destination whose reply is a chat completion by m.
func New(s settings.Model, m chat.Model, prices settings.Map[settings.Price]) driver.Destination {
	d := &destination{defaults: s.Generation, model: m}
	d.price, d.priced = settings.PriceOf(prices, m.Name())
	return d
}

type destination struct {
	defaults      settings.Generation
	model         chat.Model
	price         settings.Price
	priced        bool
	input, output metric.Counter
	cost          metric.Counter // nil without a price
	ignored       *host.LogSummary
}

func (d *destination) Open(h *driver.Host) error {
	d.input, d.output = h.Metrics.Counter(metric.ModelTokens, h.Name, "input"), h.Metrics.Counter(metric.ModelTokens, h.Name, "output")
	if d.priced {
		d.cost = h.Metrics.Counter(metric.ModelCost, h.Name, d.model.Name())
	}
	d.ignored = h.Warnings("keys of a request did not reach the model",
		"if they matter, route this caller to a model that takes them", 10*time.Minute)
	return nil
}

func (*destination) Close() error { return nil }

func (*destination) DefaultTimeout() time.Duration { return settings.ModelTimeout }

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	r, err := chat.Parse(string(m.Body()))
	if err != nil {
		return nil, driver.Fail(driver.Permanent, err, tagBadRequest)
	}
	d.fill(r)
	c := &completion{ID: "chatcmpl-" + m.ID(), Object: "chat.completion", Created: time.Now().Unix(), Model: d.model.Name()}
	if s, ok := ctx.Value(callerRefKey{}).(callerRef); ok {
		err = d.answer(ctx, &turn{callerRef: s, ended: make(chan struct{})}, r, c)
	} else if err = d.complete(ctx, r, c, nil); err != nil {
		err = d.classify(err)
	}
	if err != nil {
		return nil, err
	}
	return &driver.Reply{Status: http.StatusOK, Header: message.Header{{Name: "Content-Type", Value: message.TypeJSON}}, Body: c.encode()}, nil
}

// fill applies the destination's defaults where r is silent.
func (d *destination) fill(r *chat.Request) {
	g := d.defaults
	r.PrefersTopP = r.TopP != nil && r.Temperature == nil
	r.Temperature, r.TopP, r.MaxTokens = cmp.Or(r.Temperature, g.Temperature), cmp.Or(r.TopP, g.TopP), cmp.Or(r.MaxTokens, g.MaxTokens)
	if g.System != "" && !slices.ContainsFunc(r.Messages, func(m chat.Message) bool { return m.Role == chat.System }) {
		r.Messages = slices.Insert(r.Messages, 0, chat.Message{Role: chat.System, Parts: []chat.Part{{Text: g.System}}})
	}
}

// answer is complete for a caller, who may stream, and may leave.
func (d *destination) answer(attempt context.Context, t *turn, r *chat.Request, c *completion) error {
	defer close(t.ended)
	if t.waiting.Err() != nil {
		return driver.ErrUnwanted
	} else if leader := t.leader(); leader != nil {
		return leader.follow(attempt)
	}
	ctx, cancel := context.WithCancel(attempt)
	defer cancel()
	defer context.AfterFunc(t.waiting, cancel)()
	var err error
	if t.streams {
		err = d.stream(ctx, t, r, c)
	} else {
		err = d.complete(ctx, r, c, nil)
	}
	switch leader := t.leader(); {
	case err == nil:
		return nil
	case t.waiting.Err() != nil || errors.Is(err, driver.ErrUnwanted):
		return driver.ErrUnwanted
	case leader == t:
		return broken(d.classify(err))
	case errors.Is(err, errOvertaken):
		return leader.follow(attempt)
	}
	return d.classify(err)
}

// stream writes text as it comes, and the rest once every answer is whole.
func (d *destination) stream(ctx context.Context, t *turn, r *chat.Request, c *completion) error {
	head, spoken := *c, make([]bool, r.N)
	err := d.complete(ctx, r, c, func(i int, text string) error {
		piece := &delta{Content: &text}
		if !spoken[i] {
			piece.Role, spoken[i] = chat.Assistant, true
		}
		return t.write(head.appendChunk(nil, nil, choice{Index: i, Delta: piece}), false)
	})
	if err != nil {
		return err
	}
	return t.write(c.events(t.wantsUsage, spoken...), true)
}

// complete gives c its choices, which it asks for side by side. The first failure ends them all.
func (d *destination) complete(ctx context.Context, r *chat.Request, c *completion, say func(choice int, text string) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	answers := make([]*chat.Answer, r.N)
	ask := func(i int) {
		var sayOne func(string) error
		if say != nil {
			sayOne = func(text string) error { return say(i, text) }
		}
		a, err := d.model.Chat(ctx, r, sayOne)
		if err != nil {
			failure := model.Classify(err)
			d.count(failure.Tokens-failure.OutputTokens, failure.OutputTokens)
			fail(err)
			return
		}
		d.count(a.InputTokens, a.OutputTokens)
		answers[i] = a
	}
	var others sync.WaitGroup
	for i := 1; i < r.N; i++ {
		others.Go(func() { ask(i) })
	}
	ask(0)
	others.Wait()
	if slices.Contains(answers, nil) {
		return context.Cause(ctx)
	}
	ignored := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Others)), func(key string) bool { return slices.Contains(answers[0].Heeded, key) })
	ignored = append(ignored, answers[0].Dropped...)
	if len(ignored) > 0 {
		d.ignored.Log("keys", fmt.Sprintf("%.200s", strings.Join(ignored, " ")))
	}
	c.Usage = new(usage)
	for i, a := range answers {
		c.Choices = append(c.Choices, choiceOf(i, a, r))
		c.Usage.Prompt += a.InputTokens
		c.Usage.Completion += a.OutputTokens
	}
	c.Usage.Total = c.Usage.Prompt + c.Usage.Completion
	return nil
}

// count records what a request cost.
func (d *destination) count(inputTokens, outputTokens int) {
	d.input.Add(float64(max(inputTokens, 0)))
	d.output.Add(float64(max(outputTokens, 0)))
	if d.priced {
		d.cost.Add(d.price.Of(inputTokens, outputTokens))
	}
}

func choiceOf(index int, a *chat.Answer, r *chat.Request) choice {
	m, finish := &assistantMessage{Role: chat.Assistant}, a.Finish
	if a.Text != "" || a.Calls == nil {
		m.Content = &a.Text
	}
	for _, c := range a.Calls {
		call := toolCall{ID: cmp.Or(c.ID, "call_"+rand.Text()), Type: "function", Function: function{c.Name, c.Arguments}}
		if c.Signature != "" {
			call.ExtraContent = chat.ExtraContent(c.Signature)
		}
		m.ToolCalls = append(m.ToolCalls, call)
		if r.OneCall {
			break
		}
	}
	called := "tool_calls"
	if r.Functions && a.Calls != nil {
		m.FunctionCall, m.ToolCalls, called = &m.ToolCalls[0].Function, nil, "function_call"
	}
	if a.Calls != nil && finish == chat.Stop {
		finish = called
	}
	return choice{Index: index, Message: m, FinishReason: &finish}
}

// classify keeps what a provider says from the caller, unless it is about the caller's request.
func (d *destination) classify(err error) *driver.Error {
	cause := model.Classify(err)
	e := driver.Fail(driver.Transient, fmt.Errorf("model %s: %s", d.model.Name(), cause.Reason), "model:"+string(cause.Reason))
	e.RetryAfter, e.NotSooner, e.Detail = cause.RetryAfter, true, cause.Error()
	switch {
	case cause.Reason == model.InvalidArgument:
		e.Class, e.Tags, e.Err, e.Detail = driver.Permanent, append(e.Tags, tagBadRequest), fmt.Errorf("model %s: %w", d.model.Name(), cause), ""
	case !cause.Retryable():
		e.Class = driver.Permanent
		e.Refusal = cause.Reason == model.Auth || cause.Reason == model.NotFound || cause.Reason == model.RateLimited
	case cause.Reason == model.RateLimited:
		e.Class = driver.RateLimited
	case cause.Reason == model.Timeout:
		e.Class = driver.Timeout
	case !cause.ServerFailed():
		e.Answered = true
	}
	return e
}

// broken is the failure of a stream that has begun. No other answer can be joined to it.
func broken(cause error) error {
	e := driver.Fail(driver.Permanent, fmt.Errorf("the stream broke off: %w", cause), "model:stream_broken")
	e.Final, e.Detail = true, driver.Classify(cause).Detail
	return e
}
