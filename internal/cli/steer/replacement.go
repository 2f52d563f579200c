package steer

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/replace"
)

// A Replacement is status.replacement, with what the journal adds.
type Replacement struct {
	shared.ReplacementStatus
	Course replace.Course
	// Fields are the paths that the replacement is for. They are known only if the provider drains.
	Fields []string
}

// ReplacementOf returns nil unless an object has a replacement. That of a deleted object is over, since both pools go.
func ReplacementOf(mg shared.Managed) *Replacement {
	shown := shared.PoolStatusOf(mg).Replacement
	if shown == nil || meta.WasDeleted(mg) {
		return nil
	}
	r := &Replacement{ReplacementStatus: *shown, Course: replace.AsSpecified}
	if record := objectindex.Journal(mg).Drain; record != nil {
		r.Course, r.Fields = record.Course, record.Fields
		if r.ID != "" {
			// The journal is stored first, so for a moment status has the ID of the last course.
			r.ID = record.ID
		}
	}
	return r
}

// IsHalted reports whether the replacement goes on to its successor only after a resume or an edit.
func (r *Replacement) IsHalted() bool { return r.Course != replace.AsSpecified }

// GoesBack reports whether the pods are on their way back to the old pool, or the successor is being deleted.
func (r *Replacement) GoesBack() bool {
	if r.Course == replace.Undone {
		return r.Step != shared.StepRolledBack
	}
	return r.Course == replace.AsSpecified && (r.Step == shared.StepDrainingSuccessor || r.Step == shared.StepDeletingSuccessor)
}

// replacementToSteer returns nil if the order is for the object's roll. A pool can have both, as
// when it is rolled while its replacement is held. The roll then gets each order that it takes.
func (o Order) replacementToSteer(mg shared.Managed) *Replacement {
	r := ReplacementOf(mg)
	if r == nil || (mg.SharedStatus().Roll != nil && (r.ID == "" || o.whyNotInState(mg) == "")) {
		return nil
	}
	return r
}

func (o Order) whyNotOfReplacement(r *Replacement) string {
	_, changesCourse := r.Course.After(o.turn)
	switch {
	case o.turn == "":
		return "it is being replaced, and only a blue-green roll has a soak to complete"
	case r.ID == "":
		return r.whyNoID()
	case o.turn == replace.Resumed:
		// On the spec's course, a resume ends a wait for pods that will not come back.
		return ""
	case r.Step == shared.StepRolledBack:
		return "its replacement has been rolled back"
	case r.Step == shared.StepDeletingSuccessor:
		return "the successor is already being deleted"
	case changesCourse:
		return ""
	case r.Course == replace.Cancelled:
		return "its replacement is cancelled already"
	}
	return "its replacement is being rolled back already"
}

// whyNoID says why the provider obeys no order for the replacement.
func (r *Replacement) whyNoID() string {
	switch {
	case r.Step == shared.StepDeletingPredecessor:
		return "the old pool is already being deleted, so its replacement can neither stop nor go back"
	case r.Step == shared.StepDeletingSuccessor:
		return "the successor is already being deleted"
	case r.DrainedBy != shared.DrainedByProvider:
		return "GKE drains the pool for its replacement, and takes no orders; to give the replacement up, revert the edit"
	case r.Step == shared.StepCreatingSuccessor:
		return "its replacement has no successor yet; try again once GKE lists that, or revert the edit"
	}
	return "its replacement is at the step " + r.Step + ", and takes no order now; its Synced condition may say why"
}

// isOfUseTo reports whether --all and -l give the order to a replacement. They resume only one that is
// halted: to end a drain's wait for its pods, a person must have looked at those pods.
func (o Order) isOfUseTo(r *Replacement) bool {
	return o.whyNotOfReplacement(r) == "" && (o.turn != replace.Resumed || r.IsHalted())
}

// hasPendingOrder reports whether the provider has yet to obey another order than this, which will change the replacement's ID.
func (o Order) hasPendingOrder(mg shared.Managed) bool {
	r := ReplacementOf(mg)
	return r != nil && slices.ContainsFunc(Orders, func(other Order) bool {
		return other != o && IsOrdered(mg, other.Annotation, r.ID) && other.whyNotOfReplacement(r) == ""
	})
}

// awaitPendingOrder lets an earlier order go first. Of two that name one ID, the provider obeys only one.
// It returns the object as it is then.
func (o Order) awaitPendingOrder(ctx context.Context, c client.Client, mg shared.Managed) (current shared.Managed, err error) {
	err = wait.PollUntilContextTimeout(ctx, lookEvery, patience, false, func(ctx context.Context) (_ bool, err error) {
		current, err = kube.Reread(ctx, c, mg)
		return err == nil && !o.hasPendingOrder(current), err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot %s %s: the provider has yet to obey an earlier order; check that it runs, and try again: %w", o.Verb, kube.ShortName(mg), err)
	}
	return current, nil
}
