.PHONY: generate
generate: ## Regenerate API types, controller setup, CRDs and the field reference
	go generate ./generate
