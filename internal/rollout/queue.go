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
	// fleets are those in which it is a member or a guest.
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
		if _, isGoverned := f.staged[m.UID]; isGoverned {
			r.fleets = append(r.fleets, f)
		}
		if f.storedGrants[m.UID] {
			r.wasGranted = true
		}
	}
	return r
}

// A claim is what one request asks of one policy.
type claim struct {
	*fleet
	member stagedMember
	share  shared.SlotRequest
}

// claims returns what a request asks of each policy that must grant it.
func (r *requester) claims(request shared.SlotRequest) []claim {
	var claims []claim
	for _, f := range r.fleets {
		member := f.staged[r.UID]
		if share, applies := member.share(request); applies {
			claims = append(claims, claim{fleet: f, member: member, share: share})
		}
	}
	return claims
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
	decision.Slots = map[string]shared.SlotRequest{}
	for _, c := range r.claims(*decision.Grant) {
		c.grantSlot(r.Member, c.share)
		decision.Slots[c.Name] = c.share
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
		for _, c := range r.claims(combined) {
			c.reserveFullAccounts(r.Member, c.share)
		}
	}
}

// refuseIfIneligible refuses a request that could not start even if every slot were
// free. It returns the most important refusal of any policy, and that policy's name.
func (r *requester) refuseIfIneligible(request shared.SlotRequest) (policy string, worst *refusal) {
	for _, c := range r.claims(request) {
		overBudget := c.refuseIfOverBudget(r.Member, c.share)
		c.recordRequest(c.member, request.Changes, overBudget)
		for _, refused := range []*refusal{c.refuseIfStopped(), c.refuseIfTooManyHalts(), c.refuseIfAnyTargetNotReady(c.member, request.Changes), overBudget} {
			if refused.outranks(worst) {
				policy, worst = c.Name, refused
			}
		}
	}
	return policy, worst
}

// refuseIfNoRoom refuses a request that must wait for other members to free their slots.
// It returns the refusal of the first policy that has no room, and that policy's name.
func (r *requester) refuseIfNoRoom(request shared.SlotRequest) (policy string, refused *refusal) {
	for _, c := range r.claims(request) {
		refused = c.refuseIfNoFreeSlot(r.Member, c.share)
		if refused != nil {
			return c.Name, refused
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
