.PHONY: explore explore-mutants

explore: ## Search for breaches of the laws, on virtual time; SEED, RUNS, FLEETS, RUNS_WITH_PODS and FLEETS_WITH_PODS choose the runs.
	go test -count=1 -timeout=0 -v $(TEST_FLAGS) ./test/explore -run '^TestExplore' -seed=$(SEED) \
		-runs=$(or $(RUNS),100000) -fleets=$(or $(FLEETS),$(RUNS),20000) \
		-runs-with-pods=$(or $(RUNS_WITH_PODS),$(RUNS),5000) -fleets-with-pods=$(or $(FLEETS_WITH_PODS),$(RUNS),1000)

explore-mutants: ## Check that the explorer catches faults that are put back.
	go test -count=1 -timeout=60m -v $(TEST_FLAGS) ./test/explore -run '^TestMutantsAreCaught$$' -mutants
