version: 1
name: traces
sources:
  - { name: log, type: stdin, multiline: { starts: '^\S' } }
destinations:
  - { name: out, type: stdout, format: body, body: '{"line": {{.attributes.line}}, "text": "{{.bodyText}}"}' }
routes:
  - { name: all, from: [log], to: [out] }
server: { admin: { disabled: true } }
