package lab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// Where the shop runs.
const (
	ShopNamespace = "shop"
	ShopPoolName  = "shop"
)

//go:embed shop.yaml
var shopManifests string

// ShopPool returns, for Sim.AddPool, a pool that holds the shop in one zone, with room to drain a node.
func ShopPool() gkesim.Doc {
	return gkesim.Doc{"initialNodeCount": 3, "config": gkesim.Doc{"machineType": "e2-standard-4"}}
}

// StartShop runs a small shop and waits until it is Ready, for which it needs a pool such as ShopPool. It has:
//
//   - checkout, a Deployment of 2 pods that need 3 CPUs each;
//   - web, a Deployment of 3 small pods;
//   - ledger, a StatefulSet of 3 pods with disks, of which the PodDisruptionBudget ledger-quorum keeps 2;
//   - log-agent, a DaemonSet.
func (l *Lab) StartShop(ctx context.Context) error {
	if err := l.Apply(ctx, shopManifests); err != nil {
		return err
	}
	return l.WaitReady(ctx, ShopNamespace)
}

// StartWithShop starts a lab behind a cluster, adds ShopPool as ShopPoolName,
// and runs the shop on it. The provider gets the shipped rights. It returns ErrUnavailable before it changes anything.
// The caller must Stop the lab.
func StartWithShop(ctx context.Context, sim *gkesim.Sim, ref gkesim.Ref) (_ *Cluster, err error) {
	l, err := Start(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Stop())
		}
	}()
	if err := sim.AddPool(ref.WithPool(ShopPoolName), ShopPool()); err != nil {
		return nil, fmt.Errorf("cannot add the shop's pool: %w", err)
	}
	c, err := l.Attach(sim, ref)
	if err != nil {
		return nil, err
	}
	if err := c.InstallRights(ctx); err != nil {
		return nil, err
	}
	// With all the Nodes there first, the scheduler spreads the pods.
	if err := c.WaitSettled(ctx); err != nil {
		return nil, err
	}
	return c, l.StartShop(ctx)
}
