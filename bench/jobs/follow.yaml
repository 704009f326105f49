version: 1
name: follow
sources:
  - { name: in, type: file, path: "{{env.INPUT}}", follow: true, positions: "{{env.WORK}}/positions" }
destinations:
  - { name: out, type: file, path: "{{env.WORK}}/out.jsonl", format: body }
routes:
  - name: reads
    from: [in]
    transforms:
      - parse:
          regex: '^(?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>\S+) (?<protocol>[^"]+)" (?<status>\d+) (?<bytes>\d+) "(?<referrer>[^"]*)" "(?<agent>[^"]*)"$'
          types: { status: number, bytes: number }
      - filter: msg.json.method == "GET"
    to: [out]
server: { admin: { disabled: true } }
