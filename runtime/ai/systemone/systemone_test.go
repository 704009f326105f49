package systemone

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	candidates = []settings.Candidate{{Name: "shipping", Description: "Parcels"}, {Name: "returns", Description: `Sending "goods" back`}}
	late       = []model.Turn{{Role: "user", Content: "parcel is late"}}
	choice     = &model.Question{Turns: late, Candidates: candidates}
)

func modelAt(s *modeltest.Server) model.Model {
	return TypeSafe(&modeltest.Env{}, settings.Genkit{SystemOne: settings.SystemOne{TypeSafeBaseURL: s.URL}}, "typesafe/jev")
}

func TestServers(t *testing.T) {
	s := modeltest.NewServer(t)
	env := &modeltest.Env{Vars: map[string]string{
		"TYPESAFE_API_KEY": "ts", "TYPESAFE_BASE_URL": s.URL + "/", "OPENROUTER_API_KEY": "or",
		"CLOUDFLARE_API_TOKEN": "cf", "CLOUDFLARE_ACCOUNT_ID": "acct", "CLOUDFLARE_BASE_URL": s.URL + "/client/v4",
	}}
	g := settings.Genkit{Ollama: settings.Ollama{URL: s.URL}, SystemOne: settings.SystemOne{OpenRouterBaseURL: s.URL, Custom: []settings.SystemOneServer{
		{Provider: "own", BaseURL: s.URL + "/gw", APIKey: "k"},
		{Provider: "bare", BaseURL: s.URL + "/ask", Path: "/", Headers: settings.Map[string]{{Name: "authorization", Value: "Token t"}}},
		{Provider: "login", BaseURL: strings.Replace(s.URL, "//", "//u:p@", 1), Path: "/q"},
	}}}
	for i, c := range []struct {
		make                              func(model.Env, settings.Genkit, string) model.Model
		name, path, auth, start, answered string
	}{
		{TypeSafe, "typesafe/jev", "/v1/systemone", "Bearer ts", `{"model":"jev","state":`, "typesafe/jev"},
		{OpenRouter, "openrouter-decisions/typesafe/jev", "/api/alpha/decisions", "Bearer or", `{"model":"typesafe/jev","state":`, "openrouter-decisions/jev"},
		{WorkersAI, "cloudflare-decisions/@cf/cloudflare/clef", "/client/v4/accounts/acct/ai/run/@cf/cloudflare/clef", "Bearer cf", `{"model":"clef","state":`, "cloudflare-decisions/clef"},
		{WorkersAI, "cloudflare-decisions/typesafe/jev", "/client/v4/accounts/acct/ai/run", "Bearer cf", `{"model":"typesafe/jev","input":{"state":`, "cloudflare-decisions/jev"},
		{Ollama, "ollama-decisions/clef:9b", "/v1/systemone", "", `{"model":"clef:9b","state":`, "ollama-decisions/clef:9b"},
		{Custom, "own/m", "/gw/v1/systemone", "Bearer k", `{"model":"m","state":`, "own/m"},
		{Custom, "bare/m", "/ask", "Token t", `{"model":"m","state":`, "bare/m"},
		{Custom, "login/m", "/q", "Basic dTpw", `{"model":"m","state":`, "login/m"},
	} {
		m := c.make(env, g, c.name)
		a, err := m.Ask(t.Context(), choice)
		if err != nil || a.Model != c.answered || a.Tokens != modeltest.Tokens || m.Name() != c.name || len(s.Requests()) != i+1 {
			t.Fatalf("%s: got %+v, %v", c.name, a, err)
		}
		r := s.Requests()[i]
		if r.Path != c.path || r.Header.Get("Authorization") != c.auth || !strings.HasPrefix(r.Body, c.start) ||
			r.Header.Get("Content-Type") != "application/json" || r.Header.Get("Accept") != "application/json" {
			t.Errorf("%s sent %+v", c.name, r)
		}
		if r.Remote != s.Requests()[0].Remote {
			t.Errorf("%s opened a connection of its own", c.name)
		}
	}
	if env.Lacks != nil {
		t.Errorf("missing: %q", env.Lacks)
	}
}

// No question is asked here, so nothing is sent to these addresses.
func TestDefaults(t *testing.T) {
	for _, c := range []struct {
		make             func(model.Env, settings.Genkit, string) model.Model
		name, url, lacks string
	}{
		{TypeSafe, "typesafe/jev", "https://api.typesafe.ai/v1/systemone", "TYPESAFE_API_KEY"},
		{OpenRouter, "openrouter-decisions/a/b", "https://openrouter.ai/api/alpha/decisions", "OPENROUTER_API_KEY"},
		{WorkersAI, "cloudflare-decisions/a/b", "https://api.cloudflare.com/client/v4/accounts/acct/ai/run", "CLOUDFLARE_API_TOKEN"},
		{Ollama, "ollama-decisions/clef", "http://localhost:11434/v1/systemone", ""},
	} {
		env := &modeltest.Env{}
		m := c.make(env, settings.Genkit{SystemOne: settings.SystemOne{WorkersAIAccountID: "acct"}}, c.name)
		lacks := strings.Join(env.Lacks, "\n")
		if url := m.(*client).server.URL.String(); url != c.url || !strings.Contains(lacks, c.lacks) || c.lacks == "" && lacks != "" {
			t.Errorf("%s: at %s, missing %q", c.name, url, lacks)
		}
	}
	env := &modeltest.Env{Vars: map[string]string{"CLOUDFLARE_BASE_URL": "localhost:1"}}
	WorkersAI(env, settings.Genkit{}, "cloudflare-decisions/a/b")
	if len(env.Lacks) != 2 || !strings.Contains(env.Lacks[0], "CLOUDFLARE_ACCOUNT_ID") || !strings.Contains(env.Lacks[1], "http://") {
		t.Errorf("missing: %q", env.Lacks)
	}
}

