package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// A Store is the API server, with no cache in between.
type Store interface {
	Policies(ctx context.Context) ([]*v1alpha1.RolloutPolicy, error)
	// Policy returns nil for one that is gone.
	Policy(ctx context.Context, name string) (*v1alpha1.RolloutPolicy, error)
	// SaveStatus fails with a conflict if the policy has changed since it was read.
	SaveStatus(ctx context.Context, policy *v1alpha1.RolloutPolicy, events []Event) error
	Members(ctx context.Context) ([]*Member, error)
	// Member returns nil for one that is gone.
	Member(ctx context.Context, holder v1alpha1.Holder) (*Member, error)
}

// Round decides for all policies and stores their statuses. cached holds every object
// by UID, and may be of any age. After an error no new permit holds; try again.
func Round(ctx context.Context, store Store, cached map[string]*Member, now time.Time) (Decision, error) {
	// The policies come first. A write is in its journal before its slot is Running,
	// so any later read of the holder shows that write or its end.
	stored, err := store.Policies(ctx)
	if err != nil {
		return Decision{}, err
	}
	slices.SortFunc(stored, func(a, b *v1alpha1.RolloutPolicy) int { return cmp.Compare(a.Name, b.Name) })
	var policies []*Policy
	for _, p := range stored {
		policies = append(policies, Compile(p))
	}
	objects, err := confirm(ctx, store, policies, cached)
	if err != nil {
		return Decision{}, err
	}
	d := Decide(policies, objects, now)
	if liftsHalt(policies, d) {
		// The cache may only be older than the failure.
		if objects, err = store.Members(ctx); err != nil {
			return Decision{}, err
		}
		d = Decide(policies, objects, now)
	}
	for _, p := range stored {
		was, next := p.Status, d.Statuses[p.Name]
		if p.Status = next; equality.Semantic.DeepEqual(was, next) {
			continue
		}
		if err := store.SaveStatus(ctx, p, Events(was, next)); err != nil {
			return Decision{}, fmt.Errorf("cannot save the status of RolloutPolicy %s: %w", p.Name, err)
		}
	}
	return d, nil
}

func liftsHalt(policies []*Policy, d Decision) bool {
	for _, p := range policies {
		for _, was := range p.Status.Changes {
			still := func(c v1alpha1.Change) bool { return c.ID == was.ID && c.State == v1alpha1.Halted }
			if was.State == v1alpha1.Halted && !slices.ContainsFunc(d.Statuses[p.Name].Changes, still) {
				return true
			}
		}
	}
	return false
}

// confirm reads afresh each object for which the cache and the slots disagree, so
// that no slot is freed, or made up, on an old copy.
func confirm(ctx context.Context, store Store, policies []*Policy, cached map[string]*Member) ([]*Member, error) {
	// A policy that is new, or has lost its status, has only the journals to go by.
	if slices.ContainsFunc(policies, func(p *Policy) bool { return p.Status.ObservedGeneration <= 0 }) {
		return store.Members(ctx)
	}
	doubted := map[string]v1alpha1.Holder{}
	for _, p := range policies {
		slots := map[string]bool{}
		for _, s := range p.Status.Slots {
			m := cmp.Or(cached[s.UID], &Member{})
			if slots[s.UID] = true; (s.State != v1alpha1.Granted && (s.State == v1alpha1.Running) != (m.disrupting != nil)) || s.Replacing != (m.replacing != nil) {
				doubted[s.UID] = s.Holder
			}
		}
		for _, m := range cached {
			if (m.disrupting != nil || m.replacing != nil) && !slots[m.UID] && len(slots) < 2*MaxSlots && p.Governs(m.Namespace, m.Labels) {
				doubted[m.UID] = m.Holder
			}
		}
	}
	objects := make([]*Member, 0, len(cached))
	for uid, m := range cached {
		if _, doubt := doubted[uid]; !doubt {
			objects = append(objects, m)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(doubted)) {
		m, err := store.Member(ctx, doubted[uid])
		if err != nil {
			return nil, fmt.Errorf("cannot read %s, which may hold a slot: %w", doubted[uid], err)
		}
		if m != nil {
			objects = append(objects, m)
		}
	}
	return objects, nil
}

// ErrNoSlot means that a slot was taken back before its holder could start.
var ErrNoSlot = errors.New("the slot has been taken back")

// maxConflicts is more than two providers can cause for each other.
const maxConflicts = 10

// Start turns an object's grant into a running slot in each of its policies. Call it
// once the write is in the object's journal, and send only if it succeeds.
func Start(ctx context.Context, store Store, policies []string, uid string, d shared.SlotRequest) error {
	for _, name := range policies {
		err := start(ctx, store, name, uid, d)
		for tries := 1; kerrors.IsConflict(err) && tries < maxConflicts; tries++ {
			err = start(ctx, store, name, uid, d)
		}
		if err != nil {
			return fmt.Errorf("cannot take a slot of RolloutPolicy %s: %w", name, err)
		}
	}
	return nil
}

func start(ctx context.Context, store Store, name, uid string, d shared.SlotRequest) error {
	p, err := store.Policy(ctx, name)
	if p == nil {
		return err
	}
	at := slices.IndexFunc(p.Status.Slots, func(s v1alpha1.Slot) bool { return s.UID == uid && s.State == v1alpha1.Granted && s.Covers(d) })
	// A grant does not outlast an edit, so that a pause takes effect at once.
	if at < 0 || p.Status.ObservedGeneration != p.Generation || p.Spec.Paused {
		return ErrNoSlot
	}
	p.Status.Slots[at].State = v1alpha1.Running
	return store.SaveStatus(ctx, p, nil)
}
