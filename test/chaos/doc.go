// Package chaos is the fault sweep. It takes many objects through their lives at
// once, each under its own seeded faults, while the provider is killed again and
// again. docs/reference/testing.md has the results.
//
// A run is one object's life in a GKE project of its own. Between its creation and its deletion a NodePool
// is edited, rolled, resized and perhaps replaced, and a Cluster is edited and upgraded. Either may be copied,
// overwritten by kubectl replace, restored from a backup, or deleted along with its credentials. A third of
// the steps are cut short by the next one. make test does 40 runs, and make chaos 1,000.
//
// The run's seed decides its steps, its reading of unconfirmed GKE behaviour, and its faults. It does not fix
// the timing, so a failure may take several tries to repeat. Ctrl-C ends a sweep early, with a report.
//
// A kill point is a request at which the leader is to be killed. Eighty runs share the stack at a time, so
// a kill also hits every other run, wherever it happens to be. Between kills the sweep stops leaders with
// SIGTERM, expires every token, and kills the API server.
//
// Token requests, machine type lookups and events are never kill points. A Cluster's calls for maintenance,
// network policy and legacy ABAC are in no script.
//
// invariants_test.go has what each run must keep to, and mutants_test.go the faulty providers that must fail.
package chaos
