package googlegenai

import (
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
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
		Takes: takes, Amend: amend, Watch: watch, JoinsResults: true,
		Passes: []string{"seed"}, Within: "generationConfig",
	})
}

var modes = map[string]string{"": "AUTO", "auto": "AUTO", "none": "NONE", "required": "ANY"}

func amend(body object, r *chat.Request) {
	config := generative.Sampling(object{}, r, "topP", "maxOutputTokens", "stopSequences")
	if r.Format != nil {
		if config["responseMimeType"] = "application/json"; r.Format.Schema != nil {
			config["responseJsonSchema"] = r.Format.Schema
		}
	}
	if body["generationConfig"] = config; r.Tools == nil {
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

func watch(reply value.Value, n *generative.Notes) {
	candidate, _ := wire.At(reply, "candidates").Index(0)
	n.Stopped(wire.At(candidate, "finishReason").Text(), "MAX_TOKENS", "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
	if wire.At(reply, "promptFeedback", "blockReason").Text() != "" {
		n.Finish = chat.Filtered
	}
}
