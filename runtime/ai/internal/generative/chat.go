package generative

import (
	"cmp"
	"context"
	"encoding/json"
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
}

// Notes are what a plugin loses of a reply.
type Notes struct {
	// Finish is why the model stopped. A stream that never says is broken.
	Finish string
	// Arguments, if set, are those of each call, as the model wrote them.
	Arguments []string
}

// Stopped notes a provider's reason, if it gave one. Those that it does not name are an ordinary stop.
func (n *Notes) Stopped(reason, length string, filtered ...string) {
	switch {
	case reason == "":
	case reason == length:
		n.Finish = chat.Length
	case slices.Contains(filtered, reason):
		n.Finish = chat.Filtered
	default:
		n.Finish = chat.Stop
	}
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
		if c.Amend(body, r); c.Within != "" {
			body = body[c.Within].(Object)
		}
		for _, key := range heeded {
			body[key] = r.Others[key]
		}
	}
	call := &call{amend: amend, watch: func(reply value.Value) { c.Watch(reply, &notes) }}
	unbound := c.NoFormat && r.Format != nil // its JSON must be checked before any of it goes out
	if say != nil && !unbound {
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
	switch {
	case err != nil && model.Classify(err).Reason == model.BadOutput && cmp.Or(notes.Finish, chat.Stop) != chat.Stop:
		return &chat.Answer{Text: said.String(), Finish: notes.Finish, Heeded: heeded}, nil // plugins fail on an answer that was cut or withheld
	case err != nil:
		return nil, err
	case call.stream != nil && notes.Finish == "":
		return nil, wire.BadOutput(0, "the stream ends before the answer does")
	}
	a := answerOf(resp, notes)
	a.Heeded = heeded
	if unbound && a.Calls == nil && a.Finish == chat.Stop {
		var object json.RawMessage
		if start := strings.IndexByte(a.Text, '{'); start < 0 || json.NewDecoder(strings.NewReader(a.Text[start:])).Decode(&object) != nil {
			return nil, wire.BadOutput(0, "the answer is not the JSON asked for")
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
	if a.Text = textIn(parts); resp.FinishReason == ai.FinishReasonBlocked {
		a.Text, a.Finish = cmp.Or(a.Text, resp.FinishMessage), chat.Filtered
	}
	if u := resp.Usage; u != nil {
		a.InputTokens, a.OutputTokens = u.InputTokens, max(u.OutputTokens, u.TotalTokens-u.InputTokens)
	}
	for _, p := range parts {
		if p == nil || !p.IsToolRequest() {
			continue
		}
		arguments, _ := json.Marshal(p.ToolRequest.Input) // it was decoded from JSON
		call := chat.Call{ID: p.ToolRequest.Ref, Name: p.ToolRequest.Name, Arguments: string(arguments)}
		if i := len(a.Calls); i < len(notes.Arguments) {
			call.Arguments = notes.Arguments[i]
		} else if call.Arguments == "null" {
			call.Arguments = "{}"
		}
		call.Signature, _ = p.Metadata["signature"].([]byte)
		a.Calls = append(a.Calls, call)
	}
	return a
}
