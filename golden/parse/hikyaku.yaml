version: 1
name: parse
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: lines
    from: [in]
    transforms:
      - parse:
          regex: '^job (?P<id>\d+) took (?P<seconds>[\d.]+)s$'
          types: { seconds: number }
          on_error: skip
      - parse: { grok: '^%{WORD:log.level}: %{DATA:message}(?: \(%{INT:code:int}\))?$', on_error: skip }
      - parse: { format: access_log, on_error: skip }
    to: [out]
