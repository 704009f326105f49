package wire_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/anthropic"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/googlegenai"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/ollama"
	"github.com/hikyakuc/hikyakuc/runtime/ai/generative/openai"
	"github.com/hikyakuc/hikyakuc/runtime/ai/systemone"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const key = "sk-9f8e7d6c5b4a"

var question = &model.Question{
	Turns:      []model.Turn{{Role: "user", Content: "card 4111 of\nZoë"}},
	Candidates: []settings.Candidate{{Name: "a", Description: "A"}, {Name: "b", Description: "B"}},
}

// forEachProvider runs test on a model of every provider, each with a server of its own.
func forEachProvider(t *testing.T, test func(*testing.T, model.Model, *modeltest.Server)) {
	for prefix, construct := range map[string]func(model.Env, settings.Genkit, string) model.Model{
		"typesafe": systemone.TypeSafe, "openrouter-decisions": systemone.OpenRouter, "cloudflare-decisions": systemone.WorkersAI,
		"ollama-decisions": systemone.Ollama, "own": systemone.Custom,
		"googleai": googlegenai.New, "anthropic": anthropic.New, "openai": openai.New, "openrouter": openai.OpenRouter, "ollama": ollama.New,
	} {
		t.Run(prefix, func(t *testing.T) {
			s := modeltest.NewServer(t)
			env := &modeltest.Env{Vars: map[string]string{"CLOUDFLARE_ACCOUNT_ID": "acct", "CLOUDFLARE_API_TOKEN": key, "GEMINI_API_KEY": key}}
			for _, name := range []string{"TYPESAFE", "CLOUDFLARE", "GOOGLE_GEMINI", "ANTHROPIC", "OPENAI", "OPENROUTER"} {
				env.Vars[name+"_BASE_URL"], env.Vars[name+"_API_KEY"] = s.URL, key
			}
			test(t, construct(env, settings.Genkit{
				Ollama:    settings.Ollama{URL: strings.Replace(s.URL, "//", "//user:"+key+"@", 1)},
				SystemOne: settings.SystemOne{OpenRouterBaseURL: s.URL, Custom: []settings.SystemOneServer{{Provider: "own", BaseURL: s.URL, APIKey: key}}},
			}, prefix+"/m"), s)
		})
	}
}

func TestFailures(t *testing.T) {
	type reply = modeltest.Reply
	cases := []struct {
		reply  reply
		reason model.Reason
		text   string
	}{
		{reply{Status: 400, Body: `[{"path":"state","message":"too long"}]`}, model.InvalidArgument, "status 400: too long"},
		{reply{Status: 401, Body: `{"error":{"message":"Wrong key: ` + key + `, or sk-9f8***5b4a"}}`}, model.Auth, "status 401: Wrong key: sk-***, or sk-*********"},
		{reply{Status: 402, Body: `{"message":"no credit"}`}, model.RateLimited, "status 402: no credit"},
		{reply{Status: 404, Body: `{"error":"model 'm' not found"}`}, model.NotFound, "status 404: model 'm' not found"},
		{reply{Status: 408}, model.Timeout, "status 408"},
		{reply{Status: 413, Body: `{"detail":{"message":"too large"}}`}, model.InvalidArgument, "status 413: too large"},
		{reply{Status: 422, Body: `{"detail":[{"loc":["state"],"msg":"bad: 'card 4111 of\\nZoë'"}]}`}, model.InvalidArgument, `status 422: bad: '*** *** of\***'`},
		{reply{Status: 429, Body: `{"errors":[{"message":"slow\ndown"}]}`}, model.RateLimited, "status 429: slow down"},
		{reply{Status: 500, Body: `<p>card 4111</p>`}, model.Unavailable, "status 500"},
		{reply{Status: 501}, model.Other, "status 501"},
		{reply{Status: 529, Body: `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`}, model.Unavailable, "status 529: Overloaded"},
		{reply{Status: 307, Header: http.Header{"Location": {"/elsewhere"}}}, model.Other, "status 307"},
		{reply{Body: `{"success":false,"result":null,"errors":[{"code":3040,"message":"No capacity"}]}`}, model.Other, "status 200: No capacity"},
		{reply{Body: `{"error":{"code":502,"message":"Upstream failed"}}`}, model.Unavailable, "status 502: Upstream failed"},
		{reply{Body: `card 4111`}, model.BadOutput, "the reply is not a JSON object"},
		{reply{Body: `{"pad":"` + strings.Repeat("x", 8<<20) + `"}`}, model.BadOutput, "the reply is larger than 8 MiB"},
		{reply{Body: `{}`}, model.BadOutput, ""},
		{reply{Body: `{"message":"card 4111","choices":[null],"content":[{"type":"card 4111"}],"candidates":[{"content":{"parts":[{}]}}]}`}, model.BadOutput, ""},
	}
	forEachProvider(t, func(t *testing.T, m model.Model, s *modeltest.Server) {
		for i, c := range cases {
			s.Script(c.reply)
			_, err := m.Ask(t.Context(), question)
			if err == nil || len(s.Requests()) != i+1 {
				t.Fatalf("case %d: got %v after %d requests in all", i, err, len(s.Requests()))
			}
			if got := model.Classify(err); got.Reason != c.reason || c.text != "" && err.Error() != c.text || strings.Contains(err.Error(), "4111") {
				t.Errorf("case %d: got %s, %q; want %s, %q", i, got.Reason, err, c.reason, c.text)
			}
		}
	})
}

func TestRetryAfter(t *testing.T) {
	forEachProvider(t, func(t *testing.T, m model.Model, s *modeltest.Server) {
		for header, want := range map[string]time.Duration{
			"7200": 2 * time.Hour, "soon": 0, "Mon, 02 Jan 2006 15:04:05 GMT": 0,
			time.Now().Add(3 * time.Hour).UTC().Format(http.TimeFormat): 3 * time.Hour,
		} {
			s.Script(modeltest.Reply{Status: 429, Header: http.Header{"Retry-After": {header}}})
			_, err := m.Ask(t.Context(), question)
			if got := model.Classify(err); got.Reason != model.RateLimited || got.RetryAfter.Round(time.Hour) != want {
				t.Errorf("%q: got %+v", header, got)
			}
		}
	})
}

func TestHungServer(t *testing.T) {
	forEachProvider(t, func(t *testing.T, m model.Model, s *modeltest.Server) {
		s.Script(modeltest.Reply{Hang: true})
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := m.Ask(ctx, question); err == nil || model.Classify(err).Reason != model.Timeout {
			t.Errorf("got %v", err)
		}
	})
}

func TestBrokenConnection(t *testing.T) {
	forEachProvider(t, func(t *testing.T, m model.Model, s *modeltest.Server) {
		s.Script(modeltest.Reply{Body: "{", Header: http.Header{"Content-Length": {"100"}}})
		if _, err := m.Ask(t.Context(), question); err == nil || model.Classify(err).Reason != model.Unavailable || len(s.Requests()) != 1 {
			t.Errorf("got %v after %d requests", err, len(s.Requests()))
		}
	})
}
