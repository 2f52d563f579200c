package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
)

// ClusterAPI is what a pass asks of the clusters' Kubernetes APIs. Package workload/client documents the methods.
type ClusterAPI interface {
	observe.ClusterAPI
	Lock(ctx context.Context, cluster gke.ClusterName) (unlock func(), err error)
	Write(ctx context.Context, step gate.Admitted) ([]drain.RefusedEviction, error)
}

// planOnWorkloads reads the pods and plans again, if the plan has a step that cannot be judged without them.
func (p *pass) planOnWorkloads(ctx context.Context) error {
	if !p.out.Plan.NeedsWorkloads() {
		return nil
	}
	// A shared read is enough to hold a step. Only a pass that has the cluster's lock can send one.
	maxAge, podsAge := p.SharedAge, p.SharedAge
	recently := min(p.Retry.Follow(), p.SharedAge)
	switch {
	case p.unlockCluster != nil:
		maxAge, podsAge = gke.Fresh, recently
	case p.in.NewGeneration, p.in.ReconcileRequested:
		podsAge = recently
	}
	snapshot, err := p.reader().ReadWorkloads(ctx, p.in.Snapshot, p.request(maxAge), podsAge)
	if err != nil {
		return err
	}
	p.in.Snapshot = snapshot
	return p.makePlan()
}

// lockCluster keeps every other pass from sending a step that counts on the cluster's room, until this
// pass ends. The next such pass then finds this pass's operation, and leaves room for its pods.
func (p *pass) lockCluster(ctx context.Context) (err error) {
	cluster := p.out.Target.InCluster()
	cluster.Project = cmp.Or(p.in.Memory.ProjectID, cluster.Project)
	p.unlockCluster, err = p.ClusterAPI.Lock(ctx, cluster)
	return err
}

func (p *pass) unlock() {
	if p.unlockCluster != nil {
		p.unlockCluster()
	}
}

func (p *pass) reader() observe.Reader {
	return observe.Reader{GKE: p.GKE, ClusterAPI: p.ClusterAPI, Objects: p.Host, SharedAge: p.SharedAge}
}

func (p *pass) request(maxAge time.Duration) observe.Request {
	isFirstRead := p.out.Plan == nil
	return observe.Request{
		Object:           p.in.Object,
		Target:           p.out.Target,
		MaxAge:           maxAge,
		Journal:          p.in.Journal,
		Poll:             p.Retry.Poll,
		FollowsOperation: p.ownOperation != nil,
		ProjectID:        p.in.Memory.ProjectID,
		HasSeenCluster:   p.in.Memory.SeenCluster,
		NodesHaveChanged: isFirstRead && (p.out.Ended != nil || p.in.ReconcileRequested),
		Earlier:          p.in.Snapshot,
	}
}
