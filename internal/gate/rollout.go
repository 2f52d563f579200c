package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

// A RolloutDecision is where an object stands with the RolloutPolicies. Nil means that none governs it.
type RolloutDecision struct {
	// Policies are the names of those that govern it, sorted.
	Policies []string
	// Unknown, if set, says why the policies cannot be read. Any of them may govern it.
	Unknown string
	// Grant is the slot that all of them have granted, or nil.
	Grant    *shared.SlotRequest
	Refusals []Refusal
}

// A Refusal is a policy's answer to a request that may not start.
type Refusal struct {
	// Changes are the request's.
	Changes []string
	Message string
	// Stalled is set if waiting will not help, and Approval if an approval would.
	Stalled, Approval bool
	// Yields is set if the wait is for other members or for a time. A replacement then
	// gives up its slot, which may be the very one that those members need.
	Yields bool
	// Until is when the wait ends, if that is known.
	Until time.Time
}

// demand returns what a step needs a slot for, or nil if it needs none. nodes may be UnknownNodes.
func (s *RolloutDecision) demand(step Step, nodes int64) *shared.SlotRequest {
	// A change counts even on a pool that is empty now, as its next nodes would have it.
	if s == nil || (nodes == 0 && len(step.Changes) == 0) {
		return nil
	}
	d := shared.SlotRequest{Changes: step.Changes, Nodes: nodes}
	for _, reason := range step.Reasons {
		d.Reasons = append(d.Reasons, string(reason))
	}
	return new(shared.SlotRequest{}.And(d))
}

// hold is for a demand that the permit does not cover.
func (s *RolloutDecision) hold(d shared.SlotRequest) *Hold {
	h := &Hold{Law: ByRollout, SlotRequest: d}
	switch at := slices.IndexFunc(s.Refusals, func(r Refusal) bool { return slices.Equal(r.Changes, d.Changes) }); {
	case s.Unknown != "":
		h.Refusal = Refusal{Message: "held, as " + s.Unknown, Stalled: true}
	case at >= 0:
		h.Refusal = s.Refusals[at]
	default:
		h.Undecided, h.Refusal.Message = true, "a slot from RolloutPolicy "+strings.Join(s.Policies, ", ")
	}
	return h
}
