package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// ask returns the status of the answer to a request, and its advice on trying again.
func (p *proxy) ask(model, keys string) string {
	a := rig.Post(p.t, p.URL("api")+"/v1/chat/completions", body(model, keys), "Authorization", "Bearer sesame")
	return fmt.Sprintf("%d %s%s", a.Code, a.Header.Get("Retry-After"), a.Header.Get("X-Should-Retry"))
}

func TestBadOutputOpensNoBreaker(t *testing.T) {
	p := start(t)
	for range 15 {
		equal(t, p.ask("claude", `,"response_format":{"type":"json_object"}`), "502 false")
	}
	equal(t, p.ask("claude", ""), "200 ")
}

func TestAProviderIsHeededOnRetries(t *testing.T) {
	p := start(t)
	p.second.Script(modeltest.Reply{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}})
	equal(t, fmt.Sprint(p.ask("claude", ""), len(p.second.Requests())), "502 false1")
	p.second.Script(modeltest.Reply{Body: "event: error\ndata: " + `{"type":"error","error":{"type":"overloaded_error"}}` + "\n\n"}, modeltest.Reply{Text: "so"})
	equal(t, fmt.Sprint(p.ask("claude", `,"stream":true`), len(p.second.Requests())), "200 3")
	p.second.Script(modeltest.Reply{Status: 429, Header: http.Header{"Retry-After": {"60"}}})
	equal(t, p.ask("claude", ""), "429 60")
	equal(t, len(p.second.Requests()), 4)
}

func TestACallersTopPBeatsADefaultTemperature(t *testing.T) {
	p := start(t)
	p.ask("claude", `,"top_p":0.5`)
	sent := p.second.Requests()[0].Body
	testkit.Contains(t, sent, `"top_p":0.5`)
	equal(t, strings.Contains(sent, "temperature"), false)
	p.AwaitMetric(`hikyaku_model_cost_total{destination="claude",model="anthropic/claude-sonnet-4-5"}`, 160)
}

func TestScrubbedTextReachesNoModel(t *testing.T) {
	p := start(t)
	p.complete(request("claude", "I am\njo@example.com"))
	testkit.Contains(t, p.second.Requests()[0].Body, `I am\n[email]`)
}

func TestARoutersDailyCostIsShared(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Text: `{"destinations":["echo"],"confidence":1}`})
	// Each answer costs 160. The route's two routers share 400 through the store, as replicas do.
	for range 6 {
		p.ask("routed", "")
	}
	equal(t, len(p.first.Requests()), 4)
	p.AwaitMetric(`hikyaku_ai_cost_total{model="openai/gpt",route="routed"}`, 640)
}

func TestARoutersHangingModelIsPassedOver(t *testing.T) {
	p := start(t)
	p.first.Script(modeltest.Reply{Hang: true})
	const tickets = 30
	for range tickets {
		equal(t, p.ask("hanging", ""), "200 ")
	}
	p.AwaitLog("the model is passed over")
	if asked := len(p.first.Requests()); asked > tickets/2 {
		t.Errorf("%d tickets waited for the model", asked)
	}
}
