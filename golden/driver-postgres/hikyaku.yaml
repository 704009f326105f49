version: 1
name: driver-postgres
sources:
  - { name: in, type: postgres, url: "postgres://db/shop", table: outbox }
destinations:
  - { name: out, type: postgres, url: "postgres://db/books", sql: "insert into orders values ($1, $2)", args: "[.id, .]" }
routes:
  - { name: all, from: [in], to: [out] }
server:
  admin: { disabled: true }
