// Package observe reads all that one plan needs, from GKE and from the other objects, and returns
// it as one Snapshot. It decides what to read beforehand, from the object and the resource. A plan
// can ask for only one thing more, which is the cluster's pods.
package observe

import (
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
)

// DefaultPool is the name that GKE gives a cluster's first pool.
const DefaultPool = "default-pool"

// A Snapshot is what one read has found. Nothing may change it afterwards, since its pools and
// its cluster are shared with the reads of other objects.
type Snapshot struct {
	// Target is the resource that was asked for. A pool's is under its external name.
	Target gke.Name
	// ProjectID is the ID of a project that Target names by its number, if GKE's answer shows it.
	ProjectID string
	// Operation is a running operation on the resource that the journal does not know of.
	Operation *gke.Operation
	// Upgrade holds what GKE says of upgrades and support. It only adds to status.
	Upgrade gke.UpgradeInfo
	// ControlPlane is nil if it was not read. For a pool, readsControlPlane says when it is.
	ControlPlane *gke.ControlPlane
	// ClusterExclusions are the cluster's maintenance exclusions. They are nil unless a RolloutPolicy has asked for them.
	ClusterExclusions []gke.Exclusion
	// NewMachine is a machine type that the spec asks for and no pool has yet, with Compute's answer.
	NewMachine NewMachine

	// Sight is what the cluster's Nodes show.
	Sight Sight
	// Workloads is nil unless a plan has asked for it, since reading the pods is costly.
	Workloads *Workloads
	// Look is taken while the journal has a watch that has yet to reach its verdict.
	Look Look
	// Drain is read while our own drain is under way, or may begin.
	Drain DrainSight

	// Sizes holds the instance groups that could be read, and SizeErr says why others could not.
	// For a Cluster they are read only if a budget or a RolloutPolicy may need them.
	Sizes   map[gke.GroupName]gke.GroupSize
	SizeErr error

	// The fields from here to ClusterObject are for a NodePool.

	// BackingPools are the pools that answer to the external name, oldest first: one, or two
	// during a replacement. If the read was fresh, an empty list rests on a 404.
	BackingPools []*gke.Pool
	// Listed are all pools of the cluster, if they were listed.
	Listed []*gke.Pool
	// ClusterMissing is set if the cluster itself was not found.
	ClusterMissing bool
	// Machines holds the machine type of each backing pool, by the pool's name.
	Machines map[string]Machine
	// GroupErrors holds the newest error of each instance group that lacks machines.
	GroupErrors map[gke.GroupName]gke.GroupError
	// ClusterZones is the number of the cluster's zones. It is read for a new pool whose size depends on it.
	ClusterZones int
	// Exclusions are read for a pool that follows its control plane and is behind it.
	Exclusions []gke.Exclusion
	// ClusterObject is read for such a pool too, and for a deleted NodePool.
	ClusterObject object.ClusterObject

	// The last two fields are for a Cluster.

	// Cluster is nil if GKE has answered 404.
	Cluster *gke.Cluster
	// Managers holds the NodePools of each of the cluster's pools, by the pool's name.
	// It is nil if they were not looked up.
	Managers map[string][]object.Manager
}

// A Machine is the size of a machine type, or why that is unknown.
type Machine struct {
	gke.Machine
	Err error
}

// PoolName returns the full name of one of the pools in the target's cluster.
func (s Snapshot) PoolName(pool *gke.Pool) gke.PoolName { return s.Target.InCluster().Pool(pool.Name) }

// DefaultPool returns the default pool of a Cluster's cluster, or nil.
func (s Snapshot) DefaultPool() *gke.Pool {
	if s.Cluster == nil || s.Cluster.Autopilot {
		return nil
	}
	at := slices.IndexFunc(s.Cluster.Pools, func(pool *gke.Pool) bool { return pool.Name == DefaultPool })
	if at < 0 {
		return nil
	}
	return s.Cluster.Pools[at]
}

// NoFingerprint is the fingerprint of a snapshot that cannot be compared with another.
const NoFingerprint = 0

var fingerprintSeed = maphash.MakeSeed()

// Fingerprint lets a poll skip planning: two snapshots of one object have the same fingerprint
// only if they must lead to the same plan.
//
// It covers the common case, which is one pool whose size is known. A snapshot with anything
// else in it has NoFingerprint. That includes any field that is added to Snapshot later.
func (s Snapshot) Fingerprint() uint64 {
	if len(s.BackingPools) != 1 || !reflect.ValueOf(s.withoutCoveredFields()).IsZero() {
		return NoFingerprint
	}
	pool := s.BackingPools[0]
	if machine, read := s.Machines[pool.Name]; !read || machine.Err != nil {
		return NoFingerprint
	}

	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	_, _ = h.Write(pool.JSON) // Writing to a Hash never fails.
	maphash.WriteComparable(&h, s.Upgrade)
	s.Sight.hash(&h, pool.Name)
	for _, group := range pool.Groups {
		size, known := s.Sizes[group]
		maphash.WriteComparable(&h, size)
		maphash.WriteComparable(&h, known)
	}
	return h.Sum64()
}

// withoutCoveredFields clears each field that a fingerprint accounts for.
func (s Snapshot) withoutCoveredFields() Snapshot {
	// These are hashed.
	s.BackingPools, s.Sizes, s.Upgrade, s.Sight = nil, nil, gke.UpgradeInfo{}, Sight{}
	// A plan that workloads hold back is never idle, and the impact of any other goes out of date by the clock.
	s.Workloads = nil
	// These follow from the object and from the pool's JSON.
	s.Target, s.ProjectID, s.Machines = nil, "", nil
	if s.NewMachine.Err == nil {
		s.NewMachine = NewMachine{}
	}
	// The other pools matter only if one has a successor's name. A plan that finds such a pool is never idle.
	s.Listed = nil
	return s
}
