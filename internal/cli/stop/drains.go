package stop

import (
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/replace"
)

// assessDrain returns no outcome unless the provider drains the object's pool, or is about to.
// A pool's deletion that GKE has begun is an operation, and is listed as one.
func assessDrain(mg shared.Managed, j journal.Journal, stopPolicy string) Work {
	if meta.WasDeleted(mg) {
		return assessDrainOfDeletion(mg, j, stopPolicy)
	}
	if r := steer.ReplacementOf(mg); r != nil && r.DrainedBy == shared.DrainedByProvider {
		return assessReplacement(mg, j, r)
	}
	return Work{}
}

// assessReplacement asks for a cancel even under a stop's policy. That only holds a drain, which would go on after a lift.
func assessReplacement(mg shared.Managed, j journal.Journal, r *steer.Replacement) Work {
	subject := "the replacement"
	if len(r.Fields) > 0 {
		subject += " for " + strings.Join(r.Fields, ", ")
	}
	allowed := policy.Of(mg, true)
	isOrdered := func(annotation string) bool { return steer.IsOrdered(mg, annotation, r.ID) }
	isCreating := j.Write != nil && j.Write.Method == fields.CreateNodePool

	switch {
	case r.Step == shared.StepRolledBack, r.ID == "" && !isCreating && !r.GoesBack():
		return Work{}
	case r.Course == replace.Cancelled && !isOrdered(shared.AnnotationResume) && !isOrdered(shared.AnnotationRollback):
		return Work{Outcome: Stopped, Detail: subject + " is cancelled; the pods stay where they are, and both pools serve"}
	case allowed.Paused || !allowed.Update:
		return Work{Outcome: Stopped, Detail: subject + " moves no pod while the object is paused or may not update, and is not cancelled"}
	case r.GoesBack(), isOrdered(shared.AnnotationRollback) && !isOrdered(shared.AnnotationCancel):
		return Work{Outcome: Spared, Detail: "the way back of " + subject}
	case r.ID == "":
		return Work{Outcome: Unstopped, Detail: subject + " is starting, and has no ID to cancel yet"}
	case r.Course == replace.Cancelled:
		// A cancel that named this ID would keep the provider from ever seeing the resume.
		return Work{Outcome: Unstopped, Detail: subject + " has been told to resume, and can be cancelled once it has"}
	}
	work := Work{Outcome: Unstopped, Detail: subject + " has been told to stop, which the provider has yet to obey"}
	if !isOrdered(shared.AnnotationCancel) {
		work.toCancel = r.ID
	}
	return work
}

// assessDrainOfDeletion goes by the stop's policy, since no annotation cancels a deletion.
func assessDrainOfDeletion(mg shared.Managed, j journal.Journal, stopPolicy string) Work {
	const subject = "the drain before the pool's deletion"
	allowed := policy.Of(mg, true)
	isInGKEsHands := j.Write != nil && j.Write.Method == fields.DeleteNodePool
	switch {
	case j.Drain == nil, !allowed.Delete, isInGKEsHands:
		return Work{}
	case allowed.Paused:
		return Work{Outcome: Stopped, Detail: subject + " moves no pod while the object is paused"}
	case j.Drain.Progress.IsOver:
		return Work{Outcome: Unstoppable, Detail: "the pool's deletion, whose drain is over"}
	case stopPolicy == "":
		return Work{Outcome: Unstoppable, Detail: subject + ", which takes no cancel; to hold it without a stop's policy, pause the object"}
	case !knowsPolicy(mg, stopPolicy):
		return Work{Outcome: Unstopped, Detail: subject + " goes on until the provider sees the stop"}
	}
	return Work{Outcome: Stopped, Detail: subject + " is held between two pods, and goes on once the stop is lifted"}
}

// knowsPolicy reports whether an object has been reconciled under a policy. An object's
// reconciles never overlap, so no older one is then left.
func knowsPolicy(mg shared.Managed, name string) bool {
	rollout := mg.SharedStatus().Rollout
	return rollout != nil && slices.Contains(rollout.Policies, name)
}

// replacementStaysHalted is StaysHalted for a replacement.
func replacementStaysHalted(mg shared.Managed) bool {
	r := steer.ReplacementOf(mg)
	if r == nil {
		return false
	}
	return steer.IsOrdered(mg, shared.AnnotationCancel, r.ID) || (r.IsHalted() && !steer.IsOrdered(mg, shared.AnnotationResume, r.ID))
}
