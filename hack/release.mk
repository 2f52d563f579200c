# Releasing the packages and the plugin, signed. See CONTRIBUTING.md.

# A key as cosign's --key takes it. Without one, a GitHub workflow signs as itself.
COSIGN_KEY       ?=
# Crossplane refuses a signature that is not in Sigstore's public log, so false is for tests.
TRANSPARENCY_LOG ?= true
# Set this to a folder with cosign, syft and crane to use programs that you already have.
RELEASE_TOOLS    ?=

WITH_RELEASE_TOOLS = tools=$(if $(RELEASE_TOOLS),'$(abspath $(RELEASE_TOOLS))',$$(hack/tools.sh release)) && \
	RELEASE_TOOLS=$$tools CROSSPLANE_CLI=$(call program_path,$(CROSSPLANE_CLI))

.PHONY: check-release release test-release

check-release release: export VERSION := $(VERSION)
check-release release: export REGISTRY := $(REGISTRY)
check-release release: export COSIGN_KEY := $(COSIGN_KEY)
check-release release: export TRANSPARENCY_LOG := $(TRANSPARENCY_LOG)

check-release: ## Check the input of make release, and build nothing.
	@hack/release-check.sh

release: check-release $(filter $(CROSSPLANE_TOOLS)/%,$(CROSSPLANE_CLI)) ## Build the tag VERSION, with SBOMs, sign it and push it to REGISTRY.
	@$(WITH_RELEASE_TOOLS) MODULE='$(MODULE)' XPKG_NAMES='$(XPKG_NAMES)' XPKG_ARCHES='$(XPKG_ARCHES)' hack/release.sh

# The tests have no network, so what the release compiles is downloaded first.
test-release: $(filter $(CROSSPLANE_TOOLS)/%,$(CROSSPLANE_CLI)) ## Release to a registry on loopback with a local key, and verify the result.
	go list -deps ./cmd/provider ./cmd/kubectl-gke_pools ./cmd/xpkg >/dev/null
	$(CROSSPLANE_GO) mod download github.com/crossplane/crossplane/v2
	$(WITH_RELEASE_TOOLS) PROVIDER_GKE_TEST_RELEASE=true CROSSPLANE_SOURCE="$$($(call CROSSPLANE_INFO,Dir))" \
		go test -vet=off -count=1 -timeout=45m -exec '$(CURDIR)/hack/loopback-only.sh' $(TEST_FLAGS) ./test/publish
