package approval

import (
	"fmt"
	"slices"
	"strings"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// Warnings says what the approvals waive, and why they may not be enough.
func (r Result) Warnings() []string {
	var all []string
	for _, entry := range r.Entries {
		for _, warning := range warningsOn(r.Policy, entry.Approval) {
			if !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
	}
	return all
}

func warningsOn(p *fleet.RolloutPolicy, a fleet.Approval) []string {
	change, listed := FindChange(p, a.Change)
	var needsSkip, waived []string
	for _, stage := range stagesBefore(p, a.Stage) {
		switch {
		case slices.Contains(a.Skip, stage):
			// The skip has a warning of its own.
		case change.Stage == a.Stage && slices.Contains(change.NeedsSkip, stage):
			needsSkip = append(needsSkip, stage)
		case !needsApprovalAlways(p, a.Stage) && !hasBegunSoak(p, a.Change, stage):
			waived = append(waived, stage)
		}
	}

	var warnings []string
	if !listed {
		warnings = append(warnings, "the policy's status lists no such change. The approval counts once a member has it.")
	}
	if hasBeenHalted(p, a.Change) {
		warnings = append(warnings, "this change has been halted, so a member has tried the value and not got through. Find out why first.")
	}
	if len(a.Skip) > 0 {
		warnings = append(warnings, fmt.Sprintf("this skips %s outright: %s will not wait for the value to run or soak there.", strings.Join(a.Skip, ", "), a.Stage))
	}
	if len(waived) > 0 {
		warnings = append(warnings, fmt.Sprintf("this waives %s, unless a member there has the value by then. So %s may be the first to run it.", strings.Join(waived, ", "), a.Stage))
	}
	if len(needsSkip) > 0 {
		withSkip := fleet.Approval{Stage: a.Stage, Change: a.Change, Skip: needsSkip}
		warnings = append(warnings, fmt.Sprintf("this will not suffice, as %s cannot prove the value as things are. Prove it there, or run: %s", strings.Join(needsSkip, ", "), Command(p.Name, withSkip)))
	}
	if change.State == fleet.Halted {
		warnings = append(warnings, "the change is halted, which no approval lifts: "+change.Message)
	}
	return warnings
}

func needsApprovalAlways(p *fleet.RolloutPolicy, stage string) bool {
	return slices.ContainsFunc(p.Spec.Stages, func(s fleet.Stage) bool {
		return s.Name == stage && strings.EqualFold(s.Approval, fleet.ApprovalAlways)
	})
}

// hasBegunSoak reports whether a stage is known to have the value, so that an approval does not waive the stage.
func hasBegunSoak(p *fleet.RolloutPolicy, change, stage string) bool {
	return slices.ContainsFunc(p.Status.Proofs, func(proof fleet.Proof) bool {
		return proof.Change == change && slices.ContainsFunc(proof.Stages, func(s fleet.StageProof) bool { return s.Name == stage })
	})
}

// hasBeenHalted also goes by spec.resumed, which is all that is left of a halt once the failed member is reverted.
func hasBeenHalted(p *fleet.RolloutPolicy, change string) bool {
	isHalted := slices.ContainsFunc(p.Status.Halts, func(h fleet.Halt) bool { return h.Change == change })
	return isHalted || slices.ContainsFunc(p.Spec.Resumed, func(r fleet.Resumption) bool { return strings.EqualFold(strings.TrimSpace(r.Change), change) })
}
