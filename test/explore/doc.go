// Package explore runs the engine and the real client against the simulator, in
// process and on virtual time. It mixes faults with what people do, has package judge
// check every write and every claim, and shrinks a failing script. docs/reference/testing.md has the results.
//
// # Runs
//
// A run is two to ten actions on a pool or a cluster, drawn from its seed. Each action comes after some
// time, or after some number of the provider's writes. Some runs begin in the middle of a roll, one in
// eight has a Cluster with two NodePools, and one in three leaves idle pools to the poller.
//
// A fleet is two or three pools, with or without their Clusters, under one or two RolloutPolicies. Half
// of the fleets are drawn freely. The other half vary a story, which is a short script that leads to one
// rule. make test does 1,000 runs and 200 fleets, 100 and 30 with pods, and each story as it is written.
//
// Where there are pods, each pool has one victim: a Deployment or a DaemonSet that fails on one machine
// type. The other workloads are noise, which must stop no roll.
//
// A rule must apply in 4 of 1,000 runs, or 4 of 200 fleets. With pods it must apply in 4 of 100 runs, or
// 2 of 30 fleets.
//
// # What it leaves out
//
// Kubernetes, the controllers and the poller are a model, and GKE's reads are never stale: package chaos
// covers those. Fleets have no freezes, no namespaces and no policies that wait for each other, and what
// a policy's status says is not judged. A pruned member goes at once, and leaves its pool in GKE.
//
// The model of pods has no harmful labels or taints, no pods that lack room, no Nodes that fail, and no
// replacements. Of a Cluster, only the default pool rolls.
//
// # Extending it
//
// To add something that happens, add a row to everydayActions, and tell the judge what
// the person has done. To add a rule, see package judge. TestExplore fails if a rule applies in
// too few runs, so a new rule may need a story or an opening that leads to it. Give it a mutant too.
//
// The files host_test.go and poller_test.go stand in for the controllers, and must follow when
// those change what they tell the engine. claimsAfter is where a status becomes the judge's claims.
//
// The files named fleet do the same for many objects under RolloutPolicies, with
// two providers that take turns. Their rows are in fleetActions and fleetStories.
//
// The files named workloads add the Nodes and pods of package pods, to single objects and to
// fleets. Their rows are in workloadDeck and fleetWorkloadActions, and in the openings beside those.
package explore
