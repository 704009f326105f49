version: "2"

linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    misspell:
      mode: restricted
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
