GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
NPM_PACKAGES := $(patsubst %/package.json,%,$(wildcard internal/*/package.json test/*/package.json))
# The end-to-end tests in which most runs at once.
RACE_E2E := AnyMixOfChanges|TwoExtensionsOfOnePackage|AnUpgradeSurvivesACrash|Hang

PLATFORMS := $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
# A release has the version of this commit's tag. Any other tree gets one that sorts before every release.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --exact-match --dirty 2>/dev/null || git describe --always --exclude '*' --dirty | sed 's/^/0.0.0-g/')
IMAGE_REPOSITORY ?= localhost/chandler
IMAGE_ARCHES := amd64,arm64
RELEASE_TOOLS := $(CURDIR)/bin/release-tools
release release-tools check-release: export PATH := $(PATH):$(RELEASE_TOOLS)/bin

.PHONY: help build image release release-tools check-release vet-platforms test test-gc test-pods test-race corpus benchmark-cost benchmark-catalog benchmark-mirror generate check-generated lint lint-js

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/chandler
	go build -o bin/chandler ./cmd/chandler

image: ## Build the container image; with IMAGE=host/name:tag, push it
	go run ./internal/deploy/buildimage $(if $(IMAGE),-image $(IMAGE) -push)

release: override VERSION := $(VERSION:v%=%)
release: release-tools ## Build a release in dist/; with PUBLISH=1, publish it (see CONTRIBUTING.md)
	@case '$(PUBLISH):$(IMAGE_REPOSITORY)' in \
		1:localhost/*) echo 'To publish, name where the image goes: IMAGE_REPOSITORY=host/name' >&2; exit 1 ;; \
		1:* | :*) ;; \
		*) echo 'PUBLISH is 1, or not set.' >&2; exit 1 ;; \
	esac
	rm -rf bin/release
	VERSION=$(VERSION) IMAGE_REPOSITORY=$(IMAGE_REPOSITORY) \
		$(if $(PUBLISH),GORELEASER_CURRENT_TAG=v$(VERSION)) goreleaser release --clean --timeout 2h $(if $(PUBLISH),,--snapshot)
	mv bin/release/* dist/
	CHANDLER_TEST_DIST=$(CURDIR)/dist go test -count 1 -skip TypeChecks ./test/release
	$(if $(PUBLISH),go run ./internal/deploy/buildimage -arch $(IMAGE_ARCHES) -version $(VERSION) -image $(IMAGE_REPOSITORY):v$(VERSION) -push)

release-tools:
	@{ command -v goreleaser && command -v syft; } >/dev/null || micromamba create -q -y -p $(RELEASE_TOOLS) -c conda-forge goreleaser syft || \
		{ echo 'A release needs goreleaser 2 and syft on the PATH, or micromamba to fetch them.' >&2; exit 1; }

check-release: release-tools ## Check GoReleaser's configuration
	goreleaser check

# The longest suites mostly wait, so they start first, and one more runs than a small machine has cores.
test: ## Run the tests, on a real API server
	go run ./internal/dev/sandbox/prepare
	go test -p 3 -timeout 40m ./test/e2e ./test/corpus $$(go list ./... | grep -Ev '/test/(gc|pods)$$')

test-gc: ## Test uninstalling and migrating beside a real garbage collector
	go run ./internal/dev/sandbox/prepare -garbage-collector
	go test -timeout 15m ./test/gc

# The node's network reaches nothing outside, so all is fetched first. These tests mostly wait, so many run at once.
test-pods: ## Test with real pods; needs root, or a disposable cluster (see CONTRIBUTING.md)
	go mod download
	test/node/fetch.sh memcached
	old=$$(test/pods/build-commit.sh 47f07ff) && CHANDLER_TEST_OLD_BINARY=$$old \
		go test $(if $(CHANDLER_TEST_KUBECONFIG),,-exec $(CURDIR)/test/node/run.sh) -count 1 -parallel 14 -timeout 30m ./test/pods $(TESTFLAGS)

test-race: ## Test what runs concurrently under the race detector
	go run ./internal/dev/sandbox/prepare
	go test -race -vet=off -timeout 20m ./subreconciler ./internal/budget ./internal/controller/... ./internal/kube/watch ./internal/extension/apply ./internal/extension/release \
		./internal/catalog/fbc ./internal/catalog/graphql/... ./internal/catalog/server/... ./internal/catalog/store
	go test -race -vet=off -timeout 20m ./test/e2e -run '$(RACE_E2E)'

# Each shard has an API server of its own, and often waits for it, so there are more shards than cores.
CORPUS_SHARDS ?= 4

corpus: reference ## Install, upgrade and uninstall every real operator; the logs are bin/corpus-*.log
	go run ./internal/dev/sandbox/prepare
	go test -c -o bin/corpus.test ./test/corpus
	seq $(CORPUS_SHARDS) | xargs -P $(CORPUS_SHARDS) -I {} sh -c 'GOGC=300 bin/corpus.test -test.v -all -shards $(CORPUS_SHARDS) -shard {} > bin/corpus-{}.log 2>&1'; \
		status=$$?; grep -E -e '--- FAIL|^panic|installs succeeded|Stand-ins' $$(seq -f bin/corpus-%g.log $(CORPUS_SHARDS)); exit $$status

benchmark-cost: reference ## Measure what extensions, catalogs and clients cost the controller
	go run ./internal/dev/sandbox/prepare
	go test -p 1 ./test/corpus ./test/cost -timeout 0 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x

benchmark-catalog: reference ## Measure the catalog server
	go run ./test/benchmark

benchmark-mirror: ## Measure 'chandler mirror' beside 'skopeo sync'; needs skopeo and docker-registry
	go test ./test/mirror -timeout 0 -run '^$$' -bench . -benchtime 3x

.PHONY: reference
reference:
	@test -d "$$CHANDLER_REFERENCE/corpus" || { echo 'Set CHANDLER_REFERENCE to the absolute path of the reference data; see CONTRIBUTING.md.' >&2; exit 1; }

generate: ## Write the CRDs and other generated files
	go generate ./...

check-generated: ## Fail if a generated file or go.mod is stale
	@before=$$(git diff | git hash-object --stdin; git status --porcelain) && $(MAKE) -s generate && \
		test "$$before" = "$$(git diff | git hash-object --stdin; git status --porcelain)" || \
		{ echo 'Generated files were stale; commit what "make generate" writes.' >&2; exit 1; }
	go mod tidy -diff

lint: $(GOLANGCI_LINT) ## Run golangci-lint and go vet
	$(GOLANGCI_LINT) run ./...
	go vet ./...

# The flags are a release's, so that the two share what they compile. "make test" only checks each platform's types.
vet-platforms: ## Run go vet for every platform of a release; at first, minutes for each
	set -e; for platform in $(PLATFORMS); do echo $$platform; CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet -trimpath ./...; done

bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

lint-js: $(NPM_PACKAGES:%=%/node_modules) ## Lint and type-check the JavaScript; needs npm
	set -e; for package in $(NPM_PACKAGES); do npm --prefix $$package run check; done

%/node_modules: %/package-lock.json
	npm --prefix $* ci --no-audit --no-fund
	touch $@
