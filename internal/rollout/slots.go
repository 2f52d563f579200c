package rollout

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// MaxSlots is the most slots that a policy grants at once, whatever its budgets
// allow. It keeps the policy's status small.
const MaxSlots = 200

// carryOverSlots gives a slot to every object whose journal shows that it uses one.
// A grant that has not been used is not carried over: its holder joins the queue
// again, so that a new pause, halt or budget can take the grant back.
func (f *fleet) carryOverSlots() {
	// The holder of a stored slot keeps it even if it is no longer a member. Otherwise
	// a change of labels would free the slot while the holder's nodes are still out.
	for _, stored := range f.Status.Slots {
		holder := f.objects[stored.UID]
		if holder == nil || f.holdsSlot(holder) {
			continue
		}
		if stored.State == v1alpha1.Granted {
			f.storedGrants[holder.UID] = true
		}
		if holder.usesSlot() {
			f.setSlot(f.slotInUse(holder, stored))
		}
	}
	// A member can be disrupting with no stored slot: it began before the policy
	// governed it, or the policy's status was lost. It counts against the budgets too.
	for _, m := range f.governed() {
		if m.needsSlotNow() && !f.holdsSlot(m.Member) {
			f.setSlot(f.slotInUse(m.Member, v1alpha1.Slot{}))
		}
	}
}

// needsSlotNow reports whether the object's journal shows work that the policy counts.
func (m stagedMember) needsSlotNow() bool {
	if !m.isGuest || m.disrupting == nil {
		return m.usesSlot()
	}
	_, applies := m.share(*m.disrupting)
	return applies
}

// slotInUse returns the slot for the work in an object's journal. stored is the
// object's slot in the policy's stored status, or the zero value.
func (f *fleet) slotInUse(m *Member, stored v1alpha1.Slot) v1alpha1.Slot {
	slot := v1alpha1.Slot{Holder: m.Holder, Cluster: m.Cluster, Resource: m.Resource, Replacing: m.replacing != nil}
	if m.replacing != nil {
		slot.SlotRequest = slot.And(*m.replacing)
	}
	if m.disrupting == nil {
		slot.State = v1alpha1.Kept
		return slot
	}

	// The slot never shrinks while a write is in flight, because a cached journal
	// may show an earlier and smaller write than the write that took the slot.
	share, _ := f.staged[m.UID].share(*m.disrupting) // A former member has no entry, and so counts in full.
	slot.SlotRequest = slot.And(share).And(stored.SlotRequest)

	slot.State = v1alpha1.Running
	if stored.State == v1alpha1.Granted {
		// The holder has saved its write and has yet to call Start, which only accepts a Granted slot.
		slot.State = v1alpha1.Granted
	}
	return slot
}

func (f *fleet) holdsSlot(m *Member) bool {
	_, holds := f.slots[m.UID]
	return holds
}

// grantSlot gives a member a Granted slot, in place of any slot that its replacement has kept.
func (f *fleet) grantSlot(m *Member, request shared.SlotRequest) {
	f.setSlot(v1alpha1.Slot{
		Holder:      m.Holder,
		SlotRequest: request,
		Cluster:     m.Cluster,
		Resource:    m.Resource,
		State:       v1alpha1.Granted,
		Replacing:   m.replacing != nil,
	})
}

// setSlot adds a slot or replaces the holder's slot, and keeps the budgets' accounts in step.
func (f *fleet) setSlot(slot v1alpha1.Slot) {
	if previous, found := f.slots[slot.UID]; found {
		f.refund(previous)
	}
	f.slots[slot.UID] = slot
	f.charge(slot)
}

// refuseIfNoFreeSlot refuses a request that does not fit beside the slots that are given out.
func (f *fleet) refuseIfNoFreeSlot(m *Member, request shared.SlotRequest) *refusal {
	for c := range f.costs(m.Cluster, request) {
		if !f.hasRoom(m, c) {
			message := fmt.Sprintf("no slot is free in spec.budgets[%d]", f.limits[c.account.limit].budgetIndex)
			return &refusal{state: v1alpha1.Waiting, message: message}
		}
	}
	if len(f.slots) >= MaxSlots && !f.holdsSlot(m) {
		return &refusal{state: v1alpha1.Waiting, message: fmt.Sprintf("all its %d slots are taken", MaxSlots)}
	}
	return nil
}
