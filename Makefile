GO ?= go

# Relays are built this way, so all share one build cache.
export CGO_ENABLED ?= 0
export GOFLAGS += -trimpath

.PHONY: build demo test soak lint golden bench clean

build: ## bin/hikyakuc
	$(GO) build -o bin/hikyakuc ./cmd/hikyakuc

demo: build ## compile an example and send messages through it
	bin/hikyakuc build examples/orders/hikyaku.yaml -o bin/orders
	@echo; echo '--- in: examples/orders/orders.jsonl'; cat examples/orders/orders.jsonl
	@echo; echo '--- out'; bin/orders < examples/orders/orders.jsonl

test: ## every test; one that needs a missing server is skipped
	$(GO) test -timeout 20m ./...

soak: ## the crash suite at its full size; SEED=n varies it
	$(GO) test ./e2e -run Soak -v -count 1 -parallel 1 -timeout 30m -soak -seed $(or $(SEED),1)

lint: ## needs golangci-lint
	@test -z "$$(gofmt -l .)" || { echo 'not formatted:'; gofmt -l .; exit 1; }
	$(GO) vet ./...
	golangci-lint run
	cd bench/yardsticks && $(GO) vet ./... && golangci-lint run

golden: ## rewrite golden/*/want and docs/keys.md; review the diff
	$(GO) test ./golden ./compiler/internal/keydoc -update

bench: build ## needs two cores, python3, jq, GNU time, wrk, nginx and redis-server
	bench/run

clean:
	rm -rf bin dist
