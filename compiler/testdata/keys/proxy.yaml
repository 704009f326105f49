version: 1
name: proxy
sources:
  - name: api
    type: openai
    listen: ":8443"
    path: /llm/v1
    tls: {cert_file: cert.pem, key_file: key.pem}
    auth: {bearer: {tokens: ["{{env.TOKEN}}"]}}
    models: [fast, smart]
    timeout: 10m
destinations:
  - name: answer
    type: model
    model: llmfake/chat
    generation: {temperature: 0, max_tokens: 500, top_p: 0.9, system: Be brief.}
routes:
  - {name: all, from: [api], to: [answer]}
