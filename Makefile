GO ?= go

# Relays are built this way, so all share one build cache.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath -tags=disable_grpc_modules

# The linter caches findings by content, with the path where it first saw them. Shared with another
# checkout, it would look for their nolint comments in that one.
export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache

.PHONY: build demo test test-toolchain race soak lint golden bench bench-compiler cross dist clean

build: ## bin/hikyakuc
	$(GO) build -o bin/hikyakuc ./cmd/hikyakuc

demo: build ## compile an example and send messages through it
	bin/hikyakuc build examples/orders/hikyaku.yaml -o bin/orders
	@echo; echo '--- in: examples/orders/orders.jsonl'; cat examples/orders/orders.jsonl
	@echo; echo '--- out'; bin/orders < examples/orders/orders.jsonl

# Tests that build relays would each compile the libraries if these were not in the cache. Vetting is left to lint.
# Many tests wait for servers or timers, so more packages run at once than a small machine has cores.
test: ## the tests; one that needs a missing server is skipped
	GOGC=400 $(GO) build ./runtime/... ./stores/... ./compiler/...
	$(GO) test -p 4 -vet=off -timeout 20m ./...

test-toolchain: ## the tests that have Go compile every library again
	$(GO) test -vet=off ./cmd/hikyakuc -run 'TestATeamsWeek|TestImageOfSeveralPlatforms' -timeout 20m -toolchain

race: ## the runtime, the stores and some built relays under the race detector; needs a C compiler
	CGO_ENABLED=1 $(GO) test -race -timeout 20m ./runtime/... ./stores/... ./internal/...
	CGO_ENABLED=1 HIKYAKUC_RACE=1 $(GO) test -timeout 20m ./e2e -run 'Disk|Hold|Outage|Shutdown|Reload|Order|Batch|Dedupe'

soak: ## the crash suite at its full size; SEED=n varies it
	$(GO) test ./e2e -run Soak -v -count 1 -parallel 1 -timeout 30m -soak -seed $(or $(SEED),1)

lint: ## needs golangci-lint
	@test -z "$$(gofmt -l .)" || { echo 'not formatted:'; gofmt -l .; exit 1; }
	$(GO) vet ./...
	golangci-lint run
	cd bench/yardsticks && $(GO) vet ./... && golangci-lint run
	cd examples/plugin/maildrop && $(GO) vet ./... && golangci-lint run
	cd examples/monorepo && $(GO) vet ./... && golangci-lint run

golden: ## rewrite runtime/settings/defaults.go, golden/*/want, docs/reference/keys.md and what the examples have generated; review the diff
	$(GO) generate ./runtime/settings
	$(MAKE) build
	PATH="$(CURDIR)/bin:$$PATH" $(GO) generate ./examples/generate
	$(GO) mod tidy -C examples/plugin/maildrop
	bin/hikyakuc generate examples/monorepo/...
	$(GO) mod tidy -C examples/monorepo
	bin/hikyakuc test --update examples/monorepo/...
	$(GO) test ./golden ./compiler/internal/reference -update

bench: build ## needs two cores, python3, jq, GNU time, openssl, wrk, nginx and redis-server; benthos and fluent-bit race if on PATH
	bench/run

bench-compiler: ## validate, generate and rebuild, for specs of 1 to 2000 routes
	$(GO) test ./cmd/hikyakuc -run '^$$' -bench . -benchtime 3x

cross: ## build a relay for every platform; minutes from cold
	$(GO) test ./cmd/hikyakuc -run CrossBuilds -count 1 -timeout 30m -cross

VERSION = $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/version/version.go)
PLATFORM ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

dist: ## archives of the compiler, its docs, its examples and its libraries' licences, with checksums, in dist/; PLATFORM=os/arch makes one
	rm -rf dist && mkdir dist
	set -e; for platform in $(PLATFORM); do \
		os=$${platform%/*} arch=$${platform#*/}; name=hikyakuc-$(VERSION)-$$os-$$arch; \
		GOOS=$$os GOARCH=$$arch $(GO) build -buildvcs=false -ldflags=-s -o dist/$$name/ ./cmd/hikyakuc; \
		$(GO) run ./internal/notices/print $$os $$arch ./cmd/hikyakuc > dist/$$name/NOTICES; \
		git ls-files '*.proto' 'LICENSE*' README.md CHANGELOG.md CONTRIBUTING.md docs examples > dist/files; \
		tar -cf - -T dist/files | tar -xf - -C dist/$$name; \
		if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -czf dist/$$name.tar.gz -C dist $$name; fi; \
		rm -r dist/$$name dist/files; \
	done
	cd dist && $(SHA256) hikyakuc-* > SHA256SUMS

clean:
	rm -rf bin dist
