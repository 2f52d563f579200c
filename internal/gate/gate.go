// Package gate is the one way to a write in GKE, or in a cluster. The clients send only an Admitted, and only
// Admit makes one. The gate is a package of its own, so that the compiler holds every caller to that.
//
// Admit puts a step through a list of checks, one for each law. A check that lacks one of its
// facts refuses the step. A caller that forgets a fact therefore stops a write, and never allows one.
package gate

import "github.com/providergke/provider-gke/apis/shared"

// A Law is a rule that every step must keep.
type Law string

// The laws.
const (
	// ByPolicy keeps to managementPolicies, deletionPolicy and a pause.
	ByPolicy Law = "Policy"
	// ByAutoscaler leaves the size of an autoscaled pool to the autoscaler.
	ByAutoscaler Law = "Autoscaler"
	// ByOwnership keeps an object from a resource that may be someone else's.
	ByOwnership Law = "Ownership"
	// ByProtection keeps to deletionProtection.
	ByProtection Law = "Protection"
	// ByHalt keeps a stopped roll from reaching more nodes.
	ByHalt Law = "Halt"
	// ByAcceptance keeps back a change that waits for a person's token.
	ByAcceptance Law = "Acceptance"
	// ByWorkloads keeps back a step that would leave pods nowhere to run.
	ByWorkloads Law = "Workloads"
	// ByBudget keeps to the disruption budgets of the object, and of the NodePools whose nodes it takes out.
	ByBudget Law = "Budget"
	// ByRollout keeps to the RolloutPolicies.
	ByRollout Law = "Rollout"
	// ByMissingFact stands in for the law of a check that lacks a fact, and so cannot judge.
	ByMissingFact Law = "MissingFact"
)

// A check returns what holds a step, or nil if the step keeps the check's law.
type check func(Step, Facts) *Hold

// checks are applied in this order, and the first hold is the answer.
var checks = []check{
	checkPolicy,
	checkAutoscaler,
	checkOwnership,
	checkProtection,
	checkHalt,
	checkAcceptance,
	// This comes before the budgets, so that a person hears of the risk before the window opens.
	checkWorkloads,
	checkBudgets,
	// This comes last, so that a step which could not start anyway asks for no slot.
	checkRollout,
}

// Admit lets a step through, or says what holds it.
func Admit(step Step, facts Facts) (Admitted, *Hold) {
	for _, check := range checks {
		if hold := check(step, facts); hold != nil {
			return Admitted{}, hold
		}
	}

	// The gate fills in the slot, the reasons and the nodes as its checks have counted them, so
	// that the journal and status show what was judged.
	admitted := step.clone()
	admitted.Slot = nil
	if step.Purpose.obeysBudgets() {
		// The checks have made sure that these facts are known.
		sizes, decision := facts.Sizes.value, facts.RolloutDecision.value
		admitted.Slot = decision.slotFor(step, sizes)
		admitted.Reasons = step.reasons()
		admitted.Nodes = step.nodesOut(sizes)
		if admitted.Nodes == UnknownNodes {
			// Status shows only the nodes that are known to be out. The slot keeps UnknownNodes,
			// so a RolloutPolicy still counts the step as exceeding every budget.
			admitted.Nodes = 0
		}
	}
	return Admitted{step: &admitted}, nil
}

// A Hold is the gate's refusal to let a step start.
type Hold struct {
	Law Law
	// Message says what holds the step. It starts with "held", unless Undecided is set.
	Message string

	// BudgetExceeded is set for ByBudget.
	BudgetExceeded

	// SlotRequest and Refusal are set for ByRollout: the slot that the step needs, and the policies' answer.
	SlotRequest shared.SlotRequest
	Refusal     Refusal
	// Undecided is set if the policies have yet to answer. Message then completes "Waiting for".
	Undecided bool
}

func (h *Hold) String() string { return h.Message }
