// Package steer sets the annotations that act on a roll or a replacement, or overrule a hold.
package steer

import (
	"cmp"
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
	"github.com/providergke/provider-gke/internal/replace"
	"github.com/providergke/provider-gke/internal/roll"
)

const (
	lookEvery = 200 * time.Millisecond
	patience  = 30 * time.Second
)

// An Order is one thing that a person can ask of a roll, or of a replacement that the provider drains.
type Order struct {
	Verb, Annotation, Summary string
	// event is the order in the roll's table, which says in which phases the provider obeys it.
	// It is "" for complete, which changes no phase and needs a blue-green soak.
	event roll.Event
	// turn is the order in replace.CourseTable. It is "" for complete.
	turn replace.Turn
}

// Orders are the four.
var Orders = []Order{
	{"cancel", shared.AnnotationCancel, "Stop a roll or a replacement where it is", roll.CancelOrdered, replace.CancelOrdered},
	{"resume", shared.AnnotationResume, "Let a halted roll or replacement go on", roll.Resumed, replace.Resumed},
	{"rollback", shared.AnnotationRollback, "Undo an unfinished roll or replacement", roll.RollbackOrdered, replace.RollbackOrdered},
	{"complete", shared.AnnotationComplete, "End the soak of a blue-green roll, and delete the old nodes", "", ""},
}

// Check says why the provider would not obey the order now, or returns nil.
func (o Order) Check(mg shared.Managed) error {
	if why := o.whyNot(mg); why != "" {
		return fmt.Errorf("cannot %s %s: %s", o.Verb, kube.ShortName(mg), why)
	}
	return nil
}

func (o Order) whyNot(mg shared.Managed) string {
	s := mg.SharedStatus()
	switch r := o.replacementToSteer(mg); {
	case r != nil:
		return cmp.Or(whyProviderDoesNothing(mg), o.whyNotOfReplacement(r))
	case s.Roll == nil && meta.WasDeleted(mg):
		return "it is being deleted, which takes no orders; to hold the drain of its pool, pause the object or run stop"
	case s.Roll == nil && s.Operation != nil:
		return fmt.Sprintf("it has no roll; GKE's operation %s (%s) is not one that the provider can steer", s.Operation.Name, s.Operation.Type)
	case s.Roll == nil:
		return "it has no roll"
	case whyProviderDoesNothing(mg) != "":
		return whyProviderDoesNothing(mg)
	case s.Operation != nil && s.Operation.Progress == gke.PhaseDeletingBlue:
		return "GKE is already deleting the old nodes, and can neither stop nor go back"
	case o.Annotation == shared.AnnotationComplete && s.Workloads != nil && s.Workloads.Health != nil && s.Workloads.Health.State == shared.WorkloadsRegressed:
		return "its new nodes have made workloads worse, and the old ones are the way back"
	}
	return o.whyNotInState(mg)
}

func whyProviderDoesNothing(mg shared.Managed) string {
	switch allowed := policy.Of(mg, true); {
	case allowed.Paused:
		return "it is paused, so the provider would do nothing"
	case !allowed.Update:
		return "its managementPolicies lack Update, so the provider would do nothing"
	}
	return ""
}

// Concerns reports whether an object has a roll or a replacement in a state that the order is for. Check may still refuse the order.
func (o Order) Concerns(mg shared.Managed) bool {
	if r := o.replacementToSteer(mg); r != nil {
		return o.isOfUseTo(r)
	}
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

// Give sets the order's annotation to the roll's operation or the replacement's ID, which it returns.
// It also removes the orders that name anything else.
func (o Order) Give(ctx context.Context, c client.Client, mg shared.Managed) (value string, err error) {
	// A cancel need not wait, as the provider obeys it before any other order.
	if o.turn != replace.CancelOrdered && o.hasPendingOrder(mg) && whyProviderDoesNothing(mg) == "" {
		if mg, err = o.awaitPendingOrder(ctx, c, mg); err != nil {
			return "", err
		}
	}
	if err := o.Check(mg); err != nil {
		return "", err
	}
	if o.Annotation == shared.AnnotationResume && resumedEarly(mg) {
		if err := withdrawResume(ctx, c, mg); err != nil {
			return "", err
		}
	}
	// The value may change at any time, and an order for the last one does nothing.
	err = retry.RetryOnConflict(kube.Retries, func() error {
		current, err := kube.Reread(ctx, c, mg)
		if err != nil {
			return err
		}
		if err := o.Check(current); err != nil {
			return err
		}
		r := o.replacementToSteer(current)
		if r != nil {
			value = r.ID
		} else {
			value = current.SharedStatus().Roll.Operation
		}
		return patch(ctx, c, current, func() {
			for _, other := range Orders {
				// An order that a replacement ignores, such as a second cancel, would hide this one from the provider.
				if r != nil || !IsOrdered(current, other.Annotation, value) {
					meta.RemoveAnnotations(current, other.Annotation)
				}
			}
			meta.AddAnnotations(current, map[string]string{o.Annotation: value})
		}, client.MergeFromWithOptimisticLock{})
	})
	return value, err
}

// Cancel sets the cancel annotation in a single request, which cannot conflict with the provider's writes.
// The operation may also be a replacement's ID. If it is out of date, the annotation does nothing, so the caller must look again.
func Cancel(ctx context.Context, c client.Client, mg shared.Managed, operation string) error {
	return patch(ctx, c, mg, func() { meta.AddAnnotations(mg, map[string]string{shared.AnnotationCancel: operation}) })
}

// IsOrdered reports whether an order's annotation names an operation, or a replacement's ID.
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
