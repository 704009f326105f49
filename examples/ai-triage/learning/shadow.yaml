# The second stage: the learned router only says what it would do.
include: [learned.yaml]

routes:
  - { name: triage, router: { shadow: true } }