func TestRequests(t *testing.T) {
	const single = `{"destination":{"type":"choice","instructions":"Which destination should get this message?","criteria":{"shipping":"Parcels","returns":"Sending \"goods\" back"}}}`
	lone := func(content string, isJSON bool) model.Question {
		return model.Question{Turns: []model.Turn{{Role: "user", Content: content}}, JSON: isJSON, Candidates: candidates}
	}
	odd := []settings.Candidate{{Name: "eu.desk", Description: "A"}, {Name: "option_1", Description: "B"}}
	for name, c := range map[string]struct {
		q                model.Question
		state, questions string
	}{
		"text":          {lone(`{"a":1}`, false), `"{\"a\":1}"`, single},
		"JSON":          {lone(`{"a":1}`, true), `{"a":1}`, single},
		"a bare number": {lone(`12`, true), `"12"`, single},
		"nothing":       {lone("", false), `"(empty message)"`, single},
		"follow-up": {
			model.Question{System: "Shop.", FollowUp: true, Turns: []model.Turn{late[0], {Role: "model", Content: "routed"}, {Role: "user", Content: "news?"}}},
			`[{"role":"user","content":"parcel is late"},{"role":"model","content":"routed"},{"role":"user","content":"news?"}]`,
			`{"follow_up":{"type":"noul","instructions":"Shop.\n\nDoes the last message follow up the one before it?","criteria":{"true":"It continues the same matter","false":"It raises a new matter"}}}`,
		},
		"multi, with a name that is no id": {
			model.Question{System: "Shop.", Turns: late, Multi: true, Candidates: odd}, `"parcel is late"`,
			`{"option_1_":{"type":"noul","instructions":"Shop.\n\nShould eu.desk get this message?","criteria":{"true":"A","false":"Anything else"}},` +
				`"option_1":{"type":"noul","instructions":"Shop.\n\nShould option_1 get this message?","criteria":{"true":"B","false":"Anything else"}}}`,
		},
	} {
		s := modeltest.NewServer(t)
		if _, err := modelAt(s).Ask(t.Context(), &c.q); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, want := s.Requests()[0].Body, `{"model":"jev","state":`+c.state+`,"questions":`+c.questions+`}`; got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	const reply = `{"model":"v/jev-1.13.0","usage":{"input_tokens":140,"output_tokens":9},"answers":{
		"destination":{"type":"choice","choice":"returns","confidence":0.5,"probabilities":{"returns":0.75,"shipping":0.24}},
		"shipping":{"type":"noul","noul":0},"returns":{"type":"noul","noul":1},"follow_up":{"type":"noul","noul":0.3}}}`
	for name, c := range map[string]struct {
		q      *model.Question
		body   string
		choice int
		p      []float64
	}{
		"choice":        {choice, reply, 1, []float64{0.24, 0.75}},
		"wrapped":       {choice, `{"success":true,"errors":[],"result":` + reply + `}`, 1, []float64{0.24, 0.75}},
		"wrapped twice": {choice, `{"result":{"result":` + reply + `}}`, 1, []float64{0.24, 0.75}},
		"multi":         {&model.Question{Turns: late, Candidates: candidates, Multi: true}, reply, 0, []float64{0, 1}},
		"follow-up":     {&model.Question{Turns: late, FollowUp: true}, reply, 0, []float64{0.3}},
	} {
		got, err := modelAt(modeltest.NewServer(t, modeltest.Reply{Body: c.body})).Ask(t.Context(), c.q)
		if want := (&model.Answer{Model: "typesafe/jev-1.13.0", P: c.p, Choice: c.choice, Tokens: 149, OutputTokens: 9}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestBadOutput(t *testing.T) {
	multi := &model.Question{Turns: late, Candidates: candidates, Multi: true}
	for answers, q := range map[string]*model.Question{
		`null`: choice,
		`{}`:   choice,
		`{"destination":{"choice":"parcel","probabilities":{"parcel":1}}}`:       choice,
		`{"destination":{"choice":"returns","confidence":1}}`:                    choice,
		`{"destination":{"choice":"returns","probabilities":{"returns":90}}}`:    choice,
		`{"destination":{"choice":"returns","probabilities":{"returns":"0.9"}}}`: choice,
		`{"shipping":{"noul":0.5}}`:                                              multi,
		`{"shipping":{"noul":-1},"returns":{"noul":0.5}}`:                        multi,
	} {
		s := modeltest.NewServer(t, modeltest.Reply{Body: `{"usage":{"input_tokens":7},"answers":` + answers + `}`})
		_, err := modelAt(s).Ask(t.Context(), q)
		if e := model.Classify(err); err == nil || e.Reason != model.BadOutput || e.Tokens != 7 || strings.Contains(err.Error(), "parcel") {
			t.Errorf("%s: got %+v", answers, e)
		}
	}
}
