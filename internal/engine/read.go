package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// Fingerprint returns the fingerprint of a pool, from the shared reads. Most polls end with that
// being unchanged, before the object is even decoded. For an object whose workload checks are off,
// the engine must have no ClusterAPI.
func (e *Engine) Fingerprint(ctx context.Context, pool gke.Name) (uint64, error) {
	reader := observe.Reader{GKE: e.GKE, ClusterAPI: e.ClusterAPI, Objects: Alone{}, SharedAge: e.SharedAge}
	snapshot, err := reader.Read(ctx, observe.Request{Object: object.Object{Table: fields.NodePool()}, Target: pool, MaxAge: e.SharedAge, HasSeenCluster: true})
	if err != nil {
		return observe.NoFingerprint, e.blame(explainReadError(err, pool))
	}
	return snapshot.Fingerprint(), nil
}

// observeAndPlan plans on a shared read. If the plan needs a newer read, it takes that and plans again.
func (p *pass) observeAndPlan(ctx context.Context) error {
	maxAge := p.SharedAge
	// With a slot, other policy members are waiting, and the plan is all but sure to write.
	decision := p.in.RolloutDecision
	hasUnusedSlot := decision != nil && decision.Grant != nil && p.in.Journal.Write == nil
	if p.in.ReconcileRequested || p.out.Ended != nil || hasUnusedSlot {
		maxAge = gke.Fresh
	}
	// Two drains in one cluster must not each take a pod of the same workload, by reads from before the other's eviction.
	if record := p.in.Journal.Drain; record != nil && record.Pool != "" && p.ClusterAPI != nil && p.unlockCluster == nil {
		if err := p.lockCluster(ctx); err != nil {
			return err
		}
	}
	for {
		if err := p.observe(ctx, maxAge); err != nil {
			return err
		}
		if err := p.makePlan(); err != nil {
			return err
		}
		if err := p.planOnWorkloads(ctx); err != nil {
			return err
		}
		if p.out.Plan.CountsOnRoom() && p.ClusterAPI != nil && p.unlockCluster == nil {
			if err := p.lockCluster(ctx); err != nil {
				return err
			}
			maxAge = gke.Fresh
			continue
		}
		if p.neededAge() >= maxAge {
			return nil
		}
		maxAge = p.neededAge()
	}
}

// neededAge returns how old a read may be for the plan to stand.
func (p *pass) neededAge() time.Duration {
	made := p.out.Plan
	// A list can trail a creation, so it is not enough to report that a resource has gone.
	reportsAbsence := !made.Exists() && p.in.Journal.Write == nil && !p.in.KnownAbsent && !p.in.Deleting
	switch {
	case made.NeedsFreshRead(), reportsAbsence:
		return gke.Fresh
	case made.UnderWay() && p.ownOperation == nil:
		// There is no operation of ours to follow, so only the resource can show that the wait is over.
		return min(p.Retry.Follow(), p.ageForFirstSight())
	}
	return p.ageForFirstSight()
}

// ageForFirstSight keeps a new object from taking a resource for its own by a read from before the object was applied.
func (p *pass) ageForFirstSight() time.Duration {
	made := p.out.Plan
	if !made.Input.FirstSight || !made.Exists() || p.in.AppliedAt.IsZero() {
		return p.SharedAge
	}
	return min(p.SharedAge, max(p.Clock.Since(p.in.AppliedAt), gke.Fresh))
}

// observe takes a new snapshot.
func (p *pass) observe(ctx context.Context, maxAge time.Duration) error {
	snapshot, err := p.reader().Read(ctx, p.request(maxAge))
	if gke.KindOf(err) == gke.Autopilot && p.in.Deleting {
		return errNotOurs
	}
	if err != nil {
		return explainReadError(err, p.out.Target)
	}

	snapshot.Workloads = p.Workloads
	p.in.Snapshot = snapshot
	p.in.Memory.ProjectID = cmp.Or(snapshot.ProjectID, p.in.Memory.ProjectID)
	if !gke.IsProjectNumber(p.out.Target.InCluster().Project) {
		p.in.Memory.ProjectID = ""
	}
	return nil
}

// explainReadError turns the failures of a read that need a person into findings.
func explainReadError(err error, target gke.Name) error {
	if gke.KindOf(err) == gke.Autopilot {
		return plan.Stall(plan.InvalidSpec, "%s is an Autopilot cluster, whose nodes GKE manages itself; use a Standard cluster, or delete this NodePool", target.InCluster())
	}
	if _, lost := errors.AsType[observe.LostLineageError](err); lost {
		return plan.Stall(plan.CannotObserve, "%v", err)
	}
	return err
}

// makePlan plans on the snapshot that the pass has.
func (p *pass) makePlan() error {
	in := &p.in
	in.Now = p.Clock.Now()
	in.Running = cmp.Or(p.ownOperation, in.Operation)
	in.FirstSight = p.isFirstSight()
	in.Adopted = p.isAdopted(in.Cluster != nil || len(in.BackingPools) > 0)
	in.NewClaim = in.Policy.Update && (p.recordsAreCopied || p.records[shared.AnnotationClaim] == "")

	var err error
	p.out.Plan, err = plan.For(*in)
	return err
}

// names returns every name of the resource that was read: the target, the real names of its
// successors, and all of those again under the project's ID if the target has the project's number.
func (p *pass) names() []gke.Name {
	names := []gke.Name{p.out.Target}
	for _, pool := range p.in.BackingPools {
		if pool.Name != p.out.Target.PoolID() {
			names = append(names, p.in.PoolName(pool))
		}
	}
	if id := p.in.Memory.ProjectID; id != "" {
		for _, name := range names {
			names = append(names, gke.InProject(name, id))
		}
	}
	return names
}
