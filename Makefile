# Run `make help` for the targets. Each one installs the programs it needs under .cache/.

MODULE  := github.com/providergke/provider-gke
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null)
LDFLAGS  = -s -w -X $(MODULE)/internal/version.linked=$(VERSION)

# Every target compiles as the packages do, so each reuses what another built, in any checkout.
export CGO_ENABLED := 0
export GOFLAGS     := $(filter-out -trimpath -gcflags=all=-dwarf=false,$(shell go env GOFLAGS)) -trimpath -gcflags=all=-dwarf=false

# What `make test` runs, as in `make test PACKAGES=./test/e2e TEST_FLAGS='-run Pause -v'`.
# test/e2e takes the longest, so it starts first and the other packages run beside it.
PACKAGES   ?= ./test/e2e ./...
TEST_FLAGS ?=

# Put this before a command that needs kube-apiserver, etcd and kubectl.
WITH_CONTROL_PLANE = assets=$$(hack/tools.sh control-plane) && KUBEBUILDER_ASSETS=$$assets

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build test test-unit test-race demo demo-fleet dev vet lint check-generated reviewable clean bin/localstack

help: ## List the targets.
	@grep -hE '^[a-z][a-z0-9-]*:.*## ' $(MAKEFILE_LIST) | sort | awk -F ':.*## ' '{printf "  %-18s %s\n", $$1, $$2}'

build: ## Build bin/provider, bin/kubectl-gke_pools and bin/gkesim.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/provider ./cmd/kubectl-gke_pools ./cmd/gkesim

bin/localstack:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/localstack

# With Go's default, the API server spends a quarter of its time collecting garbage.
# Vetting is left to `make vet`, which makes every check that go test would.
test: export GOGC ?= 400
test: ## Run the tests, with a real API server and the GKE simulator.
	$(WITH_CONTROL_PLANE) PROMTOOL=$$(hack/tools.sh promtool) go test -vet=off -count=1 -timeout=45m $(TEST_FLAGS) $(PACKAGES)

test-unit: ## Run the quick tests, which need no API server.
	go test -short $(TEST_FLAGS) $$(go list ./apis/... ./config/... ./internal/... | grep -v /internal/dev/)

test-race: CGO_ENABLED := 1
test-race: ## Run the tests, and the provider under them, with the race detector.
	go build -race -o .cache/race/provider ./cmd/provider
	$(WITH_CONTROL_PLANE) PROVIDER_GKE_BINARY='$(CURDIR)/.cache/race/provider' PROVIDER_GKE_WAIT=$${PROVIDER_GKE_WAIT:-10m} \
		go test -race -count=1 -timeout=60m $(TEST_FLAGS) $(PACKAGES)

demo: build bin/localstack ## Take a NodePool through its life on a local control plane.
	@$(WITH_LAB) bin/localstack demo

demo-fleet: build bin/localstack ## Take a good commit through a canary and prod, and undo one that crashes pods.
	@$(WITH_LAB) bin/localstack demo-fleet

dev: build bin/localstack ## Run a local control plane, the simulator, the lab and the provider until Ctrl-C.
	@$(WITH_LAB) exec bin/localstack dev

vet: ## Run go vet.
	go vet ./...

# The linter's cache holds absolute paths. In one that checkouts share, it reports on another checkout's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/_output/lint-cache
lint: ## Run golangci-lint, on tests too.
	linter=$$(hack/tools.sh golangci-lint) && "$$linter" run ./...

check-generated: ## Fail if `make generate` changes a file.
	hack/unchanged.sh $(MAKE) generate

reviewable: generate vet lint test ## Generate, lint and test: run this before a pull request.

clean: ## Remove what was built and installed.
	rm -rf bin _output .cache

include $(wildcard hack/*.mk)
