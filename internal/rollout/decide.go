package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// A Decision is what all policies say at one instant.
type Decision struct {
	// Statuses are by the policy's name. A permit holds once they have been stored.
	Statuses map[string]v1alpha1.RolloutPolicyStatus
	// RolloutDecisions are by the member's UID. An object that no policy governs has none.
	RolloutDecisions map[string]*gate.RolloutDecision
	// Asked is set if any member asks for a slot.
	Asked bool
	// Next is when time alone may change the decision; zero if never.
	Next time.Time
}

// A fleet is one policy with its members, while a decision is made.
type fleet struct {
	*Policy
	now     time.Time
	next    time.Time
	members []placed
	// outsider is the first namespace that alone keeps an object from being a member.
	outsider string

	changes map[string]*change
	// unread holds, for each stage, the first member that may have an edit which it has not reported.
	unread []*Member

	slots    map[string]v1alpha1.Slot
	size     size
	sizes    map[string]size
	balances map[account]balance
	answers  map[question]answer
}

type placed struct {
	*Member
	stage int
}

// A claimant is a member that asks for a slot, with its place in each of its policies.
type claimant struct {
	*Member
	fleets []*fleet
	stages []int
	// granted is set if it had a slot before this decision.
	granted bool
}

// Decide gives out the slots. Policies must be sorted by name. objects are all that
// may be members, and all that hold a slot.
func Decide(policies []*Policy, objects []*Member, now time.Time) Decision {
	d := Decision{Statuses: map[string]v1alpha1.RolloutPolicyStatus{}, RolloutDecisions: map[string]*gate.RolloutDecision{}}
	objects = slices.SortedFunc(slices.Values(objects), func(a, b *Member) int { return compareHolders(a.Holder, b.Holder) })
	byUID := make(map[string]*Member, len(objects))
	for _, m := range objects {
		byUID[m.UID] = m
	}
	var fleets []*fleet
	for _, p := range policies {
		fleets = append(fleets, &fleet{
			Policy: p, now: now, changes: map[string]*change{}, unread: make([]*Member, len(p.stages)), slots: map[string]v1alpha1.Slot{},
			sizes: map[string]size{}, balances: map[account]balance{}, answers: map[question]answer{},
		})
	}
	queue := d.enrol(fleets, objects)
	granted := map[string]bool{}
	for _, f := range fleets {
		f.measure()
		f.count()
		f.keepSlots(byUID, granted)
	}
	for _, c := range queue {
		c.granted = granted[c.UID]
	}
	slices.SortStableFunc(queue, func(a, b *claimant) int {
		return cmp.Or(first(a.replacing != nil, b.replacing != nil), first(a.granted, b.granted), cmp.Compare(a.report.WaitingSince, b.report.WaitingSince))
	})
	for _, c := range queue {
		c.serve(d.RolloutDecisions[c.UID])
	}
	for _, f := range fleets {
		if d.Statuses[f.Name] = f.status(byUID); d.Next.IsZero() || (!f.next.IsZero() && f.next.Before(d.Next)) {
			d.Next = f.next
		}
	}
	d.Asked = len(queue) > 0
	return d
}

func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func compareHolders(a, b v1alpha1.Holder) int {
	if a.Name != b.Name {
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.UID, b.UID))
}

// enrol places each object in its policies, and returns those that ask for a slot.
func (d Decision) enrol(fleets []*fleet, objects []*Member) (queue []*claimant) {
	for _, m := range objects {
		c, names := claimant{Member: m}, []string(nil)
		for _, f := range fleets {
			if !f.Governs(m.Namespace, m.Labels) {
				if f.outsider == "" && f.Governs("", m.Labels) {
					f.outsider = m.Namespace
				}
				continue
			}
			stage := f.StageOf(m.Labels)
			if f.members, names = append(f.members, placed{m, stage}), append(names, f.Name); m.asks() {
				c.fleets, c.stages = append(c.fleets, f), append(c.stages, stage)
			}
		}
		if names != nil {
			d.RolloutDecisions[m.UID] = &gate.RolloutDecision{Policies: names}
		}
		if c.fleets != nil {
			queue = append(queue, new(c))
		}
	}
	return queue
}

func (f *fleet) wakeAt(at time.Time) {
	if f.next.IsZero() || at.Before(f.next) {
		f.next = at
	}
}

