package rollout

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// A fleet is one policy with its members. A target value is a field with a value that some members
// are to get. Its change ID names it, and messages call it a change, as the API does. A refusal that
// is stalled needs a person.

// refuseIfAnyTargetNotReady returns the most important refusal among the target values
// of one request. GKE takes those values in one call, so they wait for each other.
func (f *fleet) refuseIfAnyTargetNotReady(m *Member, changeIDs []string) *refusal {
	var worst *refusal
	for _, id := range changeIDs {
		refused := f.refuseIfTargetNotReady(m, id)
		if refused.outranks(worst) {
			worst = refused
		}
	}
	return worst
}

// refuseIfTargetNotReady refuses to let a member start on a target value that is halted,
// or that has not reached the member's stage. It does not look at budgets.
func (f *fleet) refuseIfTargetNotReady(m *Member, id string) *refusal {
	target := f.targets[id]
	reported := m.value(id)
	switch {
	case target == nil:
		return &refusal{state: v1alpha1.Waiting, message: "change " + id + " is not among the object's values"}
	case m.failedAt(reported):
		// The halt stands for as long as this member's failure does. So the member's retry must wait
		// neither for the halt, nor for an earlier stage that the halt has stopped.
		return nil
	case target.haltedBy != nil:
		// Without this rule, a value that broke one member would go on to break the rest.
		return &refusal{
			state:   v1alpha1.Halted,
			stage:   target.haltedBy.stage,
			stalled: true,
			message: "change " + id + " is halted, as another member failed at it; the policy's status names that one",
		}
	case reported.Returning:
		// The member goes back to the value that it last ran, which needs no proof.
		return nil
	}
	return f.refuseIfStageClosed(target, f.StageOf(m.Labels))
}

// refuseIfStageClosed refuses to let a target value start in a stage, unless the value
// is approved there, or is proven and the stage is content with proof.
func (f *fleet) refuseIfStageClosed(target *targetValue, stage int) *refusal {
	if f.approves(stage, target.id) {
		return nil
	}
	// Proof is checked first, so that `approval: Always` asks for no approval while the value is still being tried.
	unproven := f.refuseIfUnproven(target, stage)
	if unproven != nil {
		return unproven
	}
	if f.stages[stage].alwaysNeedsApproval {
		why := fmt.Sprintf("stage %s needs an approval for change %s", f.stages[stage].name, target.id)
		return f.awaitApproval(target, stage, why)
	}
	return nil
}

// refuseIfUnproven refuses a target value in a stage until every earlier stage has proven it.
func (f *fleet) refuseIfUnproven(target *targetValue, stage int) *refusal {
	// Each t counts the members of one earlier stage that have the value in their spec.
	for i, t := range target.stages[:stage] {
		name := f.stages[i].name
		switch {
		case t.members() == 0:
			// A stage with nothing left to do looks finished, but its edit may be yet to
			// arrive. Without this rule, prod would go first whenever its edit came first.
			why := fmt.Sprintf("no member of stage %s has the value of change %s", name, target.id)
			return f.awaitApproval(target, stage, why)
		case t.unfinished() > 0, f.unreported[i] != nil:
			// One healthy member is not enough while another may still fail at the value. That includes
			// a member whose status is older than its spec, and so does not show its values yet.
			return &refusal{
				state:           v1alpha1.Waiting,
				stage:           i,
				waitsForMembers: t.unfinished() > 0,
				message:         fmt.Sprintf("change %s waits for stage %s to finish", target.id, name),
			}
		case t.soakEndsAt.IsZero():
			why := fmt.Sprintf("no member of stage %s that has the value of change %s is healthy, has nodes and is not paused", name, target.id)
			return f.awaitApproval(target, stage, why)
		case t.soakEndsAt.After(f.now):
			// The stage soak gives a fault that shows late the time to halt the value.
			f.decideAgainBy(t.soakEndsAt)
			return &refusal{
				state:   v1alpha1.Soaking,
				stage:   i,
				until:   t.soakEndsAt,
				message: fmt.Sprintf("change %s soaks in stage %s until %s", target.id, name, formatTime(t.soakEndsAt)),
			}
		}
	}
	return nil
}

// awaitApproval returns a refusal that tells a person how to approve a target value in a stage.
func (f *fleet) awaitApproval(target *targetValue, stage int, why string) *refusal {
	return &refusal{
		state:   v1alpha1.AwaitingApproval,
		stage:   stage,
		stalled: true,
		message: fmt.Sprintf("%s. To let it go: kubectl gke-pools approve %s %s %s", why, f.Name, f.stages[stage].name, target.id),
	}
}
