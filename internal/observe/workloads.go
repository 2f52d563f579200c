package observe

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/workload"
)

// ClusterAPI is what a read asks of the clusters' Kubernetes APIs. Package workload/client documents the methods.
type ClusterAPI interface {
	Census(ctx context.Context, cluster gke.ClusterName, request workload.CensusRequest) (workload.Census, error)
	Summary(ctx context.Context, cluster gke.ClusterName, epoch string, maxAge time.Duration) (*workload.Summary, error)
	Vitals(ctx context.Context, cluster gke.ClusterName, question health.Question, maxAge time.Duration) (*health.Vitals, error)
	MayDrain(cluster gke.ClusterName) bool
	DrainView(ctx context.Context, cluster gke.ClusterName, question drain.Question) (*drain.View, error)
}

// These say how many polls a count of the Nodes serves for while GKE is at work on no pool. A
// visit to a cluster costs as much CPU as three polls of it, mostly for the new connection.
const (
	// pollsOfSettledCensus is for a count that agrees with Compute's, and has only Ready Nodes.
	pollsOfSettledCensus = 30
	// pollsOfCensus is for any other count, and for a failure.
	pollsOfCensus = 10
)

// polls returns the length of so many polls. SharedAge is nine tenths of one.
func (r Reader) polls(count int) time.Duration { return time.Duration(count) * r.SharedAge * 10 / 9 }

// A Sight is what a cluster's Nodes show of an object's pools. The zero value is that of a cluster that was not asked.
type Sight struct {
	// Access is Ok, Unreachable or Forbidden, and Problem says why it is not Ok.
	Access  shared.WorkloadAccess
	Problem string
	// Answered is set if the cluster has listed its Nodes, even if they were too many.
	Answered bool
	// Pending is set if the cluster has yet to answer. Access is then the one in the object's status, if any.
	Pending bool
	// MayDrain is set if the credentials may cordon Nodes and evict pods.
	MayDrain bool

	// Cohorts are the Nodes of each backing pool, or of a Cluster's default pool, by the pool's name.
	Cohorts map[string][]workload.Cohort
	// OtherMachines has the sizes of the machine types that Nodes have and their pool has not.
	OtherMachines map[string]Machine
}

// Workloads are what a change is judged by. Reader.ReadWorkloads adds them to a snapshot.
type Workloads struct {
	// Summary is nil if the cluster could not be read. Access and Problem then say why.
	Summary *workload.Summary
	Access  shared.WorkloadAccess
	Problem string

	// Pools are all pools of the cluster. They have no Sizes, so only Nodes that are there count as room.
	Pools []workload.Pool
	// Machines has the size of the machine type that the spec asks for, and of those of the pools, where Compute tells.
	Machines map[string]gke.Machine
	// Busy has the type of the operation, or else the status, of each pool that GKE is at work on, by the pool's name.
	Busy map[string]string
	// ScaleUpErrors has the newest error of each pool that waits for machines, by the pool's name.
	ScaleUpErrors map[string]gke.GroupError
	// AutoProvisioning is set if GKE may create pools by itself.
	AutoProvisioning bool
	// AssumesDrain is set by a forecast if the provider may drain. Its drains then count as over at once.
	AssumesDrain bool
	// Fit, if set, judges each step in the place of workload.Fit and the Summary. A forecast sets it.
	Fit func(before, after []workload.Pool, options workload.Options) ([]workload.Impact, error)
}

// A new object waits only briefly for its first sight of a cluster. Many clusters have no route
// from the provider, and their passes would otherwise all wait for the timeout together.
const (
	briefPatience = 750 * time.Millisecond
	fullPatience  = time.Hour
)

// asksClusterAPI reports whether the cluster's API may be read at all.
func (r *reading) asksClusterAPI() bool {
	return r.ClusterAPI != nil && r.Object.Disruption.WorkloadChecks() != shared.ChecksNever
}

