version: 1
name: parse-mistakes
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout }
routes:
  - name: lines
    from: [in]
    transforms:
      - parse: { regex: '^(?P<a>\d+) \q' }
      - parse: { regex: '(?P<a>\d+)(?!px)' }
      - parse: { regex: '^\d+$' }
      - parse: { regex: '(?P<status>\d+)', types: { staus: number } }
      - parse: { grok: '%{IP:client} %{NUMBR:took}' }
      - parse: { grok: '%{IP:client} %{NUMBER:took:decimal}' }
      - parse: { grok: '%{IP:client %{WORD:verb}' }
      - parse: { grok: '%{IP:client} %{INT:client.port}' }
      - parse: { grok: '%{IP:client}', format: syslog }
      - parse: { on_error: skip }
      - parse: logfmtt
    to: [out]
