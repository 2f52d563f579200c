// Package steer sets the annotations that act on a roll or overrule a hold.
package steer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/roll"
)

const (
	lookEvery = 200 * time.Millisecond
	patience  = 30 * time.Second
)

// An Order is one thing that a person can ask of a roll.
type Order struct {
	Verb, Annotation, Summary string
	// event is the order in the roll's table, which says in which phases the provider obeys it.
	// It is "" for complete, which changes no phase and needs a blue-green soak.
	event roll.Event
}

// Orders are the four.
var Orders = []Order{
	{"cancel", shared.AnnotationCancel, "Stop a roll where it is", roll.CancelOrdered},
	{"resume", shared.AnnotationResume, "Let a cancelled or failed roll go on", roll.Resumed},
	{"rollback", shared.AnnotationRollback, "Put the nodes of an unfinished roll back as they were", roll.RollbackOrdered},
	{"complete", shared.AnnotationComplete, "End the soak of a blue-green roll, and delete the old nodes", ""},
}

// Check says why the provider would not obey the order now, or returns nil.
func (o Order) Check(mg shared.Managed) error {
	if why := o.whyNot(mg); why != "" {
		return fmt.Errorf("cannot %s %s: %s", o.Verb, kube.ShortName(mg), why)
	}
	return nil
}

func (o Order) whyNot(mg shared.Managed) string {
	s, allowed := shared.PoolStatusOf(mg), policy.Of(mg, true)
	switch {
	case s.Roll == nil && s.Replacement != nil:
		return "it is being replaced, which is no roll; to stop that, revert the edit"
	case s.Roll == nil && s.Operation != nil:
		return fmt.Sprintf("it has no roll; GKE's operation %s (%s) is not one that the provider can steer", s.Operation.Name, s.Operation.Type)
	case s.Roll == nil:
		return "it has no roll"
	case allowed.Paused:
		return "it is paused, so the provider would do nothing"
	case !allowed.Update:
		return "its managementPolicies lack Update, so the provider would do nothing"
	case s.Operation != nil && s.Operation.Progress == gke.PhaseDeletingBlue:
		return "GKE is already deleting the old nodes, and can neither stop nor go back"
	}
	return o.whyNotInState(mg)
}

// Concerns reports whether an object has a roll in a state that the order is for. Check may still refuse the order.
func (o Order) Concerns(mg shared.Managed) bool {
	return mg.SharedStatus().Roll != nil && o.whyNotInState(mg) == ""
}

// whyNotInState is for an object that has a roll.
func (o Order) whyNotInState(mg shared.Managed) string {
	s, states := mg.SharedStatus(), o.states()
	obeys := slices.Contains(states, string(s.Roll.State))
	// The journal's phase is more exact than the state. It is stored first, so the two can differ for a moment.
	if record := objectindex.Journal(mg).Roll; record != nil && o.event != "" {
		obeys = record.Phase.Takes(o.event)
		if !obeys && record.Phase == roll.RolledBack {
			return "its roll has been rolled back"
		}
	}
	if obeys {
		return ""
	}
	return fmt.Sprintf("its roll is %s, and must be %s", s.Roll.State, strings.Join(states, " or "))
}

// states returns the values of status.roll.state in which an unfinished roll always obeys the order.
func (o Order) states() []string {
	if o.event == "" {
		return []string{string(shared.RollSoaking)}
	}
	var states []string
	for _, state := range []shared.RollState{shared.RollRunning, shared.RollRollingBack, shared.RollCancelled, shared.RollFailed} {
		refuses := slices.ContainsFunc(roll.Phases, func(phase roll.Phase) bool {
			return phase.State() == state && phase != roll.RolledBack && !phase.Takes(o.event)
		})
		if refuses {
			continue
		}
		states = append(states, string(state))
		if state == shared.RollRunning {
			states = append(states, string(shared.RollSoaking))
		}
	}
	return states
}

// Give sets the order's annotation to the roll's operation, which it returns.
// It also removes the orders that name earlier operations.
func (o Order) Give(ctx context.Context, c client.Client, mg shared.Managed) (operation string, err error) {
	if err := o.Check(mg); err != nil {
		return "", err
	}
	if o.Annotation == shared.AnnotationResume && resumedEarly(mg) {
		if err := withdrawResume(ctx, c, mg); err != nil {
			return "", err
		}
	}
	// The operation may change at any time, and an order for the last one does nothing.
	err = retry.RetryOnConflict(kube.Retries, func() error {
		current, err := kube.Reread(ctx, c, mg)
		if err != nil {
			return err
		}
		if err := o.Check(current); err != nil {
			return err
		}
		operation = current.SharedStatus().Roll.Operation
		return patch(ctx, c, current, func() {
			for _, other := range Orders {
				if !IsOrdered(current, other.Annotation, operation) {
					meta.RemoveAnnotations(current, other.Annotation)
				}
			}
			meta.AddAnnotations(current, map[string]string{o.Annotation: operation})
		}, client.MergeFromWithOptimisticLock{})
	})
	return operation, err
}

// Cancel sets the cancel annotation in a single request, which cannot conflict with the provider's writes.
// If the operation is no longer the roll's, the annotation does nothing, so the caller must look again.
func Cancel(ctx context.Context, c client.Client, mg shared.Managed, operation string) error {
	return patch(ctx, c, mg, func() { meta.AddAnnotations(mg, map[string]string{shared.AnnotationCancel: operation}) })
}

// IsOrdered reports whether an order's annotation names an operation.
func IsOrdered(mg shared.Managed, annotation, operation string) bool {
	return operation != "" && strings.EqualFold(strings.TrimSpace(mg.GetAnnotations()[annotation]), operation)
}

// resumedEarly reports whether resume was set before the roll stopped. It then
// counts only once the provider has seen it go and come back.
func resumedEarly(mg shared.Managed) bool {
	record := objectindex.Journal(mg).Roll
	return record != nil && record.Handled[shared.AnnotationResume].Outcome == journal.TooEarly
}

func withdrawResume(ctx context.Context, c client.Client, mg shared.Managed) error {
	if err := patch(ctx, c, mg, func() { meta.RemoveAnnotations(mg, shared.AnnotationResume) }); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, lookEvery, patience, false, func(ctx context.Context) (bool, error) {
		current, err := kube.Reread(ctx, c, mg)
		return err == nil && !resumedEarly(current), err
	})
	if err != nil {
		return fmt.Errorf("removed a resume that was set before the roll stopped, but the provider has not seen that; check that it runs, and try again: %w", err)
	}
	return nil
}

func patch(ctx context.Context, c client.Client, mg shared.Managed, change func(), options ...client.MergeFromOption) error {
	before := mg.DeepCopyObject().(client.Object) // A copy has the same type.
	change()
	if err := c.Patch(ctx, mg, client.MergeFromWithOptions(before, options...), kube.FieldOwner); err != nil {
		return fmt.Errorf("cannot annotate %s: %w", kube.ShortName(mg), err)
	}
	return nil
}
