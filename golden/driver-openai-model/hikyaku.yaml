version: 1
name: driver-openai-model
sources:
  - { name: api, type: openai, listen: ":8080", models: [chat], auth: { bearer: { tokens: ["{{env.TOKEN}}"] } } }
destinations:
  - { name: first, type: model, model: llmfake/down, generation: { temperature: 0, system: Be brief. }, fallback: [second] }
  - { name: second, type: model, model: "llmfake/{{env.MODEL}}" }
routes:
  - { name: all, from: [api], to: [first] }
server: { admin: { disabled: true } }
