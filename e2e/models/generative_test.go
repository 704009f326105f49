// Package models tests the providers of models on built relays.
package models

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const chainSpec = `
version: 1
name: chain
observability: {logs: {level: debug}}
server: {admin: {listen: "127.0.0.1:0"}}
genkit:
  ollama: {url: "{{env.OLLAMA}}"}
models:
  default: googleai/gemini
  retry: {attempts: 2, backoff: 1ms}
  fallback: {default: [anthropic/claude, openai/gpt, openrouter/vendor/m, ollama/qwen]}
sources:
  - {name: in, type: http, listen: "127.0.0.1:0"}
destinations:
  - {name: shipping, type: stdout, format: body, body: shipping}
  - {name: returns, type: stdout, format: body, body: returns}
  - {name: desk, type: stdout, format: body, body: desk}
routes:
  - name: triage
    from: [in]
    router:
      type: ai
      engine: generative
      timeout: 25s
      input: {redact: [$.card]}
      candidates:
        - {name: shipping, description: Parcels}
        - {name: returns, description: Sending goods back}
      fallback: [{type: static, to: [desk]}]
`

// servers returns a server for each model of the chain, and an environment that points to them.
func servers(t *testing.T) ([]*modeltest.Server, rig.Env) {
	var all []*modeltest.Server
	env := rig.Env{"GEMINI_API_KEY": "key-gemini", "ANTHROPIC_API_KEY": "key-anthropic", "OPENAI_API_KEY": "key-openai"}
	for _, name := range []string{"GOOGLE_GEMINI_BASE_URL", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENROUTER_BASE_URL", "OLLAMA"} {
		s := modeltest.NewChatServer(t, modeltest.Reply{Text: `{"destinations":["returns"],"confidence":0.9,"reason":"size"}`})
		all, env[name] = append(all, s), s.URL
	}
	return all, env
}

func TestChain(t *testing.T) {
	all, env := servers(t)
	telemetry := rig.NewSink(t)
	env["GENKIT_ENV"], env["GENKIT_TELEMETRY_SERVER"] = "dev", telemetry.URL
	p := rig.Build(t, chainSpec).Start(t, rig.Options{Env: env, Files: map[string]string{"prompts/broken.prompt": "---\n: [\n---\n{{#if"}})

	// Each model answers one message, and then goes down.
	for i := range len(all) + 1 {
		rig.Post(t, p.URL("in"), `{"text":"too snug","card":"4111-1111"}`)
		if i < len(all) {
			all[i].Script(modeltest.Reply{Status: 503, Body: `{"error":{"message":"cannot read: too snug"}}`})
		}
	}
	if got, want := p.AwaitOutput(6), append(slices.Repeat([]string{"returns"}, 5), "desk"); !slices.Equal(got, want) {
		t.Errorf("routed to %q, want %q", got, want)
	}
	for i, s := range all {
		requests := s.Requests()
		if want := 1 + 2*(len(all)-i); len(requests) != want {
			t.Fatalf("model %d got %d requests, want %d", i, len(requests), want)
		}
		if body := requests[0].Body; !strings.Contains(body, "too snug") || strings.Contains(body, "4111-1111") {
			t.Errorf("model %d was sent %s", i, body)
		}
		if keys := strings.Count(fmt.Sprint(requests[0].Header), "key-"); keys != []int{1, 1, 1, 0, 0}[i] {
			t.Errorf("model %d was sent the headers %v", i, requests[0].Header)
		}
	}
	p.AwaitMetric(`hikyaku_ai_model_fallback_total{from="openrouter/vendor/m",reason="unavailable",route="triage",to="ollama/qwen"}`, 2)
	p.AwaitMetric(`hikyaku_ai_tokens_total{model="ollama/qwen",route="triage"}`, modeltest.Tokens)

	result := p.Stop()
	if result.Status != 0 {
		t.Errorf("exit status %d after SIGTERM", result.Status)
	}
	for _, private := range []string{"snug", "key-", "broken.prompt"} {
		if strings.Contains(result.Stderr, private) {
			t.Errorf("the log holds %q", private)
		}
	}
	if _, err := os.Stat(p.Path(".genkit")); err == nil || len(telemetry.Requests()) > 0 {
		t.Error("Genkit's developer mode or telemetry was on")
	}
}

func TestMissingKeyStopsTheRelay(t *testing.T) {
	_, env := servers(t)
	delete(env, "ANTHROPIC_API_KEY")
	delete(env, "ANTHROPIC_BASE_URL")
	// check opens nothing, so the provider's own address is not tried.
	result := rig.Build(t, chainSpec).Run(t, rig.Options{Env: env, Args: []string{"check"}})
	if result.Status == 0 || !strings.Contains(result.Stderr, "model anthropic/claude needs ANTHROPIC_API_KEY") {
		t.Errorf("exit status %d: %s", result.Status, result.Stderr)
	}
}
