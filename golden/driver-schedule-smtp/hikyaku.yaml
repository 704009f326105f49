version: 1
name: driver-schedule-smtp
sources:
  - { name: in, type: schedule, cron: "@daily" }
destinations:
  - { name: out, type: smtp, url: "smtps://mail.example.com", from: relay@example.com, to: [ops@example.com] }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
