package llmfake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Chat returns a stand-in for the model of a destination. It repeats the last
// message, or calls the tools that it names, and counts a word as a token. The
// names down and denied always fail, and basic takes neither media nor a tool_choice.
func Chat(_ model.Env, _ settings.Genkit, name string) chat.Model {
	return &echo{name: name, basic: strings.HasSuffix(name, "/basic"), fault: faultOf(name, "down", "denied")}
}

type echo struct {
	name  string
	basic bool
	fault error
}

func (e *echo) Name() string { return e.name }

func (e *echo) Chat(ctx context.Context, r *chat.Request, say func(string) error) (*chat.Answer, error) {
	if err := cmp.Or(ctx.Err(), e.fault, e.refusal(r)); err != nil {
		return nil, err
	}
	a := &chat.Answer{Finish: chat.Stop, Calls: callsFor(r)}
	for _, m := range r.Messages {
		a.InputTokens += len(strings.Fields(m.Text()))
	}
	a.OutputTokens = len(a.Calls)
	if a.Calls != nil {
		return a, nil
	}
	words := strings.SplitAfter(textFor(r), " ")
	if r.MaxTokens > 0 && len(words) > r.MaxTokens {
		words, a.Finish = words[:r.MaxTokens], chat.Length
	}
	a.Text, a.OutputTokens = strings.Join(words, ""), len(words)
	if say == nil {
		return a, nil
	}
	for _, word := range words {
		if err := say(word); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (e *echo) refusal(r *chat.Request) error {
	switch {
	case !e.basic:
	case slices.ContainsFunc(r.Messages, func(m chat.Message) bool { return media(m) > 0 }):
		return chat.Refuse("it takes no media")
	case r.ToolChoice != "" && r.ToolChoice != "auto":
		return chat.Refuse("it takes no tool_choice")
	}
	return nil
}

func media(m chat.Message) (n int) {
	for _, p := range m.Parts {
		if p.URL != "" {
			n++
		}
	}
	return n
}

func textFor(r *chat.Request) string {
	last := r.Messages[len(r.Messages)-1]
	text := "You said: " + last.Text()
	if n := media(last); n > 0 {
		text += fmt.Sprintf(" (%d attached)", n)
	}
	if r.Format != nil && r.Format.Schema != nil {
		return sample(r.Format.Schema, text)
	} else if r.Format != nil {
		return sample(json.RawMessage(`{"properties":{"text":{"type":"string"}}}`), text)
	}
	return text
}

func callsFor(r *chat.Request) (calls []chat.Call) {
	last := r.Messages[len(r.Messages)-1]
	call := func(t chat.Tool) {
		calls = append(calls, chat.Call{Name: t.Name, Arguments: sample(t.Parameters, last.Text())})
	}
	for _, t := range r.Tools {
		if t.Name == r.Forced || r.Forced == "" && r.ToolChoice != "none" && last.Role == chat.User && strings.Contains(last.Text(), t.Name) {
			call(t)
		}
	}
	if calls == nil && r.ToolChoice == "required" {
		call(r.Tools[0])
	}
	return calls
}

// sample returns an object with the properties of a schema, and text for each string.
func sample(schema json.RawMessage, text string) string {
	root, _ := value.Parse(string(schema))
	return string(appendSample(nil, root, text))
}

func appendSample(dst []byte, schema value.Value, text string) []byte {
	options, _ := schema.Get("enum")
	if first, ok := options.Index(0); ok {
		dst, _ = value.Append(dst, first) // it was parsed from JSON
		return dst
	}
	switch kind, _ := schema.Get("type"); kind.Text() {
	case "string":
		return value.AppendString(dst, text)
	case "number", "integer":
		return append(dst, '0')
	case "boolean":
		return append(dst, "false"...)
	case "array":
		return append(dst, "[]"...)
	}
	dst = append(dst, '{')
	properties, _ := schema.Get("properties")
	for name, property := range properties.All() {
		dst = append(appendSample(append(value.AppendString(dst, name), ':'), property, text), ',')
	}
	return value.Close(dst, '}')
}
