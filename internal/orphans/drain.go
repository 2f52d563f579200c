package orphans

import (
	"context"
	"fmt"
	"time"

	"github.com/providergke/provider-gke/internal/backoff"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/plan"
)

// The waits between reads of an update's operation.
const (
	firstOperationRead   = 100 * time.Millisecond
	longestOperationRead = 5 * time.Second
)

// ignoresPDBs reports whether deleting the pool now would evict all its pods at once, although its owner never asked for that.
func (v evidence) ignoresPDBs() bool { return !v.entry.waivesPDBs && !plan.RespectsPDBs(v.live) }

// respectPDBs makes GKE respect PodDisruptionBudgets when it deletes a pool, as the deletion of the
// pool's object would have. If the pool has to be deleted without that, unprotected says why.
func (s *sweeper) respectPDBs(ctx context.Context, client *gkeclient.Client, v evidence) (unprotected string, _ error) {
	if !v.entry.updatable {
		return "nothing shows that its owner's policies allowed the update that asks for that", nil
	}
	err := s.updateDrainConfig(ctx, client, v)
	switch kind := gke.KindOf(err); {
	case kind != gke.Invalid && kind != gke.Denied:
		// The update has worked, or another try may.
		return "", err
	case plan.MayRefuseUpdates(v.live):
		return "GKE does not take an update of the pool in its present state", nil
	}
	return "", gke.Invalidf("cannot make the pool respect PodDisruptionBudgets (to do without that, delete the pool in GKE): %s", gke.AsError(err).Message)
}

// updateDrainConfig sends the update, and checks its result. An update that fails or has no effect counts as Invalid.
func (s *sweeper) updateDrainConfig(ctx context.Context, client *gkeclient.Client, v evidence) error {
	name := v.entry.pool
	update := gate.Step{Request: plan.RequestToRespectPDBs(name, v.live), Purpose: gate.PrepareCollection}
	operation, err := s.send(ctx, client, v, update)
	if err != nil {
		return err
	}
	if operation, err = s.awaitOperation(ctx, client, name.ClusterName, operation); err != nil {
		return err
	}
	if operation.Failure != "" {
		return gke.Invalidf("%s", operation.Failure)
	}
	updated, err := client.Pool(ctx, name)
	if err != nil {
		return err
	}
	if !plan.RespectsPDBs(updated) {
		return gke.Invalidf("GKE accepts the request, to no effect")
	}
	return nil
}

// awaitOperation returns an operation once it is done. It gives up on a slow operation, so that the other entries get their turn.
func (s *sweeper) awaitOperation(ctx context.Context, client *gkeclient.Client, cluster gke.ClusterName, operation *gke.Operation) (_ *gke.Operation, err error) {
	began := s.clock.Now()
	for reads := 1; !operation.Done; reads++ {
		if s.clock.Since(began) >= recheckDelay {
			return nil, &gke.Error{Kind: gke.Busy, Message: fmt.Sprintf("operation %s is still running", operation.Name)}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.clock.After(backoff.After(reads, firstOperationRead, longestOperationRead)):
		}
		if operation, err = client.Operation(ctx, cluster, operation.Name); err != nil {
			return nil, err
		}
	}
	return operation, nil
}
