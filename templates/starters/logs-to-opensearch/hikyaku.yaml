# yaml-language-server: $schema=hikyaku.schema.json
#
# Follows an application's logs through rotations and restarts, joins stack
# traces, and indexes each entry once, in the index of its day. An entry starts like this:
#   2026-01-31T12:00:00.123Z ERROR payment failed
# LOG_DIR and SEARCH_URL say where the logs and OpenSearch are.
version: 1
name: logs-to-opensearch

sources:
  - name: app
    type: file
    path: "{{env.LOG_DIR:-/var/log/app}}/**/*.log"
    follow: true
    positions: data/app.positions
    multiline: { starts: '^\d{4}-\d\d-\d\dT' }

destinations:
  - name: search
    type: opensearch
    url: "{{env.SEARCH_URL:-http://127.0.0.1:9200}}"
    # An entry that is read again after a crash has the same id. Its day is
    # its own and not the clock's, so it also goes to the same index.
    index: app-{{.json.day}}

routes:
  - name: entries
    from: [app]
    transforms:
      - parse:
          grok: '^(?<@timestamp>(?<day>\d{4}-\d\d-\d\d)T\S+) +%{LOGLEVEL:level} +%{GREEDYDATA:message}'
      - jq: ". + {file: $msg.subject}"
    to: [search]

# While OpenSearch is down, entries wait in their files.
defaults: { on_outage: wait }

# What does not match the pattern, or is refused, is kept for `hikyakuc dlq replay`.
dead_letter: { type: file, path: data/dead.jsonl }

server:
  admin: { listen: "127.0.0.1:9090" }
