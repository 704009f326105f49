package generative

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// An Object is a JSON object.
type Object = map[string]any

// A Dialect is what a plugin leaves out. Plugins carry conversations both ways,
// but each drops some settings, and simplifies or refuses ordinary schemas.
type Dialect struct {
	// Takes reports whether the server reads media of a type, or for "", at a URL.
	// Gemini's plugin would fetch that itself, from wherever a caller says.
	Takes func(mediaType string) bool
	// Fit, if set, changes a copy of a request into one that the server accepts. It may change the list of messages in place, but no other.
	Fit func(r *chat.Request)
	// Amend adds a request's settings, tools and format to the body that the plugin wrote.
	Amend func(body Object, r *chat.Request)
	// Passes names those of a request's Others that the server knows. They go in
	// the member of the amended body that is named Within, or else in the body itself.
	Passes []string
	Within string
	// Watch takes notes of a reply, or of an event of a stream.
	Watch func(reply value.Value, n *Notes)

	// JoinsResults says that the results of a turn's calls go back as one message of the user's.
	JoinsResults bool
	// NoFormat says that JSON can only be asked for in words, and NoForce that no call can be required.
	NoFormat, NoForce bool
	// NeedsTurn says that system messages alone are refused, and NoBlankStop that a stop sequence of white space is.
	NeedsTurn, NoBlankStop bool
}

// Notes are what a plugin loses of a reply.
type Notes struct {
	// Finish is why the model stopped. A stream that never says is broken.
	Finish string
	// Failure is set if that was a fault, which leaves the answer unfinished.
	Failure *model.Error
	// Calls, if set, replace the plugin's. Text is what came with them.
	Calls []chat.Call
	Text  []byte
	// InputTokens and OutputTokens stand in if the plugin fails on the reply.
	InputTokens, OutputTokens int
}

// Stopped notes a provider's reason, if it gave one. Those that finishes lacks are an ordinary stop.
func (n *Notes) Stopped(reason string, finishes map[string]string) {
	if reason != "" {
		n.Finish = cmp.Or(finishes[reason], chat.Stop)
	}
}

// Failed notes that the model stopped for a fault, which the provider calls reason.
func (n *Notes) Failed(kind model.Reason, reason string) {
	n.Failure = &model.Error{Reason: kind, Err: fmt.Errorf("the answer ends with the reason %.40s", reason)}
}

// Used notes the tokens of a reply. The events of a stream give totals, or nothing.
func (n *Notes) Used(input, output float64) {
	n.InputTokens, n.OutputTokens = max(n.InputTokens, int(input)), max(n.OutputTokens, int(output))
}

// Sampling puts those of r's settings that it has into o, under a provider's names for them.
func Sampling(o Object, r *chat.Request, topP, maxTokens, stop string) Object {
	if r.Temperature != nil {
		o["temperature"] = *r.Temperature
	}
	if r.TopP != nil {
		o[topP] = *r.TopP
	}
	if r.MaxTokens > 0 {
		o[maxTokens] = r.MaxTokens
	}
	if r.Stop != nil {
		o[stop] = r.Stop
	}
	return o
}

// ForChat returns c as the model of a destination.
func ForChat(c *Client, d Dialect) chat.Model { return chatting{c, d} }

type chatting struct {
	client *Client
	Dialect
}

func (c chatting) Name() string { return c.client.name }

