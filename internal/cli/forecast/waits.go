package forecast

import (
	"context"
	"fmt"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/plan"
)

// skipWait is called after a pass that sent nothing. If the plan waits for something that will come,
// skipWait makes it come at once, so that the forecast can show the calls that follow the wait.
// It reports whether there was such a wait.
func (r *dryRun) skipWait(ctx context.Context, p *plan.Plan) (skipped bool, _ error) {
	sendsNothing := r.state.Policy.Paused || !r.mayWrite()
	hasLostCluster := r.isPool() && r.overlay.clusterDeleted
	if p.Gone() || sendsNothing || hasLostCluster {
		return false, nil
	}

	if hasFinding(p, plan.ClusterNotFound) && r.state.Policy.Create {
		return true, r.assumeClusterExists()
	}

	// A plan with a time to retry and no operation waits for that time, and not for GKE.
	waitsForGKE := hasFinding(p, plan.InProgress) && (p.RetryAt.IsZero() || p.Input.Running != nil)
	if waitsForGKE && !r.skippedRunningWork {
		r.skippedRunningWork = true
		r.result.Unknown = append(r.result.Unknown, p.Find(plan.InProgress).Message+". The plan takes that as finished.")
		return true, r.finishRunningWork(ctx, p)
	}

	return r.skipToNextDeadline(p), nil
}

// finishRunningWork takes the work that GKE has under way as finished. That work was started for
// the stored spec, so it brings the stored spec's values, and not those of the edit.
func (r *dryRun) finishRunningWork(ctx context.Context, p *plan.Plan) error {
	if r.before == nil || p.Journal.Write == nil || !r.specEdited() {
		return r.overlay.finishRunningWork(ctx, p)
	}
	in, stored := p.Input, r.before.state
	in.Spec, in.Disruption, in.Generation = stored.Spec, stored.Disruption, stored.Generation
	forStoredSpec, err := plan.For(in)
	if err != nil {
		return err
	}
	return r.overlay.finishRunningWork(ctx, forStoredSpec)
}

// assumeClusterExists lets a pool go on whose cluster is neither in GKE nor created by the edit.
// The pool gets an overlay of its own with an empty cluster. On the common overlay, the other
// pools would find that cluster, and would not report that they wait too.
func (r *dryRun) assumeClusterExists() error {
	r.result.Holds = append(r.result.Holds, Hold{
		Reason:  plan.ClusterNotFound,
		Message: fmt.Sprintf("cluster %s does not exist, and no Cluster in the change creates it; the pool waits for it", r.overlay.name),
	})
	r.overlay = newOverlay(r.overlay.liveGKE, r.overlay.name)
	r.engine.GKE = r.overlay
	return r.overlay.createCluster(fields.Doc{})
}

// skipToNextDeadline moves the clock to when a plan's backoff ends or a budget opens, and lists the
// budgets as holds. It reports whether there is such a time ahead.
func (r *dryRun) skipToNextDeadline(p *plan.Plan) bool {
	deadline := p.RetryAt
	for _, finding := range p.Findings {
		if finding.Reason != plan.BudgetBlocked || finding.Until.IsZero() {
			continue
		}
		r.result.Holds = appendUnique(r.result.Holds, Hold{Reason: finding.Reason, Message: finding.Message, Until: finding.Until})
		if deadline.IsZero() || finding.Until.Before(deadline) {
			deadline = finding.Until
		}
	}
	// The journal may hold a write whose answer was lost. The engine looks for its operation at each poll.
	if write := p.Journal.Write; write != nil && write.Operation == "" {
		deadline = r.clock.now.Add(p.Input.Retry.Poll)
	}
	if !deadline.After(r.clock.now) {
		return false
	}
	r.clock.now = deadline
	return true
}

func hasFinding(p *plan.Plan, reason plan.Reason) bool { return p.Find(reason).Reason != "" }
