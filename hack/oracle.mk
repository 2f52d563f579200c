OPENTOFU_VERSION         = 1.11
TERRAFORM_GOOGLE_VERSION = 7.33

# A conda prefix with bin/tofu and plugins/. The default one is installed on first use.
ORACLE_PREFIX ?= $(CURDIR)/.cache/tools/opentofu-$(OPENTOFU_VERSION)-google-$(TERRAFORM_GOOGLE_VERSION)

.PHONY: opentofu test-oracle

# Installs nothing without micromamba; what depends on it then skips OpenTofu.
opentofu:
	@if [ ! -x '$(ORACLE_PREFIX)/bin/tofu' ] && command -v micromamba >/dev/null; then \
		echo 'Installing OpenTofu and terraform-provider-google from conda-forge'; \
		micromamba create --yes --quiet --prefix '$(ORACLE_PREFIX)' --override-channels --channel conda-forge \
			opentofu=$(OPENTOFU_VERSION) terraform-provider-google=$(TERRAFORM_GOOGLE_VERSION); \
	fi

test-oracle: opentofu ## Compare our requests with OpenTofu's, field by field, on the simulator.
	@if [ -x '$(ORACLE_PREFIX)/bin/tofu' ]; then \
		PROVIDER_GKE_TOFU='$(ORACLE_PREFIX)' go test -count=1 -timeout=25m $(TEST_FLAGS) ./test/oracle; \
	else \
		echo 'Skipped: install micromamba, or set ORACLE_PREFIX to a folder with bin/tofu and plugins/.'; \
	fi
