package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type object = generative.Object

// Chat is [New] for a model destination.
func Chat(env model.Env, s settings.Genkit, name string) chat.Model {
	return generative.ForChat(openAI(env, s, name), dialect(name, cmp.Or(s.OpenAI.BaseURL, env.Lookup("OPENAI_BASE_URL")) == ""))
}

// OpenRouterChat is [OpenRouter] for a model destination.
func OpenRouterChat(env model.Env, _ settings.Genkit, name string) chat.Model {
	return generative.ForChat(openRouter(env, name), dialect(name, false))
}

var otherFamilies = []string{"gpt-", "claude", "llama", "mistral", "qwen", "deepseek", "grok", "kimi"}

// dialect is told whether the server is OpenAI's own. Its newer models refuse
// max_tokens, which is the only limit that some other servers know.
func dialect(name string, own bool) generative.Dialect {
	// A server may refuse a signature, so it gets one only if the model could be Gemini under another name.
	signs := !own && !slices.ContainsFunc(otherFamilies, func(family string) bool { return strings.Contains(strings.ToLower(name), family) })
	passes := []string{"seed", "presence_penalty", "frequency_penalty"}
	return generative.Dialect{Takes: func(string) bool { return true }, Passes: passes, Watch: watch, Amend: func(body object, r *chat.Request) {
		limit := "max_tokens"
		if own || r.NewLimit {
			limit = "max_completion_tokens"
		}
		amend(generative.Sampling(body, r, "top_p", limit, "stop"), r, signs)
	}}
}

func amend(body object, r *chat.Request, signs bool) {
	var messages, tools []object
	for _, m := range r.Messages { // the plugin quotes results, and sends all media as images
		messages = append(messages, messageOf(m, signs))
	}
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": t})
	}
	body["messages"] = messages
	if tools != nil {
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

func messageOf(m chat.Message, signs bool) object {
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
		call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}}
		if signs && c.Signature != "" {
			call["extra_content"] = chat.ExtraContent(c.Signature)
		}
		calls = append(calls, call)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

// finishes has OpenAI's reasons, and those of compatible servers.
var finishes = map[string]string{
	"length": chat.Length, "model_length": chat.Length, "max_tokens": chat.Length, "model_context_window_exceeded": chat.Length,
	"content_filter": chat.Filtered, "refusal": chat.Filtered,
}

func watch(reply value.Value, n *generative.Notes) {
	choice, _ := reply.At("choices").Index(0)
	switch reason := strings.ToLower(choice.At("finish_reason").Text()); {
	case slices.Contains([]string{"error", "abort", "aborted", "insufficient_system_resource"}, reason):
		n.Failed(model.Unavailable, reason)
	case strings.Contains(reason, "malformed_function_call"):
		n.Failed(model.BadOutput, reason)
	default:
		n.Stopped(reason, finishes)
	}
	n.Used(reply.At("usage", "prompt_tokens").Float(), reply.At("usage", "completion_tokens").Float())
	for _, key := range []string{"message", "delta"} {
		n.Text = append(n.Text, choice.At(key, "content").Text()...)
		for call := range choice.At(key, "tool_calls").Items() {
			noteCall(call, key == "message", n)
		}
	}
}

// noteCall keeps a call, or a piece of one. The plugin would round large integers in its arguments, and lose its signature.
func noteCall(piece value.Value, whole bool, n *generative.Notes) {
	id, name := piece.At("id").Text(), piece.At("function", "name").Text()
	i := len(n.Calls) - 1
	index, indexed := piece.Get("index")
	if indexed {
		i = int(index.Float())
	}
	// Gemini's compatible API gives all calls one index, or none.
	known := !whole && i >= 0 && i < len(n.Calls)
	if !known || name != "" && n.Calls[i].Name != "" && (!indexed || id != "" && id != n.Calls[i].ID) {
		i, n.Calls = len(n.Calls), append(n.Calls, chat.Call{})
	}
	c := &n.Calls[i]
	c.ID, c.Name = cmp.Or(c.ID, id), cmp.Or(c.Name, name)
	c.Signature = cmp.Or(c.Signature, piece.At("extra_content", "google", "thought_signature").Text())
	c.Arguments += piece.At("function", "arguments").Text()
}
