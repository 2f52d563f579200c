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
	if !step.Purpose.isLimited() {
		return nil
	}
	if !facts.Budgets.known || !facts.Owners.known || !facts.Sizes.known || !facts.Now.known {
		return missing("the budgets that apply")
	}
	sizes := facts.Sizes.value
	scale := scale{sizes: sizes, reasons: step.reasons(), now: facts.Now.value}

	if exceeded := scale.weigh(facts.Budgets.value, step.Request.Target.PoolID(), step.nodesOut(sizes)); exceeded != nil {
		exceeded.DeletesPool, exceeded.Paced = step.deletes(), step.Paced
		return exceeded.hold()
	}
	for _, owner := range facts.Owners.value {
		nodes := sizes.atMost(owner.Pool, step.Touches[owner.Pool])
		if exceeded := scale.weigh(owner.Budgets, owner.Pool, nodes); exceeded != nil {
			exceeded.Owner, exceeded.Paced = owner.Name, step.Paced
			return exceeded.hold()
		}
	}
	return nil
}

// A scale weighs one step against budgets.
type scale struct {
	sizes   Sizes
	reasons []fields.Reason
	now     time.Time
}

// weigh returns the budget that taking so many nodes out of a pool would exceed, or nil.
func (s scale) weigh(budgets []shared.Budget, pool string, nodes int64) *BudgetExceeded {
	if nodes == 0 {
		return nil
	}
	// A budget may be a percentage of the pool.
	poolSize, known := s.sizes[pool]
	if !known {
		poolSize = budget.UnknownSize
	}
	verdict := budget.Allowance(budgets, s.reasons, poolSize, s.now)
	if !verdict.Limited || nodes <= verdict.Allowed {
		return nil
	}

	exceeded := &BudgetExceeded{Verdict: verdict, Needed: nodes}
	if until, opens := budget.Opens(budgets, s.reasons, poolSize, nodes, s.now); opens {
		exceeded.Until = until
	}
	return exceeded
}

// BudgetExceeded describes a budget that allows fewer nodes than a step takes out.
type BudgetExceeded struct {
	budget.Verdict
	// Owner names the NodePool that has the budget. It is "" if the budget is the object's own.
	Owner string
	// Needed is how many nodes the step takes out, or UnknownNodes.
	Needed int64
	// DeletesPool is set if the step takes out all nodes at once, whatever the upgradeSettings say.
	DeletesPool bool
	// Paced is set if gentler upgradeSettings would take out fewer nodes.
	Paced bool
	// Until is when the step will fit. It is zero if waiting will not help.
	Until time.Time
}

func (b BudgetExceeded) hold() *Hold {
	return &Hold{Law: ByBudget, Message: b.message(), BudgetExceeded: b}
}

func (b BudgetExceeded) message() string {
	heldBy := fmt.Sprintf("held by spec.disruption.budgets[%d]", b.Budget)
	if b.Owner != "" {
		heldBy += " of " + b.Owner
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
	case b.Paced:
		return "the budget or upgradeSettings change"
	}
	return "the budget changes"
}
