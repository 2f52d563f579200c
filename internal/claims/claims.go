// Package claims keeps two objects from writing to one resource. Of those that can
// read it, the first that was allowed to write wins, or else the oldest.
package claims

import (
	"context"
	"slices"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/policy"
)

// Claims decides among the objects of one kind, in both scopes.
type Claims struct {
	index *objectindex.Index
	clock clock.PassiveClock

	mu           sync.Mutex
	reservations Reservations
	reserved     map[gke.Name]objectindex.Ref
}

// New returns Claims for the objects of an index.
func New(index *objectindex.Index, clk clock.PassiveClock) *Claims {
	c := &Claims{index: index, clock: clk, reservations: Reservations{}, reserved: map[gke.Name]objectindex.Ref{}}
	index.OnChange(func(mg shared.Managed, gone bool) {
		if gone || !MayWrite(mg) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.revoke(mg)
		}
	})
	return c
}

// ConflictingOwner names the earlier object that may also change or delete any of the names,
// of which the first is mg's target. It returns "" if there is none, or if mg may do neither.
func (c *Claims) ConflictingOwner(ctx context.Context, mg shared.Managed, names ...gke.Name) (string, error) {
	conflictingOwner, _, err := c.decide(ctx, mg, names, false)
	return conflictingOwner, err
}

// Claim is ConflictingOwner for an object that has just read its resource. If there is none,
// it returns the claim that the object is to store, or "".
func (c *Claims) Claim(ctx context.Context, mg shared.Managed, names ...gke.Name) (conflictingOwner, claim string, _ error) {
	return c.decide(ctx, mg, names, true)
}

func (c *Claims) decide(ctx context.Context, mg shared.Managed, names []gke.Name, reservation bool) (conflictingOwner, claim string, _ error) {
	if !MayWrite(mg) {
		return "", "", nil
	}
	asker := contender(mg)
	var keys []string
	for _, name := range names {
		keys = append(keys, name.String())
	}
	err := c.index.Watch(ctx, mg.GetNamespace())
	if _, claimed := Reservations(nil).claimedSince(asker, keys[0]); err == nil && !claimed {
		// The other scope's controller may not have started yet.
		err = c.index.WatchBoth(ctx)
		keys = append(keys, objectindex.NamedKey(mg))
	}
	if err != nil {
		return "", "", err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	others, err := c.contenders(ctx, names, keys)
	if err != nil {
		return "", "", err
	}
	if first, found := c.reservations.ConflictingOwner(asker, names[0], others); found {
		return c.index.Describe(first.Namespace, first.Name), "", nil
	}
	if reservation {
		c.unlist(mg)
		claim = c.reservations.Reserve(asker, names, c.clock.Now())
		for _, name := range names {
			// An heir's grant must stay in sight, or a second heir could win too.
			if !asker.isDeleted() {
				c.reserved[name] = objectindex.RefOf(mg)
			}
		}
	}
	return "", claim, nil
}

// Managers returns the objects, in any scope, that have found one of a cluster's pools and may
// change or delete it, by the pool's name. They must not be modified.
func (c *Claims) Managers(ctx context.Context, cluster gke.ClusterName, pools []string) (map[string][]shared.Managed, error) {
	if err := c.index.WatchBoth(ctx); err != nil {
		return nil, err
	}
	managers := map[string][]shared.Managed{}
	for _, pool := range pools {
		writers, err := c.findWriters(ctx, cluster.Pool(pool))
		if err != nil {
			return nil, err
		}
		managers[pool] = slices.DeleteFunc(writers, func(mg shared.Managed) bool { return shared.PoolStatusOf(mg).PoolName == "" })
	}
	return managers, nil
}

func (c *Claims) contenders(ctx context.Context, names []gke.Name, keys []string) ([]Contender, error) {
	found, err := c.index.Find(ctx, keys...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		ref, ok := c.reserved[name]
		if !ok || slices.ContainsFunc(found, func(o shared.Managed) bool { return o.GetUID() == ref.UID }) {
			continue
		}
		grantee, err := c.index.Get(ctx, ref)
		if err != nil {
			return nil, err
		} else if grantee != nil {
			found = append(found, grantee)
		}
	}
	var all []Contender
	for _, mg := range found {
		if MayWrite(mg) {
			all = append(all, contender(mg))
		}
	}
	return all, nil
}

func contender(mg shared.Managed) Contender {
	return Contender{
		UID: string(mg.GetUID()), Namespace: mg.GetNamespace(), Name: mg.GetName(), Created: mg.GetCreationTimestamp().Time,
		Config: connection.RefOf(mg).String(), Annotations: mg.GetAnnotations(), Status: *mg.SharedStatus(),
		ObservedID: mg.ObservedID(), Tried: mg.GetCondition(xpv2.TypeSynced).Reason != "", Deleted: ptr.Deref(mg.GetDeletionTimestamp(), metav1.Time{}).Time,
	}
}

func (c *Claims) revoke(mg shared.Managed) {
	c.unlist(mg)
	delete(c.reservations, string(mg.GetUID()))
}

func (c *Claims) unlist(mg shared.Managed) {
	for _, name := range c.reservations[string(mg.GetUID())].Names {
		if c.reserved[name].UID == mg.GetUID() {
			delete(c.reserved, name)
		}
	}
}

// MayWrite reports whether mg may change or delete its resource. An object that is
// paused, also by having no policies, keeps its place. The policies count even
// where they are disabled, as the runtime then refuses an object that sets any.
func MayWrite(mg shared.Managed) bool {
	p := policy.Of(mg, true)
	return p.Update || p.Delete || len(mg.GetManagementPolicies()) == 0
}
