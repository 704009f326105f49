package generative_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/anthropic"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/googlegenai"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/ollama"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/openai"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	hello = `{"messages":[{"role":"user","content":"hello"}]}`
	// schema has what plugins drop or refuse, and keys that are out of order.
	schema     = `{"type":"object","properties":{"z":{"$ref":"#/$defs/z"},"a":{"type":["string","null"]}},"$defs":{"z":{"type":"integer"}}}`
	everything = `{"seed":7,"presence_penalty":0.5,"temperature":0,"top_p":0.5,"max_completion_tokens":77,"max_tokens":1,"stop":"END","parallel_tool_calls":false,
		"response_format":{"type":"json_schema","json_schema":{"name":"s","schema":` + schema + `}},
		"tools":[{"type":"function","function":{"name":"weather","strict":true,"parameters":` + schema + `}}],
		"messages":[{"role":"developer","content":"100%s"},
		{"role":"user","content":[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]},
		{"role":"assistant","content":null,"tool_calls":[
			{"id":"c1","function":{"name":"weather","arguments":"{\"z\":1}"},"extra_content":{"google":{"thought_signature":"c2lnbmVk"}}},
			{"id":"c2","function":{"name":"weather","arguments":""}}]},
		{"role":"tool","tool_call_id":"c1","content":"sun"},{"role":"tool","tool_call_id":"c2","content":"rain"}]}`
	forced = `{"messages":[{"role":"user","content":"x"}],"tools":[{"type":"function","function":{"name":"f"}}],
		"tool_choice":{"type":"function","function":{"name":"f"}}}`
	linked = `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"http://127.0.0.1:1/cat.png"}}]}]}`
	filed  = `{"messages":[{"role":"user","content":[{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,AAAA"}}]}]}`
	heard  = `{"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"format":"wav","data":"AAAA"}}]}]}`
)

type holds = map[string]string

