package proxy

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openai/openai-go"
	"github.com/openai/openai-go/shared"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestAnswers(t *testing.T) {
	p := start(t)
	r := request("echo", "hello there")
	r.N = openai.Int(3)
	for _, c := range p.both(r) {
		equal(t, []int64{int64(len(c.Choices)), c.Usage.PromptTokens, c.Usage.CompletionTokens, c.Usage.TotalTokens}, []int64{3, 6, 12, 18})
		for _, choice := range c.Choices {
			equal(t, []string{string(choice.Message.Role), choice.Message.Content, choice.FinishReason}, []string{"assistant", "You said: hello there", "stop"})
		}
	}
	p.AwaitMetric(`hikyaku_model_tokens_total{destination="echo",type="input"}`, 12)
	p.AwaitMetric(`hikyaku_model_tokens_total{destination="echo",type="output"}`, 24)

	r = request("echo", "hello")
	r.MaxTokens = openai.Int(2)
	whole, pieces, err := p.stream(r)
	equal(t, fmt.Sprintf("%q %s %d %v", pieces, whole.Choices[0].FinishReason, whole.Usage.TotalTokens, err), `["You " "said: "] length 0 <nil>`)

	events := rig.Post(t, p.URL("api")+"/v1/chat/completions", body("echo", `,"stream":true`), "Authorization", "Bearer sesame")
	equal(t, events.Header.Get("Content-Type"), "text/event-stream")
	testkit.Contains(t, events.Body, `"object":"chat.completion.chunk"`, `"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	// Any other source gets the whole completion.
	testkit.Contains(t, rig.Post(t, p.URL("hook")+"/hook", body("echo", `,"stream":true`)).Body, `"message":{"role":"assistant","content":"You said: hi"}`)
}

func TestTools(t *testing.T) {
	p := start(t)
	city := shared.FunctionParameters{"type": "object", "properties": map[string]any{"city": map[string]any{"type": "string", "enum": []string{"Edo"}}}}
	r := request("echo", "weather and time")
	r.Tools = []openai.ChatCompletionToolParam{{Function: shared.FunctionDefinitionParam{Name: "weather", Parameters: city}}, {Function: shared.FunctionDefinitionParam{Name: "time"}}}
	for _, c := range p.both(r) {
		m := c.Choices[0].Message
		equal(t, fmt.Sprintln(c.Choices[0].FinishReason, len(m.ToolCalls), m.ToolCalls[0].Function.Arguments, m.ToolCalls[1].Function.Name), "tool_calls 2 {\"city\":\"Edo\"} time\n")
		next := r
		next.Messages = append(r.Messages[:1:1], m.ToParam(), openai.ToolMessage("sun", m.ToolCalls[0].ID))
		equal(t, p.complete(next).Choices[0].Message.Content, "You said: sun")
	}
	r.ParallelToolCalls = openai.Bool(false)
	equal(t, len(p.complete(r).Choices[0].Message.ToolCalls), 1)

	for _, stream := range []string{"false", "true"} {
		a := rig.Post(t, p.URL("api")+"/v1/chat/completions", body("echo", `,"functions":[{"name":"f"}],"function_call":{"name":"f"},"stream":`+stream), "Authorization", "Bearer sesame")
		testkit.Contains(t, a.Body, `"function_call":{"name":"f","arguments":"{}"}`, `"finish_reason":"function_call"`)
	}
}

func TestMediaAndStructuredOutput(t *testing.T) {
	p := start(t)
	r := openai.ChatCompletionNewParams{Model: "echo", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
		openai.TextContentPart("look"), openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/png;base64,AAAA"}),
	})}}
	r.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
		Name: "s", Schema: map[string]any{"properties": map[string]any{"seen": map[string]any{"type": "string"}}},
	}}
	for _, c := range p.both(r) {
		equal(t, c.Choices[0].Message.Content, `{"seen":"You said: look (1 attached)"}`)
	}
	r.Model = "basic"
	_, err := p.client.Chat.Completions.New(t.Context(), r)
	testkit.Contains(t, refused(t, err, 400, "bad_request"), "llmfake/basic: it takes no media")
}

func TestGenerationFillsWhatTheRequestLacks(t *testing.T) {
	p := start(t)
	r := request("chain", "hi")
	p.complete(r)
	r.Temperature, r.TopP, r.MaxTokens = openai.Float(0), openai.Float(1), openai.Int(5)
	r.Messages = append(r.Messages, openai.DeveloperMessage("Be long."))
	p.complete(r)
	sent := p.first.Requests()
	testkit.Contains(t, sent[0].Body, `"model":"gpt"`, `"temperature":0.25`, `"top_p":0.75`, `"max_tokens":99`, `[{"content":"Be brief.","role":"system"},`)
	testkit.Contains(t, sent[1].Body, `"temperature":0,`, `"top_p":1`, `"max_tokens":5`, `[{"content":"hi","role":"user"},{"content":"Be long.","role":"system"}]`)
	equal(t, sent[0].Header.Get("Authorization"), "Bearer key-of-the-relay")
}

func TestFallbackUntilTheFirstChunk(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Status: 503}, modeltest.Reply{Cut: true}) // the second begins, and has no word
	whole, pieces, err := p.stream(request("chain", "hi"))
	equal(t, fmt.Sprintf("%s %q %v", whole.Model, pieces, err), `anthropic/claude ["from " "the " "second"] <nil>`)

	p.first.Script(modeltest.Reply{Text: "half way", Cut: true})
	_, pieces, err = p.stream(request("chain", "hi"))
	testkit.Contains(t, fmt.Sprintf("%q %v", pieces, err), `["half "]`, "the stream broke off", "upstream_error")
	equal(t, []int{len(p.first.Requests()), len(p.second.Requests()), len(rig.Lines(p.Read("dead.jsonl")))}, []int{3, 1, 1})
}

func TestAttemptTimesOut(t *testing.T) {
	p := start(t)
	p.complete(request("chain", "hi")) // the plugin starts at its first use
	p.first.Script(modeltest.Reply{Text: "half way", Stall: true}, modeltest.Reply{Hang: true})
	_, pieces, err := p.stream(request("strict", "hi"))
	testkit.Contains(t, fmt.Sprintf("%q %v", pieces, err), `["half "]`, "the stream broke off: model openai/gpt: timeout")
	whole, _, err := p.stream(request("strict", "hi"))
	equal(t, fmt.Sprintln(whole.Model, err), "llmfake/chat <nil>\n")
}

func TestAModelOutlastsTheUsualTimeout(t *testing.T) {
	p := start(t)
	due := time.Now().Add(5500 * time.Millisecond)
	p.first.Handle(func(modeltest.Request) modeltest.Reply {
		time.Sleep(time.Until(due))
		return modeltest.Reply{Text: "at last"}
	})
	p.second.Script(modeltest.Reply{Status: 401})
	inGroup := rig.PostLater(t, p.URL("api")+"/v1/chat/completions", body("hedged", ""), "Authorization", "Bearer sesame")
	equal(t, p.complete(request("chain", "hi")).Choices[0].Message.Content, "at last")
	testkit.Contains(t, inGroup().Body, "at last")
	equal(t, len(p.first.Requests()), 2)
}

func TestCallerLeavesInMidStream(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Text: "half way", Stall: true})
	s := p.client.Chat.Completions.NewStreaming(t.Context(), request("chain", "hi"))
	if !s.Next() || s.Current().Choices[0].Delta.Content != "half " { // so chunks do not wait for the end
		t.Fatal(s.Current(), s.Err())
	}
	s.Close()
	testkit.Eventually(t, "the model's request to end", func() bool { return p.first.Left() == 1 })
	equal(t, []int{p.Stop().Status, len(p.second.Requests()), len(p.Read("dead.jsonl"))}, []int{0, 0, 0})
}

func TestHedgedModelsDoNotMix(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Hang: true})
	whole, _, err := p.stream(request("hedged", "hi"))
	equal(t, fmt.Sprintln(whole.Choices[0].Message.Content, err), "from the second <nil>\n")

	one, two := strings.Repeat("1 ", 300), strings.Repeat("2 ", 300)
	p.first.Script(modeltest.Reply{Text: one})
	p.second.Script(modeltest.Reply{Text: two})
	for range 5 {
		whole, _, err = p.stream(request("hedged", "hi"))
		if text := whole.Choices[0].Message.Content; err != nil || text != one && text != two {
			t.Fatalf("got %q, %v", text, err)
		}
	}
}

func TestShutdownWaitsForAnAnswer(t *testing.T) {
	p := start(t)
	release := make(chan struct{})
	p.upstream.Script(rig.Reply{After: release, Body: "late"})
	answer := rig.PostLater(t, p.URL("api")+"/v1/chat/completions", body("upstream", ""), "Authorization", "Bearer sesame")
	p.upstream.Await(1)
	p.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "the port to close", func() bool {
		_, err := p.client.Models.List(t.Context())
		return err != nil
	})
	close(release)
	equal(t, fmt.Sprint(answer().Body, p.Wait().Status), "late0")
}

func TestShutdownEndsAStreamThatStalls(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Text: "half way", Stall: true})
	answer := rig.PostLater(t, p.URL("api")+"/v1/chat/completions", body("chain", `,"stream":true`), "Authorization", "Bearer sesame")
	testkit.Eventually(t, "the model's request", func() bool { return len(p.first.Requests()) == 1 })
	p.Signal(syscall.SIGTERM)
	testkit.Contains(t, answer().Body, `"content":"half "`, `"code":"unavailable","param":null}}`+"\n\ndata: [DONE]\n\n")
	p.Wait()
	equal(t, len(p.second.Requests()), 0)
}

func TestKeysThatReachNoModelAreLogged(t *testing.T) {
	p := start(t)
	rig.Post(t, p.URL("api")+"/v1/chat/completions", body("chain", `,"seed":0,"top_k":4,"store":false,"logprobs":null,"user":"u"`), "Authorization", "Bearer sesame")
	testkit.Contains(t, p.first.Requests()[0].Body, `"seed":0`)
	p.AwaitLog(`"keys":"top_k user"`)
}
