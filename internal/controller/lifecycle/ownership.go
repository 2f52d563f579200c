package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/policy"
)

// ledgerTimeout keeps a ledger that cannot be listed from tying up every worker.
const ledgerTimeout = 10 * time.Second

// nodePool returns the object if it is a NodePool, and nil for a Cluster.
func (p *pass) nodePool() shared.NodePool {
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

// Managers returns the NodePools that manage each of some pools.
func (p *pass) Managers(ctx context.Context, cluster gke.ClusterName, pools []string) (map[string][]object.Manager, error) {
	found, err := p.PoolClaims.Managers(ctx, cluster, pools)
	if err != nil {
		return nil, err
	}
	managers := map[string][]object.Manager{}
	for pool, nodePools := range found {
		for _, mg := range nodePools {
			o, err := p.convert(mg)
			if err != nil {
				return nil, err
			}
			managers[pool] = append(managers[pool], o.AsManager(objectindex.RefOf(mg).String()))
		}
	}
	return managers, nil
}

// ClusterObject returns the Cluster that manages a cluster.
func (p *pass) ClusterObject(ctx context.Context, cluster gke.ClusterName) (object.ClusterObject, error) {
	found, err := p.ClusterClaims.Writers(ctx, cluster)
	if err != nil || len(found) == 0 {
		return object.ClusterObject{}, err
	}
	// During a rename there are two, and the one that is not deleted counts.
	mg := found[0]
	if live := slices.IndexFunc(found, func(mg shared.Managed) bool { return !meta.WasDeleted(mg) }); live >= 0 {
		mg = found[live]
	}
	o, err := p.convert(mg)
	if err != nil {
		return object.ClusterObject{}, err
	}

	var heir *claims.Heir
	if o.Deleting {
		if heir, err = p.ClusterClaims.Heir(ctx, mg, objectindex.PinnedNames(mg), p.defaultProject); err != nil {
			return object.ClusterObject{}, err
		}
	}
	return o.AsClusterObject(fmt.Sprintf("Cluster %q", objectindex.RefOf(mg).Path()), heir != nil && heir.Certain), nil
}

// deletable reports whether the object would have its pool deleted along with it.
func (p *pass) deletable() bool {
	return p.policy.Delete && !policy.Protected(p.object.Managed, p.ProtectPools)
}

// BeforeCreate enters a pool in the ledger.
func (p *pass) BeforeCreate(ctx context.Context, records journal.Records, pool gke.PoolName) (string, error) {
	// Without the finalizer, deleting the object would leave the entry behind.
	if err := p.saveFinalizer(ctx); err != nil {
		return "", err
	}
	// The ledger reads the object's pin. An object that was copied from another still has the other's pin until now.
	p.annotate(records)
	return p.Ledger.Record(ctx, p.nodePool(), pool, p.deletable())
}

// updateLedger keeps the ledger current: which of the object's pools exist, and its copy of the object's policies.
func (p *pass) updateLedger(ctx context.Context) error {
	if p.nodePool() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	for _, name := range p.poolsKnownAbsent() {
		if err := p.Ledger.Disown(ctx, p.nodePool(), p.outcome.Target.InCluster().Pool(name)); err != nil {
			return err
		}
	}
	return p.Ledger.Refresh(ctx, p.nodePool(), p.deletable(), p.policy.Paused)
}

// poolsKnownAbsent names the pools that the pass has seen deleted, or whose creation GKE has refused for certain.
func (p *pass) poolsKnownAbsent() []string {
	var absent []string
	o := p.outcome
	if w := o.Ended; w != nil && w.Method == fields.DeleteNodePool && o.Plan.Input.Journal.Succeeded(w.Write) {
		absent = append(absent, w.Pool)
	}
	certainRefusals := []gke.Kind{gke.Invalid, gke.Denied, gke.NotFound}
	if s := o.Sent; s != nil && s.Request.Method == fields.CreateNodePool && slices.Contains(certainRefusals, gke.KindOf(s.Err)) {
		absent = append(absent, s.Request.Target.PoolID())
	}
	return absent
}
