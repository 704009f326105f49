version: 1
name: reports-proxy
sources:
  - { name: api, type: openai, listen: ":8080", timeout: 10m }
destinations:
  - name: pool
    type: group
    retry: { attempts: 1 }
    members: [{ type: model, model: llmfake/chat }, { type: model, model: llmfake/basic }]
routes:
  - { name: all, from: [api], to: [pool] }
buffer: { type: disk, path: buffer.db }
