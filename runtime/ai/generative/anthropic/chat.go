package anthropic

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type object = generative.Object

// Chat is [New] for a model destination.
func Chat(env model.Env, _ settings.Genkit, name string) chat.Model {
	return generative.ForChat(client(env, name), generative.Dialect{
		Takes: takes, Fit: fit, Amend: amend, Watch: watch,
		JoinsResults: true, NoFormat: true, NeedsTurn: true, NoBlankStop: true,
	})
}

const pdf = "application/pdf"

func takes(mediaType string) bool {
	return mediaType == "" || mediaType == pdf || strings.HasPrefix(mediaType, "image/")
}

func amend(body object, r *chat.Request) {
	body["max_tokens"] = 4096
	generative.Sampling(body, r, "top_p", "max_tokens", "stop_sequences")
	if r.Temperature != nil {
		body["temperature"] = min(*r.Temperature, 1) // its scale ends there
	}
	mendBlocks(body, r)
	delete(body, "tools")
	if r.Tools == nil {
		return
	}
	var tools []object
	for _, t := range r.Tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": typed(t.Parameters)})
	}
	choice := object{"type": cmp.Or(r.ToolChoice, "auto")}
	if r.Forced != "" {
		choice = object{"type": "tool", "name": r.Forced}
	} else if r.ToolChoice == "required" {
		choice["type"] = "any"
	}
	if r.OneCall && r.ToolChoice != "none" {
		choice["disable_parallel_tool_use"] = true
	}
	body["tools"], body["tool_choice"] = tools, choice
}

// mendBlocks undoes what the plugin does to all media, which it sends as the data of an image, and to results, which it quotes.
func mendBlocks(body object, r *chat.Request) {
	results := r.Results()
	for _, message := range generative.Objects(body["messages"]) {
		for _, block := range generative.Objects(message["content"]) {
			switch source, _ := block["source"].(object); {
			case block["type"] == "tool_result":
				block["content"], results = results[0].Text(), results[1:]
			case source["media_type"] == pdf:
				block["type"] = "document"
			case source["media_type"] == generative.LinkType:
				data, _ := source["data"].(string)
				url, _ := base64.StdEncoding.DecodeString(data) // the plugin encoded it
				block["source"] = object{"type": "url", "url": string(url)}
			}
		}
	}
}

var finishes = map[string]string{
	"max_tokens": chat.Length, "model_context_window_exceeded": chat.Length, "pause_turn": chat.Length, "refusal": chat.Filtered,
}

func watch(reply value.Value, n *generative.Notes) {
	n.Stopped(cmp.Or(reply.At("stop_reason").Text(), reply.At("delta", "stop_reason").Text()), finishes)
	for _, usage := range []value.Value{reply.At("usage"), reply.At("message", "usage")} {
		n.Used(usage.At("input_tokens").Float(), usage.At("output_tokens").Float())
	}
}
