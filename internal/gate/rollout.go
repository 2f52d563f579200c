package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

// A RolloutDecision is what the RolloutPolicies that govern an object allow and refuse it.
type RolloutDecision struct {
	// Policies are the names of those policies, sorted.
	Policies []string
	// Unknown, if set, says why the policies cannot be read. Any of them may then govern the object.
	Unknown string
	// Grant is the slot that all the policies have granted, or nil.
	Grant *shared.SlotRequest
	// Slots holds the part of Grant that each policy has stored, by the policy's name.
	Slots    map[string]shared.SlotRequest
	Refusals []Refusal
	// Stopped is set if one of the policies is a stop, which cancels the object's running roll.
	Stopped bool

	// KnownFailures are those of the object's failures that every policy has dealt with.
	KnownFailures []journal.Failure
	// OffTrial are those of the change IDs in the object's status.rollout.watches that no policy needs watched any longer.
	OffTrial []string
	// ReportsMaintenance asks the object to report its cluster's maintenance exclusions.
	ReportsMaintenance bool
}

// A Refusal is a policy's answer to a request for a slot that may not start.
type Refusal struct {
	// Changes are the change IDs of the request, which identify it.
	Changes []string
	Message string
	// Stalled is set if waiting will not help.
	Stalled bool
	// Approval is set if an approval would help.
	Approval bool
	// Yields is set if the request waits for other policy members, or for a time. A replacement then
	// gives up the slot that it has kept, which may be the very slot that those members need.
	Yields bool
	// Until is when the wait ends, if that is known.
	Until time.Time
}

// checkRollout refuses a disruptive step unless the object's RolloutPolicies have granted a slot for it.
func checkRollout(step Step, facts Facts) *Hold {
	if step.Purpose == PrepareDeletion && step.drains() {
		return checkStop(facts)
	}
	if !step.Purpose.obeysBudgets() {
		return nil
	}
	if !facts.RolloutDecision.known || !facts.Sizes.known {
		return missing("which RolloutPolicies govern the object")
	}
	decision := facts.RolloutDecision.value
	slot := decision.slotFor(step, facts.Sizes.value)
	if slot == nil || decision.Grant.Covers(*slot) {
		return nil
	}

	hold := &Hold{Law: ByRollout, SlotRequest: *slot}
	refused := slices.IndexFunc(decision.Refusals, func(r Refusal) bool { return slices.Equal(r.Changes, slot.Changes) })
	switch {
	case decision.Unknown != "":
		hold.Refusal = Refusal{Message: "held, as " + decision.Unknown, Stalled: true}
	case refused >= 0:
		hold.Refusal = decision.Refusals[refused]
	default:
		hold.Undecided = true
		hold.Refusal.Message = "a slot from RolloutPolicy " + strings.Join(decision.Policies, ", ")
	}
	hold.Message = hold.Refusal.Message
	return hold
}

// checkStop holds the drain of a deleted object's pool during a stop of the fleet. No other policy holds a deletion.
func checkStop(facts Facts) *Hold {
	if !facts.RolloutDecision.known {
		return missing("which RolloutPolicies govern the object")
	}
	if decision := facts.RolloutDecision.value; decision == nil || !decision.Stopped {
		return nil
	}
	const message = "held by a stop of the fleet"
	return &Hold{Law: ByRollout, Message: message, Refusal: Refusal{Message: message}}
}

// slotFor returns the slot that a step needs, or nil if it needs none. d is nil if no policy governs the object.
func (d *RolloutDecision) slotFor(step Step, sizes Sizes) *shared.SlotRequest {
	if d == nil {
		return nil
	}
	nodes := step.nodesOut(sizes)
	if step.Replaces != "" {
		// Creating a successor takes no node out, but commits to deleting the whole old pool.
		nodes = step.nodesOutOfWhole(step.Replaces, sizes)
	}
	// A change needs a slot even on a pool that is empty now, since the pool's next nodes will have it.
	if nodes == 0 && len(step.Changes) == 0 {
		return nil
	}

	slot := shared.SlotRequest{Changes: step.Changes, Nodes: nodes, Pools: map[string]int64{}}
	for pool, touched := range step.Touches {
		if touched > 0 {
			slot.Pools[pool] = touched
		}
	}
	for _, reason := range step.reasons() {
		slot.Reasons = append(slot.Reasons, string(reason))
	}
	// And sorts the lists, and drops what is in them twice.
	return new(shared.SlotRequest{}.And(slot))
}
