// Package gate is the one way to a GKE write. The client sends only an Admitted,
// and only Admit makes one. It is a package of its own so that the compiler keeps
// the planner to that too.
package gate

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Step is a write that something proposes.
type Step struct {
	Request gke.Request
	Purpose Purpose
	// Nodes is how many nodes an update takes out at once, and Reasons are its
	// names in budgets. The gate counts a deletion's nodes itself.
	Nodes   int64
	Reasons []fields.Reason
	// Paced is set if the pool's upgradeSettings decide how many Nodes those are.
	Paced bool
	// Touches holds, for an update of a cluster, the nodes that it takes out of each pool.
	Touches map[string]int64
	// Changes are the IDs of the disruptive changes that the step makes or prepares,
	// and Replaces the pool that a successor is for. Only RolloutPolicies go by these.
	Changes  []string
	Replaces string
	// Slot is the gate's: what to take from the policies before sending, or nil.
	Slot *shared.SlotRequest

	// Summary gives the values for people. The rest is for the journal.
	Summary       string
	Roll          *journal.Roll
	Calls, Fields []string
	Etag          string
	Rolls         bool
}

// Rules are the facts by which the steps of one object are judged.
type Rules struct {
	Policy Policy
	// Deleting is set once the object has been deleted.
	Deleting bool
	// Own lists the resources that the object has shown to be its own.
	Own []gke.Name
	// Stranger forbids every write: the object has found a resource that may be someone else's.
	Stranger bool
	// Protected forbids the deletion of the object's resource along with it.
	Protected bool
	// Autoscaled is set if the size is the autoscaler's.
	Autoscaled bool
	// Nodes holds the size of each pool, by name, where it is known, and under "" the cluster's.
	Nodes   map[string]int64
	Budgets []shared.Budget
	// Owners are the objects whose budgets a Cluster obeys too.
	Owners []Owner
	// RolloutDecision is nil unless a RolloutPolicy governs the object.
	RolloutDecision *RolloutDecision
	Now             time.Time
}

// An Owner is the NodePool that manages one of a cluster's pools.
type Owner struct {
	Name, Pool string
	Budgets    []shared.Budget
}

// An Admitted is a step that has passed the gate. The zero value is none.
type Admitted struct{ step *Step }

// Step returns the step, or nil.
func (a Admitted) Step() *Step { return a.step }

// A Law is what a step would break.
type Law uint8

// The laws that the gate applies.
const (
	ByPolicy Law = iota + 1
	ByAutoscaler
	ByOwnership
	ByProtection
	ByBudget
	ByRollout
)

// A Hold is the gate's refusal to let a step start.
type Hold struct {
	Law Law
	// BudgetExceeded is set for ByBudget.
	BudgetExceeded
	// The rest is set for ByRollout. Undecided means that the policies have yet to answer.
	SlotRequest shared.SlotRequest
	Refusal     Refusal
	Undecided   bool
}

func (h *Hold) String() string {
	switch h.Law {
	case ByPolicy:
		return "held by managementPolicies, deletionPolicy or a pause"
	case ByAutoscaler:
		return "held, as the autoscaler owns the size"
	case ByOwnership:
		return "held, as nothing shows that the resource is this object's"
	case ByProtection:
		return "held by deletionProtection"
	case ByRollout:
		return h.Refusal.Message
	}
	return h.BudgetExceeded.String()
}

// Admit lets a step through, or says what holds it.
func Admit(step Step, r Rules) (Admitted, *Hold) {
	method, target := step.Request.Method, step.Request.Target
	deletes := method == fields.DeleteNodePool || method == fields.DeleteCluster
	switch {
	case !r.Policy.Allows(step.Purpose), !step.Purpose.covers(method), r.Deleting != step.Purpose.endsResource() && step.Purpose != GiveBack:
		// Without it an object that only observes could change what it watches.
		return Admitted{}, &Hold{Law: ByPolicy}
	case method == fields.SetNodePoolSize && r.Autoscaled:
		// Without it we would drain the nodes that the autoscaler added.
		return Admitted{}, &Hold{Law: ByAutoscaler}
	case r.Stranger, deletes && !slices.Contains(r.Own, target):
		// Without it a namesake could be changed or deleted.
		return Admitted{}, &Hold{Law: ByOwnership}
	case step.Purpose.endsResource() && r.Protected:
		return Admitted{}, &Hold{Law: ByProtection}
	case step.Purpose.endsResource():
		// Whoever deletes the object means its nodes to go.
		return Admitted{&step}, nil
	case step.Purpose == Stop, step.Purpose == RemoveBootstrapPool:
		// A way out of a roll must never wait for a window, nor a cluster to be finished.
		return Admitted{&step}, nil
	case deletes:
		step.Nodes, step.Reasons = UnknownNodes, append(slices.Clip(step.Reasons), fields.ReasonReplacement)
	}
	disrupted := r.clip(step.Request.Target.PoolID(), step.Nodes)
	if step.Replaces != "" {
		disrupted = r.clip(step.Replaces, UnknownNodes)
	}
	var over *BudgetExceeded
	if step.Nodes, over = r.weigh(r.Budgets, step.Reasons, step.Request.Target.PoolID(), step.Nodes); over != nil {
		over.Whole, over.Paced = deletes, step.Paced
		return Admitted{}, &Hold{Law: ByBudget, BudgetExceeded: *over}
	}
	for _, owner := range r.Owners {
		if _, over = r.weigh(owner.Budgets, step.Reasons, owner.Pool, step.Touches[owner.Pool]); over != nil {
			over.Owner, over.Paced = owner.Name, step.Paced
			return Admitted{}, &Hold{Law: ByBudget, BudgetExceeded: *over}
		}
	}
	// This comes last, so that a step which could not start anyway asks for no slot.
	if step.Slot = r.RolloutDecision.demand(step, disrupted); step.Slot != nil && !r.RolloutDecision.Grant.Covers(*step.Slot) {
		return Admitted{}, r.RolloutDecision.hold(*step.Slot)
	}
	return Admitted{&step}, nil
}
