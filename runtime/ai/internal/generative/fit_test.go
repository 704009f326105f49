package generative_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func talkTo(t *testing.T, name string) *talk {
	s := modeltest.NewChatServer(t)
	env := &modeltest.Env{Vars: holds{"OPENAI_BASE_URL": s.URL, "ANTHROPIC_BASE_URL": s.URL, "GOOGLE_GEMINI_BASE_URL": s.URL}}
	for _, c := range chatters {
		if provider, _, _ := strings.Cut(c.name, "/"); strings.HasPrefix(name, provider) {
			return &talk{Server: s, t: t, model: c.make(env, settings.Genkit{Ollama: settings.Ollama{URL: s.URL}}, name)}
		}
	}
	t.Fatal("no provider has", name)
	return nil
}

func TestRequestsFitTheModel(t *testing.T) {
	const (
		user     = `{"role":"user","content":"x"}`
		both     = `{"temperature":0.2,"top_p":0.5,"messages":[` + user + `]}`
		alone    = `{"messages":[{"role":"system","content":"a"}]}`
		systems  = `{"messages":[{"role":"system","content":"a"},` + user + `,{"role":"system","content":"b"}]}`
		unsigned = `{"messages":[` + user + `,{"role":"assistant","content":" ","tool_calls":[{"id":"f:0","function":{"name":"f"}},{"id":"c2","function":{"name":"f"}}]},
			{"role":"tool","tool_call_id":"c2","content":"two"},{"role":"tool","tool_call_id":"f:0","content":"one"}]}`
		signature = ".extra_content.google.thought_signature"
	)
	for _, c := range []struct {
		model, body string
		want        holds
	}{
		{"anthropic/claude-sonnet-4-5", both, holds{"temperature": "0.2", "top_p": "null"}},
		{"anthropic/claude-sonnet-4-20250514", strings.Replace(both, "0.2", "1", 1), holds{"temperature": "null", "top_p": "0.5"}},
		{"anthropic/claude-opus-4-7", both, holds{"temperature": "null", "top_p": "null"}},
		{"openai/claude-haiku-4.5", both, holds{"temperature": "0.2", "top_p": "null"}},
		{"anthropic/claude", alone, holds{"messages.0.content.0.text": "a"}},
		{"googleai/gemini", alone, holds{"contents.0.parts.0.text": "a"}},
		{"anthropic/claude", systems, holds{"system.0.text": "a", "system.1.text": "b"}},
		{"googleai/gemini", systems, holds{"systemInstruction.parts.0.text": "a", "systemInstruction.parts.1.text": "b"}},
		{"anthropic/claude", `{"tools":[{"type":"function","function":{"name":"f","parameters":{}}}],"messages":[` + user + `,{"role":"assistant","content":"So: "}]}`,
			holds{"tools.0.input_schema.type": "object", "messages.1.content.0.text": "So:"}},
		{"anthropic/claude", unsigned, holds{"messages.1.content.0.id": "f_0_b06b8055", "messages.2.content.1.tool_use_id": "f_0_b06b8055"}},
		{"googleai/gemini-3-pro", unsigned, holds{
			"contents.1.parts.1.thoughtSignature": generative.NoSignature, "contents.1.parts.2.thoughtSignature": "null",
			"contents.2.parts.0.functionResponse.response.content": "one",
		}},
		{"googleai/gemini-2.5-pro", unsigned, holds{"contents.1.parts.1.thoughtSignature": "null"}},
		{"openai/gemini-3-pro", unsigned, holds{"messages.1.tool_calls.0" + signature: generative.NoSignature}},
		{"openai/house-model", everything, holds{"messages.2.tool_calls.0" + signature: modeltest.Signature}},
		{"openai/mistral-large", everything, holds{"messages.2.tool_calls.0.extra_content": "null"}},
	} {
		k := talkTo(t, c.model)
		if _, err := k.ask(c.body, false, modeltest.Reply{Text: "{}"}); err != nil {
			t.Errorf("%s, %s: %v", c.model, c.body, err)
			continue
		}
		for path, want := range c.want {
			if got := textAt(k.Requests()[0].Body, path); got != want {
				t.Errorf("%s, %s: got %s, want %s", c.model, path, got, want)
			}
		}
	}
}

