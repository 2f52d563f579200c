package gate

import (
	"fmt"
	"math"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
)

// UnknownNodes stands for a number of nodes that may exceed any allowance.
const UnknownNodes = math.MaxInt32

// An BudgetExceeded is a budget that allows fewer nodes than a step takes out.
type BudgetExceeded struct {
	budget.Verdict
	// Owner names the object that has the budget, if that is another.
	Owner  string
	Needed int64
	// Whole is set if the step deletes a pool, which no upgradeSettings make gentler.
	Whole bool
	// Paced is set if gentler upgradeSettings would take out fewer nodes.
	Paced bool
	// Until is when the step will fit; zero if waiting will not help.
	Until time.Time
}

func (o BudgetExceeded) String() string {
	by := fmt.Sprintf("held by spec.disruption.budgets[%d]", o.Budget)
	if o.Owner != "" {
		by += " of " + o.Owner
	}
	if o.Problem != "" {
		return by + ", which cannot be applied: " + o.Problem
	}
	until, needed := "the budget changes", "an unknown number, as the pool's size cannot be read"
	if o.Paced {
		until = "the budget or upgradeSettings change"
	}
	if o.Whole {
		until = "the budget allows the whole pool, which runs and is billed until then"
	}
	if !o.Until.IsZero() {
		until = o.Until.UTC().Format(time.RFC3339)
	}
	if o.Needed != UnknownNodes {
		needed = fmt.Sprint(o.Needed)
	}
	allowed := fmt.Sprint(o.Allowed, " nodes")
	if o.Allowed == 1 {
		allowed = "1 node"
	}
	return fmt.Sprintf("%s until %s: it allows %s out at once and the change takes out %s", by, until, allowed, needed)
}

// clip counts no more nodes than a pool is known to have.
func (r Rules) clip(pool string, nodes int64) int64 {
	if total, sized := r.Nodes[pool]; sized {
		return min(nodes, total)
	}
	return nodes
}

// weigh returns how many nodes a step is known to take out of a pool, and the
// budget that this would exceed.
func (r Rules) weigh(budgets []shared.Budget, reasons []fields.Reason, pool string, nodes int64) (int64, *BudgetExceeded) {
	total, sized := r.Nodes[pool]
	if !sized {
		total = budget.UnknownSize
	}
	if nodes = r.clip(pool, nodes); nodes == 0 {
		return 0, nil
	}
	verdict := budget.Allowance(budgets, reasons, total, r.Now)
	if !verdict.Limited || nodes <= verdict.Allowed {
		return nodes % UnknownNodes, nil
	}
	over := &BudgetExceeded{Verdict: verdict, Needed: nodes}
	if until, opens := budget.Opens(budgets, reasons, total, nodes, r.Now); opens {
		over.Until = until
	}
	return 0, over
}
