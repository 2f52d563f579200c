package gate

import (
	"fmt"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
)

// checkBudgets refuses a step that takes more nodes out at once than a budget allows now.
func checkBudgets(step Step, facts Facts) *Hold {
	if !step.Purpose.obeysBudgets() {
		return nil
	}
	if !facts.Budgets.known || !facts.Managers.known || !facts.Sizes.known || !facts.Now.known {
		return missing("the budgets that apply")
	}
	sizes := facts.Sizes.value
	demand := demand{sizes: sizes, reasons: step.reasons(), now: facts.Now.value}

	if exceeded := demand.exceeds(facts.Budgets.value, step.Request.Target.PoolID(), step.nodesOut(sizes)); exceeded != nil {
		exceeded.DeletesPool, exceeded.FollowsUpgradeSettings = step.deletes() && step.DrainsAtOnce == 0, step.FollowsUpgradeSettings
		return exceeded.hold()
	}
	// A Cluster's step can take nodes out of several pools, and must fit the budgets of each pool's NodePool.
	for _, manager := range facts.Managers.value {
		nodes := sizes.atMost(manager.Pool, step.Touches[manager.Pool])
		if exceeded := demand.exceeds(manager.Budgets, manager.Pool, nodes); exceeded != nil {
			exceeded.Manager, exceeded.FollowsUpgradeSettings = manager.Name, step.FollowsUpgradeSettings
			return exceeded.hold()
		}
	}
	return nil
}

// A demand is what budgets must know of one step, apart from its nodes.
type demand struct {
	sizes   Sizes
	reasons []fields.Reason
	now     time.Time
}

// exceeds returns the budget that taking so many nodes out of a pool would exceed, or nil.
func (d demand) exceeds(budgets []shared.Budget, pool string, nodes int64) *BudgetExceeded {
	if nodes == 0 {
		return nil
	}
	// A budget may be a percentage of the pool.
	poolSize, known := d.sizes[pool]
	if !known {
		poolSize = budget.UnknownSize
	}
	verdict := budget.Allowance(budgets, d.reasons, poolSize, d.now)
	// UnknownNodes is more than any budget allows, so a step of unknown size passes only if no budget limits it.
	if !verdict.Limited || nodes <= verdict.Allowed {
		return nil
	}

	exceeded := &BudgetExceeded{Verdict: verdict, Needed: nodes}
	if until, opens := budget.Opens(budgets, d.reasons, poolSize, nodes, d.now); opens {
		exceeded.Until = until
	}
	return exceeded
}

// BudgetExceeded describes a budget that allows fewer nodes than a step takes out.
type BudgetExceeded struct {
	// Verdict has the index of the budget in its list, and the nodes that it allows.
	budget.Verdict
	// Manager names the NodePool that has the budget. It is "" if the budget is the object's own.
	Manager string
	// Needed is how many nodes the step takes out, or UnknownNodes.
	Needed int64
	// DeletesPool is set if the step takes out all nodes at once, whatever the upgradeSettings say.
	DeletesPool bool
	// FollowsUpgradeSettings is set if gentler upgradeSettings would take out fewer nodes.
	FollowsUpgradeSettings bool
	// Until is when the step will fit. It is zero if waiting will not help.
	Until time.Time
}

func (b BudgetExceeded) hold() *Hold {
	return &Hold{Law: ByBudget, Message: b.message(), BudgetExceeded: b}
}

func (b BudgetExceeded) message() string {
	heldBy := fmt.Sprintf("held by spec.disruption.budgets[%d]", b.Budget)
	if b.Manager != "" {
		heldBy += " of " + b.Manager
	}
	if b.Problem != "" {
		return heldBy + ", which cannot be applied: " + b.Problem
	}

	allowed := fmt.Sprint(b.Allowed, " nodes")
	if b.Allowed == 1 {
		allowed = "1 node"
	}
	needed := fmt.Sprint(b.Needed)
	if b.Needed == UnknownNodes {
		needed = "an unknown number, as the pool's size cannot be read"
	}
	return fmt.Sprintf("%s until %s: it allows %s out at once and the change takes out %s", heldBy, b.end(), allowed, needed)
}

// end says what ends the hold. It completes "until".
func (b BudgetExceeded) end() string {
	switch {
	case !b.Until.IsZero():
		return b.Until.UTC().Format(time.RFC3339)
	case b.DeletesPool:
		return "the budget allows the whole pool, which runs and is billed until then"
	case b.FollowsUpgradeSettings:
		return "the budget or upgradeSettings change"
	}
	return "the budget changes"
}