// readSight counts the Nodes of the object's pools. It fails only if an answer that the plan needs is on its way.
func (r *reading) readSight(ctx context.Context) error {
	pools, isVisible := r.poolsInSight()
	if !isVisible || !r.asksClusterAPI() {
		return nil
	}
	request := workload.CensusRequest{MaxAge: r.polls(pollsOfSettledCensus), Pools: make(map[string]string, len(pools)), Patience: briefPatience}
	for _, pool := range pools {
		request.Pools[pool.Name] = r.stateOfNodes(pool)
		if pool.IsBusy() {
			request.MaxAge = r.SharedAge
		}
	}
	if r.NodesHaveChanged {
		request.MaxAge = gke.Fresh
	}
	var shown shared.WorkloadAccess
	if status := r.Object.Status.Workloads; status != nil {
		shown = status.Access
	}
	switch {
	case shown == shared.AccessUnreachable, shown == shared.AccessForbidden:
		request.Patience = 0
	case r.HasSeenCluster, shown == shared.AccessOk:
		request.Patience = fullPatience
	}

	census, err := r.ClusterAPI.Census(ctx, r.Target.InCluster(), request)
	isSettled := err == nil && r.isSettled(census)
	if !isSettled && ifPending(err) == nil && request.MaxAge > r.polls(pollsOfCensus) {
		request.MaxAge = r.polls(pollsOfCensus)
		census, err = r.ClusterAPI.Census(ctx, r.Target.InCluster(), request)
	}
	switch {
	case gke.KindOf(err) == gke.Pending && request.Patience == fullPatience:
		return err
	case gke.KindOf(err) == gke.Pending:
		r.snapshot.Sight = Sight{Access: shown, Pending: true}
		return nil
	case err != nil:
		r.snapshot.Sight = Sight{Access: accessOf(err), Problem: err.Error(), Answered: errors.Is(err, workload.ErrTooLarge)}
		return nil
	}
	r.snapshot.Sight = Sight{Access: shared.AccessOk, Answered: true, Cohorts: make(map[string][]workload.Cohort, len(pools))}
	r.snapshot.Sight.MayDrain = r.ClusterAPI.MayDrain(r.Target.InCluster())
	for _, pool := range pools {
		r.snapshot.Sight.Cohorts[pool.Name] = census[pool.Name]
		if err := r.readOtherMachines(ctx, pool); err != nil {
			return err
		}
	}
	return nil
}

// isSettled reports whether each backing pool has one Ready Node for each of its machines.
func (r *reading) isSettled(census workload.Census) bool {
	for _, pool := range r.snapshot.BackingPools {
		var nodes, ready int64
		for _, cohort := range census[pool.Name] {
			nodes += cohort.Nodes
			ready += cohort.Ready
		}
		if ready != nodes || nodes != r.snapshot.RunningNodes(pool) {
			return false
		}
	}
	return true
}

// poolsInSight returns the pools whose Nodes the object looks at, and whether it looks at its cluster at all.
func (r *reading) poolsInSight() (_ []*gke.Pool, isVisible bool) {
	s := &r.snapshot
	if s.Cluster == nil {
		return s.BackingPools, len(s.BackingPools) > 0
	}
	if s.Cluster.Autopilot || s.Cluster.Status == gke.StatusProvisioning || r.Object.Deleting {
		return nil, false
	}
	if pool := s.DefaultPool(); pool != nil && len(s.Managers[DefaultPool]) == 0 {
		return []*gke.Pool{pool}, true
	}
	return nil, true
}

// stateOfNodes describes a pool for workload.CensusRequest. It leaves the size out, or a cluster whose
// autoscaler is at work would have its Nodes read at every poll.
func (r *reading) stateOfNodes(pool *gke.Pool) string {
	if r.Object.IsPool() && r.snapshot.SizeErr == nil && r.snapshot.RunningNodes(pool) == 0 {
		return ""
	}
	return strings.Join([]string{pool.Status, pool.Phase, pool.Version, pool.MachineType, pool.ImageType, pool.DiskType}, " ")
}

func (r *reading) readOtherMachines(ctx context.Context, pool *gke.Pool) error {
	sight := &r.snapshot.Sight
	for _, cohort := range sight.Cohorts[pool.Name] {
		if cohort.MachineType == "" || strings.EqualFold(cohort.MachineType, pool.MachineType) || len(pool.Groups) == 0 {
			continue
		}
		machine, err := r.GKE.Machine(ctx, pool.Groups[0].Project, pool.Groups[0].Zone, cohort.MachineType)
		if ifPending(err) != nil {
			return err
		}
		if sight.OtherMachines == nil {
			sight.OtherMachines = map[string]Machine{}
		}
		sight.OtherMachines[cohort.MachineType] = Machine{Machine: machine, Err: err}
	}
	return nil
}

func accessOf(err error) shared.WorkloadAccess {
	if gke.KindOf(err) == gke.Denied {
		return shared.AccessForbidden
	}
	return shared.AccessUnreachable
}

// hash adds what a sight shows of one pool to a fingerprint.
func (s Sight) hash(h *maphash.Hash, pool string) {
	maphash.WriteComparable(h, s.Access)
	maphash.WriteComparable(h, s.MayDrain)
	for _, cohort := range s.Cohorts[pool] {
		maphash.WriteComparable(h, cohort)
		maphash.WriteComparable(h, s.OtherMachines[cohort.MachineType].Machine)
	}
}

