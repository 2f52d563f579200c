package rollout

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// This file has what a stage's proof takes from the workloads. Each member watches its own, and reports the evidence with the value.

// awaitsEvidence reports whether some participant's workloads have yet to get through their grace.
func (s *stageProgress) awaitsEvidence() bool {
	return slices.ContainsFunc(s.participants, func(p participant) bool { return p.value.Workloads == shared.EvidencePending })
}

// blindness says why the participants have learnt nothing of workloads, or returns "" if they have, or still may.
func (s *stageProgress) blindness() v1alpha1.Blindness {
	has := func(evidence shared.Evidence) bool {
		return slices.ContainsFunc(s.participants, func(p participant) bool { return p.value.Workloads == evidence })
	}
	// A shrink and a control plane's upgrade build no nodes to watch.
	buildsNodes := func(p participant) bool {
		return p.value.Path != pathNodeCount && p.value.Path != pathControlPlaneVersion
	}
	switch {
	case has(shared.EvidenceAccepted):
		return v1alpha1.BlindAccepted
	case has(shared.EvidenceUnseen):
		return v1alpha1.BlindUnseen
	case has(shared.EvidenceWell), has(shared.EvidencePending):
		return ""
	case has(shared.EvidenceNoPods):
		return v1alpha1.BlindNoPods
	case slices.ContainsFunc(s.participants, buildsNodes):
		return v1alpha1.BlindUnwatched
	}
	return ""
}

// isVoid reports whether a stage's proof of a value counts for nothing, because it is blind.
func (f *fleet) isVoid(target *targetValue, stage int) bool {
	return f.stages[stage].requiresWorkloads && target.stages[stage].proof.blind != ""
}

// explanations complete "in stage canary,".
var explanations = map[v1alpha1.Blindness]string{
	v1alpha1.BlindUnseen:    "a member took the value while its cluster was unseen",
	v1alpha1.BlindUnwatched: "no member came by the value in a change that was watched",
	v1alpha1.BlindNoPods:    "no member has run pods on the value, or only new ones of which some fail",
	v1alpha1.BlindAccepted:  "a member's regression was accepted",
}

// describeBlindness returns the Blind field of a value's entry in status.changes. The last stage proves nothing to another.
func (f *fleet) describeBlindness(target *targetValue) string {
	var parts []string
	for i, s := range f.stages[:len(f.stages)-1] {
		if blind := target.stages[i].proof.blind; blind != "" {
			parts = append(parts, "in stage "+s.name+", "+explanations[blind])
		}
	}
	return strings.Join(parts, "; ")
}

// A trial is one member's run of one value.
type trial struct{ uid, change string }

// releaseWatches tells each object which values none of its policies needs watched any longer.
func releaseWatches(fleets []*fleet, objects []*Member, decisions map[string]*gate.RolloutDecision) {
	open := map[trial]bool{}
	for _, f := range fleets {
		f.addOpenTrials(open)
	}
	for _, m := range objects {
		for _, id := range m.report.Watches {
			if decision := decisions[m.UID]; decision != nil && !open[trial{m.UID, id}] {
				decision.OffTrial = append(decision.OffTrial, id)
			}
		}
	}
}

// addOpenTrials adds each trial whose workloads can still make a difference to a proof.
func (f *fleet) addOpenTrials(open map[trial]bool) {
	for _, target := range f.targets {
		if !target.isUnderWay() && !target.isHalted() && !f.mayNeedProofLater(target) {
			continue
		}
		for i, s := range f.stages {
			progress := &target.stages[i]
			if (s.soak == 0 && !s.requiresWorkloads) || progress.proof.state == v1alpha1.StageProven {
				continue
			}
			for _, p := range progress.participants {
				if len(p.report.Watches) > 0 {
					open[trial{p.UID, p.value.ID}] = true
				}
			}
		}
	}
}
