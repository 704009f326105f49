package systemone

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxWrappers is how many "result" objects may stand around a reply.
const maxWrappers = 3

func (c *client) decode(root value.Value, q *model.Question) (*model.Answer, error) {
	answers := root.At("answers")
	for range maxWrappers {
		if inner := root.At("result"); answers.Kind() == value.KindNull && inner.Kind() == value.KindObject {
			root, answers = inner, inner.At("answers")
		}
	}
	usage := root.At("usage")
	a := &model.Answer{Model: c.name, OutputTokens: int(usage.At("output_tokens").Float())}
	a.Tokens = int(usage.At("input_tokens").Float()) + a.OutputTokens
	if served := root.At("model").Text(); served != "" {
		a.Model = c.prefix + "/" + served[strings.LastIndexByte(served, '/')+1:]
	}
	var err error
	switch {
	case answers.Kind() != value.KindObject:
		err = errors.New("the reply has no answers")
	case q.FollowUp:
		a.P = make([]float64, 1)
		a.P[0], err = probability(answers.At(followUpID, "noul"), followUpID)
	case q.Multi:
		a.P = make([]float64, len(q.Candidates))
		for i := 0; i < len(a.P) && err == nil; i++ {
			a.P[i], err = probability(answers.At(idOf(q.Candidates, i), "noul"), q.Candidates[i].Name)
		}
	default:
		err = readChoice(a, answers.At(choiceID), q)
	}
	if err != nil {
		return nil, wire.BadOutput(a.Tokens, a.OutputTokens, err.Error())
	}
	return a, nil
}

// readChoice ignores the reply's confidence, which each server puts on a scale of its own.
func readChoice(a *model.Answer, answer value.Value, q *model.Question) (err error) {
	choice, probabilities := answer.At("choice").Text(), answer.At("probabilities")
	a.P, a.Choice = make([]float64, len(q.Candidates)), -1
	for i, c := range q.Candidates {
		id := idOf(q.Candidates, i)
		if id == choice {
			a.Choice = i
		}
		if p, ok := probabilities.Get(id); ok || id == choice {
			if a.P[i], err = probability(p, c.Name); err != nil {
				return err
			}
		}
	}
	if a.Choice < 0 {
		return errors.New("the choice is not a candidate")
	}
	return nil
}

func probability(v value.Value, of string) (float64, error) {
	const rounding = 1e-6
	p := v.Float()
	if v.Kind() != value.KindNumber || p < 0 || p > 1+rounding {
		return 0, fmt.Errorf("the reply has no probability for %q", of)
	}
	return min(p, 1), nil
}
