version: 1
name: keys
secrets: { KEY: "env:KEY" }
sources: [{ name: hook, type: stdin }]
destinations: [{ name: out, type: stdout }, { name: disk, type: stderr }]
routes: [{ name: all, from: [hook], router: { type: ai, candidates: [{ name: out, description: Out }] } }]
models: { default: llmfake/router, decision: own/b, retry: { attempts: 1, backoff: 1s, max_backoff: 2s }, fallback: { decision: [own/c], default: [llmfake/chat] } }
genkit:
  plugins: [systemone]
  systemone:
    servers: [typesafe]
    custom: [{ provider: own, base_url: "http://127.0.0.1", path: /a, models_path: /b, api_key: k, headers: { X-A: b }, images: false }]
    workersai_account_id: a
    ollama_url: http://127.0.0.1
    typesafe_base_url: http://127.0.0.1
    openrouter_base_url: http://127.0.0.1
  ollama: { url: "http://127.0.0.1" }
  openai: { base_url: "http://127.0.0.1" }
