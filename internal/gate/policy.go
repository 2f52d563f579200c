package gate

import "github.com/providergke/provider-gke/internal/fields"

// A Policy is what an object's managementPolicies, deletionPolicy and pause allow.
type Policy struct {
	Create, Update, Delete bool
	// Orphan is the bare deletionPolicy, which explicit management policies
	// overrule in Delete.
	Orphan, Paused bool
}

// A Purpose is why a step is proposed. It decides which policies the step needs.
type Purpose uint8

// The purposes.
const (
	// Create, Update and Delete do so to the object's own resource.
	Create Purpose = iota + 1
	Update
	Delete
	// Replace builds a successor, or prepares or makes the deletion of a member.
	Replace
	// GiveBack turns on an autoscaler that we stopped, even for an object that is going.
	GiveBack
	// RemoveBootstrapPool finishes a cluster's creation.
	RemoveBootstrapPool
	// RemoveDefaultPool deletes a cluster's first pool, which may be in use by now.
	RemoveDefaultPool
	// Collect deletes a pool whose object is gone.
	Collect
	// Stop cancels a roll, rolls it back or ends its soak.
	Stop
	// PrepareDeletion makes a pool that is about to be deleted respect PodDisruptionBudgets.
	PrepareDeletion
)

// endsResource reports whether steps of the purpose are part of deleting the object's resource.
func (p Purpose) endsResource() bool { return p == Delete || p == PrepareDeletion }

// Allows reports whether the policy permits steps of a purpose.
func (p Policy) Allows(purpose Purpose) bool {
	allowed := false
	switch purpose {
	case Create:
		allowed = p.Create
	case Update, GiveBack, Stop:
		allowed = p.Update
	case Delete, Collect:
		allowed = p.Delete
	case Replace:
		allowed = p.Create && p.Update && p.Delete && !p.Orphan
	case RemoveBootstrapPool:
		allowed = p.Create || p.Update
	case RemoveDefaultPool, PrepareDeletion:
		allowed = p.Update && p.Delete
	}
	return allowed && !p.Paused
}

// covers keeps a proposer from deleting or creating under a milder purpose's policies.
func (p Purpose) covers(method fields.Method) bool {
	switch method {
	case fields.CreateCluster:
		return p == Create
	case fields.CreateNodePool:
		return p == Create || p == Replace
	case fields.DeleteCluster:
		return p == Delete
	case fields.DeleteNodePool:
		return p != Create && p != Update && p != GiveBack && p != Stop && p != PrepareDeletion
	case fields.CancelOperation:
		return p == Stop || p == Delete
	case fields.RollbackNodePool, fields.CompleteUpgrade:
		return p == Stop
	case fields.UpdateNodePool:
		return p == Update || p == Replace || p == PrepareDeletion
	case fields.SetNodePoolAutoscaling:
		return p == Update || p == Replace || p == GiveBack
	}
	return p == Update || p == Replace
}
