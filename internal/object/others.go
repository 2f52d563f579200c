package object

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Manager is a NodePool, as far as the Cluster of its pool must respect it.
type Manager struct {
	// Name is for messages.
	Name                string
	Protected           bool
	FollowsControlPlane bool
	// Stalled is set if the NodePool needs a person.
	Stalled bool
	Budgets []shared.Budget
	// Zones are the nodeLocations of the NodePool's spec.
	Zones []string
}

// AsManager describes a NodePool to its Cluster.
func (o Object) AsManager(name string) Manager {
	return Manager{
		Name:                name,
		Protected:           o.IsProtected(),
		FollowsControlPlane: o.Disruption.FollowControlPlane,
		Stalled:             o.Stalled,
		Budgets:             o.Disruption.Budgets,
		Zones:               fields.AsStrings(o.Spec.For[pathNodeLocations]),
	}
}

// A ClusterObject is a Cluster, as far as the NodePools of its cluster must respect it.
// The zero value stands for a cluster that no object manages.
type ClusterObject struct {
	// Name is for messages.
	Name             string
	MinMasterVersion string
	Fate             ClusterFate
	// DeletionBegun is set once GKE has been asked to delete the cluster. Until then an heir can change the Fate.
	DeletionBegun bool
}

// A ClusterFate says what the deletion of a Cluster object does to its cluster.
type ClusterFate uint8

// The fates of a cluster.
const (
	// ClusterStays is for an object that is not deleted, may not delete its cluster, or has an heir.
	ClusterStays ClusterFate = iota
	// ClusterProtected is for an object that would delete its cluster, but for deletionProtection.
	ClusterProtected
	// ClusterGoes is for an object that is to delete its cluster, unless an heir comes first or a protected pool holds it back.
	ClusterGoes
)

// AsClusterObject describes a Cluster to its NodePools. hasHeir is set if the Cluster is only
// being renamed, which says nothing of what is meant for the pools.
func (o Object) AsClusterObject(name string, hasHeir bool) ClusterObject {
	described := ClusterObject{Name: name, MinMasterVersion: o.Spec.For.Text(pathMinMasterVersion)}
	if o.Deleting {
		j, _ := journal.Parse(journal.Recall(o.UID, o.Annotations, o.Status.Status)[shared.AnnotationJournal]) // A damaged journal counts as none.
		described.DeletionBegun = j.DeletionBegun()
	}
	switch {
	case !o.Deleting, !o.Policy.Delete, hasHeir:
		described.Fate = ClusterStays
	case o.IsProtected():
		described.Fate = ClusterProtected
	default:
		described.Fate = ClusterGoes
	}
	return described
}