// keepSlots carries over the slots that journals show in use, a former member's too.
// A grant that has not been taken up is decided anew, and noted in granted.
func (f *fleet) keepSlots(byUID map[string]*Member, granted map[string]bool) {
	keep := func(m *Member, earlier v1alpha1.Slot) {
		s := v1alpha1.Slot{Holder: m.Holder, Cluster: m.Cluster, State: v1alpha1.Kept, Replacing: m.replacing != nil}
		for _, d := range []*shared.SlotRequest{m.replacing, m.disrupting} {
			if d != nil {
				s.SlotRequest = s.And(*d)
			}
		}
		switch {
		case m.disrupting != nil && earlier.State == v1alpha1.Granted:
			// Its holder is between saving the write and taking the slot, which must stay as it is.
			s.State, s.SlotRequest = v1alpha1.Granted, earlier.And(s.SlotRequest)
		case m.disrupting != nil:
			// A cached journal may show an earlier and smaller write than the one that took the slot.
			s.State, s.SlotRequest = v1alpha1.Running, earlier.And(s.SlotRequest)
		case m.replacing == nil:
			return
		}
		f.slots[m.UID] = s
		f.book(s, 1)
	}
	for _, s := range f.Status.Slots {
		if _, seen := f.slots[s.UID]; !seen && byUID[s.UID] != nil {
			granted[s.UID] = granted[s.UID] || s.State == v1alpha1.Granted
			keep(byUID[s.UID], s)
		}
	}
	for _, m := range f.members {
		if _, kept := f.slots[m.UID]; !kept && (m.disrupting != nil || m.replacing != nil) {
			keep(m.Member, v1alpha1.Slot{})
		}
	}
}

// serve grants one slot for as many of the requests as may go, so that they can share a roll.
func (c *claimant) serve(decision *gate.RolloutDecision) {
	for _, request := range c.report.Requests {
		by, v := c.refusal(request)
		want := cmp.Or(decision.Grant, &shared.SlotRequest{}).And(request)
		if !v.refuses() {
			by, v = c.wait(want, decision.Grant == nil)
		}
		if !v.refuses() {
			decision.Grant = &want
			continue
		}
		decision.Refusals = append(decision.Refusals, gate.Refusal{
			Changes: request.Changes, Message: "held by RolloutPolicy " + by.Name + ": " + v.why,
			Stalled: v.stalled, Approval: v.state == v1alpha1.AwaitingApproval, Until: v.until, Yields: v.yields || !v.until.IsZero(),
		})
	}
	if decision.Grant == nil {
		return
	}
	for _, f := range c.fleets {
		if kept, has := f.slots[c.UID]; has {
			f.book(kept, -1)
		}
		f.slots[c.UID] = v1alpha1.Slot{Holder: c.Holder, SlotRequest: *decision.Grant, Cluster: c.Cluster, State: v1alpha1.Granted, Replacing: c.replacing != nil}
		f.book(f.slots[c.UID], 1)
	}
}

// refusal returns the most serious reason why a request could not start even with every slot free.
func (c *claimant) refusal(request shared.SlotRequest) (by *fleet, worst verdict) {
	for i, f := range c.fleets {
		verdicts := []verdict{f.stopped()}
		for _, id := range request.Changes {
			verdicts = append(verdicts, f.judge(placed{c.Member, c.stages[i]}, id))
		}
		large := f.tooLarge(c.Member, request)
		for _, id := range request.Changes {
			if change := f.changes[id]; change != nil && !change.hold.refuses() {
				change.hold = large
			}
		}
		for _, v := range append(verdicts, large) {
			if v.refuses() && (by == nil || v.outranks(worst)) {
				by, worst = f, v
			}
		}
	}
	return by, worst
}

// outranks puts first what needs a person, as the rest may pass meanwhile.
func (v verdict) outranks(other verdict) bool {
	return cmp.Or(first(v.stalled, other.stalled), cmp.Compare(urgency(v.state), urgency(other.state))) < 0
}

func urgency(s v1alpha1.State) int {
	return slices.Index([]v1alpha1.State{
		v1alpha1.Invalid, v1alpha1.Halted, v1alpha1.Paused, v1alpha1.AwaitingApproval, v1alpha1.Rolling, v1alpha1.Soaking, v1alpha1.Waiting, v1alpha1.Complete,
	}, s)
}

func (f *fleet) stopped() verdict {
	switch {
	case f.Problem != nil:
		return verdict{state: v1alpha1.Invalid, stalled: true, why: "it cannot be applied: " + f.Problem.Error()}
	case f.Spec.Paused:
		return verdict{state: v1alpha1.Paused, stalled: true, why: "it is paused"}
	}
	return verdict{}
}

// wait refuses a demand for which some policy has no room now.
func (c *claimant) wait(want shared.SlotRequest, reserve bool) (by *fleet, v verdict) {
	for _, f := range c.fleets {
		full, why := f.full(c.Member, want), fmt.Sprintf("all its %d slots are taken", MaxSlots)
		if _, holds := f.slots[c.UID]; len(full) > 0 {
			why = fmt.Sprintf("no slot is free in spec.budgets[%d]", f.limits[full[0].limit].index)
		} else if holds || len(f.slots) < MaxSlots {
			continue
		}
		if reserve {
			f.reserve(full)
		}
		if by == nil {
			by, v = f, verdict{state: v1alpha1.Waiting, why: why}
		}
	}
	return by, v
}
