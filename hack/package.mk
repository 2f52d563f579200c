# Building, publishing and testing the Crossplane packages. See docs/install.md.

PLATFORMS    ?= linux/amd64 linux/arm64
EXAMPLES     ?= examples/cluster-scoped/nodepool-autoscaled.yaml
UPTEST_FLAGS ?=
XPKG_DIR     ?= _output/xpkg

XPKG_NAMES   := provider-gke provider-gke-family
XPKG_VERSION  = $(or $(VERSION),v0.0.0-dev)
XPKG_REVISION = $(shell git describe --always --abbrev=40 --exclude '*' --dirty 2>/dev/null)
XPKG_ARCHES   = $(PLATFORMS:linux/%=%)

# Whether the provider and the plugin record git's tag and commit. make release turns it on.
BUILDVCS ?= false

# Set these to use programs that you already have.
CROSSPLANE_TOOLS    := .cache/tools/crossplane
CROSSPLANE_CLI      ?= $(CROSSPLANE_TOOLS)/cli
CROSSPLANE_CORE     ?= $(CROSSPLANE_TOOLS)/core
CROSSPLANE_FUNCTION ?= $(CROSSPLANE_TOOLS)/function

# Inlining and debug information are left out to shorten the build.
CROSSPLANE_MOD   = hack/crossplane
CROSSPLANE_GO    = GOTOOLCHAIN=go$$(sed -n 's/^go //p' $(CROSSPLANE_MOD)/go.mod) go -C $(CROSSPLANE_MOD)
CROSSPLANE_BUILD = $(CROSSPLANE_GO) build -gcflags='all=-l -dwarf=false' -o '$(CURDIR)/$@'
CROSSPLANE_INFO  = $(CROSSPLANE_GO) list -m -f '{{.$(1)}}' github.com/crossplane/crossplane/v2

comma := ,
space := $() $()

program_path = "$$(realpath "$$(command -v '$(1)')")"

.PHONY: xpkg xpkg-push test-install uptest bin/xpkg bin/uptest

$(CROSSPLANE_TOOLS)/cli: hack/crossplane/go.mod
	$(CROSSPLANE_BUILD) -ldflags '-s -w' github.com/crossplane/cli/v2/cmd/crossplane
	@touch $@

# Without its version, Crossplane rejects every package that asks for one.
$(CROSSPLANE_TOOLS)/core: hack/crossplane/go.mod
	$(CROSSPLANE_BUILD) -ldflags "-s -w -X github.com/crossplane/crossplane-runtime/v2/pkg/version.version=$$($(call CROSSPLANE_INFO,Version))" \
		github.com/crossplane/crossplane/v2/cmd/crossplane
	@touch $@

$(CROSSPLANE_TOOLS)/function: CROSSPLANE_MOD = hack/crossplane/function
$(CROSSPLANE_TOOLS)/function: hack/crossplane/function/go.mod
	$(CROSSPLANE_BUILD) -ldflags '-s -w' github.com/crossplane-contrib/function-go-templating
	@touch $@

bin/xpkg bin/uptest:
	go build -ldflags '-s -w' -o bin/ ./cmd/$(@F)

# Nothing about the machine, the path or the time may reach the binary, or builds would differ.
xpkg: bin/xpkg $(filter $(CROSSPLANE_TOOLS)/%,$(CROSSPLANE_CLI)) ## Build both packages for PLATFORMS into _output/xpkg.
	$(if $(filter-out linux/amd64 linux/arm64,$(or $(PLATFORMS),nothing)),$(error PLATFORMS takes linux/amd64 and linux/arm64, separated by a space))
	set -e; for arch in $(XPKG_ARCHES); do \
		GOOS=linux GOARCH=$$arch GOAMD64=v1 GOARM64=v8.0 go build -buildvcs=$(BUILDVCS) \
			-ldflags '$(LDFLAGS)' -o '$(XPKG_DIR)'/provider-$$arch ./cmd/provider; \
		bin/xpkg --cli '$(CROSSPLANE_CLI)' --binary '$(XPKG_DIR)'/provider-$$arch --output '$(XPKG_DIR)' \
			--version '$(XPKG_VERSION)' --source 'https://$(MODULE)' --revision '$(XPKG_REVISION)'; \
	done

ifneq ($(filter xpkg-push,$(MAKECMDGOALS)),)
$(if $(REGISTRY),,$(error say where to push, as in make xpkg-push REGISTRY=registry.example.com/team))
$(if $(VERSION),,$(error this commit has no version: tag it, or give VERSION=v1.2.3))
endif

xpkg-push: xpkg ## Build both packages and push them to REGISTRY, tagged VERSION and unsigned.
	$(foreach name,$(XPKG_NAMES),'$(CROSSPLANE_CLI)' xpkg push '$(REGISTRY:%/=%)/$(name):$(VERSION)' \
		--package-files '$(subst $(space),$(comma),$(XPKG_ARCHES:%=$(XPKG_DIR)/$(name)-%.xpkg))' &&) true

test-install: PLATFORMS = linux/$(shell go env GOHOSTARCH)
test-install: xpkg $(filter $(CROSSPLANE_TOOLS)/%,$(CROSSPLANE_CORE) $(CROSSPLANE_FUNCTION)) ## Install the packages with real Crossplane, on a local control plane.
	$(CROSSPLANE_GO) mod download github.com/crossplane/crossplane/v2
	$(WITH_CONTROL_PLANE) PROVIDER_GKE_XPKG='$(abspath $(XPKG_DIR))' PROVIDER_GKE_BINARY='$(abspath $(XPKG_DIR))/provider-$(XPKG_ARCHES)' \
		CROSSPLANE_CLI=$(call program_path,$(CROSSPLANE_CLI)) CROSSPLANE_CORE=$(call program_path,$(CROSSPLANE_CORE)) \
		CROSSPLANE_FUNCTION=$(call program_path,$(CROSSPLANE_FUNCTION)) CROSSPLANE_SOURCE="$$($(call CROSSPLANE_INFO,Dir))" \
		PROVIDER_GKE_WAIT=$${PROVIDER_GKE_WAIT:-5m} \
		go test -count=1 -timeout=45m -exec '$(CURDIR)/hack/loopback-only.sh' $(TEST_FLAGS) ./test/install

uptest: build bin/uptest ## Run uptest on EXAMPLES: on the simulator, or on GKE with UPTEST_CLOUD_CREDENTIALS.
	@$(WITH_CONTROL_PLANE) bin/uptest -- hack/uptest.sh '$(subst $(space),$(comma),$(strip $(EXAMPLES)))' $(UPTEST_FLAGS)
