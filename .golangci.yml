version: "2"
run:
  timeout: 30m
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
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
    # The rows of docs/architecture.md, from the bottom. A row's list may gain any package of a row before it.
    depguard:
      rules:
        public:
          list-mode: lax
          files: ["**/api/**", "**/examples/**", "**/gqlname/**", "**/subreconciler/**", "!$test"]
          deny: &internal
            - pkg: github.com/chandler-olm/chandler/internal/
              desc: a package imports only from the rows below its own
        base:
          list-mode: lax
          deny: *internal
          files: ["**/internal/background/*.go", "**/internal/catalogclient/*.go", "**/internal/condition/*.go",
            "**/internal/crds/*.go", "**/internal/crdsafety/*.go", "**/internal/image/*.go", "**/internal/manifest/*.go",
            "**/internal/policyrule/*.go", "**/internal/rawjson/*.go", "**/internal/sandbox/*.go", "**/internal/suggest/*.go",
            "**/internal/terminal/*.go", "**/internal/watch/*.go", "!$test"]
        formats:
          list-mode: lax
          deny: *internal
          files: ["**/internal/controller/coexist/*.go", "**/internal/deploy/*.go", "**/internal/fbc/*.go",
            "**/internal/graphql/exec/*.go", "**/internal/permissions/*.go", "**/internal/plan/*.go", "**/internal/release/*.go",
            "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/crds$
            - github.com/chandler-olm/chandler/internal/manifest$
            - github.com/chandler-olm/chandler/internal/policyrule$
            - github.com/chandler-olm/chandler/internal/rawjson$
            - github.com/chandler-olm/chandler/internal/watch$
        model:
          list-mode: lax
          deny: *internal
          files: ["**/internal/bundle/*.go", "**/internal/console/*.go", "**/internal/dependency/*.go",
            "**/internal/resolve/*.go", "**/internal/store/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/catalogclient$
            - github.com/chandler-olm/chandler/internal/crdsafety$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/rawjson$
            - github.com/chandler-olm/chandler/internal/release$
        catalogs:
          list-mode: lax
          deny: *internal
          files: ["**/internal/browse/*.go", "**/internal/catalogbuild/*.go", "**/internal/certs/*.go",
            "**/internal/controller/catalog/*.go", "**/internal/graphql/*.go", "**/internal/source/*.go",
            "**/internal/validate/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/background$
            - github.com/chandler-olm/chandler/internal/bundle$
            - github.com/chandler-olm/chandler/internal/controller/coexist$
            - github.com/chandler-olm/chandler/internal/dependency$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/graphql/exec$
            - github.com/chandler-olm/chandler/internal/image$
            - github.com/chandler-olm/chandler/internal/rawjson$
            - github.com/chandler-olm/chandler/internal/resolve$
            - github.com/chandler-olm/chandler/internal/store$
            - github.com/chandler-olm/chandler/internal/suggest$
        engines:
          list-mode: lax
          deny: *internal
          files: ["**/internal/apply/*.go", "**/internal/server/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/bundle$
            - github.com/chandler-olm/chandler/internal/certs$
            - github.com/chandler-olm/chandler/internal/crdsafety$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/graphql$
            - github.com/chandler-olm/chandler/internal/graphql/exec$
            - github.com/chandler-olm/chandler/internal/manifest$
            - github.com/chandler-olm/chandler/internal/store$
            - github.com/chandler-olm/chandler/internal/watch$
        preflight:
          list-mode: lax
          deny: *internal
          files: ["**/internal/preflight/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/apply$
            - github.com/chandler-olm/chandler/internal/crdsafety$
            - github.com/chandler-olm/chandler/internal/manifest$
            - github.com/chandler-olm/chandler/internal/permissions$
        change:
          list-mode: lax
          deny: *internal
          files: ["**/internal/change/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/apply$
            - github.com/chandler-olm/chandler/internal/bundle$
            - github.com/chandler-olm/chandler/internal/condition$
            - github.com/chandler-olm/chandler/internal/crdsafety$
            - github.com/chandler-olm/chandler/internal/dependency$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/manifest$
            - github.com/chandler-olm/chandler/internal/plan$
            - github.com/chandler-olm/chandler/internal/preflight$
            - github.com/chandler-olm/chandler/internal/release$
            - github.com/chandler-olm/chandler/internal/resolve$
        services:
          list-mode: lax
          deny: *internal
          files: ["**/internal/admin/*.go", "**/internal/controller/extension/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/apply$
            - github.com/chandler-olm/chandler/internal/background$
            - github.com/chandler-olm/chandler/internal/browse$
            - github.com/chandler-olm/chandler/internal/bundle$
            - github.com/chandler-olm/chandler/internal/change$
            - github.com/chandler-olm/chandler/internal/condition$
            - github.com/chandler-olm/chandler/internal/controller/coexist$
            - github.com/chandler-olm/chandler/internal/crdsafety$
            - github.com/chandler-olm/chandler/internal/dependency$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/manifest$
            - github.com/chandler-olm/chandler/internal/plan$
            - github.com/chandler-olm/chandler/internal/preflight$
            - github.com/chandler-olm/chandler/internal/release$
            - github.com/chandler-olm/chandler/internal/resolve$
            - github.com/chandler-olm/chandler/internal/store$
            - github.com/chandler-olm/chandler/internal/suggest$
        wiring:
          list-mode: lax
          deny: *internal
          files: ["**/internal/manager/*.go", "**/internal/report/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/admin$
            - github.com/chandler-olm/chandler/internal/browse$
            - github.com/chandler-olm/chandler/internal/bundle$
            - github.com/chandler-olm/chandler/internal/certs$
            - github.com/chandler-olm/chandler/internal/change$
            - github.com/chandler-olm/chandler/internal/controller/catalog$
            - github.com/chandler-olm/chandler/internal/controller/extension$
            - github.com/chandler-olm/chandler/internal/deploy$
            - github.com/chandler-olm/chandler/internal/fbc$
            - github.com/chandler-olm/chandler/internal/image$
            - github.com/chandler-olm/chandler/internal/plan$
            - github.com/chandler-olm/chandler/internal/server$
            - github.com/chandler-olm/chandler/internal/store$
            - github.com/chandler-olm/chandler/internal/terminal$
        dev:
          list-mode: lax
          deny: *internal
          files: ["**/internal/dev/*.go", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/admin$
            - github.com/chandler-olm/chandler/internal/catalogbuild$
            - github.com/chandler-olm/chandler/internal/crds$
            - github.com/chandler-olm/chandler/internal/image$
            - github.com/chandler-olm/chandler/internal/manager$
            - github.com/chandler-olm/chandler/internal/sandbox$
            - github.com/chandler-olm/chandler/internal/terminal$
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/chandler-olm/chandler]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
