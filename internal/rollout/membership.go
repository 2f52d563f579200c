package rollout

import (
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
)

// The paths that this package must know by name.
const (
	pathControlPlaneVersion = "minMasterVersion"
	pathNodeVersion         = "version"
	pathNodeCount           = "nodeCount"
)

// Governs reports whether an object is a member of the policy. A namespaced object
// is a member only if the policy lists its namespace. Otherwise any tenant could
// label a pool as a canary and so prove a value, or take the policy's slots.
func (p *Policy) Governs(namespace string, objectLabels map[string]string) bool {
	inScope := namespace == "" || slices.Contains(p.Spec.Namespaces, namespace) || slices.Contains(p.Spec.Namespaces, v1alpha1.AllNamespaces)
	return inScope && p.selects(objectLabels)
}

// Labelled is what membership goes by.
type Labelled interface {
	GetNamespace() string
	GetLabels() map[string]string
}

// Governing returns the names of the policies that govern any of some objects. A NodePool obeys its
// own. A Cluster obeys its own and those of its cluster's NodePools, so pass them all.
func Governing[Object Labelled](policies []*Policy, objects ...Object) []string {
	var names []string
	for _, p := range policies {
		if slices.ContainsFunc(objects, func(o Object) bool { return p.Governs(o.GetNamespace(), o.GetLabels()) }) {
			names = append(names, p.Name)
		}
	}
	return names
}

// IsStopped reports whether an object is a member of a stop that is in force.
func IsStopped(policies []*Policy, namespace string, objectLabels map[string]string) bool {
	return slices.ContainsFunc(policies, func(p *Policy) bool { return p.CancelsRolls() && p.Governs(namespace, objectLabels) })
}

// StageForValue returns the index of the stage in which an object takes a value of a path. pools are, for a
// Cluster, the NodePools of its cluster. It returns false if the policy does not govern that value.
func (p *Policy) StageForValue(object Labelled, pools []Labelled, path string) (int, bool) {
	m := stagedMember{isGuest: true}
	if p.Governs(object.GetNamespace(), object.GetLabels()) {
		m = stagedMember{stage: p.StageOf(object.GetLabels())}
	}
	for _, pool := range pools {
		if p.Governs(pool.GetNamespace(), pool.GetLabels()) {
			m.pools = append(m.pools, stagedMember{stage: p.StageOf(pool.GetLabels())})
		}
	}
	return m.stageFor(path), m.counts(path)
}

// A stagedMember is a member or a guest, with its place in one policy.
type stagedMember struct {
	*Member
	// stage is the index of its stage. A guest has none, and so has 0.
	stage   int
	isGuest bool
	// pools are, for a Cluster, the members that are pools of its cluster.
	pools []stagedMember
}

// findMembers finds the members and the guests.
func (f *fleet) findMembers(objects []*Member) {
	poolsByCluster := map[string][]stagedMember{}
	for _, m := range objects {
		switch {
		case f.Governs(m.Namespace, m.Labels):
			member := stagedMember{Member: m, stage: f.StageOf(m.Labels)}
			f.members = append(f.members, member)
			if !m.isCluster() && m.Cluster != "" {
				poolsByCluster[m.Cluster] = append(poolsByCluster[m.Cluster], member)
			}
		case f.unlistedNamespace == "" && f.selects(m.Labels):
			f.unlistedNamespace = m.Namespace
		}
	}

	for i := range f.members {
		m := &f.members[i]
		if m.isCluster() {
			m.pools = poolsByCluster[m.Cluster]
		}
		f.staged[m.UID] = *m
		mayHideAnEdit := !m.reportIsCurrent() && !m.Deleting
		if mayHideAnEdit && f.unreported[m.stage] == nil {
			f.unreported[m.stage] = m.Member
		}
	}

	for _, m := range objects {
		_, isMember := f.staged[m.UID]
		if pools := poolsByCluster[m.Cluster]; m.isCluster() && !isMember && len(pools) > 0 {
			guest := stagedMember{Member: m, isGuest: true, pools: pools}
			f.guests = append(f.guests, guest)
			f.staged[m.UID] = guest
		}
	}
}

// governed returns the members, and then the guests.
func (f *fleet) governed() []stagedMember {
	if len(f.guests) == 0 {
		return f.members
	}
	return slices.Concat(f.members, f.guests)
}

// share returns the part of a request that the policy counts. It returns false for a guest's
// request that takes no node out of a member's pool.
func (m stagedMember) share(request shared.SlotRequest) (shared.SlotRequest, bool) {
	byPool := request.Pools
	// A slot is stored in the policy's status, which must not grow with the pools of a cluster.
	request.Pools = nil
	if !m.isGuest {
		return request, true
	}

	request.Nodes = 0
	for name, nodes := range byPool {
		if slices.ContainsFunc(m.pools, func(pool stagedMember) bool { return slices.Contains(pool.PoolNames, name) }) {
			request.Nodes = min(request.Nodes+nodes, gate.UnknownNodes)
		}
	}
	return request, request.Nodes > 0
}

// stageFor returns the stage in which the object takes a value of a path. A Cluster's setting for all
// its pools goes with the latest of those, or a canary Cluster could rebuild prod's nodes.
func (m stagedMember) stageFor(path string) int {
	if len(m.pools) == 0 || !reachesAllPools(path) {
		return m.stage
	}
	return m.latestStage()
}

// latestStage returns the latest of the stages of an object and of its pools.
func (m stagedMember) latestStage() int {
	stage := m.stage
	for _, pool := range m.pools {
		stage = max(stage, pool.stage)
	}
	return stage
}

// counts reports whether the policy follows the object's value of a path. A guest's
// control plane and default pool are none of its business, and prove nothing.
func (m stagedMember) counts(path string) bool { return !m.isGuest || reachesAllPools(path) }

// reachesAllPools reports whether a Cluster's field can take nodes out of any of its pools.
func reachesAllPools(path string) bool {
	row := fields.Cluster().Row(path)
	return row != nil && !row.OfDefaultPool && row.Effect != fields.Replace && path != pathControlPlaneVersion
}
