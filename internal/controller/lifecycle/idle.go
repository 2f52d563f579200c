package lifecycle

import (
	"context"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/observe"
)

// Most polls of most pools find nothing new, so two shortcuts spare them the planning. The poller
// stands in for the pass altogether. An object that needs a pass anyway, as to refresh a reference,
// skips the engine if nothing has changed.

// idleInputs are all that a pass with nothing to do has depended on. While they stay the same, the
// next pass would come to the same result. The zero value stands for an object that is not idle.
type idleInputs struct {
	resourceVersion string
	connection      *connection.Connection
	decision        *gate.RolloutDecision
	target          gke.Name
	fingerprint     uint64
	// budgetsChangeAt is when a budget next starts or ends, or status.impact goes out of date. It is zero if neither happens.
	budgetsChangeAt time.Time
}

func (i idleInputs) isIdle() bool { return i.fingerprint != observe.NoFingerprint }

func (i idleInputs) budgetsHaveChanged(now time.Time) bool {
	return !i.budgetsChangeAt.IsZero() && !now.Before(i.budgetsChangeAt)
}

// rememberIfIdle notes what the pass has depended on, if it is of a pool that has nothing to do.
func (p *pass) rememberIfIdle() {
	made := p.outcome.Plan
	if p.outcome.Err != nil || made == nil || made.Pool == nil || !made.Idle() {
		return
	}
	p.memo.idle = idleInputs{
		resourceVersion: p.object.GetResourceVersion(),
		connection:      p.connection,
		decision:        p.decision,
		target:          p.outcome.Target,
		fingerprint:     made.Input.Fingerprint(),
		budgetsChangeAt: made.NextChangeAt(),
	}
}

// isUnchanged reports whether nothing has changed since an idle pass. It fails if GKE cannot be read.
func (p *pass) isUnchanged(ctx context.Context) (bool, error) {
	last := p.memo.idle
	sameObject := last.resourceVersion == p.object.GetResourceVersion()
	sameSurroundings := last.connection == p.connection && last.decision == p.decision && !last.budgetsHaveChanged(p.Clock.Now())
	if !last.isIdle() || !sameObject || !sameSurroundings || p.mayHaveConflictingOwner(ctx, last.target) {
		return false, nil
	}
	fingerprint, err := p.engine.Fingerprint(ctx, last.target)
	return err == nil && fingerprint == last.fingerprint, err
}

// mayHaveConflictingOwner is true if there is such an owner, or if that cannot be told. A full pass then reports which.
func (p *pass) mayHaveConflictingOwner(ctx context.Context, target gke.Name) bool {
	realName := target.InCluster().Pool(shared.PoolStatusOf(p.object.Stored).PoolName)
	conflictingOwner, err := p.ConflictingOwner(ctx, target, realName)
	return conflictingOwner != "" || err != nil
}

// leaveToPoller hands over a pool whose next pass would only compare fingerprints, and reports whether the poller took it.
func (p *pass) leaveToPoller(ctx context.Context) bool {
	idle, mg := p.memo.idle, p.object.Stored
	// crossplane-runtime resolves references and refreshes a connection Secret only in a pass.
	needsEveryPass := p.resolver.ResolvesAgain(mg) || adapter.PublishesDetails(mg)
	if !idle.isIdle() || p.outcome.Err != nil || needsEveryPass {
		return false
	}
	p.memo.failures = 0
	return p.Poller.add(ctx, &idler{
		idleInputs: idle,
		ref:        objectindex.RefOf(mg),
		names:      objectindex.PinnedPools(mg),
		report:     mg.SharedStatus().Rollout,
		reconciler: p.reconciler,
		clusterAPI: p.engine.ClusterAPI,
		group: pollGroup{
			cluster: idle.target.InCluster(), config: connection.RefOf(mg), connection: p.connection, poll: p.poll, sharedAge: p.engine.SharedAge,
		},
	})
}
