package gc

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

// AnnotationClaim records since when an object has been the one that may change
// its pool. A hash of the two ties it to them, so that it does not carry over to
// a copy of the object or to another pool.
const AnnotationClaim = "provider-gke/claim"

// Claims decides which of the objects that name one pool may change it: the
// first that was allowed to, or else the oldest.
type Claims struct {
	objects *objects

	// Grants cover the time until the winner's annotations reach the cache.
	// Without them, two objects that are applied together would both win.
	mu      sync.Mutex
	grants  map[types.UID]grant
	granted map[gke.PoolName]objectRef
}

type grant struct {
	pool  gke.PoolName
	since time.Time
}

// NewClaims returns Claims that read mgr's cache. Either scope's CRD may be missing.
func NewClaims(mgr manager.Manager) *Claims {
	c := &Claims{objects: newObjects(mgr), grants: map[types.UID]grant{}, granted: map[gke.PoolName]objectRef{}}
	c.objects.listeners = append(c.objects.listeners, func(mg shared.NodePool, gone bool) {
		if gone {
			c.revoke(mg.GetUID())
		}
	})
	return c
}

// Rival names the earlier object, in any scope, that may also change or delete
// pool, which is the full name under mg's external name. It returns "" if there
// is none, or if mg may do neither.
func (c *Claims) Rival(ctx context.Context, mg shared.NodePool, pool gke.PoolName) (string, error) {
	if !writes(mg) {
		c.revoke(mg.GetUID())
		return "", nil
	}
	keys := []string{pool.String()}
	_, claimed := claimedSince(mg, pool)
	err := c.objects.watch(ctx, c.objects.scopeOf(mg.GetNamespace()))
	if err == nil && !claimed {
		// The other scope's controller may not have started yet.
		err = c.objects.watchBoth(ctx)
		keys = append(keys, namedKey(mg))
	}
	if err != nil {
		return "", err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if g, ok := c.grants[mg.GetUID()]; ok && g.pool != pool {
		c.drop(mg.GetUID())
	}
	others, err := c.contenders(ctx, pool, keys)
	if err != nil {
		return "", err
	}
	others = slices.DeleteFunc(others, func(o shared.NodePool) bool { return o.GetUID() == mg.GetUID() || !writes(o) })
	first := slices.MinFunc(append(others, mg), func(a, b shared.NodePool) int { return c.precedence(a, b, pool) })
	if first.GetUID() != mg.GetUID() {
		return refOf(first).String(), nil
	}
	if _, granted := c.grants[mg.GetUID()]; !granted && !claimed {
		c.grants[mg.GetUID()], c.granted[pool] = grant{pool: pool, since: time.Now().UTC()}, refOf(mg)
	}
	return "", nil
}

// Held reports whether some NodePool, in any scope, has found pool and may change
// or delete it.
func (c *Claims) Held(ctx context.Context, pool gke.PoolName) (bool, error) {
	if err := c.objects.watchBoth(ctx); err != nil {
		return false, err
	}
	found, err := c.objects.under(ctx, pool.String())
	return slices.ContainsFunc(found, func(mg shared.NodePool) bool { return writes(mg) && mg.SharedPoolStatus().PoolName != "" }), err
}

// Annotation returns the value that AnnotationClaim should have on mg after a
// call to Rival, or "" if it should have none.
func (c *Claims) Annotation(mg shared.NodePool) string {
	if !writes(mg) {
		c.revoke(mg.GetUID())
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if g, ok := c.grants[mg.GetUID()]; ok {
		return claimHash(mg, g.pool) + "@" + g.since.Format(time.RFC3339Nano)
	}
	return mg.GetAnnotations()[AnnotationClaim]
}

func (c *Claims) contenders(ctx context.Context, pool gke.PoolName, keys []string) ([]shared.NodePool, error) {
	found, err := c.objects.under(ctx, keys...)
	ref, ok := c.granted[pool]
	if err != nil || !ok || slices.ContainsFunc(found, func(o shared.NodePool) bool { return o.GetUID() == ref.uid }) {
		return found, err
	}
	holder, err := c.objects.get(ctx, ref)
	if holder == nil {
		return found, err
	}
	return append(found, holder), nil
}

// precedence is a total order, so that exactly one of any rivals comes first.
func (c *Claims) precedence(a, b shared.NodePool, pool gke.PoolName) int {
	sinceA, holdsA := c.heldSince(a, pool)
	sinceB, holdsB := c.heldSince(b, pool)
	switch {
	case holdsA && !holdsB:
		return -1
	case holdsB && !holdsA:
		return 1
	}
	return cmp.Or(sinceA.Compare(sinceB), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// heldSince is never before mg's creation, which the API server vouches for:
// an annotation alone cannot put a newcomer first.
func (c *Claims) heldSince(mg shared.NodePool, pool gke.PoolName) (time.Time, bool) {
	// A claim on an external name covers the pools that replaced the first.
	if members := pinnedPools(mg); slices.Contains(members, pool) {
		pool = members[0]
	}
	since, holds := claimedSince(mg, pool)
	if g := c.grants[mg.GetUID()]; g.pool == pool && !holds {
		since, holds = g.since, true
	}
	if created := mg.GetCreationTimestamp().Time; !holds || since.Before(created) {
		return created, holds
	}
	return since, true
}

func (c *Claims) revoke(uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(uid)
}

func (c *Claims) drop(uid types.UID) {
	if g, ok := c.grants[uid]; ok && c.granted[g.pool].uid == uid {
		delete(c.granted, g.pool)
	}
	delete(c.grants, uid)
}

func claimHash(mg shared.NodePool, pool gke.PoolName) string {
	return digest(string(mg.GetUID()) + pool.String())
}

func claimedSince(mg shared.NodePool, pool gke.PoolName) (time.Time, bool) {
	hash, text, _ := strings.Cut(mg.GetAnnotations()[AnnotationClaim], "@")
	if hash != claimHash(mg, pool) {
		return time.Time{}, false
	}
	since, err := time.Parse(time.RFC3339Nano, text)
	return since, err == nil
}

// writes reports whether mg may change or delete its pool. An object that is
// paused, also by having no policies, keeps its place.
func writes(mg shared.NodePool) bool {
	return len(mg.GetManagementPolicies()) == 0 || mayDelete(mg) || slices.Contains(mg.GetManagementPolicies(), xpv2.ManagementActionUpdate)
}

func mayDelete(mg shared.NodePool) bool {
	return slices.ContainsFunc(mg.GetManagementPolicies(), func(a xpv2.ManagementAction) bool {
		return a == xpv2.ManagementActionAll || a == xpv2.ManagementActionDelete
	})
}

// Orphans reports whether mg's deletionPolicy is Orphan. Namespaced objects have none.
func Orphans(mg shared.NodePool) bool {
	legacy, ok := mg.(resource.Orphanable)
	return ok && legacy.GetDeletionPolicy() == xpv2.DeletionOrphan
}
