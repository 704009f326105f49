package googlegenai

import (
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type object = generative.Object

// Chat is [New] for a model destination.
func Chat(env model.Env, _ settings.Genkit, name string) chat.Model {
	takes := func(mediaType string) bool { return mediaType != "" }
	return generative.ForChat(client(env, name), generative.Dialect{
		Takes: takes, Amend: amend, Watch: watch, JoinsResults: true, NeedsTurn: true,
		Passes: []string{"seed"}, Within: "generationConfig",
	})
}

var modes = map[string]string{"": "AUTO", "auto": "AUTO", "none": "NONE", "required": "ANY"}

func amend(body object, r *chat.Request) {
	sign(body, r)
	config := generative.Sampling(object{}, r, "topP", "maxOutputTokens", "stopSequences")
	if r.Format != nil {
		config["responseMimeType"] = "application/json"
		if r.Format.Schema != nil {
			config["responseJsonSchema"] = r.Format.Schema
		}
	}
	body["generationConfig"] = config
	if r.Tools == nil {
		return
	}
	var functions []object
	for _, t := range r.Tools {
		functions = append(functions, object{"name": t.Name, "description": t.Description, "parametersJsonSchema": t.Parameters})
	}
	calling := object{"mode": modes[r.ToolChoice]}
	if r.Forced != "" {
		calling["allowedFunctionNames"] = []string{r.Forced}
	}
	body["tools"], body["toolConfig"] = []object{{"functionDeclarations": functions}}, object{"functionCallingConfig": calling}
}

// sign gives each call its signature, as the caller wrote it.
func sign(body object, r *chat.Request) {
	var calls []chat.Call
	for _, m := range r.Messages {
		calls = append(calls, m.Calls...)
	}
	for _, content := range generative.Objects(body["contents"]) {
		for _, part := range generative.Objects(content["parts"]) {
			if part["functionCall"] == nil {
				continue
			}
			if calls[0].Signature != "" {
				part["thoughtSignature"] = calls[0].Signature
			}
			calls = calls[1:]
		}
	}
}

// finishes has every reason that is no fault.
var finishes = map[string]string{
	"STOP": chat.Stop, "MAX_TOKENS": chat.Length,
	"SAFETY": chat.Filtered, "RECITATION": chat.Filtered, "LANGUAGE": chat.Filtered, "BLOCKLIST": chat.Filtered,
	"PROHIBITED_CONTENT": chat.Filtered, "SPII": chat.Filtered,
	"IMAGE_SAFETY": chat.Filtered, "IMAGE_PROHIBITED_CONTENT": chat.Filtered, "IMAGE_RECITATION": chat.Filtered,
}

func watch(reply value.Value, n *generative.Notes) {
	candidate, _ := reply.At("candidates").Index(0)
	switch reason := candidate.At("finishReason").Text(); {
	case reason == "" || reason == "FINISH_REASON_UNSPECIFIED":
	case finishes[reason] == "":
		n.Failed(model.BadOutput, reason)
	default:
		n.Stopped(reason, finishes)
	}
	if reply.At("promptFeedback", "blockReason").Text() != "" {
		n.Finish = chat.Filtered
	}
	input := reply.At("usageMetadata", "promptTokenCount").Float()
	n.Used(input, reply.At("usageMetadata", "totalTokenCount").Float()-input)
}
