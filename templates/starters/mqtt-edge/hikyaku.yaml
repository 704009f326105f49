# yaml-language-server: $schema=hikyaku.schema.json
#
# Carries readings from the MQTT broker on a gateway to an HTTP API, over a link
# that may be down for days. It reads API_URL and API_TOKEN at start. For a Raspberry Pi:
#   hikyakuc build --platform linux/arm/v7
# Run it, and try:
#   mosquitto_pub -q 1 -t sensors/boiler/reading -m '{"celsius": 61.5}'
version: 1
name: mqtt-edge

secrets:
  TOKEN: env:API_TOKEN

buffer: { type: disk, path: data/buffer.db, size: 1000000, max_bytes: 512MiB }

sources:
  - name: sensors
    type: mqtt
    url: mqtt://127.0.0.1:1883
    topic: sensors/+/reading
    ack: accepted # the broker may forget a reading once it is on our disk

destinations:
  - name: api
    type: http
    url: "{{env.API_URL}}"
    headers:
      Authorization: Bearer {{secrets.TOKEN}}
      X-Topic: "{{.subject}}"
    hold: { max_age: 72h }

routes:
  - name: readings
    from: [sensors]
    filter: has(msg.json.celsius)
    to: [api]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

# What the API refuses is kept for `hikyakuc dlq replay`.
dead_letter: { type: file, path: data/dead.jsonl }

server:
  admin: { listen: "127.0.0.1:9090" }
