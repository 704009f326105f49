// Package llmfake stands in for models, so that a spec runs with no key and no server.
//
// It understands nothing. A candidate scores a point for each word that its name
// and description share with the message, so its answers are repeatable, and say
// nothing of how a real model would do.
package llmfake

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Decisions returns a stand-in for a decision model. The names down and garbage
// always fail; any other answers.
func Decisions(_ model.Env, _ settings.Genkit, name string) model.Model {
	return &fake{name: name, choose: decide, fault: faultOf(name, "down", "garbage")}
}

// Generative returns a stand-in for a generative model. The names down, denied
// and bad-json always fail; any other answers.
func Generative(_ model.Env, _ settings.Genkit, name string) model.Model {
	return &fake{name: name, choose: generate, fault: faultOf(name, "down", "denied", "bad-json")}
}

var faults = map[string]model.Error{
	"down":     {Reason: model.Unavailable, Err: errors.New("status 503: this stand-in is always down")},
	"denied":   {Reason: model.Auth, Err: errors.New("status 401: this stand-in refuses every key")},
	"garbage":  {Reason: model.BadOutput, Err: errors.New("the choice is not a candidate")},
	"bad-json": {Reason: model.BadOutput, Err: errors.New("the answer names no candidate")},
}

func faultOf(name string, faulty ...string) error {
	if _, id, _ := strings.Cut(name, "/"); slices.Contains(faulty, id) {
		fault := faults[id]
		return &fault
	}
	return nil
}

type fake struct {
	name   string
	choose func(a *model.Answer, scores []float64, multi bool)
	fault  error
}

func (f *fake) Name() string { return f.name }

func (f *fake) Ask(ctx context.Context, q *model.Question) (*model.Answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if f.fault != nil {
		return nil, f.fault
	}
	a := &model.Answer{Model: f.name, Tokens: tokens(q)}
	if q.FollowUp {
		a.P = []float64{sigmoid(1.1*followUpScore(q.Turns) - 2.2)}
		return a, nil
	}
	message := wordsOf(q.Turns[len(q.Turns)-1].Content)
	scores := make([]float64, len(q.Candidates))
	for i, c := range q.Candidates {
		scores[i] = shared(message, wordsOf(c.Name+" "+c.Description))
	}
	a.P, a.Choice = make([]float64, len(scores)), slices.Index(scores, slices.Max(scores))
	f.choose(a, scores, q.Multi)
	return a, nil
}

// decide gives every candidate a probability.
func decide(a *model.Answer, scores []float64, multi bool) {
	if multi {
		for i, s := range scores {
			a.P[i] = sigmoid(1.6*s - 1.5)
		}
		return
	}
	var sum float64
	for i, s := range scores {
		a.P[i] = math.Exp(1.4 * (s - scores[a.Choice]))
		sum += a.P[i]
	}
	for i := range a.P {
		a.P[i] /= sum
	}
}

// generate picks the best candidate, and with multi every other that scores, at one confidence.
func generate(a *model.Answer, scores []float64, multi bool) {
	best := scores[a.Choice]
	for i, s := range scores {
		if i == a.Choice || multi && s > 0 {
			a.P[i] = min(35+20*best, 95) / 100
		}
	}
	a.Reason = fmt.Sprintf("words shared with the description: %v", best)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// tokens counts one for every four bytes of the question, so that budgets can be tried.
func tokens(q *model.Question) int {
	size := len(q.System)
	for _, t := range q.Turns {
		size += len(t.Content)
	}
	for _, c := range q.Candidates {
		size += len(c.Name) + len(c.Description)
	}
	return size/4 + 1
}
