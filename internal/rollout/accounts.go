package rollout

import (
	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// An account is where the use of a limit is added up. A limit on the whole fleet has
// one account, and a per-cluster limit has one account for each GKE cluster.
type account struct {
	// limit is an index into Policy.limits.
	limit int
	// cluster is empty for a limit on the whole fleet.
	cluster string
}

// A usage is how much of an account the slots take up, in the unit of the account's limit.
type usage struct {
	// active is the sum for Granted and Running slots.
	active int64
	// kept is the sum for Kept slots, whose replacements are between two steps.
	kept int64
	// reserved is set once a member waits for room in the account. Members that
	// are further back in the queue may then not use the account.
	reserved bool
}

func (u usage) plus(state v1alpha1.SlotState, amount int64) usage {
	if state == v1alpha1.Kept {
		u.kept += amount
		return u
	}
	u.active += amount
	return u
}

// charge adds a slot to the accounts that apply to it.
func (f *fleet) charge(slot v1alpha1.Slot) {
	for c := range f.costs(slot.Cluster, slot.SlotRequest) {
		f.usage[c.account] = f.usage[c.account].plus(slot.State, c.amount)
	}
}

// refund undoes charge.
func (f *fleet) refund(slot v1alpha1.Slot) {
	for c := range f.costs(slot.Cluster, slot.SlotRequest) {
		f.usage[c.account] = f.usage[c.account].plus(slot.State, -c.amount)
	}
}

// hasRoom reports whether a member's cost fits in what is left of its account.
func (f *fleet) hasRoom(m *Member, c cost) bool {
	used := f.usage[c.account]
	if m.replacing != nil {
		// A replacement that has begun ignores Kept slots and reservations. Otherwise, after
		// a budget was lowered, the replacements' Kept slots would block each other for ever.
		return used.active+c.amount <= c.allowance.allowed
	}
	if used.reserved {
		return false
	}
	return used.active+used.kept+c.amount <= c.allowance.allowed
}

// reserveFullAccounts closes the accounts that have no room for a request to the rest
// of the queue. Without it, a stream of small requests could starve a large one that came first.
func (f *fleet) reserveFullAccounts(m *Member, request shared.SlotRequest) {
	for c := range f.costs(m.Cluster, request) {
		if !f.hasRoom(m, c) {
			used := f.usage[c.account]
			used.reserved = true
			f.usage[c.account] = used
		}
	}
}
