# How long each fuzz test runs.
FUZZ_TIME ?= 1m

.PHONY: fuzz

fuzz: ## Fuzz each of our parsers for FUZZ_TIME.
	@set -e; grep -rE --include='*_test.go' -o '^func Fuzz[A-Za-z]+' config internal | while IFS=': ' read -r file _ name; do \
		echo "==> $$name"; \
		go test -vet=off -run='^$$' -fuzzminimizetime=2s -fuzz="^$$name\$$" -fuzztime='$(FUZZ_TIME)' "./$$(dirname "$$file")"; \
	done
