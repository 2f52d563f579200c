package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// readAndPlan plans on a shared read, and again on newer ones until they are new
// enough for what the plan would do.
func (p *pass) readAndPlan(ctx context.Context) error {
	maxAge := p.SharedAge
	// With a slot, others are waiting, and the plan is all but sure to write.
	granted := p.in.RolloutDecision != nil && p.in.RolloutDecision.Grant != nil && p.in.Journal.Write == nil
	if p.object.ReconcileRequested || p.out.Ended != nil || granted {
		maxAge = gke.Fresh
	}
	for {
		if err := p.decide(ctx, maxAge); err != nil || p.neededAge() >= maxAge {
			return err
		}
		maxAge = p.neededAge()
	}
}

// neededAge keeps a write, or news of an absence, from resting on a shared read.
func (p *pass) neededAge() time.Duration {
	made := p.out.Plan
	switch {
	case made.Writes(), !made.Exists() && p.in.Journal.Write == nil && !p.object.KnownAbsent && !p.in.Deleting:
		return gke.Fresh
	case made.UnderWay() && p.in.Running == nil:
		return p.Retry.Follow()
	}
	return p.SharedAge
}

func (p *pass) decide(ctx context.Context, maxAge time.Duration) error {
	read := p.readCluster
	if p.object.isPool() {
		read = p.readPool
	}
	p.names, p.in.NewMachine = []gke.Name{p.out.Target}, plan.NewMachine{}
	if err := read(ctx, maxAge); err != nil {
		return err
	}
	if err := p.replan(); err != nil || !p.out.Plan.NeedsMore {
		return err
	}
	if err := p.readMore(ctx, maxAge); err != nil {
		return err
	}
	err := p.replan()
	// The plan rests on more than a fingerprint covers.
	p.out.Fingerprint = 0
	return err
}

func (p *pass) replan() (err error) {
	p.in.Now, p.in.FirstSight = p.Clock.Now(), p.firstSight()
	p.out.Plan, err = p.planWith(p.in)
	return err
}

func (p *pass) readCluster(ctx context.Context, maxAge time.Duration) (err error) {
	in := plan.ClusterInput{Name: p.out.Target.InCluster()}
	var running *gke.Operation
	p.planWith = func(input plan.Input) (*plan.Plan, error) {
		in.Input = input
		in.Running, in.Adopted = cmp.Or(in.Running, running), p.adopted(in.Cluster != nil)
		return plan.ForCluster(in)
	}
	if in.Cluster, err = p.GKE.Cluster(ctx, in.Name, maxAge); gke.KindOf(err) == gke.NotFound {
		return p.readNewMachine(ctx)
	} else if err != nil {
		return fmt.Errorf("cannot read the cluster: %w", err)
	}
	if err := p.readDefaultPoolsMachine(ctx, in.Cluster); err != nil {
		return err
	}
	p.learnProjectID(in.Cluster.JSON)
	if p.in.Running == nil && in.Cluster.Status != gke.StatusRunning {
		// This only adds to status, so it may fail. Work on other pools is not ours.
		ops, _ := p.GKE.Operations(ctx, in.Name, maxAge)
		running = firstRunning(ops, "")
	}
	if in.Cluster.Status != gke.StatusProvisioning && !p.in.Deleting {
		p.in.Upgrade = p.GKE.UpgradeInfo(ctx, in.Name, in.Cluster.ControlPlane.Version)
		p.in.Upgrade.ControlPlaneVersion = in.Cluster.ControlPlane.Version
	}
	p.readMore = func(ctx context.Context, maxAge time.Duration) error { return p.readClusterPools(ctx, &in, maxAge) }
	if in.Managers = map[string][]plan.Manager{}; slices.ContainsFunc(in.Cluster.Pools, func(pool *gke.Pool) bool { return pool.Name == plan.DefaultPool }) {
		in.Managers[plan.DefaultPool], err = p.Host.Managers(ctx, p.byProjectID(in.Name).InCluster().Pool(plan.DefaultPool))
	}
	return err
}

// readClusterPools finds who manages each pool and, if any budget needs them, the sizes.
func (p *pass) readClusterPools(ctx context.Context, in *plan.ClusterInput, maxAge time.Duration) (err error) {
	budgets := len(p.in.Disruption.Budgets)
	var groups []gke.GroupName
	for _, pool := range in.Cluster.Pools {
		if in.Managers[pool.Name], err = p.Host.Managers(ctx, p.byProjectID(in.Name).InCluster().Pool(pool.Name)); err != nil {
			return err
		}
		for _, m := range in.Managers[pool.Name] {
			budgets += len(m.Budgets)
		}
		groups = append(groups, pool.Groups...)
	}
	if (budgets == 0 && p.in.RolloutDecision == nil) || p.in.Deleting {
		return nil
	}
	// A budget holds what it cannot measure, so only an answer that is on its way is waited for.
	if in.Sizes, err = p.GKE.GroupSizes(ctx, groups, maxAge); gke.KindOf(err) == gke.Pending {
		return err
	}
	return nil
}

// firstRunning returns the newest unfinished operation on one of the pools, or nil.
func firstRunning(ops []*gke.Operation, pools ...string) *gke.Operation {
	if at := slices.IndexFunc(ops, func(op *gke.Operation) bool { return !op.Done && slices.Contains(pools, op.Pool) }); at >= 0 {
		return ops[at]
	}
	return nil
}
