package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/option"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
)

func body(model, more string) string {
	return fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"hi"}]%s}`, model, more)
}

func TestModelsAreListed(t *testing.T) {
	p := start(t)
	list, err := p.client.Models.List(t.Context())
	if err != nil || len(list.Data) != 2 || list.Data[1].ID != "chain" {
		t.Errorf("got %v, %v", list, err)
	}
	equal(t, rig.Get(t, p.URL("hasty")+"/hasty/models").Body, `{"object":"list","data":[{"id":"hikyaku","object":"model","created":0,"owned_by":"hikyaku"}]}`)
	_, err = p.client.Models.List(t.Context(), option.WithAPIKey("wrong"))
	refused(t, err, 401, "invalid_api_key")
}

func TestReloadChangesTheKey(t *testing.T) {
	p := start(t)
	p.Append("token", "2")
	equal(t, rig.Post(t, p.Admin()+"/reload", "").Code, 200)
	_, err := p.client.Models.List(t.Context())
	refused(t, err, 401, "invalid_api_key")
	equal(t, p.complete(request("chain", "hi"), option.WithAPIKey("sesame2")).Choices[0].Message.Content, "from the first")
}

func TestTLS(t *testing.T) {
	p := start(t)
	config, err := tlsconf.Client(p.certificates.Client())
	if err != nil {
		t.Fatal(err)
	}
	_, err = p.client.Chat.Completions.New(t.Context(), request("echo", "hi"),
		option.WithBaseURL(strings.Replace(p.URL("idle"), "http:", "https:", 1)), option.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: config}}))
	refused(t, err, 403, "filtered")
}

func TestErrors(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Status: 503})
	p.second.Script(modeltest.Reply{Status: 429, Body: `{"error":"your organisation is over its quota"}`})
	p.upstream.Script(rig.Reply{Body: "thanks"})
	for _, c := range []struct {
		method, path, body string
		status             int
		code               string
	}{
		{"", "", "{", 400, "invalid_json"},
		{"", "", `{"messages":[]}`, 400, "missing_messages"},
		{"", "", body("echo", `,"n":9`), 400, "bad_request"},
		{"", "", body("nothing", ""), 403, "filtered"},
		{"", "embeddings", "{}", 404, "unknown_url"},
		{"GET", "", "", 405, "method_not_allowed"},
		{"", "models", "", 405, "method_not_allowed"},
		{"", "", body("echo", strings.Repeat(" ", 201<<10)), 413, "request_too_large"},
		{"", "", body("echo", strings.Repeat(" ", 8<<20)), 413, "request_too_large"},
		{"", "", body("chain", `,"stream":true`), 429, "rate_limited"},
		{"", "", body("broken", ""), 500, "transform_failed"},
		{"", "", body("denied", ""), 502, "upstream_error"},
		{"", "", body("log", ""), 502, "no_reply"},
		{"", "", body("upstream", `,"stream":true`), 502, "bad_upstream"},
		{"", "", body("down", strings.Repeat(" ", 100<<10)), 503, "unavailable"},
	} {
		a, err := rig.Do(cmp.Or(c.method, "POST"), p.URL("api")+"/v1/"+cmp.Or(c.path, "chat/completions"), strings.NewReader(c.body), "Authorization", "Bearer sesame")
		if err != nil || a.Code != c.status || (a.Header.Get("Retry-After") == "1") != (c.status == 429 || c.status == 503) || strings.Contains(a.Body, "quota") {
			t.Errorf("%s: got %v, %v", c.code, a, err)
		}
		kind := cmp.Or(map[bool]string{c.status == 429: "rate_limit_error"}[true], map[int]string{4: "invalid_request_error", 5: "server_error"}[c.status/100])
		testkit.Contains(t, a.Body, fmt.Sprintf(`"type":%q,"code":%q,"param":null}}`, kind, c.code))
	}
	letters := p.Read("dead.jsonl") // each came before its answer
	equal(t, len(rig.Lines(letters)), 5)
	testkit.Contains(t, letters, "n must be a whole number", "over its quota")
}

func TestTheMessage(t *testing.T) {
	p := start(t)
	var resp *http.Response
	c := p.complete(request("several", "hi"), option.WithResponseInto(&resp), option.WithHeader("Idempotency-Key", "k1"),
		option.WithOrganization("private"), option.WithProject("private"), option.WithHeader("Api-Key", "private"))
	// Of the two models that answer, this has the first name. The one that is down does not matter.
	equal(t, []string{c.ID, c.Model, resp.Header.Get("X-Request-Id")}, []string{"chatcmpl-k1", "llmfake/chat", "k1"})
	envelope := p.AwaitOutput(1)[0]
	testkit.Contains(t, envelope, `"id":"k1"`, `"subject":"several"`, `"protocol":"openai"`, `"openai.model":"several"`, `"openai.stream":false`,
		`"openai.endpoint":"chat.completions"`, `"remote_addr":"127.0.0.1:`)
	if strings.Contains(envelope, "private") || strings.Contains(envelope, "sesame") {
		t.Errorf("a credential is in %s", envelope)
	}
	// Only one of them is heard in a stream, and both finish.
	whole, _, err := p.stream(request("several", "hi"))
	if text := whole.Choices[0].Message.Content; err != nil || text != "You said: hi" && text != "from the second" {
		t.Errorf("got %q, %v", text, err)
	}
	p.AwaitMetric(`hikyaku_model_tokens_total{destination="second",type="output"}`, 20)
}

