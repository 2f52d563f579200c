// Package lab compares workload.Fit with what the real scheduler does, on seeded clusters and edits.
//
// Each seed gives a small cluster, its workloads and an edit. The lab makes the edit, and counts the pods that
// still run. Workloads that compete for room are counted together. Pods on a node that lost a label or gained a
// taint are created again before the last count. Each cluster has one or two workloads that are shaped like a
// well-known Helm chart's, and 226 of the first 1,000 edits change several pools at once.
//
// SEED and RUNS choose other seeds for make test-fit. The scheduler breaks ties at random, so the figures vary
// a little. TEST_FLAGS=-observations=FOLDER keeps what it did, and a later run then only judges that again.
//
// The comparison does not cover:
//
//   - GKE itself. The lab follows Google's pages, as Fit does, so a mistake in those pages would be in both.
//   - Blocked, Interrupted, ComputeClasses and auto-provisioning, which only unit tests check.
//   - DaemonSets of ordinary priority. Fit gives a DaemonSet its room on a new node first, which only a high
//     priority ensures.
package lab
