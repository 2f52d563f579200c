package rollout

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// A fleet is one policy with its members, and the working state of one call of Decide.
type fleet struct {
	*Policy
	Moment
	// next is the earliest time at which a stage soak ends, or a budget's window opens
	// or closes, among those that the decision has looked at. It is zero for never.
	next time.Time

	// objects holds every object by UID, member or not. A former member may still hold a slot.
	objects map[string]*Member
	// members are the objects that the policy governs, in the order of compareHolders.
	members []stagedMember
	// guests are the Clusters that are no members, but whose pools are.
	guests []stagedMember
	// staged holds the members and the guests by UID.
	staged map[string]stagedMember
	// unlistedNamespace is the namespace of the first object that matches the
	// selector, but is no member because spec.namespaces does not list the namespace.
	unlistedNamespace string
	// unreported holds, for each stage, the first member whose report is outdated, or nil.
	// Such a member may have been given a target value that it has not reported yet.
	unreported []*Member

	// targets holds the target values that are of interest, by change ID.
	targets map[string]*targetValue

	// halts and proofs are the records for the new status.
	halts  []v1alpha1.Halt
	proofs []v1alpha1.Proof

	// slots holds the slots that are given out, by the holder's UID.
	slots map[string]v1alpha1.Slot
	// storedGrants holds the UIDs that have a Granted slot in the stored status.
	storedGrants map[string]bool

	// clusters holds the size of the fleet's part in each GKE cluster, by the cluster's full name.
	clusters map[string]clusterSize
	// nodes is the number of nodes in the whole fleet.
	nodes int64
	// usage holds how much the slots use of each account.
	usage map[account]usage
	// allowances caches the results of allowanceFor.
	allowances map[allowanceKey]allowance
}

// newFleet returns a fleet that is ready to answer slot requests.
func newFleet(p *Policy, sorted []*Member, byUID map[string]*Member, at Moment) *fleet {
	f := &fleet{
		Policy:       p,
		Moment:       at,
		staged:       map[string]stagedMember{},
		objects:      byUID,
		unreported:   make([]*Member, len(p.stages)),
		targets:      map[string]*targetValue{},
		slots:        map[string]v1alpha1.Slot{},
		storedGrants: map[string]bool{},
		clusters:     map[string]clusterSize{},
		usage:        map[account]usage{},
		allowances:   map[allowanceKey]allowance{},
	}
	f.findMembers(sorted)
	f.findTargets()
	f.findParticipants()
	f.recallProofs()
	// A failure ends its stage's proof, so the halts come first.
	f.updateHalts()
	f.updateProofs()
	// A percentage needs the fleet's size, so the size must be known before a slot is charged.
	f.measure()
	f.carryOverSlots()
	return f
}

// isBusy reports whether the policy holds a change, may come to hold one that is under way, or has halted one.
func (f *fleet) isBusy() bool {
	for _, target := range f.targets {
		if target.isUnderWay() || target.isHalted() {
			return true
		}
	}
	return len(f.slots) > 0 || slices.ContainsFunc(f.members, func(m stagedMember) bool { return m.requestsSlot() })
}

// decideAgainBy records that the decision may be different from a given time on.
func (f *fleet) decideAgainBy(at time.Time) { f.next = earlier(f.next, at) }
