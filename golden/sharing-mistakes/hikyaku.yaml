include: [parts/common.yaml]
name: mistakes
sources:
  - { name: in, type: stdin, use: [pateint] }
destinations:
  - { name: out, type: stdout, use: [patient] }
routes:
  - name: all
    from: [in]
    to: [out]
    use: { patient: true }
    transforms:
      - jq: { file: parts/absent.jq }
      - jq: 'include "parts/money"; cents'
      - jq: 'include "absent"; .'
      - template: parts/body.tmpl
