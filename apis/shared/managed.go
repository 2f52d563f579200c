package shared

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

// Managed is a NodePool or Cluster in a version that is reconciled. It lets one
// controller body serve both scopes, whose generated types differ.
// +kubebuilder:object:generate=false
type Managed interface {
	resource.Managed

	// Parameters returns pointers to forProvider and initProvider, for JSON
	// encoding and decoding.
	Parameters() (forProvider, initProvider any)
	// Observation returns a pointer to status.atProvider, likewise.
	Observation() any
	// StatusValue returns a pointer to the whole status, likewise.
	StatusValue() any
	// SharedStatus returns the status fields that both kinds have.
	SharedStatus() *Status
	// CrossplaneStatus returns the status fields that every managed resource has, such as its conditions.
	CrossplaneStatus() *xpv2.ManagedResourceStatus
	// ObservedID returns status.atProvider.id.
	ObservedID() string
	// ObservedVersion returns the version in status.atProvider: a pool's, or a cluster's control plane's.
	ObservedVersion() string
}

// Cluster is a Cluster of either scope.
// +kubebuilder:object:generate=false
type Cluster interface {
	Managed

	// GetClusterDisruption returns spec.disruption, which may be nil.
	GetClusterDisruption() *ClusterDisruption
}

// NodePool is a NodePool of either scope.
// +kubebuilder:object:generate=false
type NodePool interface {
	Managed

	// GetDisruption returns spec.disruption, which may be nil.
	GetDisruption() *Disruption
	// SharedPoolStatus returns the status fields that only pools have.
	SharedPoolStatus() *PoolStatus
}

// DisruptionOf returns an object's spec.disruption, of which a Cluster has only a part.
func DisruptionOf(mg Managed) Disruption {
	if pool, ok := mg.(NodePool); ok && pool.GetDisruption() != nil {
		return *pool.GetDisruption()
	}
	if cluster, ok := mg.(Cluster); ok && cluster.GetClusterDisruption() != nil {
		d := cluster.GetClusterDisruption()
		return Disruption{Budgets: d.Budgets, MaxRollAttempts: d.MaxRollAttempts, Workloads: d.Workloads}
	}
	return Disruption{}
}

// PoolStatusOf returns an object's status, of which a Cluster has only the Status.
func PoolStatusOf(mg Managed) PoolStatus {
	if pool, ok := mg.(NodePool); ok {
		return *pool.SharedPoolStatus()
	}
	return PoolStatus{Status: *mg.SharedStatus()}
}
