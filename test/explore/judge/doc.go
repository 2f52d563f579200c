// Package judge holds the explorer's laws. It goes by what the simulator and the model of pods
// show, and by what people have done. It imports nothing of the project but those two, so a mistake
// in the provider cannot also be a mistake in the judge.
//
// What the provider says of itself arrives only as a claim: in [Claims], [Judge.ClaimsCharge] and
// [Judge.Departed]. A claim is checked against the simulator, and excuses nothing.
//
// Each law is made of rules. A rule applies in a run if the run gives it a chance to fail. A rule
// may be excused, but only by an event that the simulator or a person has caused, and only for the
// resource that the event concerns. A [Verdict] records both.
//
// A [Fleet] judges many objects under RolloutPolicies, in the files named fleet. It remembers each
// stage's soak and each failure. fleetlaws.go says what must not start, and fleetrest.go what must.
//
// It holds a write only against what a provider must have learned by then: an edit or a failed operation
// after 15 to 75 seconds, as calls are slow and caches stale, and a change of health two polls later.
//
// Where pods are modelled, both judges keep a ward for each pool, which has law 7 in wardlaws.go. A harmful
// roll must be cancelled within two polls, and its rollback begun within two more. Those polls count only
// while the provider may act, and for the cancel only while it can see the cluster.
//
// To add a rule, name it in rules.go, check it, and call applies wherever it has a chance to fail.
// A new hold needs a row in heldSteps too.
package judge
