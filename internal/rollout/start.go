package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// ErrNoSlot means that a grant was taken back before its holder could start.
var ErrNoSlot = errors.New("the slot has been taken back")

// maxStartAttempts bounds the attempts to write one policy's status. It is more than
// the number of conflicts in a row that two provider processes can cause each other.
const maxStartAttempts = 10

// Start turns an object's Granted slot into a Running slot in each policy. slots is RolloutDecision.Slots.
// Call it after the write has been saved in the object's journal, and send the write to
// GKE only if Start succeeds. Otherwise the write could use a grant that was taken back.
func Start(ctx context.Context, store Store, slots map[string]shared.SlotRequest, uid string) error {
	for _, name := range slices.Sorted(maps.Keys(slots)) {
		var err error
		for range maxStartAttempts {
			err = markRunning(ctx, store, name, uid, slots[name])
			if !kerrors.IsConflict(err) {
				break
			}
		}
		if err != nil {
			return fmt.Errorf("cannot take a slot of RolloutPolicy %s: %w", name, err)
		}
	}
	return nil
}

// markRunning makes one attempt to turn an object's grant in one policy into a Running slot.
func markRunning(ctx context.Context, store Store, policy, uid string, request shared.SlotRequest) error {
	p, err := store.Policy(ctx, policy)
	if err != nil {
		return err
	}
	if p == nil {
		return nil // A policy that has been deleted governs nothing.
	}

	// A grant does not outlast an edit of the policy, so that a pause takes effect at once.
	editedSinceGrant := p.Status.ObservedGeneration != p.Generation
	if editedSinceGrant || p.Spec.Paused {
		return ErrNoSlot
	}
	i := slices.IndexFunc(p.Status.Slots, func(s v1alpha1.Slot) bool {
		return s.UID == uid && s.State == v1alpha1.Granted && s.Covers(request)
	})
	if i < 0 {
		return ErrNoSlot
	}
	p.Status.Slots[i].State = v1alpha1.Running
	return store.SaveStatus(ctx, p, News{})
}
