routes:
  - jq: .a | {id: .id}
