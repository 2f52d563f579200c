package rollout

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// maxListedWarnings bounds status.warnings. One more line counts the warnings that were cut.
const maxListedWarnings = 20

// warnings returns status.warnings: the parts of the spec that have no effect, the slots that
// cannot be freed, and the freezes that GKE does not keep. It reads the stages and the slots from the new status.
func (f *fleet) warnings(s v1alpha1.RolloutPolicyStatus) []string {
	warnings := slices.Concat(
		f.deletionWarnings(),
		f.namespaceWarnings(),
		f.emptinessWarnings(s.Stages),
		f.pausedHolderWarnings(s.Slots),
		f.freezeWarnings(),
		f.approvalWarnings(),
		f.resumptionWarnings(),
	)
	if len(warnings) <= maxListedWarnings {
		return warnings
	}
	cut := len(warnings) - maxListedWarnings
	return append(warnings[:maxListedWarnings], fmt.Sprintf("There are %d more", cut))
}

func (f *fleet) deletionWarnings() []string {
	if why := f.whyItStays(); why != "" {
		return []string{why}
	}
	return nil
}

func (f *fleet) namespaceWarnings() []string {
	if f.unlistedNamespace == "" {
		return nil
	}
	return []string{"Objects that the selector matches are no members, as spec.namespaces does not list their namespace, such as " + f.unlistedNamespace}
}

// emptinessWarnings warns of a policy that has no member, or else of each stage that has none.
func (f *fleet) emptinessWarnings(stages []v1alpha1.StageStatus) []string {
	if len(f.members) == 0 {
		return []string{"The policy has no member"}
	}
	var warnings []string
	// catchAll is the nearest earlier stage that selects every member, and so leaves later stages empty.
	var catchAll *stage
	for i, s := range stages {
		switch {
		case s.Members == 0 && catchAll != nil:
			warnings = append(warnings, fmt.Sprintf("Stage %s has no member: stage %s has no selector, and takes all that are left", s.Name, catchAll.name))
		case s.Members == 0:
			warnings = append(warnings, fmt.Sprintf("Stage %s has no member, and so proves nothing", s.Name))
		}
		if f.stages[i].selector.Empty() {
			catchAll = &f.stages[i]
		}
	}
	return warnings
}

// pausedHolderWarnings warns of the slots of paused objects. The provider does not see a
// paused object's operation end, so the slot stays taken.
func (f *fleet) pausedHolderWarnings(slots []v1alpha1.Slot) []string {
	var warnings []string
	for _, slot := range slots {
		if f.objects[slot.UID].Paused {
			warnings = append(warnings, fmt.Sprintf("%s is paused, and keeps its slot until it is resumed", slot.Holder))
		}
	}
	return warnings
}

// approvalWarnings warns of each approval that names no stage, or no target value in its stage.
func (f *fleet) approvalWarnings() []string {
	var warnings []string
	for i, a := range f.Spec.Approved {
		stageName := normalize(a.Stage)
		stage := slices.IndexFunc(f.Spec.Stages, func(s v1alpha1.Stage) bool { return s.Name == stageName })
		target := f.targets[normalize(a.Change)] // findTargets follows every approved change ID.
		switch {
		case stage < 0:
			warnings = append(warnings, fmt.Sprintf("spec.approved[%d] has no effect: there is no stage %q", i, a.Stage))
		case target.stages[stage].holders == 0:
			warnings = append(warnings, fmt.Sprintf("spec.approved[%d] has no effect: no member of stage %s has change %q", i, stageName, a.Change))
		}
		for _, name := range a.Skip {
			if skipped := f.stageNamed(normalize(name)); stage >= 0 && (skipped < 0 || skipped >= stage) {
				warnings = append(warnings, fmt.Sprintf("spec.approved[%d] cannot skip %q: no such stage comes before %s", i, name, stageName))
			}
		}
	}
	return warnings
}

// resumptionWarnings warns of each entry of spec.resumed that half matches a standing halt. An entry
// that matches none has done its work, and is no cause for complaint.
func (f *fleet) resumptionWarnings() []string {
	var warnings []string
	for i, r := range f.Spec.Resumed {
		if slices.ContainsFunc(f.halts, func(halt v1alpha1.Halt) bool { return resumes(r, halt) }) {
			continue
		}
		for _, halt := range f.halts {
			if halt.State == v1alpha1.HaltStands && (normalize(r.Change) == halt.Change || isSameInstant(r.HaltedAt, halt.HaltedAt)) {
				warnings = append(warnings, fmt.Sprintf("spec.resumed[%d] does not end the halt of change %s, whose haltedAt is %s", i, halt.Change, halt.HaltedAt))
				break
			}
		}
	}
	return warnings
}
