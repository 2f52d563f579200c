// Package explore runs the engine and the real client against the simulator, in
// process and on virtual time. It mixes faults with what people do, has package judge
// check every write and every claim, and shrinks a failing script. See docs/reference/resilience.md.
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
