package rollout

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
)

// A clusterSize is the size of a fleet's part in one GKE cluster.
type clusterSize struct {
	members int64
	// poolNodes is the sum of the nodes of the NodePool members.
	poolNodes int64
	// clusterNodes is the size that a Cluster member reports.
	clusterNodes int64
}

// nodes returns the larger of the two counts. A Cluster's size includes the nodes of
// its pools, so a sum would count those nodes twice.
func (s clusterSize) nodes() int64 { return max(s.poolNodes, s.clusterNodes) }

// measure works out the sizes that the budgets' percentages refer to.
func (f *fleet) measure() {
	for _, m := range f.members {
		size := f.clusters[m.Cluster]
		size.members++
		if m.isCluster() {
			size.clusterNodes = max(size.clusterNodes, m.nodes)
		} else {
			size.poolNodes += m.nodes
		}
		f.clusters[m.Cluster] = size
	}
	for _, size := range f.clusters {
		f.nodes += size.nodes()
	}
}

// total returns the number that 100% stands for in a limit, for a member in a GKE cluster.
func (f *fleet) total(l limit, cluster string) int64 {
	switch {
	case l.perCluster && l.unit == unitRolls:
		return f.clusters[cluster].members
	case l.perCluster:
		return f.clusters[cluster].nodes()
	case l.unit == unitRolls:
		return int64(len(f.members))
	}
	return f.nodes
}

// A cost is what one slot request takes from one account.
type cost struct {
	account account
	// amount is in the unit of the account's limit.
	amount    int64
	allowance allowance
}

// An allowance is what a limit allows now, before any slot is subtracted.
type allowance struct {
	// applies is false if the limit is outside its schedule, or is for other reasons.
	applies bool
	allowed int64
	// exceeded is set if the request alone needs more than is allowed.
	exceeded bool
	// fitsAt is when an exceeded limit stops applying, or zero if waiting will not help.
	fitsAt time.Time
}

// An allowanceKey holds all that an allowance depends on within one decision.
type allowanceKey struct {
	// limit is an index into Policy.limits.
	limit int
	// reasons are the request's reasons, joined by spaces so that the key is comparable.
	reasons string
	total   int64
	needed  int64
}

// costs yields the cost of a request, made in a GKE cluster, for each limit that applies to it now.
func (f *fleet) costs(cluster string, request shared.SlotRequest) iter.Seq[cost] {
	return func(yield func(cost) bool) {
		for i := range f.limits {
			c := f.costOf(i, cluster, request)
			if c.allowance.applies && !yield(c) {
				return
			}
		}
	}
}

func (f *fleet) costOf(limitIndex int, cluster string, request shared.SlotRequest) cost {
	l := f.limits[limitIndex]
	c := cost{account: account{limit: limitIndex}, amount: request.Nodes}
	if l.perCluster {
		c.account.cluster = cluster
	}
	if l.unit == unitRolls {
		c.amount = 1
	}
	c.allowance = f.allowanceFor(allowanceKey{
		limit:   limitIndex,
		reasons: strings.Join(request.Reasons, " "),
		// A total of at least 1 keeps a percentage of an empty fleet from allowing nothing.
		total: max(f.total(l, cluster), 1),
		// A need of at least 1 makes a budget of 0 also refuse a call that takes out
		// no node, such as a control plane's upgrade.
		needed: max(c.amount, 1),
	})
	return c
}

// allowanceFor evaluates a limit once for each key. Thousands of members share a few
// keys, and each evaluation parses the limit's schedule.
func (f *fleet) allowanceFor(key allowanceKey) allowance {
	if cached, found := f.allowances[key]; found {
		return cached
	}
	l := f.limits[key.limit]
	a := l.evaluate(key, f.Now)
	f.allowances[key] = a
	if at, scheduled := budget.NextChange(l.asPoolBudget, f.Now); scheduled {
		f.decideAgainBy(at)
	}
	return a
}

func (l limit) evaluate(key allowanceKey, now time.Time) allowance {
	var reasons []fields.Reason
	for reason := range strings.FieldsSeq(key.reasons) {
		reasons = append(reasons, fields.Reason(reason))
	}
	verdict := budget.Allowance(l.asPoolBudget, reasons, key.total, now)
	a := allowance{applies: verdict.Limited, allowed: verdict.Allowed}
	a.exceeded = a.applies && key.needed > a.allowed
	if a.exceeded {
		a.fitsAt, _ = budget.Opens(l.asPoolBudget, reasons, key.total, key.needed, now) // The time is zero if it never opens.
	}
	return a
}

// refuseIfOverBudget refuses a request that would not fit even if no other member had
// a slot. If the request exceeds several limits, the refusal names the longest-lasting.
func (f *fleet) refuseIfOverBudget(m *Member, request shared.SlotRequest) *refusal {
	var longest *refusal
	for c := range f.costs(m.Cluster, request) {
		if !c.allowance.exceeded {
			continue
		}
		until := c.allowance.fitsAt
		if longest != nil && outlasts(longest.until, until) {
			continue
		}
		longest = &refusal{state: v1alpha1.Waiting, message: f.overBudgetMessage(c), until: until, stalled: until.IsZero()}
	}
	return longest
}

// outlasts reports whether a refusal that ends at a still holds when another ends
// at b. The zero time means that a refusal never ends.
func outlasts(a, b time.Time) bool {
	if a.IsZero() {
		return true
	}
	return !b.IsZero() && a.After(b)
}

func (f *fleet) overBudgetMessage(c cost) string {
	path := fmt.Sprintf("spec.budgets[%d]", f.limits[c.account.limit].budgetIndex)
	until := "the budget changes"
	if !c.allowance.fitsAt.IsZero() {
		until = formatTime(c.allowance.fitsAt)
	}
	switch {
	case c.allowance.allowed == 0:
		return fmt.Sprintf("%s allows nothing until %s", path, until)
	case c.amount == gate.UnknownNodes:
		return path + " limits nodes, and the object's size cannot be read"
	}
	return fmt.Sprintf("%s allows %s out at once until %s, and the change takes out %d", path, formatNodes(c.allowance.allowed), until, c.amount)
}

func formatNodes(n int64) string {
	if n == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", n)
}
