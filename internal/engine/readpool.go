package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// Fingerprint reads a pool from the shared reads. Two fingerprints are equal only if
// the reads must lead to the same plan; 0 promises nothing. Most polls end here,
// before the spec is even decoded.
func (e *Engine) Fingerprint(ctx context.Context, pool gke.Name) (uint64, error) {
	p := &pass{Engine: e, object: Object{Table: fields.NodePool()}, out: Outcome{Target: pool}}
	err := p.readPool(ctx, e.SharedAge)
	return p.out.Fingerprint, e.blame(err)
}

// A poolRead is what GKE and Compute said of one NodePool.
type poolRead struct {
	*pass
	plan.PoolInput
	running *gke.Operation
}

// readPool finds the pool's members, their sizes and what is being done to them.
func (p *pass) readPool(ctx context.Context, maxAge time.Duration) error {
	r := &poolRead{pass: p, PoolInput: plan.PoolInput{
		Name:      p.out.Target.InCluster().Pool(p.out.Target.PoolID()),
		NewClaim:  p.in.Policy.Update && (p.copied || p.records[shared.AnnotationClaim] == ""),
		Protected: p.object.Protected, Found: p.object.Status.PoolName != "", LastObserved: p.object.Status.LastObserved,
	}}
	p.planWith = func(input plan.Input) (*plan.Plan, error) {
		r.Input = input
		r.Running, r.Adopted = cmp.Or(r.Running, r.running), p.adopted(len(r.Members) > 0)
		return plan.ForPool(r.PoolInput)
	}
	p.readMore, p.in.ControlPlane = r.readControlPlane, gke.ControlPlane{}
	err := r.readMembers(ctx, maxAge)
	switch kind := gke.KindOf(err); {
	case kind == gke.NotFound:
		r.ClusterMissing, err = true, nil
	case kind == gke.Autopilot && p.in.Deleting:
		return errNotOurs
	case kind == gke.Autopilot:
		return plan.Stall(plan.InvalidSpec, "%s is an Autopilot cluster, whose nodes GKE manages itself; use a Standard cluster, or delete this NodePool", r.Name.ClusterName)
	case err != nil:
		return fmt.Errorf("cannot read the node pool: %w", err)
	case len(r.Members) == 0:
		err = errors.Join(r.readClusterZones(ctx), p.readNewMachine(ctx))
	default:
		err = errors.Join(r.readSizes(ctx, maxAge), r.readOperation(ctx, maxAge), p.readNewMachine(ctx, r.Members...))
		r.readShortages(ctx)
		if m := r.Members[0]; err == nil && m.Status != gke.StatusProvisioning && m.Status != gke.StatusStopping && !p.in.Deleting {
			p.in.Upgrade = p.GKE.UpgradeInfo(ctx, r.Name.ClusterName.Pool(m.Name), m.Version)
		}
	}
	for _, m := range r.Members {
		if m.Name != r.Name.Pool {
			p.names = append(p.names, r.Name.ClusterName.Pool(m.Name))
		}
	}
	if len(r.Members) > 0 {
		p.learnProjectID(r.Members[0].JSON)
	}
	p.out.Fingerprint = r.fingerprint()
	return err
}

func (r *poolRead) readMembers(ctx context.Context, maxAge time.Duration) error {
	// One get is enough to read one ordinary pool afresh.
	if maxAge == gke.Fresh && r.alone(ctx) {
		pool, err := r.GKE.Pool(ctx, r.Name)
		if gke.KindOf(err) != gke.NotFound {
			if err == nil {
				r.Members = []*gke.Pool{pool}
			}
			return err
		}
	}
	pools, err := r.GKE.Pools(ctx, r.Name.ClusterName, maxAge)
	if err != nil {
		return err
	}
	if r.Listed, r.Members = pools, plan.Members(pools, r.Name.Pool); len(r.Members) > 0 || maxAge != gke.Fresh {
		return nil
	}
	// Only a 404 proves an absence.
	for _, name := range slices.Compact([]string{r.Name.Pool, r.lastName()}) {
		pool, err := r.GKE.Pool(ctx, r.Name.ClusterName.Pool(name))
		if gke.KindOf(err) == gke.NotFound && !gke.IsClusterMissing(err) {
			continue
		}
		if err != nil {
			return err
		}
		found := plan.Members([]*gke.Pool{pool}, r.Name.Pool)
		if len(found) == 0 {
			// Creating another would leave this one running with no owner.
			return plan.Stall(plan.CannotObserve, "%s has lost its resource labels %s and %s; restore them", name, shared.LabelLineage, shared.LabelGeneration)
		}
		r.Members = append(r.Members, found...)
	}
	return nil
}

// alone reports whether the pool is known to have no other member, and to be
// about to get none.
func (r *poolRead) alone(ctx context.Context) bool {
	if r.in.Deleting || r.object.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete || r.object.Status.Replacement != nil {
		return false
	}
	pools, err := r.GKE.Pools(ctx, r.Name.ClusterName, r.SharedAge)
	members := plan.Members(pools, r.Name.Pool)
	return err == nil && len(members) == 1 && members[0].Name == r.Name.Pool
}

