package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/replace"
)

// A LostLineageError is a successor that has lost the labels which tie it to its external name.
// Creating another pool would leave this one running with no owner.
type LostLineageError struct{ Pool string }

func (e LostLineageError) Error() string {
	return fmt.Sprintf("%s has lost its resource labels %s and %s; restore them", e.Pool, shared.LabelLineage, shared.LabelGeneration)
}

// readPool takes the snapshot of a NodePool.
func (r *reading) readPool(ctx context.Context) error {
	err := r.readBackingPools(ctx)
	if gke.KindOf(err) == gke.NotFound {
		r.snapshot.ClusterMissing = true
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the node pool: %w", err)
	}

	pools := r.snapshot.BackingPools
	if len(pools) == 0 {
		return errors.Join(r.readClusterZones(ctx), r.readNewMachine(ctx), r.readControlPlane(ctx))
	}
	r.learnProjectID(pools[0].JSON)
	// All are asked even if one fails, so that slow answers are on their way together.
	if err := errors.Join(r.readSizes(ctx), r.readOperation(ctx), r.readNewMachine(ctx, pools...)); err != nil {
		return err
	}
	r.readShortages(ctx)
	r.readUpgradeInfo(ctx, pools[0])
	if r.Object.Deleting {
		return r.readClusterObject(ctx)
	}
	return r.readControlPlane(ctx)
}

func (r *reading) readBackingPools(ctx context.Context) error {
	s, cluster, externalName := &r.snapshot, r.Target.InCluster(), r.Target.PoolID()
	if r.MaxAge == gke.Fresh && r.hasOnePlainPool(ctx) {
		// Getting one pool is much cheaper than listing all pools of a large cluster.
		pool, err := r.GKE.Pool(ctx, cluster.Pool(externalName))
		if err == nil {
			s.BackingPools = []*gke.Pool{pool}
			return nil
		}
		if gke.KindOf(err) != gke.NotFound {
			return err
		}
	}

	listed, err := r.GKE.Pools(ctx, cluster, r.MaxAge)
	if err != nil {
		return err
	}
	s.Listed, s.BackingPools = listed, replace.BackingPools(listed, externalName)
	if len(s.BackingPools) > 0 || r.MaxAge != gke.Fresh {
		return nil
	}
	return r.confirmAbsence(ctx)
}

// hasOnePlainPool reports whether the object is known to have only the pool of its external name,
// and is not about to get a successor.
func (r *reading) hasOnePlainPool(ctx context.Context) bool {
	o := r.Object
	mayReplace := o.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete || o.Disruption.RollBy == shared.RollByReplacement
	if o.Deleting || mayReplace || o.Status.Replacement != nil {
		return false
	}
	listed, err := r.GKE.Pools(ctx, r.Target.InCluster(), r.SharedAge)
	backing := replace.BackingPools(listed, r.Target.PoolID())
	return err == nil && len(backing) == 1 && backing[0].Name == r.Target.PoolID()
}

// confirmAbsence asks for a pool that the list lacks, under each name that the pool may have.
// A list can trail a creation, so only a 404 proves that a pool is not there.
func (r *reading) confirmAbsence(ctx context.Context) error {
	externalName := r.Target.PoolID()
	names := []string{externalName}
	if lastSeen := r.Object.Status.PoolName; replace.IsSuccessorName(lastSeen, externalName) {
		names = append(names, lastSeen)
	}

	for _, name := range slices.Compact(names) {
		pool, err := r.GKE.Pool(ctx, r.Target.InCluster().Pool(name))
		if gke.KindOf(err) == gke.NotFound && !gke.IsClusterMissing(err) {
			continue
		}
		if err != nil {
			return err
		}
		if len(replace.BackingPools([]*gke.Pool{pool}, externalName)) == 0 {
			return LostLineageError{Pool: name}
		}
		r.snapshot.BackingPools = append(r.snapshot.BackingPools, pool)
	}
	return nil
}

