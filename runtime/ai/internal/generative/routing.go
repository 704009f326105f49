package generative

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// ForRouting returns c as a model that the ai router can ask.
func ForRouting(c *Client) model.Model { return routing{c} }

type routing struct{ client *Client }

func (r routing) Name() string { return r.client.name }

func (r routing) Ask(ctx context.Context, q *model.Question) (*model.Answer, error) {
	schema := schemaOf(q)
	req := ai.ModelRequest{Messages: messagesOf(q, schema)}
	if r.client.plugin.Constrained {
		req.Output = &ai.ModelOutputConfig{Format: ai.OutputFormatJSON, Schema: schema, Constrained: true}
	}
	resp, err := r.client.generate(ctx, req, new(call))
	if err != nil {
		return nil, err
	}
	a := &model.Answer{Model: r.client.name}
	if u := resp.Usage; u != nil {
		a.Tokens = max(u.TotalTokens, u.InputTokens+u.OutputTokens) // the total includes thinking
		a.OutputTokens = a.Tokens - u.InputTokens
	}
	if err := read(a, textOf(resp), q); err != nil {
		if resp.FinishReason == ai.FinishReasonLength || resp.FinishReason == ai.FinishReasonBlocked {
			err = fmt.Errorf("%w (finish reason: %s)", err, resp.FinishReason)
		}
		return nil, wire.BadOutput(a.Tokens, a.OutputTokens, err.Error())
	}
	return a, nil
}

// textOf returns what the model said, without its reasoning.
func textOf(resp *ai.ModelResponse) (text string) {
	if resp.Message != nil {
		for _, part := range resp.Message.Content {
			if part != nil && part.IsText() {
				text += part.Text
			}
		}
	}
	if _, answer, thought := strings.Cut(text, "</think>"); thought && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return answer
	}
	return text
}

// read fills a from the first JSON object in text, which a model may have put in a fence or a sentence.
func read(a *model.Answer, text string, q *model.Question) error {
	var said struct {
		Destinations []string `json:"destinations"`
		Confidence   *float64 `json:"confidence"`
		Reason       string   `json:"reason"`
		FollowUp     *float64 `json:"follow_up"`
	}
	start := strings.IndexByte(text, '{')
	if start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&said) != nil {
		return errors.New("the answer is not the JSON asked for")
	}
	p := said.Confidence
	if q.FollowUp {
		p = said.FollowUp
	}
	if p == nil || *p < 0 || *p > 1 {
		return errors.New("the answer has no probability from 0 to 1")
	}
	if q.FollowUp {
		a.P = []float64{*p}
		return nil
	}
	a.P, a.Choice, a.Reason = make([]float64, len(q.Candidates)), -1, fmt.Sprintf("%.500s", said.Reason)
	for _, name := range said.Destinations {
		i := slices.IndexFunc(q.Candidates, func(c settings.Candidate) bool { return c.Name == name })
		if i >= 0 && a.Choice < 0 {
			a.Choice = i
		}
		if i >= 0 && (q.Multi || i == a.Choice) {
			a.P[i] = *p
		}
	}
	if a.Choice < 0 {
		return errors.New("the answer names no candidate")
	}
	return nil
}