// lastName is the name that the pool had in GKE when we last saw it.
func (r *poolRead) lastName() string {
	if name := r.object.Status.PoolName; plan.IsSuccessorName(name, r.Name.Pool) {
		return name
	}
	return r.Name.Pool
}

func (r *poolRead) readClusterZones(ctx context.Context) error {
	if r.in.Deleting || !r.in.Policy.Create || !plan.NeedsClusterZones(r.in.Spec) {
		return nil
	}
	cluster, err := r.GKE.Cluster(ctx, r.Name.ClusterName, r.SharedAge)
	if err != nil {
		return fmt.Errorf("cannot read the cluster's zones: %w", err)
	}
	doc, err := cluster.Doc()
	r.ClusterZones = len(doc.Items("locations"))
	return err
}

func (r *poolRead) readControlPlane(ctx context.Context, maxAge time.Duration) error {
	// A control plane only moves forward, so a shared read is safe to act on.
	cluster, err := r.GKE.Cluster(ctx, r.Name.ClusterName, max(maxAge, r.SharedAge))
	if err != nil {
		return fmt.Errorf("cannot read the control plane's version: %w", err)
	}
	r.in.ControlPlane, r.in.Upgrade.ControlPlaneVersion = cluster.ControlPlane, cluster.ControlPlane.Version

	if !r.in.Disruption.FollowControlPlane || len(r.Members) == 0 || r.Members[0].Version == cluster.ControlPlane.Version {
		return nil
	}
	if r.Exclusions, err = cluster.Exclusions(r.Members[0]); err != nil {
		return fmt.Errorf("cannot read the cluster's maintenance exclusions: %w", err)
	}
	return r.readClusterObject(ctx)
}

// readShortages asks why a group that nothing is being done to lacks machines. It only adds to status, so it may fail.
func (r *poolRead) readShortages(ctx context.Context) {
	for _, m := range r.Members {
		for _, group := range m.Groups {
			if !r.Sizes[group].Unstable || m.Working() {
				continue
			}
			if r.GroupErrors == nil {
				r.GroupErrors = map[gke.GroupName]gke.GroupError{}
			}
			r.GroupErrors[group], _ = r.GKE.GroupError(ctx, group, r.SharedAge)
		}
	}
}

// readSizes fails only if the answer is on its way. Without Compute we go on,
// and show the size as unknown.
func (r *poolRead) readSizes(ctx context.Context, maxAge time.Duration) error {
	var groups []gke.GroupName
	for _, m := range r.Members {
		groups = append(groups, m.Groups...)
	}
	// A zone's list is large, so it is not read more often for one busy pool.
	// Nor does an edit wait for the next one, which can take seconds.
	switch {
	case maxAge == gke.Fresh:
	case r.object.Edited:
		maxAge = 2 * r.SharedAge
	default:
		maxAge = r.SharedAge
	}
	if r.Sizes, r.SizeErr = r.GKE.GroupSizes(ctx, groups, maxAge); gke.KindOf(r.SizeErr) == gke.Pending {
		return r.SizeErr
	}
	r.Machines = map[string]plan.Machine{}
	for _, m := range r.Members {
		if len(m.Groups) == 0 || m.MachineType == "" {
			continue
		}
		machine, err := r.GKE.Machine(ctx, m.Groups[0].Project, m.Groups[0].Zone, m.MachineType)
		if gke.KindOf(err) == gke.Pending {
			return err
		}
		r.Machines[m.Name] = plan.Machine{Machine: machine, Err: err}
	}
	return nil
}

// readOperation looks for work that the journal does not know of.
func (r *poolRead) readOperation(ctx context.Context, maxAge time.Duration) error {
	// A replacement always needs the list, since a pool's status trails its operation.
	if r.in.Running != nil || (len(r.Members) == 1 && !r.Members[0].Working()) {
		return nil
	}
	ops, err := r.GKE.Operations(ctx, r.Name.ClusterName, maxAge)
	if err != nil && len(r.Members) > 1 {
		return fmt.Errorf("cannot read the pool's operations: %w", err)
	}
	var names []string
	for _, m := range r.Members {
		names = append(names, m.Name)
	}
	r.running = firstRunning(ops, names...)
	return nil
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint covers the common case only: one pool, and all of it known.
func (r *poolRead) fingerprint() uint64 {
	if len(r.Members) != 1 || len(r.Machines) != 1 || r.Machines[r.Members[0].Name].Err != nil || r.SizeErr != nil || r.running != nil || r.GroupErrors != nil {
		return 0
	}
	if r.in.NewMachine.Err != nil {
		// Compute may come to have the machine type, which no read of the pool would show.
		return 0
	}
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	_, _ = h.Write(r.Members[0].JSON)
	maphash.WriteComparable(&h, r.in.Upgrade)
	for _, group := range r.Members[0].Groups {
		size, known := r.Sizes[group]
		maphash.WriteComparable(&h, size)
		maphash.WriteComparable(&h, known)
	}
	return h.Sum64()
}
