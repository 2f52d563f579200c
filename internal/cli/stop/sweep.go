package stop

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/policy"
)

// A Lister returns the objects that a stop covers.
type Lister func(context.Context) ([]shared.Managed, error)

// Prefetch starts to list, and returns once that is done or headStart has passed. The Lister
// that it returns gives the answer. Call it before Place: a new policy has the provider rewrite
// every member's status, and a list that began later would wait behind all those writes.
func Prefetch(ctx context.Context, list Lister, headStart time.Duration) Lister {
	var objects []shared.Managed
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		objects, err = list(ctx)
	}()
	select {
	case <-done:
	case <-time.After(headStart):
	}
	return func(context.Context) ([]shared.Managed, error) {
		<-done
		return objects, err
	}
}

// A Sweeper cancels the rolls and the replacements of some objects.
type Sweeper struct {
	Client client.Client
	// List reads the objects afresh.
	List Lister
	// Policy names the stop's policy, or is "" if none is in force.
	Policy string
	// LeftToPolicy is how long the running rolls are left for the policy to cancel, before they are
	// annotated too. An annotation is one more write for each roll, which slows a large stop down.
	LeftToPolicy time.Duration
	// Interval is the shortest pause between two sweeps.
	Interval time.Duration
	// Timeout ends the sweeps even if a roll is left.
	Timeout time.Duration
}

// stragglerSweeps bounds the wait for objects that have yet to see the policy. An object
// that cannot be reconciled may never see it, and starts nothing either.
const stragglerSweeps = 10

// A Result is what the last sweep found.
type Result struct {
	Work []Work
	// Objects counts the objects that the stop covers.
	Objects int
}

// Run sweeps until it has twice in a row found no roll to cancel. One sweep is not enough: a reconcile
// that began before the policy was placed may start a roll after it, and GKE may refuse a cancel.
// The first sweep gets its objects from first.
func (s Sweeper) Run(ctx context.Context, first Lister) (Result, error) {
	deadline, annotateAllFrom := time.Now().Add(s.Timeout), time.Now().Add(s.LeftToPolicy)
	var result Result
	list, wasQuiet := first, false
	for sweeps := 1; ; sweeps++ {
		began := time.Now()
		objects, err := list(ctx)
		list = s.List
		if apierrors.IsForbidden(err) {
			return result, err
		}
		isQuiet := false
		if err == nil {
			result = Result{Work: Assess(objects, s.Policy), Objects: len(objects)}
			if time.Now().Before(annotateAllFrom) {
				leaveRunningToPolicy(result.Work)
			}
			isWaiting := s.cancel(ctx, result.Work)
			hasStragglers := sweeps < stragglerSweeps && slices.ContainsFunc(objects, s.mayStillStart)
			// The first list may be older than the policy, and so shows nothing of the race.
			isQuiet = sweeps > 1 && !isWaiting && !hasStragglers
		}
		if (isQuiet && wasQuiet) || time.Now().After(deadline) {
			return result, err
		}
		wasQuiet = isQuiet

		// A slow sweep means a busy API server, which the provider needs for the cancels.
		pause := min(max(s.Interval, time.Since(began)), time.Until(deadline))
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func leaveRunningToPolicy(all []Work) {
	for i := range all {
		if all[i].isRunning {
			all[i].toCancel = ""
		}
	}
}

// cancel annotates each roll that needs it, and notes a failure in the work's Detail.
// It reports whether a later sweep may find more rolls stopped.
func (s Sweeper) cancel(ctx context.Context, all []Work) (isWaiting bool) {
	errs := kube.Concurrently(len(all), func(i int) error {
		if all[i].toCancel == "" {
			return nil
		}
		return steer.Cancel(ctx, s.Client, all[i].Object, all[i].toCancel)
	})
	for i, err := range errs {
		if err != nil {
			all[i].Detail = err.Error()
		}
		if all[i].Outcome == Unstopped && !apierrors.IsForbidden(err) {
			isWaiting = true
		}
	}
	return isWaiting
}

// mayStillStart reports whether an object has a change ahead, and has not shown that it knows of the policy.
func (s Sweeper) mayStillStart(mg shared.Managed) bool {
	status, allowed := mg.SharedStatus(), policy.Of(mg, true)
	if s.Policy == "" || knowsPolicy(mg, s.Policy) || allowed.Paused || !allowed.Update {
		return false
	}
	hasDrift := status.Drift != nil && len(status.Drift.Fields) > 0
	return hasDrift || steer.HasUnseenEdit(mg)
}
