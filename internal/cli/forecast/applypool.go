package forecast

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// What GKE gives a new pool whose request does not say.
const (
	defaultMachineType = "e2-medium"
	defaultMaxSurge    = 1.0
)

// createPool adds a pool to a cluster that exists already.
func (v *overlay) createPool(ctx context.Context, pool fields.Doc) error {
	// A pool that names its own zones is not worth a read of the cluster.
	if len(pool.Items("locations")) > 0 {
		return v.addPool(nil, pool)
	}
	cluster, err := v.Cluster(ctx, v.name, anyAge)
	if err != nil {
		return err
	}
	clusterDoc, err := cluster.Doc()
	if err != nil {
		return err
	}
	return v.addPool(clusterDoc, pool)
}

// addPool stores a new pool, with the defaults that GKE and the cluster give it. cluster may be nil.
func (v *overlay) addPool(cluster, pool fields.Doc) error {
	if len(pool.Items("locations")) == 0 {
		pool["locations"] = cluster["locations"]
	}
	if pool.Text("version") == "" {
		pool["version"] = cluster["currentMasterVersion"]
	}
	pool.Set("config.machineType", cmp.Or(pool.Text("config.machineType"), defaultMachineType))
	if pool["upgradeSettings"] == nil {
		pool.Set("upgradeSettings.maxSurge", defaultMaxSurge)
	}
	v.matchGroupsToZones(pool, nil)
	return v.putPool(pool)
}

func (v *overlay) deletePool(name string) { v.pools[name] = nil }

// updatePool gives the request's pool the values that the spec has at the given paths.
func (v *overlay) updatePool(ctx context.Context, p *plan.Plan, request gke.Request, paths []string) error {
	pool, err := v.Pool(ctx, v.name.Pool(request.Target.PoolID()))
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		// Some steps of a replacement update no field of the spec. Their bodies have the same keys as a pool.
		return v.editPool(pool, func(doc fields.Doc) { maps.Copy(doc, request.Body.Clone()) })
	}

	doc, err := updatedPoolDoc(p, pool, paths)
	if err != nil {
		return err
	}
	if slices.Contains(paths, "nodeCount") {
		for _, group := range pool.Groups {
			v.resizeGroup(group, doc)
		}
	}
	if slices.Contains(paths, "nodeLocations") {
		v.matchGroupsToZones(doc, pool.Groups)
	}
	return v.putPool(doc)
}

// updatedPoolDoc returns a backing pool in GKE's form, with the spec's values at the given paths.
func updatedPoolDoc(p *plan.Plan, pool *gke.Pool, paths []string) (fields.Doc, error) {
	if pool.Name == p.Pool.Name {
		return p.Applied(changesAt(p, paths)), nil
	}
	// The plan's changes are those of the pool in service. Any other backing pool needs a comparison of its own.
	live, err := pool.Doc()
	if err != nil {
		return nil, err
	}
	comparison := manifest.Compare(p.Table, p.Input.Spec, p.Input.ManagedFields, live, false)
	isElsewhere := func(change manifest.Change) bool { return !slices.Contains(paths, change.Row.Path) }
	return comparison.Applied(slices.DeleteFunc(comparison.Changes(comparison.Observed), isElsewhere)), nil
}

// editPool stores a pool after edit has changed its document.
func (v *overlay) editPool(pool *gke.Pool, edit func(fields.Doc)) error {
	doc, err := pool.Doc()
	if err != nil {
		return err
	}
	edit(doc)
	return v.putPool(doc)
}

// resizeGroup gives an instance group its pool's last requested size, which GKE keeps in initialNodeCount.
func (v *overlay) resizeGroup(group gke.GroupName, pool fields.Doc) {
	nodes := int64(pool.Number("initialNodeCount"))
	v.groupSizes[group] = gke.GroupSize{Target: nodes, Running: nodes}
}

// matchGroupsToZones gives a pool one instance group in each of its zones. A zone keeps its
// existing group, and a new zone gets a new group of the pool's last requested size.
func (v *overlay) matchGroupsToZones(pool fields.Doc, existing []gke.GroupName) {
	var urls []any
	for _, location := range fields.AsStrings(pool["locations"]) {
		zone := strings.ToLower(location)
		if at := slices.IndexFunc(existing, func(group gke.GroupName) bool { return group.Zone == zone }); at >= 0 {
			urls = append(urls, existing[at].String())
			continue
		}
		group := gke.GroupName{Project: v.name.Project, Zone: zone, Name: v.newName()}
		v.resizeGroup(group, pool)
		urls = append(urls, group.String())
	}
	pool["instanceGroupUrls"] = urls
}
