package rollout

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// A requester is a member that requests a slot.
type requester struct {
	*Member
	// fleets are those of the policies that govern the member. Each must grant the slot.
	fleets []*fleet
	// wasGranted is set if the stored status of any policy grants the member a slot.
	wasGranted bool
}

// newQueue returns the members that request a slot, in the order in which they are served.
func newQueue(fleets []*fleet, objects []*Member) []*requester {
	var queue []*requester
	for _, m := range objects {
		if !m.requestsSlot() {
			continue
		}
		r := newRequester(m, fleets)
		if len(r.fleets) > 0 {
			queue = append(queue, r)
		}
	}
	slices.SortStableFunc(queue, compareRequesters)
	return queue
}

func newRequester(m *Member, fleets []*fleet) *requester {
	r := &requester{Member: m}
	for _, f := range fleets {
		if f.Governs(m.Namespace, m.Labels) {
			r.fleets = append(r.fleets, f)
		}
		if f.storedGrants[m.UID] {
			r.wasGranted = true
		}
	}
	return r
}

// compareRequesters puts first a replacement that has begun, because it runs two pools
// until it ends. Next comes a member that was granted a slot before, so that a grant does
// not move away while its holder is about to start. Then the longest wait comes first.
func compareRequesters(a, b *requester) int {
	return cmp.Or(
		trueFirst(a.replacing != nil, b.replacing != nil),
		trueFirst(a.wasGranted, b.wasGranted),
		cmp.Compare(a.report.WaitingSince, b.report.WaitingSince),
	)
}

// serve answers each of the member's requests in its decision. The requests that may
// start all get the same slot, so that the member can make them in a single roll.
func (r *requester) serve(decision *gate.RolloutDecision) {
	for _, request := range r.report.Requests {
		r.answer(request, decision)
	}
	if decision.Grant == nil {
		return
	}
	for _, f := range r.fleets {
		f.grantSlot(r.Member, *decision.Grant)
	}
}

// answer adds one request either to the decision's grant or to its refusals.
func (r *requester) answer(request shared.SlotRequest, decision *gate.RolloutDecision) {
	policy, refused := r.refuseIfIneligible(request)
	if refused != nil {
		decision.Refusals = append(decision.Refusals, refused.forGate(policy, request))
		return
	}

	var granted shared.SlotRequest
	if decision.Grant != nil {
		granted = *decision.Grant
	}
	combined := granted.And(request)

	policy, refused = r.refuseIfNoRoom(combined)
	if refused == nil {
		decision.Grant = new(combined)
		return
	}
	decision.Refusals = append(decision.Refusals, refused.forGate(policy, request))
	// A member that has a grant is getting its turn, so it does not keep a place in the queue too.
	if decision.Grant == nil {
		for _, f := range r.fleets {
			f.reserveFullAccounts(r.Member, combined)
		}
	}
}

// refuseIfIneligible refuses a request that could not start even if every slot were
// free. It returns the most important refusal of any policy, and that policy's name.
func (r *requester) refuseIfIneligible(request shared.SlotRequest) (policy string, worst *refusal) {
	for _, f := range r.fleets {
		stopped := f.refuseIfStopped()
		notReady := f.refuseIfAnyTargetNotReady(r.Member, request.Changes)
		overBudget := f.refuseIfOverBudget(r.Member, request)
		if overBudget != nil {
			f.recordOverBudget(request.Changes, overBudget)
		}
		for _, refused := range []*refusal{stopped, notReady, overBudget} {
			if refused.outranks(worst) {
				policy, worst = f.Name, refused
			}
		}
	}
	return policy, worst
}

// refuseIfNoRoom refuses a request that must wait for other members to free their slots.
// It returns the refusal of the first policy that has no room, and that policy's name.
func (r *requester) refuseIfNoRoom(request shared.SlotRequest) (policy string, refused *refusal) {
	for _, f := range r.fleets {
		refused = f.refuseIfNoFreeSlot(r.Member, request)
		if refused != nil {
			return f.Name, refused
		}
	}
	return "", nil
}

// trueFirst is a comparison that sorts true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
