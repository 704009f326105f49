# yaml-language-server: $schema=hikyaku.schema.json
#
# Follows a WebSocket feed, and posts the large trades to a service in batches.
version: 1
name: wss-to-http

sources:
  - name: feed
    type: wss
    url: "{{env.FEED_URL}}"
    reconnect: { backoff: 1s, max_backoff: 1m }

destinations:
  - name: trades
    type: http
    url: "{{env.TRADES_URL}}"
    batch: { max_messages: 100, max_wait: 500ms }
    # A feed cannot send a message again, so an outage is waited out on disk.
    hold: { max_age: 6h }

routes:
  - name: large-trades
    from: [feed]
    filter: msg.json.type == "trade" && msg.json.size >= 100
    on_filter_error: drop
    transforms:
      - jq: "{symbol, price, size}"
    to: [trades]

buffer: { type: disk, path: data/buffer.db }
# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter: { type: file, path: data/dead-letters.jsonl }
