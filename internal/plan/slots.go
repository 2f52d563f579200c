package plan

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// slotRequests are the slots that a plan asks its RolloutPolicies for. A slot that has been
// granted is taken back once it is no longer asked for.
type slotRequests struct {
	requests []shared.SlotRequest
	// standWhileWaiting is set for a replacement, which keeps its slot during the calls that prepare
	// a deletion. Any other plan asks for nothing while an operation keeps its calls back.
	standWhileWaiting bool
	// replacementYields is set if a replacement waits for policy members that may need the slot it has kept.
	replacementYields bool
}

// request asks for a slot. It does nothing for nil, or for changes that have been asked for already.
func (s *slotRequests) request(slot *shared.SlotRequest) {
	if slot == nil {
		return
	}
	if !slices.ContainsFunc(s.requests, func(r shared.SlotRequest) bool { return slices.Equal(r.Changes, slot.Changes) }) {
		s.requests = append(s.requests, *slot)
	}
}

func (s *slotRequests) requestEvenWhileWaiting(slot *shared.SlotRequest) {
	s.request(slot)
	s.standWhileWaiting = true
}

// noteRolloutHold says why the RolloutPolicies do not let a candidate start.
func (p *Plan) noteRolloutHold(c candidate, hold *gate.Hold) {
	if hold.Undecided {
		p.mentionWait(hold.Message)
		if !p.waiting {
			p.retrySoon()
		}
		return
	}
	refusal := hold.Refusal
	if refusal.Yields && c.Purpose == gate.Replace {
		p.slots.replacementYields = true
	}

	why := Finding{Severity: Waiting, Reason: RolloutBlocked, Message: hold.Message, Until: refusal.Until}
	if refusal.Stalled {
		why.Severity = Stalled
	}
	if refusal.Approval {
		why.Reason = AwaitingApproval
	}
	// A change that has failed keeps that state, so that status goes on showing the failure.
	held := c.makes.where(func(c *Change) bool { return c.State != Failing })
	if len(held) > 0 {
		held.set(Held, why)
		return
	}
	why.Message = "The call to " + cmp.Or(c.verb, "try again") + " is " + why.Message
	p.report(why)
}

// releaseReplacementSlot gives up the slot that a replacement keeps between its steps, if the
// replacement is over or cannot go on. Otherwise it would keep other policy members from their turn.
func (p *Plan) releaseReplacementSlot() {
	if p.Journal.Write != nil {
		return
	}
	isOver := p.Pool == nil || len(p.Pool.BackingPools) < 2
	needsPerson := slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Severity == Stalled })
	if isOver || needsPerson || p.slots.replacementYields {
		p.Journal.Replacing = nil
	}
}
