// Package explore runs the engine and the real client against the simulator, in
// process and on virtual time. It mixes faults with what people do, judges every
// write by the laws, and shrinks a failing script. See docs/resilience.md.
//
// To add something that happens, add a row to everydayActions. To add a law, add a
// row to writeLaws or restLaws. The file host_test.go stands in for the controllers,
// and must follow when they change what they tell the engine.
//
// The files named intent are about law 4, which asks what people meant. An intent is
// worked out from their actions and from the simulator, never from an object's status.
// A new hold needs a row in heldSteps, a rule in intentRules, a story that leads to it,
// and a mutant. TestExplore fails if a rule applies in too few runs.
//
// The files named fleet do the same for many objects under RolloutPolicies, with
// two providers that take turns. Their rows are in fleetEdits and fleetActions.
package explore
