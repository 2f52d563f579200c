package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/gate"
)

// A Decision is what all policies say at one instant.
type Decision struct {
	// Statuses holds each policy's new status, by the policy's name. A grant is
	// only valid once these statuses have been stored.
	Statuses map[string]v1alpha1.RolloutPolicyStatus
	// RolloutDecisions holds each member's grant and refusals, by the member's UID.
	// An object that no policy governs has no entry.
	RolloutDecisions map[string]*gate.RolloutDecision
	// Busy holds the names of the policies that have a change under way or halted. Such a policy outlasts its deletion.
	Busy map[string]bool
	// SlotsRequested is set if any member requests a slot. If no member does, the
	// members' sizes have no effect on the decision, and a resize need not start a round.
	SlotsRequested bool
	// Next is when the passing of time alone may alter the decision, or zero for never.
	Next time.Time
}

// A Moment is when a decision is made, and what the provider has seen by then.
type Moment struct {
	Now time.Time
	// Poll is the provider's poll interval.
	Poll time.Duration
	// Sighting returns what has been seen of the object that has a UID.
	Sighting func(uid string) Sighting
}

// Decide gives out the slots. The policies must be sorted by name. The objects must
// include every object that may be a member, and every object that holds a slot.
func Decide(policies []*Policy, objects []*Member, at Moment) Decision {
	// A fixed order makes the same input give the same status, which then needs no write.
	objects = slices.Clone(objects)
	slices.SortFunc(objects, func(a, b *Member) int { return compareHolders(a.Holder, b.Holder) })
	byUID := make(map[string]*Member, len(objects))
	for _, m := range objects {
		byUID[m.UID] = m
	}

	fleets := make([]*fleet, len(policies))
	for i, p := range policies {
		fleets[i] = newFleet(p, objects, byUID, at)
	}

	d := Decision{
		Statuses:         map[string]v1alpha1.RolloutPolicyStatus{},
		RolloutDecisions: emptyDecisions(fleets),
		Busy:             map[string]bool{},
	}
	// One queue serves all policies, since a member needs a slot in each of its own. Serving a
	// member writes its grant or its refusals into its decision, and takes the slots out of its fleets.
	queue := newQueue(fleets, objects)
	findDeadlocks(fleets, queue)
	for _, waiting := range queue {
		waiting.serve(d.RolloutDecisions[waiting.UID])
		d.SlotsRequested = true
	}
	for _, f := range fleets {
		// Working out the status can bring f.next forward, so the status comes first.
		d.Statuses[f.Name] = f.status()
		d.Busy[f.Name] = f.isBusy()
		d.Next = earlier(d.Next, f.next)
		for _, m := range f.maintenanceReporters() {
			d.RolloutDecisions[m.UID].ReportsMaintenance = true
		}
	}
	acknowledgeFailures(fleets, objects, d.RolloutDecisions)
	releaseWatches(fleets, objects, d.RolloutDecisions)
	return d
}

// emptyDecisions returns, for the UID of each member and guest, a decision that only names its policies, and says if one is a stop.
func emptyDecisions(fleets []*fleet) map[string]*gate.RolloutDecision {
	decisions := map[string]*gate.RolloutDecision{}
	for _, f := range fleets {
		for _, m := range f.governed() {
			decision := decisions[m.UID]
			if decision == nil {
				decision = &gate.RolloutDecision{}
				decisions[m.UID] = decision
			}
			decision.Policies = append(decision.Policies, f.Name)
			// A guest's roll is of its default pool, which is no member.
			if f.CancelsRolls() && !m.isGuest {
				decision.Stopped = true
			}
		}
	}
	return decisions
}

// compareHolders orders objects by name, namespace, kind and UID.
func compareHolders(a, b v1alpha1.Holder) int {
	// Names nearly always differ, and cmp.Or would compare all four fields every time.
	if a.Name != b.Name {
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.UID, b.UID))
}
