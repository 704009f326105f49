# One OpenAI endpoint in front of several models. They are llmfake, a stand-in that
# repeats what it is told, so this runs with no key and no server. docs/guides/proxy.md
# walks through it.
version: 1
name: llm-proxy

sources:
  - { name: api, type: openai, listen: "127.0.0.1:8080", models: [fast, smart] }

destinations:
  - name: fast
    type: model
    model: llmfake/chat # such as openai/gpt-4o-mini
    generation: { max_tokens: 500, system: Answer briefly. }
  # This one is always down, to show the fallback.
  - name: smart
    type: model
    model: llmfake/down # such as anthropic/claude-sonnet-4-5
    retry: { attempts: 1 }
    fallback: [fast]
  - { name: audit, type: stdout, format: body, body: "asked for {{.json.model}}", required: false }

routes:
  - { name: smart, from: [api], filter: 'msg.subject == "smart"', to: [smart, audit] }
  - { name: others, from: [api], filter: 'msg.subject != "smart"', to: [fast, audit] }

server:
  admin: { listen: "127.0.0.1:9090" }
