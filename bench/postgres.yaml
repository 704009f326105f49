version: 1
name: postgres
sources:
  - { name: in, type: stdin }
destinations:
  - name: out
    type: postgres
    url: "{{env.DATABASE_URL}}"
    sql: insert into events (id, type, raw) values ($1, $2, $3) on conflict (id) do nothing
    args: "[.id, .type, .]"
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
