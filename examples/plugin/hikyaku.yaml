# Moves files from one folder to another, through a type that a plugin adds. Run it, and try:
#   echo '{"n": 1, "card": "4242"}' > inbox/first.msg
version: 1
name: plugin

plugins:
  # Compiled into the relay. To run it as a program instead, build it with
  #   go build -C maildrop -o ../bin/ ./cmd/maildrop
  # and write: { name: maildrop, command: bin/maildrop }
  - { name: maildrop, package: ./maildrop }

sources:
  - { name: inbox, type: maildrop, options: { dir: inbox } }

destinations:
  - { name: outbox, type: maildrop, options: { dir: outbox } }

routes:
  - name: all
    from: [inbox]
    transforms:
      - redact: [$.card]
    to: [outbox]

# Messages wait out an outage, even if a dead_letter is added.
defaults: { on_outage: wait }

server: { admin: { disabled: true } }