func TestTimeoutCancelsTheModel(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Hang: true})
	_, err := p.client.Chat.Completions.New(t.Context(), request("chain", "hi"), option.WithBaseURL(p.URL("hasty")+"/hasty"))
	refused(t, err, 504, "timeout")
	testkit.Eventually(t, "the model's request to end", func() bool { return p.first.Left() == len(p.first.Requests()) })
	equal(t, p.Stop().Status, 0)
	equal(t, len(p.second.Requests()), 0)
}

func TestAnotherDestinationAnswers(t *testing.T) {
	p := start(t)
	p.upstream.Script(rig.Reply{Header: map[string]string{"Content-Type": "application/json"}, Body: `{"id":"up","choices":[{"index":0,"finish_reason":"tool_calls",
		"message":{"role":"assistant","content":"so","tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]}}],"usage":{"total_tokens":3}}`})
	for _, c := range p.both(request("upstream", "hi")) {
		m := c.Choices[0].Message
		equal(t, fmt.Sprint(c.ID, m.Content, m.ToolCalls[0].Function.Name, c.Choices[0].FinishReason, c.Usage.TotalTokens), "upsoftool_calls3")
	}
	p.upstream.Script(rig.Reply{Header: map[string]string{"Content-Type": "text/event-stream"}, Body: `data: {"choices":[{"delta":{"content":"relayed"}}]}` + "\n\ndata: [DONE]\n\n"})
	_, pieces, err := p.stream(request("upstream", "hi"))
	equal(t, fmt.Sprint(pieces, err), "[relayed] <nil>")
}

func TestOrderingHoldsBesideADiskBuffer(t *testing.T) {
	p := start(t)
	release := make(chan struct{})
	p.upstream.Script(rig.Reply{After: release, Body: "{}"})
	post := func(model string) func() rig.Answer {
		return rig.PostLater(t, p.URL("api")+"/v1/chat/completions", body(model, ""), "Authorization", "Bearer sesame", "X-Turn", "a")
	}
	earlier := post("upstream")
	p.upstream.Await(1)
	later := post("chain")
	for range 20 {
		p.complete(request("echo", "meanwhile"))
	}
	equal(t, len(p.first.Requests()), 0)
	close(release)
	equal(t, []int{earlier().Code, later().Code}, []int{200, 200})
}

func TestAFullBufferIsOverloaded(t *testing.T) {
	p := start(t)
	release := make(chan struct{})
	defer close(release)
	p.upstream.Script(rig.Reply{After: release, Body: "{}"})
	errs := make(chan error, 9) // one more than the buffer takes
	for range cap(errs) {
		go func() {
			_, err := p.client.Chat.Completions.New(t.Context(), request("upstream", "hi"))
			errs <- err
		}()
	}
	refused(t, <-errs, 503, "overloaded")
}