func (c chatting) Chat(ctx context.Context, r *chat.Request, say func(string) error) (*chat.Answer, error) {
	r, dropped := c.fit(c.Name(), r)
	var ownStops []string
	if c.NoBlankStop {
		ownStops = takeBlankStops(r)
	}
	messages, err := c.conversation(r)
	if err != nil {
		return nil, err
	}
	var notes Notes
	var said strings.Builder
	heeded := slices.DeleteFunc(slices.Clone(c.Passes), func(key string) bool {
		return r.Others[key] == nil || key == "seed" && r.N > 1 // which would make every answer the same
	})
	amend := func(body Object) {
		c.Amend(body, r)
		if c.Within != "" {
			body = body[c.Within].(Object)
		}
		for _, key := range heeded {
			body[key] = r.Others[key]
		}
	}
	call := &call{amend: amend, watch: func(reply value.Value) { c.Watch(reply, &notes) }}
	unbound := c.NoFormat && r.Format != nil // its JSON must be checked before any of it goes out
	if say != nil && !unbound && ownStops == nil {
		call.stream = func(_ context.Context, chunk *ai.ModelResponseChunk) (err error) {
			if text := textIn(chunk.Content); text != "" {
				said.WriteString(text)
				if err = say(text); err != nil {
					call.end(err)
				}
			}
			return err
		}
	}
	resp, err := c.client.generate(ctx, ai.ModelRequest{Messages: messages}, call)
	unread := err != nil && model.Classify(err).Reason == model.BadOutput
	var a *chat.Answer
	switch {
	case notes.Failure != nil && (err == nil || unread):
		notes.Failure.Tokens = notes.InputTokens + notes.OutputTokens
		notes.Failure.OutputTokens = notes.OutputTokens
		return nil, notes.Failure
	case unread && cmp.Or(notes.Finish, chat.Stop) != chat.Stop: // plugins fail on an answer that was cut or withheld
		a = &chat.Answer{Text: cmp.Or(said.String(), string(notes.Text)), Finish: notes.Finish, InputTokens: notes.InputTokens, OutputTokens: notes.OutputTokens}
	case unread && notes.Finish == chat.Stop && notes.Calls != nil: // and on calls that they cannot put together
		a = &chat.Answer{Text: string(notes.Text), Calls: notes.Calls, Finish: chat.Stop, InputTokens: notes.InputTokens, OutputTokens: notes.OutputTokens}
	case (err == nil || unread) && call.stream != nil && notes.Finish == "":
		return nil, wire.Garbled("the stream ends before the answer does")
	case unread && notes.Finish == "":
		return nil, wire.Garbled(err.Error())
	case err != nil:
		return nil, err
	default:
		a = answerOf(resp, notes)
	}
	a.Heeded, a.Dropped = heeded, dropped
	cutAt(a, ownStops)
	if unbound && a.Calls == nil && a.Finish == chat.Stop {
		var object json.RawMessage
		if start := strings.IndexByte(a.Text, '{'); start < 0 || json.NewDecoder(strings.NewReader(a.Text[start:])).Decode(&object) != nil {
			return nil, wire.BadOutput(a.InputTokens+a.OutputTokens, a.OutputTokens, "the answer is not the JSON asked for")
		}
		a.Text = string(object)
	}
	return a, nil
}

func textIn(parts []*ai.Part) string {
	var text strings.Builder
	for _, p := range parts {
		if p != nil && p.IsText() {
			text.WriteString(p.Text)
		}
	}
	return text.String()
}

func answerOf(resp *ai.ModelResponse, notes Notes) *chat.Answer {
	a, parts := &chat.Answer{Finish: cmp.Or(notes.Finish, chat.Stop)}, cmp.Or(resp.Message, new(ai.Message)).Content
	a.Text = textIn(parts)
	if resp.FinishReason == ai.FinishReasonBlocked {
		a.Text, a.Finish = cmp.Or(a.Text, resp.FinishMessage), chat.Filtered
	}
	if u := resp.Usage; u != nil {
		a.InputTokens, a.OutputTokens = u.InputTokens, max(u.OutputTokens, u.TotalTokens-u.InputTokens)
	}
	if notes.Calls != nil {
		a.Calls = notes.Calls
		return a
	}
	for _, p := range parts {
		if p == nil || !p.IsToolRequest() {
			continue
		}
		arguments, _ := json.Marshal(p.ToolRequest.Input) // it was decoded from JSON
		call := chat.Call{ID: p.ToolRequest.Ref, Name: p.ToolRequest.Name, Arguments: string(arguments)}
		if call.Arguments == "null" {
			call.Arguments = "{}"
		}
		signature, _ := p.Metadata["signature"].([]byte)
		call.Signature = base64.StdEncoding.EncodeToString(signature)
		a.Calls = append(a.Calls, call)
	}
	return a
}

// Objects returns the objects of a decoded JSON array.
func Objects(list any) (all []Object) {
	items, _ := list.([]any)
	for _, item := range items {
		if o, ok := item.(Object); ok {
			all = append(all, o)
		}
	}
	return all
}
