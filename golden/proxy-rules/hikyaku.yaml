version: 1
name: proxy-rules
sources:
  - { name: a, type: openai, listen: ":8080", ack: accepted }
  - { name: b, type: openai, listen: ":8080", path: /v1/, respond: { from: hot } }
  - { name: c, type: openai, listen: ":8081", auth: { hmac: { header: X-Signature, secret: "{{env.KEY}}" } } }
  - { name: d, type: http, listen: ":8080" }
destinations:
  - { name: hot, type: model, model: llmfake/chat, generation: { temperature: 3, top_p: 1.5, max_tokens: -1 } }
  - { name: batched, type: model, model: llmfake/chat, batch: { max_messages: 2 } }
  - { name: decider, type: model, model: typesafe/jev }
  - { name: misspelt, type: model, model: opnai/gpt }
  - { name: nameless, type: model }
  - { name: pool, type: group, batch: { max_messages: 2 }, members: [{ type: model, model: llmfake/chat }] }
  - { name: held, type: model, model: llmfake/chat, hold: { max_age: 1h } }
  - { name: offline, type: model, model: llmfake/chat, hold: { max_age: 1h } }
  - { name: bulk, type: http, url: "http://localhost", batch: {}, fallback: [hot] }
routes:
  - { name: all, from: [a, b, c, d], to: [hot, batched, decider, misspelt, nameless, pool, held, bulk] }
  - { name: later, from: [d], to: [offline] }
buffer: { type: disk, path: buffer }
dead_letter: { type: model, model: llmfake/chat, fallback: [hot] }
