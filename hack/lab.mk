# Put this before a command that also wants kube-scheduler and kube-controller-manager.
WITH_LAB = assets=$$(hack/tools.sh lab) && KUBEBUILDER_ASSETS=$$assets

.PHONY: test-fit gauntlet bench-drain

# With Go's default, the control plane spends a quarter of its time collecting garbage.
test-fit: export GOGC ?= 400
test-fit: ## Compare Fit with the real scheduler on 1,000 seeded clusters; SEED and RUNS choose others.
	$(WITH_LAB) go test -count=1 -timeout=0 -v ./test/lab -seed=$(or $(SEED),1) -runs=$(or $(RUNS),1000) $(TEST_FLAGS)

gauntlet: export GOGC ?= 400
gauntlet: ## Roll changes and drain pools past real pods, with workload checks on and off.
	$(WITH_LAB) go test -count=1 -timeout=60m -parallel=24 -v ./test/gauntlet -all $(TEST_FLAGS)
	$(WITH_LAB) go test -count=1 -v ./test/released -all -run Drains $(TEST_FLAGS)

bench-drain: export GOGC ?= 400
bench-drain: ## Time our drain of 1,000 pods beside kubectl drain; STARTUP is how long a pod takes to start.
	$(WITH_LAB) go test -count=1 -timeout=60m -v ./test/gauntlet -run Pace -startup=$(or $(STARTUP),30s) $(TEST_FLAGS)
