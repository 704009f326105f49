# Takes readings that are bare numbers, named by their topic, adds each device's
# site from sites.csv, and writes them to InfluxDB. Run it in this folder, and try:
#   influx -execute 'create database sensors'
#   mosquitto_pub -q 1 -t sensors/boiler-1/celsius -m 61.5
# For InfluxDB 2 or 3, write bucket, org and token in place of database.
version: 1
name: mqtt-to-influxdb

tables:
  - { name: sites, file: sites.csv, key: device }

sources:
  - name: sensors
    type: mqtt
    url: "{{env.MQTT_URL:-mqtt://127.0.0.1:1883}}"
    topic: sensors/+/+

destinations:
  - name: influx
    type: influxdb
    url: "{{env.INFLUX_URL:-http://127.0.0.1:8086}}"
    database: sensors
    point: "{measurement: .quantity, tags: {device, site: .place.site, floor: .place.floor}, fields: {value}}"

routes:
  - name: readings
    from: [sensors]
    transforms:
      - jq: '($msg.subject | split("/")) as $topic | {device: $topic[1], quantity: $topic[2], value: ($msg.bodyText | trim | tonumber)}'
      # A device that is not listed yet is written without a site.
      - lookup: { table: sites, key: "{{.json.device}}", into: place, on_missing: skip }
    to: [influx]

# Readings wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter: { type: file, path: data/dead.jsonl }

server:
  admin: { listen: "127.0.0.1:9090" }
