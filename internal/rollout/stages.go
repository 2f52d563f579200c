package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// refuseIfAnyTargetNotReady returns the most important refusal among the target values
// of one request. GKE takes those values in one call, so they wait for each other.
func (f *fleet) refuseIfAnyTargetNotReady(m stagedMember, changeIDs []string) *refusal {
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
func (f *fleet) refuseIfTargetNotReady(m stagedMember, id string) *refusal {
	target, reported := f.targets[id], m.value(id)
	if _, isRetry := m.failureAt(id); isRetry {
		// The member's nodes are half-way to this very value, and its success is one way to end the halt.
		// So it waits neither for the halt, nor for an earlier stage that the halt has stopped.
		return nil
	}
	if target == nil {
		if reported.ID != "" && !m.counts(reported.Path) {
			return nil
		}
		return &refusal{state: v1alpha1.Waiting, message: "change " + id + " is not among the object's values"}
	}
	if halted := f.refuseIfHalted(target, m.Member); halted != nil {
		return halted
	}
	if reported.Returning {
		// The member goes back to the value that it last ran, which needs no proof.
		return nil
	}
	stage := m.stageFor(target.path)
	closed := f.refuseIfStageClosed(target, stage)
	if closed != nil && stage != m.stage {
		closed.message = fmt.Sprintf("the change rebuilds pools of stage %s, so the Cluster counts for that stage; %s", f.stages[stage].name, closed.message)
	}
	return closed
}

// refuseIfStageClosed refuses to let a target value start in a stage until every earlier stage has
// proven it or is waived, and the stage has the approval that it may need.
func (f *fleet) refuseIfStageClosed(target *targetValue, stage int) *refusal {
	approval := f.consentFor(stage, target.id)
	// No approval is asked for while any earlier stage is still trying the value.
	var lacking, withoutNodes, void []string
	for i, earlier := range f.stages[:stage] {
		if slices.Contains(approval.skipped, earlier.name) {
			continue
		}
		if refused := f.refuseIfStageAtWork(target, i); refused != nil {
			return refused
		}
		switch proof := target.stages[i].proof; {
		case proof.state == v1alpha1.StageUnproven:
			lacking = append(lacking, earlier.name)
		case proof.lacksNodes:
			withoutNodes = append(withoutNodes, earlier.name)
		case f.isVoid(target, i):
			void = append(void, earlier.name)
		}
	}

	asking := f.stages[stage]
	refused := &refusal{state: v1alpha1.AwaitingApproval, stage: stage, stalled: true, needsSkip: slices.Concat(withoutNodes, void)}
	if asking.alwaysNeedsApproval {
		refused.needsSkip = slices.Concat(lacking, withoutNodes, void)
	}
	command := fmt.Sprintf("kubectl gke-pools approve %s %s %s", f.Name, asking.name, target.id)
	switch {
	case len(lacking) > 0 && (asking.alwaysNeedsApproval || !approval.given):
		// A stage with nothing to do looks finished, but its edit may be yet to arrive. Only a plan
		// of the whole commit can tell, so this message must not advise an approval.
		refused.message = fmt.Sprintf("no member of stage %s has the value of change %s. It goes on once that stage has got the edit, and proven it. "+
			"If the edit is not meant for that stage, kubectl gke-pools plan says what the change needs", lacking[0], target.id)
	case len(withoutNodes) > 0:
		refused.message = fmt.Sprintf("no member of stage %s that has the value of change %s has nodes to prove it. Give one a node, or go on without proof: %s --skip %s",
			withoutNodes[0], target.id, command, strings.Join(slices.Concat(withoutNodes, void), " --skip "))
	case len(void) > 0:
		refused.message = fmt.Sprintf("stage %s has requireWorkloads, and no proof of change %s: %s. To go on without proof: %s --skip %s",
			void[0], target.id, explanations[target.stages[f.stageNamed(void[0])].proof.blind], command, strings.Join(void, " --skip "))
	case asking.alwaysNeedsApproval && !approval.given:
		refused.message = fmt.Sprintf("stage %s needs an approval for change %s. To let it go: %s", asking.name, target.id, command)
	default:
		return nil
	}
	return refused
}

// refuseIfStageAtWork refuses while an earlier stage is taking a target value or soaking it, or may be.
func (f *fleet) refuseIfStageAtWork(target *targetValue, stage int) *refusal {
	s, name := &target.stages[stage], f.stages[stage].name
	refused := &refusal{state: v1alpha1.Waiting, stage: stage, message: fmt.Sprintf("change %s waits for stage %s to finish", target.id, name)}
	switch {
	case s.deadlock != nil:
		refused.state, refused.stalled, refused.waitsForMembers = v1alpha1.Stalled, true, true
		refused.message += ", which it cannot: " + describeDeadlock(s.deadlock)
		return refused
	case len(s.unfinished) > 0:
		// One healthy member is not enough while another may still fail at the value.
		refused.waitsForMembers = true
		if first := s.unfinished[0]; first.isFollower {
			refused.detail = first.String() + " has yet to follow its control plane"
		}
		return refused
	case s.proof.state == v1alpha1.StageProven:
		return f.refuseIfProofInDoubt(target, stage)
	case f.unreported[stage] != nil:
		// A member whose status is older than its spec does not show its values yet.
		if soaking := f.refuseIfSoaking(target, stage); soaking != nil && soaking.until.After(f.Now) {
			return soaking
		}
		refused.detail = f.unreported[stage].String() + " has yet to be read as it is now; see its conditions"
		return refused
	}
	return f.refuseIfSoaking(target, stage)
}

// refuseIfSoaking gives a fault that shows late the time to halt the value.
func (f *fleet) refuseIfSoaking(target *targetValue, stage int) *refusal {
	proof, name := target.stages[stage].proof, f.stages[stage].name
	if proof.state != v1alpha1.StageSoaking || proof.lacksNodes || f.isVoid(target, stage) {
		return nil
	}
	// A short gap in the reads breaks no soak. Telling every waiting member of it would cost each two writes.
	mayGoOn := proof.unwatched == nil || (!proof.unwatched.isBroken() && f.Now.Sub(proof.watchedUntil) <= maxUnwatchedPolls*f.Poll)
	end := proof.since.Add(f.stages[stage].soak)
	if mayGoOn && target.stages[stage].awaitsEvidence() && !end.After(f.Now) {
		message := fmt.Sprintf("change %s waits for the workloads of stage %s to get through their startupGrace", target.id, name)
		return &refusal{state: v1alpha1.Soaking, stage: stage, message: message}
	}
	if mayGoOn {
		return &refusal{state: v1alpha1.Soaking, stage: stage, until: end, message: fmt.Sprintf("change %s soaks in stage %s until %s", target.id, name, formatTime(end))}
	}
	return &refusal{
		state:   v1alpha1.Waiting,
		stage:   stage,
		message: fmt.Sprintf("change %s waits for stage %s, whose soak counts only while each member that has the value is seen to be healthy", target.id, name),
		detail:  proof.unwatched.String() + " " + whyUnwatched(proof.unwatched),
	}
}

func whyUnwatched(m *Member) string {
	switch {
	case m.Paused:
		return "is paused"
	case m.report.Health == shared.Unhealthy:
		return "is not healthy"
	case m.report.Health == shared.HealthUnknown:
		return "has nodes that cannot be counted, or workloads that are unseen or failing; see its status.capacity and status.workloads"
	}
	return "has yet to be read"
}

// refuseIfProofInDoubt refuses while a member of a proven stage is broken, or is about to be read for
// the first time since its edit or since a restart. A member that cannot be read takes no proof away.
func (f *fleet) refuseIfProofInDoubt(target *targetValue, stage int) *refusal {
	for _, p := range target.stages[stage].participants {
		canBeRead := !p.Paused && p.report.Generation != 0 && p.report.Health != shared.HealthUnknown
		awaitsRead := canBeRead && (!p.reportIsCurrent() || f.Sighting(p.UID).SeenAt.IsZero())
		if !awaitsRead && !p.isBroken() {
			continue
		}
		f.decideAgainBy(f.Now.Add(f.Poll / 4))
		return &refusal{
			state:   v1alpha1.Waiting,
			stage:   stage,
			message: fmt.Sprintf("change %s waits for stage %s, which has proven it, to be seen healthy again", target.id, f.stages[stage].name),
			detail:  p.String() + " " + whyUnwatched(p.Member),
		}
	}
	return nil
}
