package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"testing"
)

// NewServer starts a System One server. See [Server.Script] for the replies.
func NewServer(t testing.TB, script ...Reply) *Server { return start(t, decide, script) }

// A Turn is one entry of a state with history.
type Turn struct{ Role, Content string }

type decisionRequest struct {
	Model     string
	State     json.RawMessage
	Questions map[string]struct {
		Type     string
		Criteria json.RawMessage
	}
	Input *decisionRequest // Cloudflare's wrapper
}

func (r Request) decisionRequest() (in decisionRequest) {
	if json.Unmarshal([]byte(r.Body), &in) == nil && in.Input != nil {
		in.State, in.Questions = in.Input.State, in.Input.Questions
	}
	return in
}

// Asks reports whether a System One request has a question with the id.
func (r Request) Asks(id string) bool {
	_, ok := r.decisionRequest().Questions[id]
	return ok
}

// Turns returns the state of a System One request. A lone state is one user turn.
func (r Request) Turns() (turns []Turn) {
	state := r.decisionRequest().State
	if json.Unmarshal(state, &turns) == nil && len(turns) > 0 && turns[0].Role != "" {
		return turns
	}
	text := string(state)
	_ = json.Unmarshal(state, &text) // a state that is no string stays JSON
	return []Turn{{"user", text}}
}

func decide(r Request, reply Reply) (any, error) {
	in := r.decisionRequest()
	if in.Model == "" || in.State == nil || len(in.Questions) == 0 {
		return nil, errors.New("model, state and questions are required")
	}
	answers := object{}
	for id, q := range in.Questions {
		if q.Type == "choice" {
			answers[id] = choose(keysOf(q.Criteria), reply)
			continue
		}
		p, ok := reply.P[id]
		if !ok {
			p = 0.1
			if id == reply.Choice {
				p = 0.9
			}
		}
		answers[id] = object{"type": "noul", "noul": p}
	}
	return object{"model": in.Model, "answers": answers, "usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens}}, nil
}

func choose(options []string, reply Reply) object {
	best := options[0]
	for _, option := range options {
		if reply.P[option] > reply.P[best] {
			best = option
		}
	}
	choice := cmp.Or(reply.Choice, best)
	p := map[string]float64{choice: 0.9}
	maps.Copy(p, reply.P)
	left, unset := 1.0, 0.0
	for _, option := range options {
		if _, ok := p[option]; !ok {
			unset++
		}
		left -= p[option]
	}
	probabilities := object{}
	for _, option := range options {
		if _, ok := p[option]; !ok {
			p[option] = max(left, 0) / unset
		}
		probabilities[option] = p[option]
	}
	k := float64(max(len(options), 2))
	return object{"type": "choice", "choice": choice, "confidence": (k*p[choice] - 1) / (k - 1), "probabilities": probabilities}
}

// keysOf returns the keys of an object of strings, in the order written.
func keysOf(criteria json.RawMessage) (keys []string) {
	d := json.NewDecoder(bytes.NewReader(criteria))
	_, _ = d.Token() // the text is valid, and this is its brace
	for d.More() {
		key, _ := d.Token()
		_, _ = d.Token()
		keys = append(keys, key.(string))
	}
	return keys
}
