# The same relay, with another ledger.
include: [hikyaku.yaml]

destinations:
  - { name: ledger, url: "https://ledger.staging.example.com/entries" }
