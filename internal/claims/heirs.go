package claims

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
)

// An Heir is a live object that may write, and that names or may name the resource of another.
type Heir struct {
	Ref objectindex.Ref
	// Name is for messages.
	Name string
	// Certain is set if no part of the heir's name for the resource is still unknown.
	Certain bool
	// HasTakenOver is set once the heir has stored all that it needs of the other's records.
	HasTakenOver bool
}

// A ProjectFunc returns the default project of an object's ProviderConfig, or "" if that cannot be read.
type ProjectFunc func(context.Context, shared.Managed) string

// Heir returns the heir of a deleted object's resource, or nil. names are all the names
// of that resource.
//
// An object that has not found its own resource yet counts if it could mean this one. It may
// be paused, wait for a reference or for credentials, or have a slip in the name of its cluster.
// Overlooking it would destroy its resource.
func (c *Claims) Heir(ctx context.Context, mg shared.Managed, names []gke.Name, defaultProject ProjectFunc) (*Heir, error) {
	if err := c.index.WatchBoth(ctx); err != nil {
		return nil, err
	}
	var keys []string
	for _, name := range names {
		keys = append(keys, name.String(), objectindex.SeekerKey(name))
	}
	found, err := c.index.Find(ctx, keys...)
	if err != nil {
		return nil, err
	}

	var heir *Heir
	for _, other := range found {
		mayWrite := MayWrite(other) || policy.Of(other, true).Create
		if other.GetUID() == mg.GetUID() || meta.WasDeleted(other) || !mayWrite {
			continue
		}
		candidate := &Heir{Ref: objectindex.RefOf(other), Name: c.index.Describe(other.GetNamespace(), other.GetName())}
		pinned := slices.ContainsFunc(objectindex.PinnedNames(other), func(name gke.Name) bool { return slices.Contains(names, name) })
		// An object that may only create has no use for records, and takes no claim.
		if pinned && (contender(other).HasClaim() || !MayWrite(other)) {
			candidate.Certain, candidate.HasTakenOver = true, true
			return candidate, nil
		}
		named := namedBy(ctx, other, defaultProject)
		mayMean := func(name gke.Name) bool {
			return mayBe(named, name) || (lacksCluster(other) && differsByASlip(named, name))
		}
		if !pinned && !slices.ContainsFunc(names, mayMean) {
			continue
		}
		candidate.Certain = pinned || slices.Contains(names, named)
		// Messages must not change with the order of the cache.
		if heir == nil || candidate.Name < heir.Name {
			heir = candidate
		}
	}
	return heir, nil
}

// namedBy returns the resource that an object's spec names. The parts that are not known yet are empty.
func namedBy(ctx context.Context, mg shared.Managed, defaultProject ProjectFunc) gke.Name {
	naming := object.NamingOf(mg)
	named := naming.Partial()
	// The full path that a reference gives may yet bring another project.
	awaitsCluster := naming.HasClusterReference && named.InCluster().Cluster == ""
	if named.InCluster().Project == "" && !awaitsCluster {
		return gke.InProject(named, defaultProject(ctx, mg))
	}
	return named
}

func mayBe(a, b gke.Name) bool { return a.PoolID() == b.PoolID() && a.InCluster().MayBe(b.InCluster()) }

// lacksCluster reports whether a NodePool has yet to find the cluster that it names.
func lacksCluster(mg shared.Managed) bool {
	if _, isPool := mg.(shared.NodePool); !isPool || len(objectindex.PinnedNames(mg)) > 0 {
		return false
	}
	untried := mg.GetCondition(xpv2.TypeSynced).Reason == ""
	return untried || slices.ContainsFunc(mg.SharedStatus().Findings, func(f shared.Finding) bool {
		// GKE answers for a project that does not exist as for one that we may not see.
		return slices.Contains([]plan.Reason{plan.ClusterNotFound, plan.AccessDenied, plan.CannotObserve}, plan.Reason(f.Reason))
	})
}

// differsByASlip reports whether two pools' names differ in just one of project, location and cluster.
func differsByASlip(a, b gke.Name) bool {
	x, y := a.InCluster(), b.InCluster()
	differences := 0
	for _, same := range []bool{x.Project == y.Project, x.Location == y.Location, x.Cluster == y.Cluster} {
		if !same {
			differences++
		}
	}
	return a.PoolID() == b.PoolID() && differences == 1
}

// FormerOwner returns the deleted object that has the claim on any of the names and is
// handing it over, or nil. It must not be modified.
func (c *Claims) FormerOwner(ctx context.Context, names ...gke.Name) (former shared.Managed, name string, _ error) {
	var keys []string
	for _, name := range names {
		keys = append(keys, name.String())
	}
	found, err := c.index.Find(ctx, keys...)
	for _, mg := range found {
		if o := contender(mg); MayWrite(mg) && o.HandsOver() && o.HasClaim() {
			return mg, c.index.Describe(mg.GetNamespace(), mg.GetName()), nil
		}
	}
	return nil, "", err
}

// Writers returns the objects, in any scope, that are pinned to a resource and may change or
// delete it. They must not be modified.
func (c *Claims) Writers(ctx context.Context, name gke.Name) ([]shared.Managed, error) {
	if err := c.index.WatchBoth(ctx); err != nil {
		return nil, err
	}
	return c.findWriters(ctx, name)
}

// findWriters is Writers for a caller that has started the watches.
func (c *Claims) findWriters(ctx context.Context, name gke.Name) ([]shared.Managed, error) {
	found, err := c.index.Find(ctx, name.String())
	return slices.DeleteFunc(found, func(mg shared.Managed) bool {
		return !MayWrite(mg) || !slices.Contains(objectindex.PinnedNames(mg), name)
	}), err
}
