package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
)

// Round makes one decision for all policies, and stores their statuses. cached holds
// every NodePool and Cluster by UID, whether or not a policy governs it. It may be out of date, because Round reads again whatever it would
// be unsafe to get wrong. After an error no new grant is valid, and the caller should retry.
func Round(ctx context.Context, store Store, cached map[string]*Member, at Moment) (Decision, error) {
	// The policies must be read before any object that is read again. An object saves a write in its journal
	// before its slot becomes Running. So once a Running slot has been read, a later read of
	// its holder shows either the write or its end. In the other order, the holder could
	// look idle only because it was read too early, and its slot would be freed.
	policies, err := readPolicies(ctx, store)
	if err != nil {
		return Decision{}, err
	}
	objects, err := readObjects(ctx, store, policies, cached)
	if err != nil {
		return Decision{}, err
	}
	d := Decide(policies, objects, at)

	if slices.ContainsFunc(policies, func(p *Policy) bool { return restsOnAbsence(p, d) }) {
		objects, err = store.Members(ctx)
		if err != nil {
			return Decision{}, err
		}
		d = Decide(policies, objects, at)
	}

	if err := savePolicies(ctx, store, policies, d); err != nil {
		return Decision{}, err
	}
	return d, nil
}

// readPolicies returns every policy, compiled and sorted by name.
func readPolicies(ctx context.Context, store Store) ([]*Policy, error) {
	stored, err := store.Policies(ctx)
	if err != nil {
		return nil, err
	}
	policies := make([]*Policy, len(stored))
	for i, p := range stored {
		policies[i] = Compile(p)
	}
	slices.SortFunc(policies, func(a, b *Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies, nil
}

// readObjects returns every object. It takes an object from the cache unless the cached
// copy and the stored slots disagree, so that no slot is freed or invented on a stale copy.
func readObjects(ctx context.Context, store Store, policies []*Policy, cached map[string]*Member) ([]*Member, error) {
	// A policy that is new, or has lost its status, has no slots to check the cache against.
	if slices.ContainsFunc(policies, func(p *Policy) bool { return !p.hasStatus() }) {
		return store.Members(ctx)
	}

	suspects := map[string]v1alpha1.Holder{}
	for _, p := range policies {
		maps.Copy(suspects, possiblyStale(p, cached))
	}

	objects := make([]*Member, 0, len(cached))
	for uid, m := range cached {
		if _, suspect := suspects[uid]; !suspect {
			objects = append(objects, m)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(suspects)) {
		m, err := store.Member(ctx, suspects[uid])
		if err != nil {
			return nil, fmt.Errorf("cannot read %s, which may hold a slot: %w", suspects[uid], err)
		}
		if m != nil {
			objects = append(objects, m)
		}
	}
	return objects, nil
}

// possiblyStale returns, by UID, the objects whose cached journal disagrees with a policy's stored slots.
func possiblyStale(p *Policy, cached map[string]*Member) map[string]v1alpha1.Holder {
	suspects := map[string]v1alpha1.Holder{}
	holders := map[string]bool{}
	for _, slot := range p.Status.Slots {
		holders[slot.UID] = true
		if !slotMatchesJournal(slot, cached[slot.UID]) {
			suspects[slot.UID] = slot.Holder
		}
	}

	// A list of slots that is at its limit may have been cut. A member that is missing from it is then no
	// sign of a stale cache, and reading all such members in every round would be costly.
	if len(holders) >= maxListedSlots {
		return suspects
	}
	for _, m := range cached {
		lacksSlot := m.usesSlot() && !holders[m.UID]
		if lacksSlot && p.Governs(m.Namespace, m.Labels) {
			suspects[m.UID] = m.Holder
		}
	}
	return suspects
}

// slotMatchesJournal reports whether the holder's journal shows the work that a stored
// slot stands for. A nil holder counts as a holder with an empty journal.
func slotMatchesJournal(slot v1alpha1.Slot, holder *Member) bool {
	disrupting := holder != nil && holder.disrupting != nil
	replacing := holder != nil && holder.replacing != nil
	if slot.Replacing != replacing {
		return false
	}
	switch slot.State {
	case v1alpha1.Granted:
		return true // The holder may or may not have saved its write yet.
	case v1alpha1.Running:
		return disrupting
	default:
		return !disrupting // A replacement keeps the slot between two writes.
	}
}

// restsOnAbsence reports whether a decision ends a halt, lets a deleted policy go, or takes a slot's
// holder for lost. Each goes by what no member reports, which may only be because the cache is behind.
func restsOnAbsence(p *Policy, d Decision) bool {
	halts := d.Statuses[p.Name].Halts
	for _, stored := range p.Status.Halts {
		if !slices.ContainsFunc(halts, func(h v1alpha1.Halt) bool { return h.Change == stored.Change }) {
			return true
		}
	}
	for _, halt := range halts {
		hasNewlyVanished := func(failed v1alpha1.Failure) bool {
			return failed.Cause == shared.CauseVanished && slices.ContainsFunc(p.Status.Slots, func(s v1alpha1.Slot) bool { return s.UID == failed.UID })
		}
		if slices.ContainsFunc(halt.Failures, hasNewlyVanished) {
			return true
		}
	}
	return p.isDeleted() && p.hasFinalizer() && !d.Busy[p.Name]
}

// savePolicies stores each status of the decision that differs from the stored status, and then the metadata that follows from it.
func savePolicies(ctx context.Context, store Store, policies []*Policy, d Decision) error {
	for _, p := range policies {
		stored := p.Status
		p.Status = d.Statuses[p.Name]
		if !equality.Semantic.DeepEqual(stored, p.Status) {
			news := News{Events: Events(stored, p.Status), History: history.Since(stored.History, p.Status.History)}
			if err := store.SaveStatus(ctx, p.RolloutPolicy, news); err != nil {
				return fmt.Errorf("cannot save the status of RolloutPolicy %s: %w", p.Name, err)
			}
		}
		if changed := p.updateMetadata(d.Busy[p.Name]); !changed {
			continue
		}
		if err := store.SaveMetadata(ctx, p.RolloutPolicy); err != nil {
			return fmt.Errorf("cannot save the finalizer and the halts of RolloutPolicy %s: %w", p.Name, err)
		}
	}
	return nil
}
