package openai

import (
	"cmp"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type object = generative.Object

// Chat is [New] for a model destination.
func Chat(env model.Env, s settings.Genkit, name string) chat.Model {
	return generative.ForChat(openAI(env, s, name), dialect(cmp.Or(s.OpenAI.BaseURL, env.Lookup("OPENAI_BASE_URL")) == ""))
}

// OpenRouterChat is [OpenRouter] for a model destination.
func OpenRouterChat(env model.Env, _ settings.Genkit, name string) chat.Model {
	return generative.ForChat(openRouter(env, name), dialect(false))
}

// dialect is told whether the server is OpenAI's own. Its newer models refuse
// max_tokens, which is the only limit that some other servers know.
func dialect(own bool) generative.Dialect {
	passes := []string{"seed", "presence_penalty", "frequency_penalty"}
	return generative.Dialect{Takes: func(string) bool { return true }, Passes: passes, Watch: watch, Amend: func(body object, r *chat.Request) {
		limit := "max_tokens"
		if own || r.NewLimit {
			limit = "max_completion_tokens"
		}
		amend(generative.Sampling(body, r, "top_p", limit, "stop"), r)
	}}
}

func amend(body object, r *chat.Request) {
	var messages, tools []object
	for _, m := range r.Messages { // the plugin quotes results, and sends all media as images
		messages = append(messages, messageOf(m))
	}
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": t})
	}
	if body["messages"] = messages; tools != nil {
		body["tools"] = tools
	}
	if r.Forced != "" {
		body["tool_choice"] = object{"type": "function", "function": object{"name": r.Forced}}
	} else if r.ToolChoice != "" {
		body["tool_choice"] = r.ToolChoice
	}
	if r.OneCall && !r.Functions {
		body["parallel_tool_calls"] = false
	}
	if r.Format != nil {
		body["response_format"] = r.Format.Sent
	}
	if _, streams := body["stream"]; streams {
		body["stream_options"] = object{"include_usage": true}
	}
}

func messageOf(m chat.Message) object {
	message := object{"role": m.Role, "content": m.Text()}
	var parts []any
	for _, p := range m.Parts {
		if p.URL == "" {
			parts = append(parts, object{"type": "text", "text": p.Text})
		} else {
			parts = append(parts, p.Sent)
		}
	}
	if m.Role == chat.User && (len(parts) > 1 || len(parts) == 1 && m.Parts[0].URL != "") {
		message["content"] = parts
	}
	if m.Role == chat.Result {
		message["tool_call_id"] = m.CallID
	} else if m.Name != "" {
		message["name"] = m.Name
	}
	var calls []object
	for _, c := range m.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

// watch keeps the text of arguments, whose large integers the plugin would round.
func watch(reply value.Value, n *generative.Notes) {
	choice, _ := wire.At(reply, "choices").Index(0)
	n.Stopped(wire.At(choice, "finish_reason").Text(), "length", "content_filter")
	for call := range wire.At(choice, "message", "tool_calls").Items() {
		n.Arguments = append(n.Arguments, wire.At(call, "function", "arguments").Text())
	}
	for call := range wire.At(choice, "delta", "tool_calls").Items() {
		i := int(wire.At(call, "index").Float())
		if i == len(n.Arguments) {
			n.Arguments = append(n.Arguments, "")
		}
		if i >= 0 && i < len(n.Arguments) {
			n.Arguments[i] += wire.At(call, "function", "arguments").Text()
		}
	}
}
