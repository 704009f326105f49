version: 1
name: mistakes
tables:
  - { name: sites, file: sites.csv, cache: 1m }
  - { name: plans, url: "postgres://db/shop", sql: "select * from plans where id = ?" }
  - { name: neither }
sources:
  - { name: in, type: stdin }
destinations:
  - { name: few, type: postgres, url: "postgres://db/shop", sql: "insert into t values ($1, '$3', $2) -- $4", args: "[.id]" }
  - { name: gap, type: postgres, url: "postgres://db/shop", sql: "insert into t values ($1, $3)", args: "[.a, .b]" }
  - { name: two, type: postgres, url: "postgres://db/shop", sql: "delete from t; insert into t values ($1)", args: "[.a]" }
  - { name: text, type: postgres, url: "postgres://db/shop", sql: "insert into t values ('{{.json.id}}')", args: "[]" }
routes:
  - name: all
    from: [in]
    transforms:
      - lookup: { table: site, key: "{{.json.device}}", into: site }
      - lookup: { table: plans, key: "{{.json.plan}}", into: a..b }
    to: [few, gap, two, text]
