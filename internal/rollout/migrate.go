package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// This file reads what release 498ca67 left in a policy's status, which has no halts and no proofs.

// migrateProofs takes the stages that a roll-out has already passed as proven. An approval may have
// let it pass them without proof, so a change that has one gets no such credit.
func (f *fleet) migrateProofs() {
	for _, entry := range f.Status.Changes {
		target := f.targets[entry.ID]
		if target.hasProof || entry.State == v1alpha1.Complete {
			continue
		}
		target.beganAt = time.Time{}
		isApproved := slices.ContainsFunc(f.Spec.Approved, func(a v1alpha1.Approval) bool { return normalize(a.Change) == entry.ID })
		// A status that has proofs is today's, and has only had no room for this one.
		if isApproved || len(f.Status.Proofs) > 0 {
			continue
		}
		for i := range max(f.stageNamed(entry.Reached), 0) {
			// A member that goes back to its last value reaches its stage without any other's proof.
			if s := &target.stages[i]; s.done > 0 && target.stages[f.stageNamed(entry.Reached)].returning == 0 {
				s.proof = stageProof{state: v1alpha1.StageProven, since: f.Now.Add(-f.stages[i].soak), watchedUntil: f.Now}
			}
		}
	}
}

// migrateHalts adds a failure for each halt that no member reports any more. The entry's message begins with the member's name.
func (f *fleet) migrateHalts(failures map[string][]failure) {
	for _, entry := range f.Status.Changes {
		name, _, isOldMessage := strings.Cut(entry.Message, " failed at it, was cancelled, or broke")
		if entry.State != v1alpha1.Halted || !isOldMessage || len(failures[entry.ID]) > 0 {
			continue
		}
		kind, name, _ := strings.Cut(name, " ")
		failed := failure{stage: noStage, Failure: v1alpha1.Failure{Holder: v1alpha1.Holder{Kind: kind, Name: name}, Stage: entry.Stage, Cause: shared.CauseFailed}}
		if at := slices.IndexFunc(f.members, func(m stagedMember) bool { return m.String() == failed.String() }); at >= 0 {
			failed = f.newFailure(f.members[at].Member, f.members[at].stage, "", shared.CauseFailed, "")
		}
		failures[entry.ID] = []failure{failed}
	}
}
