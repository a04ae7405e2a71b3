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
    # What each folder's doc.go says that it may import.
    depguard:
      rules:
        public:
          list-mode: lax
          files: ["**/api/**", "**/examples/**", "**/gqlname/**", "**/subreconciler/**", "!$test"]
          deny: &internal
            - pkg: github.com/chandler-olm/chandler/internal/
              desc: see this folder's doc.go for what it may import
        product:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - pkg: github.com/chandler-olm/chandler/test/
              desc: only tests use test support
        base:
          list-mode: lax
          deny: *internal
          files: ["**/internal/budget/**", "**/internal/text/**", "**/internal/kube/**", "**/internal/image/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/budget
            - github.com/chandler-olm/chandler/internal/image/signature
            - github.com/chandler-olm/chandler/internal/text/
        catalog:
          list-mode: lax
          deny: *internal
          files: ["**/internal/catalog/**", "!**/internal/catalog/author/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/budget
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/text/
        bundle:
          list-mode: lax
          deny: *internal
          files: ["**/internal/bundle/**", "**/internal/catalog/author/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/kube/
            - github.com/chandler-olm/chandler/internal/text/
        extension:
          list-mode: lax
          deny: *internal
          files: ["**/internal/extension/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/budget
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/kube/
            - github.com/chandler-olm/chandler/internal/text/
        deploy:
          list-mode: lax
          deny: *internal
          files: ["**/internal/deploy/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/deploy
            - github.com/chandler-olm/chandler/internal/image
        console:
          list-mode: lax
          deny: *internal
          files: ["**/internal/console/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/text/
        controller:
          list-mode: lax
          deny: *internal
          files: ["**/internal/controller/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/budget
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/controller/
            - github.com/chandler-olm/chandler/internal/deploy
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/kube/
            - github.com/chandler-olm/chandler/internal/text/
        migrate:
          list-mode: lax
          deny: *internal
          files: ["**/internal/migrate/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/deploy
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/kube/
            - github.com/chandler-olm/chandler/internal/migrate
            - github.com/chandler-olm/chandler/internal/text/
        admin:
          list-mode: lax
          deny: *internal
          files: ["**/internal/cli/admin/**", "**/internal/cli/report/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/migrate
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/cli/admin
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/text/
        dev:
          list-mode: lax
          deny: *internal
          files: ["**/internal/dev/**", "!$test"]
          allow:
            - github.com/chandler-olm/chandler/internal/bundle
            - github.com/chandler-olm/chandler/internal/catalog/
            - github.com/chandler-olm/chandler/internal/cli/admin
            - github.com/chandler-olm/chandler/internal/controller/
            - github.com/chandler-olm/chandler/internal/deploy
            - github.com/chandler-olm/chandler/internal/dev/
            - github.com/chandler-olm/chandler/internal/extension/
            - github.com/chandler-olm/chandler/internal/image
            - github.com/chandler-olm/chandler/internal/text/
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/chandler-olm/chandler]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
