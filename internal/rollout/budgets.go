package rollout

import (
	"fmt"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
)

// MaxSlots keeps a policy's status small. It is one more budget that every policy has.
const MaxSlots = 200

// An account is one limit over the fleet, or in one cluster.
type account struct {
	limit   int
	cluster string
}

// A balance is what an account has given out.
type balance struct {
	// active leaves out of all the replacements that are between two steps.
	all, active int64
	// reserved is set once a member waits for the account, which later ones may then not use.
	reserved bool
}

// A size is what percentages are of.
type size struct{ members, poolNodes, clusterNodes int64 }

// A question is one that many members put to a limit. Each answer costs a schedule's parsing.
type question struct {
	limit         int
	reasons       string
	total, needed int64
}

type answer struct {
	budget.Verdict
	// opens is when the need will fit, if it does not; zero if waiting will not help.
	opens time.Time
}

// measure sums the members up. A cluster counts as itself or as its pools, whichever is more.
func (f *fleet) measure() {
	for _, m := range f.members {
		s := f.sizes[m.Cluster]
		if s.members++; m.Kind == fields.Cluster().Kind {
			s.clusterNodes = max(s.clusterNodes, m.nodes)
		} else {
			s.poolNodes += m.nodes
		}
		f.sizes[m.Cluster] = s
	}
	for _, s := range f.sizes {
		f.size.members, f.size.poolNodes = f.size.members+s.members, f.size.poolNodes+max(s.poolNodes, s.clusterNodes)
	}
}

// accounts yields each that applies to a demand now, with what the demand needs of it and what it allows.
func (f *fleet) accounts(cluster string, d shared.SlotRequest, yield func(key account, needed int64, a answer)) {
	for i, l := range f.limits {
		key, of := account{limit: i}, f.size
		if l.perCluster {
			key.cluster, of = cluster, f.sizes[cluster]
		}
		needed, total := d.Nodes, max(of.poolNodes, of.clusterNodes)
		if l.rolls {
			needed, total = 1, of.members
		}
		// A budget of 0 also holds a call that takes out no node, such as a control plane's upgrade.
		if a := f.ask(question{i, strings.Join(d.Reasons, " "), max(total, 1), max(needed, 1)}); a.Limited {
			yield(key, needed, a)
		}
	}
}

func (f *fleet) ask(q question) answer {
	a, known := f.answers[q]
	if known {
		return a
	}
	var reasons []fields.Reason
	for reason := range strings.FieldsSeq(q.reasons) {
		reasons = append(reasons, fields.Reason(reason))
	}
	one := f.limits[q.limit].budget
	if a.Verdict = budget.Allowance(one, reasons, q.total, f.now); a.Limited && a.Allowed < q.needed {
		a.opens, _ = budget.Opens(one, reasons, q.total, q.needed, f.now)
	}
	if at, changes := budget.NextChange(one, f.now); changes {
		f.wakeAt(at)
	}
	f.answers[q] = a
	return a
}

// book enters a slot in the accounts, or with a sign of -1 takes it out.
func (f *fleet) book(s v1alpha1.Slot, sign int64) {
	f.accounts(s.Cluster, s.SlotRequest, func(key account, needed int64, _ answer) {
		b := f.balances[key]
		if b.all += sign * needed; s.State != v1alpha1.Kept {
			b.active += sign * needed
		}
		f.balances[key] = b
	})
}

// tooLarge refuses a demand that would not fit even if nobody else had a slot.
func (f *fleet) tooLarge(m *Member, d shared.SlotRequest) (worst verdict) {
	f.accounts(m.Cluster, d, func(key account, needed int64, a answer) {
		if a.Allowed >= max(needed, 1) || worst.stalled || (!a.opens.IsZero() && a.opens.Before(worst.until)) {
			return
		}
		l, until := f.limits[key.limit], "the budget changes"
		if !a.opens.IsZero() {
			until = timestamp(a.opens)
		}
		why := fmt.Sprintf("spec.budgets[%d] allows nothing until %s", l.index, until)
		if a.Allowed > 0 {
			why = fmt.Sprintf("spec.budgets[%d] allows %d nodes out at once until %s, and the change takes out %d", l.index, a.Allowed, until, needed)
		}
		if a.Allowed > 0 && needed == gate.UnknownNodes {
			why = fmt.Sprintf("spec.budgets[%d] limits nodes, and the object's size cannot be read", l.index)
		}
		worst = verdict{state: v1alpha1.Waiting, why: why, until: a.opens, stalled: a.opens.IsZero()}
	})
	return worst
}

// full returns the accounts that have no room for a demand now. A replacement that
// has begun is not kept back by others that wait too, or a lowered budget would hold them all for ever.
func (f *fleet) full(m *Member, d shared.SlotRequest) (accounts []account) {
	f.accounts(m.Cluster, d, func(key account, needed int64, a answer) {
		b := f.balances[key]
		if m.replacing != nil {
			b = balance{all: b.active}
		}
		if b.reserved || b.all+needed > a.Allowed {
			accounts = append(accounts, key)
		}
	})
	return accounts
}

// reserve keeps small demands from starving a large one that came first.
func (f *fleet) reserve(accounts []account) {
	for _, key := range accounts {
		b := f.balances[key]
		b.reserved = true
		f.balances[key] = b
	}
}
