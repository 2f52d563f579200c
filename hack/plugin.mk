# Releasing the kubectl plugin. See docs/reference/cli.md.

PLUGIN_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
PLUGIN_DIR       ?= _output/plugin
# Where the archives will be, for the krew manifest.
PLUGIN_URL       ?= https://$(MODULE)/releases/download/$(PLUGIN_VERSION)

PLUGIN_VERSION = $(or $(VERSION),v0.0.0-dev)

.PHONY: plugin-archives

plugin-archives: ## Build the plugin's archives for PLUGIN_PLATFORMS, and its krew manifest, into _output/plugin.
	BUILDVCS='$(BUILDVCS)' LDFLAGS='$(LDFLAGS)' HOMEPAGE='https://$(MODULE)' hack/plugin-archives.sh '$(PLUGIN_DIR)' '$(PLUGIN_VERSION)' '$(PLUGIN_URL)' $(PLUGIN_PLATFORMS)
