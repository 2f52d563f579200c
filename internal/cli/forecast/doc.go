// Package forecast tells what the provider would do with a set of manifests, and writes nothing.
//
// It has no diff of its own. It runs the provider's engine, pass after pass, against an overlay:
// a copy of what GKE holds, in which every write succeeds at once. The writes that the gate
// admits are the forecast's calls.
//
// # Words
//
// The edit is all that is being forecast, such as one pull request. The base is the objects from
// before the edit, which come from older manifests or from the control plane. A dry run is all the
// passes of one object. The other words are those of the glossary in docs/architecture.md.
//
// # From manifests to a forecast
//
// [Of], in forecaster.go, takes an [Input] (input.go) through these steps to a [Forecast] (forecast.go).
//
//  1. Each object becomes a trackedObject (tracked.go), and is paired with its version in the base (load.go).
//  2. Each object's references are resolved (references.go), and its resource in GKE is named (locate.go).
//  3. A deleted object and its heir are merged into one object (renames.go).
//  4. The objects that RolloutPolicies govern become policy members (policies.go).
//  5. The edit is searched for limits that it relaxes (loosened.go, with budgets.go and selectors.go).
//  6. The objects of each cluster get their dry runs, on an overlay that they share (cluster.go).
//     An object from a manifest first gets the records that the provider would have stored (records.go).
//     If a step moves pods, the cluster is run again to judge it (workloads.go, with outlook.go).
//  7. A cluster with holds that a person may overrule is run again, as if they were accepted (acceptance.go).
//  8. Each RolloutPolicy gets a report (rollout.go), and a scheduler finds what the policies would hold (schedule.go).
//
// [Check], in check.go, takes steps 1 and 2, and then judges a roll of each pool.
//
// # One dry run
//
//   - dryrun.go makes the passes.
//   - calls.go records the write of a pass, and waits.go skips the wait of a pass that sent nothing.
//   - slots.go grants each slot that a pass asks for. policymember.go keeps the requests for the scheduler.
//   - differences.go lists the fields that differ.
//   - impact.go counts the nodes that a call disrupts, from the pools' sizes before and after it (sizes.go).
//   - drains.go says who empties each pool that goes, and estimates the provider's own drain.
//   - sideeffects.go tells a NodePool what the calls of its Cluster do to it.
//   - conclude.go sums up the passes as an action, with holds and blockers. It adds the notes (notes.go),
//     and the protections that the edit turns off (protections.go).
//
// # What the engine runs against
//
//   - host.go stands in for Kubernetes and for the clock.
//   - live.go reads the real GKE.
//   - overlay.go answers the engine's reads, with the writes so far laid over the real GKE.
//   - apply.go, applypool.go and applycluster.go give each kind of write its effect on the overlay.
package forecast
