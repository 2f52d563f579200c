package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/status"
)

// ledgerTimeout keeps a ledger that cannot be listed from tying up every worker.
const ledgerTimeout = 10 * time.Second

// pool returns the object if it is a NodePool. Only those have ledger entries.
func (p *pass) pool() shared.NodePool {
	pool, _ := p.object.Managed.(shared.NodePool)
	return pool
}

// ConflictingOwner names the object that came first.
func (p *pass) ConflictingOwner(ctx context.Context, names ...gke.Name) (string, error) {
	return p.claims.ConflictingOwner(ctx, p.object.Managed, names...)
}

// Claim names the object that came first, or gives this one its claim.
func (p *pass) Claim(ctx context.Context, names ...gke.Name) (conflictingOwner, claim string, _ error) {
	return p.claims.Claim(ctx, p.object.Managed, names...)
}

// Managers returns the NodePools that manage a pool.
func (p *pass) Managers(ctx context.Context, pool gke.PoolName) (managers []plan.Manager, _ error) {
	found, err := p.PoolClaims.Managers(ctx, pool)
	for _, mg := range found {
		d := shared.DisruptionOf(mg)
		spec, specErr := specOf(fields.NodePool(), mg)
		err = errors.Join(err, specErr)
		managers = append(managers, plan.Manager{
			Name: objectindex.RefOf(mg).String(), Protected: policy.Protected(mg, p.ProtectPools), FollowsControlPlane: d.FollowControlPlane, Budgets: d.Budgets,
			Stalled: mg.GetCondition(status.TypeStalled).Status == corev1.ConditionTrue, Zones: fields.AsStrings(spec.For["nodeLocations"]),
		})
	}
	return managers, err
}

// ClusterObject returns the Cluster that manages a cluster. Of two, one is the other's heir.
func (p *pass) ClusterObject(ctx context.Context, cluster gke.ClusterName) (plan.ClusterObject, error) {
	found, err := p.ClusterClaims.Writers(ctx, cluster)
	if err != nil || len(found) == 0 {
		return plan.ClusterObject{}, err
	}
	mg := found[max(slices.IndexFunc(found, func(mg shared.Managed) bool { return !meta.WasDeleted(mg) }), 0)]
	spec, err := specOf(fields.Cluster(), mg)
	if err != nil {
		return plan.ClusterObject{}, err
	}
	object := plan.ClusterObject{Name: fmt.Sprintf("Cluster %q", objectindex.RefOf(mg).Path()), MinMasterVersion: spec.For.Text("minMasterVersion")}
	if !meta.WasDeleted(mg) || !policy.Of(mg, true).Delete {
		return object, nil
	}

	// A Cluster that is only being renamed says nothing of what is meant for its pools.
	heir, err := p.ClusterClaims.Heir(ctx, mg, objectindex.PinnedNames(mg), p.defaultProject)
	switch {
	case heir != nil && heir.Certain:
	case spec.For["deletionProtection"] == false:
		object.Fate = plan.ClusterGoes
	default:
		object.Fate = plan.ClusterProtected
	}
	return object, err
}

// deletable reports whether the object would have its pool deleted along with it.
func (p *pass) deletable() bool {
	return p.policy.Delete && !policy.Protected(p.object.Managed, p.ProtectPools)
}

// BeforeCreate enters a pool in the ledger.
func (p *pass) BeforeCreate(ctx context.Context, records journal.Records, pool gke.PoolName) (string, error) {
	// Without it, a delete would leave the entry behind.
	if err := p.saveFinalizer(ctx); err != nil {
		return "", err
	}
	// The ledger reads the pin, which a copy still has from its original.
	p.annotate(records)
	return p.Ledger.Record(ctx, p.pool(), pool, p.deletable())
}

// updateLedger keeps the ledger current: its copy of the policies, and which members remain.
func (p *pass) updateLedger(ctx context.Context) error {
	if p.pool() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	var absent []string
	o := p.outcome
	if w := o.Ended; w != nil && w.Method == fields.DeleteNodePool && o.Plan.Input.Journal.Succeeded(w.Write) {
		absent = append(absent, w.Pool)
	}
	if s := o.Sent; s != nil && s.Request.Method == fields.CreateNodePool && slices.Contains([]gke.Kind{gke.Invalid, gke.Denied, gke.NotFound}, gke.KindOf(s.Err)) {
		absent = append(absent, s.Request.Target.PoolID())
	}
	for _, name := range absent {
		if err := p.Ledger.Disown(ctx, p.pool(), o.Target.InCluster().Pool(name)); err != nil {
			return err
		}
	}
	return p.Ledger.Refresh(ctx, p.pool(), p.deletable(), p.policy.Paused)
}