// ReadWorkloads returns a snapshot with its Workloads, and with the Sight that reading those gives. The
// request's MaxAge applies to the other pools, and podsAge to the pods. A cluster that cannot be read is no error.
func (r Reader) ReadWorkloads(ctx context.Context, snapshot Snapshot, request Request, podsAge time.Duration) (Snapshot, error) {
	request.NodesHaveChanged = false
	reading := &reading{Reader: r, Request: request, snapshot: snapshot}
	if err := reading.readWorkloads(ctx, podsAge); err != nil {
		return Snapshot{}, err
	}
	if err := reading.readSight(ctx); err != nil {
		return Snapshot{}, err
	}
	if err := reading.readDrain(ctx); err != nil {
		return Snapshot{}, err
	}
	return reading.snapshot, nil
}

func (r *reading) readWorkloads(ctx context.Context, podsAge time.Duration) error {
	name := r.Target.InCluster()
	// The operations are read first. An operation that ends afterwards then counts as running,
	// and the pods are never older than an operation that counts as over.
	var ops []*gke.Operation
	if r.snapshot.Sight.Access == shared.AccessOk {
		var err error
		if ops, err = r.GKE.Operations(ctx, name, r.MaxAge); err != nil {
			return fmt.Errorf("cannot read the cluster's operations: %w", err)
		}
	}
	summary, err := r.ClusterAPI.Summary(ctx, name, epochOf(ops), podsAge)
	if ifPending(err) != nil {
		return err
	}
	if err != nil {
		r.snapshot.Workloads = &Workloads{Access: accessOf(err), Problem: err.Error()}
		return nil
	}
	if r.snapshot.Sight.Access != shared.AccessOk {
		// The cluster has only now come into sight, so the operations have not been read.
		r.snapshot.Sight.Access = shared.AccessOk
		return r.readWorkloads(ctx, podsAge)
	}

	cluster, err := r.GKE.Cluster(ctx, name, r.MaxAge)
	if err != nil {
		return fmt.Errorf("cannot read the cluster's pools: %w", err)
	}
	doc, err := cluster.Doc()
	if err != nil {
		return err
	}
	found := &Workloads{
		Summary: summary, Access: shared.AccessOk, Machines: map[string]gke.Machine{}, Busy: busyPools(cluster.Pools, ops),
		AutoProvisioning: doc.Flag("autoscaling.enableNodeAutoprovisioning"),
	}
	if found.ScaleUpErrors, err = ScaleUpErrors(ctx, r.GKE, cluster.Pools, r.SharedAge); err != nil {
		return err
	}
	r.snapshot.Workloads = found
	if r.snapshot.Cluster != nil && r.snapshot.Sizes == nil {
		// A baseline counts the machines that have no Node.
		r.snapshot.Sizes, r.snapshot.SizeErr = r.GKE.GroupSizes(ctx, groupsOf(cluster.Pools), r.MaxAge)
		if err := ifPending(r.snapshot.SizeErr); err != nil {
			return err
		}
	}
	if wanted := r.snapshot.NewMachine; wanted.Zone != "" && wanted.Err == nil {
		if err := r.readMachine(ctx, wanted.Zone, wanted.Type); err != nil {
			return err
		}
	}
	return r.describePools(ctx, cluster.Pools)
}

func (r *reading) describePools(ctx context.Context, pools []*gke.Pool) error {
	found := r.snapshot.Workloads
	for _, pool := range pools {
		doc, err := pool.Doc()
		if err != nil {
			return err
		}
		if len(pool.Groups) > 0 {
			if err := r.readMachine(ctx, pool.Groups[0].Zone, pool.MachineType); err != nil {
				return err
			}
		}
		found.Pools = append(found.Pools, workload.DescribePool(doc, nil, found.Machines[strings.ToLower(pool.MachineType)]))
	}
	return nil
}

// readMachine adds a machine type to the Workloads. The provider also works without access to
// Compute, so this fails only if the answer is on its way.
func (r *reading) readMachine(ctx context.Context, zone, machineType string) error {
	machine, err := r.GKE.Machine(ctx, r.Target.InCluster().Project, zone, machineType)
	if err == nil {
		r.snapshot.Workloads.Machines[strings.ToLower(machineType)] = machine
	}
	return ifPending(err)
}

// epochOf changes whenever one of a cluster's operations ends.
func epochOf(ops []*gke.Operation) string {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, op := range ops {
		if op.Done {
			maphash.WriteComparable(&h, op.Name)
		}
	}
	return fmt.Sprint(h.Sum64())
}

// busyPools goes by the operations too, since a pool's status trails its operation.
func busyPools(pools []*gke.Pool, ops []*gke.Operation) map[string]string {
	busy := map[string]string{}
	for _, pool := range pools {
		if pool.IsBusy() {
			busy[pool.Name] = pool.Status
		}
	}
	for _, op := range ops {
		if !op.Done && op.Pool != "" {
			busy[op.Pool] = op.Type
		}
	}
	return busy
}
