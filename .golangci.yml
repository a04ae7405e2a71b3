version: "2"
run:
  timeout: 30m
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disable-checks-on-constants, disable-checks-on-methods]
        - name: package-comments
        - name: error-naming
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/chandler-olm/chandler]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
