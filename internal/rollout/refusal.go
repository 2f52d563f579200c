package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// A refusal is one policy's reason why a slot request may not start. Functions that
// return a *refusal return nil if they have no objection.
type refusal struct {
	// state is the word for this refusal in the policy's status.
	state v1alpha1.State
	// stage is the index of the stage that the request waits for, or needs an approval in.
	stage int
	// message is copied to the status of each refused member. It must not name another
	// member: tenants would learn each other's names, and thousands of objects would
	// need a write whenever the name changed.
	message string
	// detail is added to the message in the policy's status alone, and may name a member.
	detail string
	// needsSkip names the earlier stages that an approval would have to skip.
	needsSkip []string
	// until is when the refusal ends, or zero if that is not known.
	until time.Time
	// stalled is set if waiting will not help, so that a person must act.
	stalled bool
	// waitsForMembers is set if the request waits for other members that may need a slot.
	waitsForMembers bool
}

// forGate returns the refusal in the form that the member's controller reads.
func (r *refusal) forGate(policy string, request shared.SlotRequest) gate.Refusal {
	return gate.Refusal{
		Changes:  request.Changes,
		Message:  "held by RolloutPolicy " + policy + ": " + r.message,
		Stalled:  r.stalled,
		Approval: r.state == v1alpha1.AwaitingApproval,
		Until:    r.until,
		Yields:   r.waitsForMembers || !r.until.IsZero(),
	}
}

// outranks reports whether r is more important to show than the other refusal. Any
// refusal outranks nil, and nil outranks nothing. A refusal that needs a person comes
// first, because the other refusals may pass while the person acts.
func (r *refusal) outranks(other *refusal) bool {
	switch {
	case r == nil:
		return false
	case other == nil:
		return true
	}
	return cmp.Or(trueFirst(r.stalled, other.stalled), compareUrgency(r.state, other.state)) < 0
}

// statesByUrgency starts with the state that most needs attention.
var statesByUrgency = []v1alpha1.State{
	v1alpha1.Invalid,
	v1alpha1.Halted,
	v1alpha1.Stalled,
	v1alpha1.Paused,
	v1alpha1.AwaitingApproval,
	v1alpha1.Rolling,
	v1alpha1.Soaking,
	v1alpha1.Waiting,
	v1alpha1.Complete,
}

// compareUrgency sorts the more urgent state first.
func compareUrgency(a, b v1alpha1.State) int {
	return cmp.Compare(slices.Index(statesByUrgency, a), slices.Index(statesByUrgency, b))
}

// refuseIfStopped refuses every request while the policy is invalid or paused.
func (p *Policy) refuseIfStopped() *refusal {
	switch {
	case p.Problem != nil:
		return &refusal{state: v1alpha1.Invalid, stalled: true, message: "it cannot be applied: " + p.Problem.Error()}
	case p.Spec.Paused:
		return &refusal{state: v1alpha1.Paused, stalled: true, message: "it is paused"}
	}
	return nil
}
