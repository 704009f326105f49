package ollama

import (
	"cmp"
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
	takes := func(mediaType string) bool { return strings.HasPrefix(mediaType, "image/") }
	return generative.ForChat(client(env, s, name), generative.Dialect{
		Takes: takes, Amend: amend, Watch: watch, NoForce: true,
		Passes: []string{"seed", "presence_penalty", "frequency_penalty"}, Within: "options",
	})
}

func amend(body object, r *chat.Request) {
	body["options"] = generative.Sampling(object{}, r, "top_p", "num_predict", "stop")
	if r.Format != nil {
		body["format"] = "json"
		if r.Format.Schema != nil {
			body["format"] = r.Format.Schema
		}
	}
	var tools []object
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": t})
	}
	if tools != nil && r.ToolChoice != "none" {
		body["tools"] = tools
	}
	unquoteResults(body, r)
}

// unquoteResults replaces the JSON string that the plugin makes of each result.
func unquoteResults(body object, r *chat.Request) {
	results := r.Results()
	messages, _ := body["messages"].([]any)
	for _, item := range messages {
		if m, _ := item.(object); m["role"] == "tool" {
			m["content"], m["tool_name"], results = results[0].Text(), results[0].Name, results[1:]
		}
	}
}

var finishes = map[string]string{"length": chat.Length}

func watch(reply value.Value, n *generative.Notes) {
	if reply.At("done").Bool() {
		n.Stopped(cmp.Or(reply.At("done_reason").Text(), "stop"), finishes)
	}
}