var chatters = []struct {
	make func(model.Env, settings.Genkit, string) chat.Model
	name string
	// sends has what the server gets for each request. One that it lacks is refused.
	sends map[string]holds
	// cut is a reply that reached the limit of tokens.
	cut string
}{
	{openai.Chat, "openai/gpt", map[string]holds{
		everything: {
			"temperature": "0", "top_p": "0.5", "max_completion_tokens": "77", "max_tokens": "null", "stop.0": "END", "parallel_tool_calls": "false",
			"response_format.json_schema.name": "s", "tools.0.function.strict": "true", "messages.0.role": "system", "messages.0.content": "100%s",
			"messages.1.content.1.image_url.url": "data:image/png;base64,AAAA", "messages.2.tool_calls.0.function.arguments": `{"z":1}`,
			"messages.4.content": "rain", "messages.4.tool_call_id": "c2", "seed": "7", "presence_penalty": "0.5",
		},
		forced: {"tool_choice.function.name": "f"},
		linked: {"messages.0.content.0.image_url.url": "http://127.0.0.1:1/cat.png"},
		filed:  {"messages.0.content.0.file.filename": "a.pdf"},
		heard:  {"messages.0.content.0.input_audio.format": "wav"},
	}, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{\"a"}}]},"finish_reason":"length"}]}`},
	{anthropic.Chat, "anthropic/claude", map[string]holds{
		everything: {
			"temperature": "0", "top_p": "null", "max_tokens": "77", "stop_sequences.0": "END", "tool_choice.disable_parallel_tool_use": "true",
			"system.0.text": "100%s", "system.1.text": "Reply with nothing but one JSON object. It must fit this schema: " + schema,
			"messages.0.content.1.source.data": "AAAA", "messages.1.content.0.input.z": "1", "messages.1.content.1.input": "{}",
			"messages.2.role": "user", "messages.2.content.1.tool_use_id": "c2", "messages.2.content.1.content": "rain",
		},
		forced: {"tool_choice.name": "f", "max_tokens": "4096"},
		linked: {"messages.0.content.0.source.url": "http://127.0.0.1:1/cat.png"},
		filed:  {"messages.0.content.0.type": "document"},
	}, `{"content":[],"stop_reason":"max_tokens"}`},
	{googlegenai.Chat, "googleai/gemini", map[string]holds{
		everything: {
			"generationConfig.temperature": "0", "generationConfig.topP": "0.5", "generationConfig.maxOutputTokens": "77",
			"generationConfig.stopSequences.0": "END", "generationConfig.responseJsonSchema.type": "object", "systemInstruction.parts.0.text": "100%s",
			"generationConfig.seed": "7", "contents.0.parts.1.inlineData.data": "AAAA", "contents.1.parts.0.thoughtSignature": modeltest.Signature,
			"contents.2.role": "user", "contents.2.parts.1.functionResponse.name": "weather", "contents.2.parts.1.functionResponse.response.content": "rain",
		},
		forced: {"toolConfig.functionCallingConfig.allowedFunctionNames.0": "f"},
		filed:  {"contents.0.parts.0.inlineData.mimeType": "application/pdf"},
		heard:  {"contents.0.parts.0.inlineData.mimeType": "audio/wav"},
	}, `{"candidates":[{"finishReason":"MAX_TOKENS"}]}`},
	{ollama.Chat, "ollama/qwen", map[string]holds{
		everything: {
			"options.seed": "7", "options.presence_penalty": "0.5",
			"options.temperature": "0", "options.top_p": "0.5", "options.num_predict": "77", "options.stop.0": "END", "format.type": "object",
			"messages.1.images.0": "AAAA", "messages.2.tool_calls.0.function.arguments.z": "1", "messages.4.role": "tool", "messages.4.content": "rain",
		},
	}, `{"message":{"content":"a"},"done":true,"done_reason":"length"}`},
}

// A talk is a model and its server.
type talk struct {
	*modeltest.Server
	t      *testing.T
	model  chat.Model
	pieces []string
}

func eachChatter(t *testing.T, test func(t *testing.T, i int, k *talk)) {
	for i, c := range chatters {
		t.Run(c.name, func(t *testing.T) {
			s := modeltest.NewChatServer(t)
			env := &modeltest.Env{Vars: holds{"OPENAI_BASE_URL": s.URL, "ANTHROPIC_BASE_URL": s.URL, "GOOGLE_GEMINI_BASE_URL": s.URL}}
			test(t, i, &talk{Server: s, t: t, model: c.make(env, settings.Genkit{Ollama: settings.Ollama{URL: s.URL}}, c.name)})
		})
	}
}

func (k *talk) ask(body string, stream bool, reply modeltest.Reply) (*chat.Answer, error) {
	r, err := chat.Parse(body)
	if err != nil {
		k.t.Fatal(err)
	}
	k.Script(reply)
	if !stream {
		return k.model.Chat(k.t.Context(), r, nil)
	}
	k.pieces = nil
	return k.model.Chat(k.t.Context(), r, func(text string) error {
		k.pieces = append(k.pieces, text)
		return nil
	})
}

func TestChatRequests(t *testing.T) {
	eachChatter(t, func(t *testing.T, i int, k *talk) {
		for _, body := range []string{everything, forced, linked, filed, heard} {
			before := len(k.Requests())
			_, err := k.ask(body, false, modeltest.Reply{Text: "{}"})
			want, sent := chatters[i].sends[body], k.Requests()[before:]
			if want == nil && (err == nil || model.Classify(err).Reason != model.InvalidArgument || len(sent) > 0) || want != nil && err != nil {
				t.Fatalf("%s: %v, after %d requests", body, err, len(sent))
			}
			for path, text := range want {
				if got := textAt(sent[0].Body, path); got != text {
					t.Errorf("%s:\n got %s\nwant %s", path, got, text)
				}
			}
		}
		if body := k.Requests()[0].Body; strings.Count(body, schema) != 2-strings.Count(body, "It must fit") {
			t.Errorf("a schema was changed: %s", body)
		}
	})
}

func TestChatAnswers(t *testing.T) {
	eachChatter(t, func(t *testing.T, i int, k *talk) {
		arguments := cmp.Or(holds{"googleai/gemini": `{"id":1}`, "ollama/qwen": `{"id":1}`}[chatters[i].name], `{"id":9007199254740993}`)
		for _, stream := range []bool{false, true} {
			a, err := k.ask(hello, stream, modeltest.Reply{Text: "one two three"})
			if err != nil || a.Text != "one two three" || a.Finish != chat.Stop || a.InputTokens != 140 || a.OutputTokens != 10 {
				t.Errorf("stream %v: got %+v, %v", stream, a, err)
			}
			if stream && !slices.Equal(k.pieces, []string{"one ", "two ", "three"}) {
				t.Errorf("streamed %q", k.pieces)
			}
			a, err = k.ask(hello, stream, modeltest.Reply{Arguments: arguments})
			if err != nil || len(a.Calls) != 1 || a.Calls[0].Name != modeltest.Tool || a.Calls[0].Arguments != arguments {
				t.Fatalf("stream %v: got %+v, %v", stream, a, err)
			}
			if signed := a.Calls[0].Signature == modeltest.Signature; signed != (chatters[i].name == "googleai/gemini") {
				t.Errorf("stream %v: signature %q", stream, a.Calls[0].Signature)
			}
		}
		if a, err := k.ask(hello, false, modeltest.Reply{Body: chatters[i].cut}); err != nil || a.Finish != chat.Length {
			t.Errorf("at the limit: got %+v, %v", a, err)
		}
	})
}

func TestStreamsThatFail(t *testing.T) {
	eachChatter(t, func(t *testing.T, _ int, k *talk) {
		for n, c := range []struct {
			modeltest.Reply
			want model.Reason
		}{
			{modeltest.Reply{Text: "one two", Cut: true}, model.BadOutput},
			{modeltest.Reply{Status: 429}, model.RateLimited},
			{modeltest.Reply{Body: `data: {"error":{"code":503,"message":"hello is too much"}}` + "\n\n"}, model.Unavailable},
			{modeltest.Reply{Body: "<html>"}, model.BadOutput},
		} {
			_, err := k.ask(hello, true, c.Reply)
			if err == nil || model.Classify(err).Reason != c.want || strings.Contains(err.Error(), "hello") || len(k.Requests()) != n+1 {
				t.Errorf("%+v: got %v, after %d requests", c, err, len(k.Requests()))
			}
		}
	})
}

func TestJSONThatIsOnlyAskedForIsChecked(t *testing.T) {
	s := modeltest.NewChatServer(t)
	k := &talk{Server: s, t: t, model: anthropic.Chat(&modeltest.Env{Vars: holds{"ANTHROPIC_BASE_URL": s.URL}}, settings.Genkit{}, "anthropic/claude")}
	const body = `{"messages":[{"role":"user","content":"x"}],"response_format":{"type":"json_object"}}`
	if a, err := k.ask(body, true, modeltest.Reply{Text: "```json\n{\"a\": 1}\n```"}); err != nil || a.Text != `{"a": 1}` || k.pieces != nil {
		t.Errorf("got %+v, %v, after %q", a, err, k.pieces)
	}
	if _, err := k.ask(body, false, modeltest.Reply{Text: "No."}); err == nil || model.Classify(err).Reason != model.BadOutput {
		t.Errorf("got %v", err)
	}
}