func TestABlankStopIsAppliedHere(t *testing.T) {
	k := talkTo(t, "anthropic/claude")
	a, err := k.ask(`{"stop":["\n","END"],`+hello[1:], true, modeltest.Reply{Text: "one\ntwo"})
	if sent := textAt(k.Requests()[0].Body, "stop_sequences"); err != nil || a.Text != "one" || k.pieces != nil || sent != `["END"]` {
		t.Errorf("got %+v, %v, after sending %s", a, err, sent)
	}
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func TestSignaturesComeBackFromACompatibleServer(t *testing.T) {
	const first = `{"id":"a","type":"function","function":{"name":"f","arguments":"{\"n\":1}"},"extra_content":{"google":{"thought_signature":"c2ln"}}}`
	const second = `{"id":"b","type":"function","function":{"name":"f","arguments":"{\"n\":2}"}}`
	for stream, body := range map[bool]string{
		false: `{"choices":[{"message":{"tool_calls":[` + first + "," + second + `]},"finish_reason":"tool_calls"}]}`,
		true:  events(`{"choices":[{"delta":{"tool_calls":[`+first+`]}}]}`, `{"choices":[{"delta":{"tool_calls":[`+second+`]},"finish_reason":"stop"}]}`, "[DONE]"),
	} {
		a, err := talkTo(t, "openai/gemini-3-pro").ask(hello, stream, modeltest.Reply{Body: body})
		want := [2]chat.Call{{ID: "a", Name: "f", Arguments: `{"n":1}`, Signature: "c2ln"}, {ID: "b", Name: "f", Arguments: `{"n":2}`}}
		if err != nil || len(a.Calls) != 2 || [2]chat.Call(a.Calls) != want {
			t.Errorf("stream %v: got %+v, %v", stream, a, err)
		}
	}
}

func TestAnAnswerSaysWhyItEnded(t *testing.T) {
	const gemini = `{"candidates":[{"content":{"role":"model","parts":[{"text":"half"}]},"finishReason":"WHY"}]}`
	replies := map[string][2]string{
		"anthropic/claude": {`{"content":[{"type":"text","text":"half"}],"stop_reason":"WHY"}`},
		"openai/gpt":       {`{"choices":[{"message":{"content":"half"},"finish_reason":"WHY"}]}`, events(`{"choices":[{"delta":{"content":"half"},"finish_reason":"WHY"}]}`)},
		"googleai/gemini":  {gemini, events(gemini)},
	}
	for _, c := range [][3]string{
		{"anthropic/claude", "model_context_window_exceeded", "length"},
		{"anthropic/claude", "stop_sequence", "stop"},
		{"openai/gpt", "error", "unavailable"},
		{"openai/gpt", "insufficient_system_resource", "unavailable"},
		{"openai/gpt", "model_length", "length"},
		{"openai/gpt", "eos", "stop"},
		{"googleai/gemini", "MALFORMED_FUNCTION_CALL", "bad_output"},
		{"googleai/gemini", "OTHER", "bad_output"},
		{"googleai/gemini", "LANGUAGE", "content_filter"},
	} {
		for i, body := range replies[c[0]] {
			if body == "" {
				continue
			}
			a, err := talkTo(t, c[0]).ask(hello, i == 1, modeltest.Reply{Body: strings.Replace(body, "WHY", c[1], 1)})
			if err != nil && string(model.Classify(err).Reason) != c[2] || err == nil && (a.Finish != c[2] || a.Text != "half") {
				t.Errorf("%v, stream %v: got %+v, %v", c, i == 1, a, err)
			}
		}
	}
}

func TestFailuresAreClassedByTheirCause(t *testing.T) {
	eachChatter(t, func(t *testing.T, _ int, k *talk) {
		for _, c := range []struct {
			modeltest.Reply
			reason model.Reason
			retry  bool
			wait   time.Duration
		}{
			{modeltest.Reply{Body: events(`{"type":"error","error":{"type":"overloaded_error"}}`)}, model.Unavailable, true, 0},
			{modeltest.Reply{Body: events(`{"error":{"type":"server_error","code":null}}`)}, model.Unavailable, true, 0},
			{modeltest.Reply{Body: events(`{"error":{"type":"tokens","code":"rate_limit_exceeded"}}`)}, model.RateLimited, true, 0},
			{modeltest.Reply{Body: events(`{"error":{"type":"invalid_request_error"}}`)}, model.InvalidArgument, false, 0},
			{modeltest.Reply{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}}, model.Unavailable, false, 0},
			{modeltest.Reply{Status: 429, Header: http.Header{"Retry-After-Ms": {"1500"}}}, model.RateLimited, true, 1500 * time.Millisecond},
			{modeltest.Reply{Status: 429, Body: `{"error":{"details":[{"retryDelay":"37s"}]}}`}, model.RateLimited, true, 37 * time.Second},
			{modeltest.Reply{Status: 400, Body: `{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}`}, model.Auth, false, 0},
			{modeltest.Reply{Status: 400, Body: `{"error":{"message":"Your credit balance is too low to go on"}}`}, model.RateLimited, true, 0},
		} {
			_, err := k.ask(hello, true, c.Reply)
			if e := model.Classify(err); err == nil || e.Reason != c.reason || e.Retryable() != c.retry || e.RetryAfter != c.wait {
				t.Errorf("%+v: got %#v", c, e)
			}
		}
	})
}
