// Package proxy tests the LLM proxy on a built relay, with OpenAI's own client.
package proxy

import (
	"errors"
	"reflect"
	"testing"

	"github.com/openai/openai-go"
	"github.com/openai/openai-go/option"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Each route takes the requests that name it as their model.
const spec = `
version: 1
name: proxy
server: {admin: {listen: "127.0.0.1:0"}, shutdown_grace: 5s}
secrets: {TOKEN: "file://token"}
buffer: {type: disk, path: buffer.db, size: 8}
dead_letter: {type: file, path: dead.jsonl}
defaults: {retry: {attempts: 2, backoff: 1ms, max_backoff: 1ms}}
stores: [{name: shared, type: memory}]
models:
  prices:
    anthropic/claude-sonnet-4-5: {input: 1000000, output: 2000000}
    openai/gpt: {input: 1000000, output: 2000000}
sources:
  - name: api
    type: openai
    listen: "127.0.0.1:0"
    models: [echo, chain]
    auth: {bearer: {tokens: ["{{secrets.TOKEN}}"]}}
    max_body_bytes: 200KiB
    ordering: {key: '{{index .headers "X-Turn"}}'}
  - {name: hook, type: http, listen: "127.0.0.1:0", path: /hook, respond: {from: echo}}
  - {name: hasty, type: openai, listen: "127.0.0.1:0", path: /hasty, timeout: 100ms}
  - {name: idle, type: openai, listen: "localhost:0", path: /, tls: {cert_file: "{{env.CERT}}", key_file: "{{env.KEY}}"}}
destinations:
  - {name: echo, type: model, model: llmfake/chat}
  - {name: basic, type: model, model: llmfake/basic}
  - {name: down, type: model, model: llmfake/down}
  - {name: denied, type: model, model: llmfake/denied}
  - name: first
    type: model
    model: openai/gpt
    generation: {temperature: 0.25, top_p: 0.75, max_tokens: 99, system: Be brief.}
    retry: {retry_on: ["model:stream_broken"]}
    fallback: [second]
  - {name: second, type: model, model: anthropic/claude}
  - {name: claude, type: model, model: anthropic/claude-sonnet-4-5, generation: {temperature: 0.25}}
  - {name: strict, type: model, model: openai/gpt, timeout: 300ms, fallback: [echo]}
  - name: hedged
    type: group
    idempotent: true
    hedge: {after: 10ms}
    members: [{type: model, model: openai/gpt}, {type: model, model: anthropic/claude}]
  - {name: upstream, type: http, url: "{{env.UPSTREAM}}"}
  - {name: log, type: stdout}
routes:
  - {name: claude, from: [api], filter: 'msg.subject == "claude"', transforms: [{scrub: [email]}], to: [claude]}
  - name: routed
    from: [api]
    filter: 'msg.subject == "routed"'
    router:
      type: ai
      engine: generative
      model: openai/gpt
      candidates: &candidates [{name: echo, description: Chat}, {name: basic, description: Other}]
      budget: {max_cost_per_day: 400, store: shared}
      fallback:
        - {type: ai, engine: generative, model: openai/gpt, instructions: Pick., candidates: *candidates, budget: {max_cost_per_day: 400, store: shared}}
        - {type: static, to: [basic]}
  - name: hanging
    from: [api]
    filter: 'msg.subject == "hanging"'
    router: {type: ai, engine: generative, model: openai/gpt, timeout: 100ms, candidates: *candidates, fallback: [{type: static, to: [basic]}]}
  - {name: echo, from: [api, hook], filter: 'msg.json.model == "echo"', to: [echo]}
  - {name: basic, from: [api, idle], filter: 'msg.subject == "basic"', to: [basic]}
  - {name: down, from: [api], filter: 'msg.subject == "down"', to: [down]}
  - {name: denied, from: [api], filter: 'msg.subject == "denied"', to: [denied]}
  - {name: chain, from: [api, hasty], filter: 'msg.subject == "chain"', to: [first]}
  - {name: strict, from: [api], filter: 'msg.subject == "strict"', to: [strict]}
  - {name: hedged, from: [api], filter: 'msg.subject == "hedged"', to: [hedged]}
  - {name: several, from: [api], filter: 'msg.subject == "several"', to: [second, log, echo, down]}
  - {name: upstream, from: [api], filter: 'msg.subject == "upstream"', to: [upstream]}
  - {name: log, from: [api], filter: 'msg.subject == "log"', to: [log]}
  - {name: broken, from: [api], filter: 'msg.subject == "broken"', transforms: [{jq: ".model + 1"}], to: [echo]}
`

type proxy struct {
	*rig.Process
	t             *testing.T
	first, second *modeltest.Server
	upstream      *rig.Sink
	certificates  testkit.TLSFiles
	client        openai.Client
}

func start(t *testing.T) *proxy {
	t.Parallel()
	p := &proxy{
		t: t, upstream: rig.NewSink(t), certificates: testkit.NewTLS(t),
		first:  modeltest.NewChatServer(t, modeltest.Reply{Text: "from the first"}),
		second: modeltest.NewChatServer(t, modeltest.Reply{Text: "from the second"}),
	}
	p.Process = rig.Build(t, spec).Start(t, rig.Options{Files: map[string]string{"token": "sesame"}, Env: rig.Env{
		"OPENAI_BASE_URL": p.first.URL, "OPENAI_API_KEY": "key-of-the-relay", "ANTHROPIC_BASE_URL": p.second.URL, "UPSTREAM": p.upstream.URL,
		"CERT": p.certificates.ServerCert, "KEY": p.certificates.ServerKey,
	}})
	p.client = openai.NewClient(option.WithBaseURL(p.URL("api")+"/v1"), option.WithAPIKey("sesame"), option.WithMaxRetries(0))
	return p
}

func request(model, text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

func (p *proxy) complete(r openai.ChatCompletionNewParams, options ...option.RequestOption) *openai.ChatCompletion {
	p.t.Helper()
	c, err := p.client.Chat.Completions.New(p.t.Context(), r, options...)
	if err != nil {
		p.t.Fatal(err)
	}
	return c
}

// stream returns what the chunks add up to, and the text of each that has some.
func (p *proxy) stream(r openai.ChatCompletionNewParams) (whole openai.ChatCompletionAccumulator, pieces []string, err error) {
	s := p.client.Chat.Completions.NewStreaming(p.t.Context(), r)
	for s.Next() {
		chunk := s.Current()
		if !whole.AddChunk(chunk) {
			p.t.Errorf("the chunk %s does not fit the others", chunk.RawJSON())
		}
		if len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "" {
			pieces = append(pieces, chunk.Choices[0].Delta.Content)
		}
	}
	return whole, pieces, s.Err()
}

// both returns the answers to r without and with streaming.
func (p *proxy) both(r openai.ChatCompletionNewParams) []*openai.ChatCompletion {
	p.t.Helper()
	whole := p.complete(r)
	r.StreamOptions.IncludeUsage = openai.Bool(true)
	streamed, _, err := p.stream(r)
	if err != nil {
		p.t.Fatal(err)
	}
	return []*openai.ChatCompletion{whole, &streamed.ChatCompletion}
}

func refused(t *testing.T, err error, status int, code string) (message string) {
	t.Helper()
	e, ok := errors.AsType[*openai.Error](err)
	if !ok || e.StatusCode != status || e.Code != code {
		t.Fatalf("got %v, want %d %s", err, status, code)
	}
	return e.Message
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
