# Passes open tickets to the support desk. It runs inside cmd/helpdesk.
version: 1
name: tickets
include: [../shared/common.yaml]

sources:
  - { name: forms, type: http, listen: "{{env.LISTEN:-127.0.0.1:8082}}", use: [internal-auth] }

destinations:
  - name: desk
    type: http
    url: "{{env.DESK_URL:-https://desk.example.com/tickets}}"
    use: [patient]

routes:
  - { name: open, from: [forms], filter: 'msg.json.status == "open"', to: [desk] }
