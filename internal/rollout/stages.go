package rollout

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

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
		// The failed member's retry is what lifts the halt. So the retry must wait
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
	// Proof is checked first, so that nobody is asked to approve a value that is still being tried.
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
	for i, t := range target.stages[:stage] {
		name := f.stages[i].name
		switch {
		case t.members() == 0:
			// A stage with nothing left to do looks finished, but its edit may be yet to
			// arrive. Without this rule, prod would go first whenever its edit came first.
			why := fmt.Sprintf("no member of stage %s has the value of change %s", name, target.id)
			return f.awaitApproval(target, stage, why)
		case t.unfinished() > 0, f.unreported[i] != nil:
			// One healthy member is not enough while another may still fail at the value.
			return &refusal{
				state:           v1alpha1.Waiting,
				stage:           i,
				waitsForMembers: t.unfinished() > 0,
				message:         fmt.Sprintf("change %s waits for stage %s to finish", target.id, name),
			}
		case t.provenAt.IsZero():
			why := fmt.Sprintf("no member of stage %s that has the value of change %s is healthy, has nodes and is not paused", name, target.id)
			return f.awaitApproval(target, stage, why)
		case t.provenAt.After(f.now):
			// The stage soak gives a fault that shows late the time to halt the value.
			f.decideAgainBy(t.provenAt)
			return &refusal{
				state:   v1alpha1.Soaking,
				stage:   i,
				until:   t.provenAt,
				message: fmt.Sprintf("change %s soaks in stage %s until %s", target.id, name, formatTime(t.provenAt)),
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