// readSizes reads the pools' instance groups and machine types. The provider also works without
// access to Compute, so this fails only if the answer is on its way.
func (r *reading) readSizes(ctx context.Context) error {
	s := &r.snapshot
	// A zone's list of groups is large, so it is not read more often for one busy pool.
	maxAge := r.SharedAge
	switch {
	case r.MaxAge == gke.Fresh:
		maxAge = gke.Fresh
	case r.Object.NewGeneration:
		// An edit does not wait for the next list, which can take seconds. A write is checked against a fresh read anyway.
		maxAge = 2 * r.SharedAge
	}
	s.Sizes, s.SizeErr = r.GKE.GroupSizes(ctx, groupsOf(s.BackingPools), maxAge)
	if err := ifPending(s.SizeErr); err != nil {
		return err
	}

	s.Machines = map[string]Machine{}
	for _, pool := range s.BackingPools {
		if len(pool.Groups) == 0 || pool.MachineType == "" {
			continue
		}
		machine, err := r.GKE.Machine(ctx, pool.Groups[0].Project, pool.Groups[0].Zone, pool.MachineType)
		if ifPending(err) != nil {
			return err
		}
		s.Machines[pool.Name] = Machine{Machine: machine, Err: err}
	}
	return nil
}

// readOperation looks for work on the pools that the journal does not know of.
func (r *reading) readOperation(ctx context.Context) error {
	pools := r.snapshot.BackingPools
	// A pool's status trails its operation. A replacement must know of a deletion at once, so it always looks.
	isReplacing := len(pools) > 1
	if r.FollowsOperation || (!isReplacing && !pools[0].IsBusy()) {
		return nil
	}
	ops, err := r.GKE.Operations(ctx, r.Target.InCluster(), r.MaxAge)
	if err != nil && isReplacing {
		return fmt.Errorf("cannot read the pool's operations: %w", err)
	}
	r.snapshot.Operation = newestRunning(ops, namesOf(pools)...)
	return nil
}

// readShortages asks why a group lacks machines, if GKE is not at work on its pool. The answer
// only adds to status, so the read may fail.
func (r *reading) readShortages(ctx context.Context) {
	s := &r.snapshot
	for _, pool := range s.BackingPools {
		for _, group := range pool.Groups {
			if !s.Sizes[group].Unstable || pool.IsBusy() {
				continue
			}
			if s.GroupErrors == nil {
				s.GroupErrors = map[gke.GroupName]gke.GroupError{}
			}
			s.GroupErrors[group], _ = r.GKE.GroupError(ctx, group, r.SharedAge)
		}
	}
}

func (r *reading) readUpgradeInfo(ctx context.Context, pool *gke.Pool) {
	comesOrGoes := pool.Status == gke.StatusProvisioning || pool.Status == gke.StatusStopping || r.Object.Deleting
	if !comesOrGoes {
		r.snapshot.Upgrade = r.GKE.UpgradeInfo(ctx, r.snapshot.PoolName(pool), pool.Version)
	}
}

// readClusterZones counts the cluster's zones, for a new pool that is to start with a total minimum spread over them.
func (r *reading) readClusterZones(ctx context.Context) error {
	spec := r.Object.Spec.AtCreation()
	namesSize := spec["nodeCount"] != nil || spec["initialNodeCount"] != nil
	spreadsMinimum := spec.Number("autoscaling.totalMinNodeCount") > 0 && len(spec.Items("nodeLocations")) == 0
	if !r.mayCreate() || namesSize || !spreadsMinimum {
		return nil
	}
	cluster, err := r.GKE.Cluster(ctx, r.Target.InCluster(), r.SharedAge)
	if err != nil {
		return fmt.Errorf("cannot read the cluster's zones: %w", err)
	}
	doc, err := cluster.Doc()
	r.snapshot.ClusterZones = len(doc.Items("locations"))
	return err
}

func (r *reading) mayCreate() bool { return r.Object.Policy.Create && !r.Object.Deleting }

func (r *reading) readClusterObject(ctx context.Context) error {
	found, err := r.Objects.ClusterObject(ctx, r.clusterByProjectID())
	if err != nil {
		return fmt.Errorf("cannot look for the pool's Cluster: %w", err)
	}
	r.snapshot.ClusterObject = found
	return nil
}
