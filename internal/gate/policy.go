package gate

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// A Policy is what an object's managementPolicies, deletionPolicy and pause allow.
type Policy struct {
	Create, Update, Delete bool
	// Orphan is set if deletionPolicy is Orphan. Explicit managementPolicies can overrule that for
	// Delete, but such an object still gets no replacement.
	Orphan bool
	Paused bool
}

// A Purpose is why a step is proposed. It decides which policies the step needs, and which checks apply.
type Purpose uint8

// The purposes.
const (
	// Create creates the object's resource.
	Create Purpose = iota + 1
	// Update brings fields of the object's resource to the spec's values.
	Update
	// Delete deletes the resource of a deleted object, or cancels a roll that is in the way of that.
	Delete
	// Replace creates a successor, or prepares or makes the deletion of either pool of a replacement.
	Replace
	// RestoreAutoscaler turns on an autoscaler that a replacement has stopped, even for a deleted object.
	RestoreAutoscaler
	// RemoveBootstrapPool deletes the pool that GKE needed in order to create a cluster, which finishes that creation.
	RemoveBootstrapPool
	// RemoveDefaultPool deletes a cluster's first pool at some later time, when it may have pods.
	RemoveDefaultPool
	// Collect deletes a pool whose object is gone.
	Collect
	// Steer cancels a roll, rolls it back, or ends its blue-green soak.
	Steer
	// PrepareDeletion drains a pool that is about to be deleted, or makes it respect PodDisruptionBudgets.
	PrepareDeletion
	// PrepareCollection makes a pool whose object is gone respect PodDisruptionBudgets.
	PrepareCollection
	// DrainBack takes the pods off a successor that is no longer wanted.
	DrainBack
	// ReleaseNodes gives back Nodes that a drain has taken out, even for a deleted object, or keeps Nodes for the pods to come.
	ReleaseNodes
)

func (p Purpose) in(purposes ...Purpose) bool { return slices.Contains(purposes, p) }

// isForDeletedObject reports whether the step is part of deleting a deleted object's resource.
func (p Purpose) isForDeletedObject() bool { return p.in(Delete, PrepareDeletion) }

// appliesSpecValues reports whether the step can give an existing resource, or its successor, values from the spec.
func (p Purpose) appliesSpecValues() bool { return p.in(Update, Replace) }

// obeysBudgets reports whether budgets and RolloutPolicies apply to the step.
//
// They do not apply when an object is deleted, since whoever deletes it means its nodes to go.
// Nor may the way out of a roll or a drain, or the end of a cluster's creation, wait for a window.
func (p Purpose) obeysBudgets() bool {
	return !p.isForDeletedObject() && !p.in(Steer, DrainBack, ReleaseNodes, RemoveBootstrapPool)
}

// Allows reports whether the policy permits steps of a purpose.
func (p Policy) Allows(purpose Purpose) bool {
	if p.Paused {
		return false
	}
	switch purpose {
	case Create:
		return p.Create
	case Update, RestoreAutoscaler, ReleaseNodes, Steer:
		return p.Update
	case Delete, Collect:
		return p.Delete
	case Replace, DrainBack:
		return p.Create && p.Update && p.Delete && !p.Orphan
	case RemoveBootstrapPool:
		return p.Create || p.Update
	case RemoveDefaultPool, PrepareDeletion, PrepareCollection:
		return p.Update && p.Delete
	}
	return false
}

// covers reports whether a step of the purpose may use a method.
func (p Purpose) covers(method fields.Method) bool {
	switch method {
	case fields.CreateCluster:
		return p == Create
	case fields.CreateNodePool:
		return p.in(Create, Replace)
	case fields.DeleteCluster:
		return p == Delete
	case fields.DeleteNodePool:
		return p.in(Delete, Replace, RemoveBootstrapPool, RemoveDefaultPool, Collect)
	case fields.CancelOperation:
		return p.in(Steer, Delete)
	case fields.RollbackNodePool, fields.CompleteUpgrade:
		return p == Steer
	case fields.UpdateNodePool:
		return p.in(Update, Replace, PrepareDeletion, PrepareCollection)
	case fields.SetNodePoolAutoscaling:
		return p.in(Update, Replace, RestoreAutoscaler, DrainBack, PrepareDeletion)
	case fields.CordonNodes, fields.EvictPods:
		return p.in(Replace, DrainBack, PrepareDeletion)
	case fields.ReleaseNodes:
		return p == ReleaseNodes
	}
	return p.in(Update, Replace)
}
