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
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// What GKE gives a new pool whose request does not say.
const (
	defaultMachineType = "e2-medium"
	defaultMaxSurge    = 1.0
)

// apply takes a write as done. The paths are those of the rows that asked for it.
func (w *overlay) apply(ctx context.Context, p *plan.Plan, r gke.Request, paths []string) error {
	switch r.Method {
	case fields.CreateCluster:
		return w.createCluster(r.Body.Object("cluster").Clone())
	case fields.DeleteCluster:
		w.cluster, w.gone = nil, true
	case fields.CreateNodePool:
		return w.createPool(ctx, r.Body.Object("nodePool").Clone())
	case fields.DeleteNodePool:
		w.pools[r.Target.PoolID()] = nil
	case fields.CancelOperation:
		op := *cmp.Or(p.Input.Running, &gke.Operation{Name: r.Operation})
		op.Done, op.Failure, op.Cause = true, "cancelled", gke.Cancelled
		w.ended[r.Operation] = &op
	case fields.CompleteUpgrade:
		return w.finishWork(ctx, p)
	case fields.RollbackNodePool:
		return w.rollBack(ctx, p, r)
	default:
		if p.Table == fields.Cluster() {
			return w.updateCluster(ctx, p, changesAt(p, paths))
		}
		return w.updatePool(ctx, p, r, paths)
	}
	return nil
}

func changesAt(p *plan.Plan, paths []string) (changes []manifest.Change) {
	for _, c := range p.Changes {
		if slices.Contains(paths, c.Row.Path) {
			changes = append(changes, c.Change)
		}
	}
	return changes
}

// finishWork takes whatever GKE is doing to the resource as done.
func (w *overlay) finishWork(ctx context.Context, p *plan.Plan) error {
	for _, op := range []*gke.Operation{p.Input.Running, p.Input.Blocker} {
		if op != nil {
			w.ended[op.Name] = &gke.Operation{Name: op.Name, Done: true}
		}
	}
	var underWay []string
	if write := p.Journal.Write; write != nil {
		underWay = write.Fields
	}
	if !p.Exists() {
		return nil
	}
	if p.Pool == nil {
		if p.Status == gke.StatusStopping {
			w.cluster, w.gone = nil, true
			return nil
		}
		return w.updateCluster(ctx, p, changesAt(p, underWay))
	}
	for _, member := range p.Pool.BackingPools {
		name := w.name.Pool(member)
		pool, err := w.Pool(ctx, name)
		switch {
		case err != nil:
		case pool.Status == gke.StatusStopping, p.Input.Running != nil && p.Input.Running.Deletes(member):
			w.pools[member] = nil
		default:
			err = w.updatePool(ctx, p, gke.Request{Target: name}, underWay)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rollBack gives the rolled fields their old values.
func (w *overlay) rollBack(ctx context.Context, p *plan.Plan, r gke.Request) error {
	var changes []manifest.Change
	if roll := p.Journal.Roll; roll != nil {
		for path, value := range roll.From {
			if row := p.Table.Row(path); row != nil {
				changes = append(changes, manifest.Set(row, value, nil))
			}
		}
	}
	if p.Pool == nil {
		return w.updateCluster(ctx, p, changes)
	}
	return w.editPool(ctx, r.Target.PoolID(), func(doc fields.Doc) { maps.Copy(doc, p.Applied(changes)) })
}

func (w *overlay) editPool(ctx context.Context, name string, edit func(fields.Doc)) error {
	pool, err := w.Pool(ctx, w.name.Pool(name))
	if err != nil {
		return err
	}
	return w.edit(pool, edit)
}

func (w *overlay) edit(pool *gke.Pool, edit func(fields.Doc)) error {
	doc, err := pool.Doc()
	if err != nil {
		return err
	}
	edit(doc)
	return w.putPool(doc)
}

func (w *overlay) updatePool(ctx context.Context, p *plan.Plan, r gke.Request, paths []string) error {
	pool, err := w.Pool(ctx, w.name.Pool(r.Target.PoolID()))
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		// The steps of a replacement send parts of the pool under their own names.
		return w.edit(pool, func(doc fields.Doc) { maps.Copy(doc, r.Body.Clone()) })
	}
	comparison, changes := p.Comparison, changesAt(p, paths)
	if pool.Name != p.Pool.Name {
		// The plan's own changes are those of the pool in service.
		live, err := pool.Doc()
		if err != nil {
			return err
		}
		comparison = manifest.Compare(p.Table, p.Input.Spec, p.Input.ManagedFields, live, false)
		changes = slices.DeleteFunc(comparison.Changes(comparison.Observed), func(c manifest.Change) bool { return !slices.Contains(paths, c.Row.Path) })
	}
	doc := comparison.Applied(changes)
	if slices.Contains(paths, "nodeCount") {
		for _, group := range pool.Groups {
			w.resize(group, int64(doc.Number("initialNodeCount")))
		}
	}
	if slices.Contains(paths, "nodeLocations") {
		w.moveZones(pool, doc)
	}
	return w.putPool(doc)
}

func (w *overlay) resize(group gke.GroupName, nodes int64) {
	w.sizes[group] = gke.GroupSize{Target: nodes, Running: nodes}
}

// moveZones gives a pool one group in each of its locations. A new one starts at the pool's last requested size.
func (w *overlay) moveZones(was *gke.Pool, doc fields.Doc) {
	var links []any
	for _, zone := range fields.AsStrings(doc["locations"]) {
		group := gke.GroupName{Project: w.name.Project, Zone: strings.ToLower(zone)}
		if at := slices.IndexFunc(was.Groups, func(g gke.GroupName) bool { return g.Zone == group.Zone }); at >= 0 {
			group = was.Groups[at]
		} else {
			group.Name = w.newName()
			w.resize(group, int64(doc.Number("initialNodeCount")))
		}
		links = append(links, group.String())
	}
	doc["instanceGroupUrls"] = links
}

func (w *overlay) updateCluster(ctx context.Context, p *plan.Plan, changes []manifest.Change) error {
	cluster, err := w.Cluster(ctx, w.name, anyAge)
	if err != nil {
		return err
	}
	doc := p.Applied(changes)
	for _, c := range changes {
		switch {
		case c.Row.Path == "minMasterVersion":
			doc["currentMasterVersion"] = doc[c.Row.APIPath]
			w.versionOpen = !strings.Contains(doc.Text(c.Row.APIPath), "-gke.")
		case c.Row.Reason == fields.ReasonZones:
			if err := w.moveAllPools(cluster, doc); err != nil {
				return err
			}
		case c.Row.OfDefaultPool:
			first, err := poolIn(cluster.Pools, observe.DefaultPool)
			if err == nil {
				err = w.edit(first, func(pool fields.Doc) { copyKeys(pool, doc, "config", "version", "management") })
			}
			if err != nil {
				return err
			}
		}
	}
	return w.putCluster(doc)
}

// moveAllPools gives every pool the cluster's zones, among which is a zonal cluster's own.
func (w *overlay) moveAllPools(was *gke.Cluster, cluster fields.Doc) error {
	if zones, own := cluster.Items("locations"), any(w.name.Location); isZone(w.name.Location) && !slices.Contains(zones, own) {
		cluster["locations"] = append(zones, own)
	}
	for _, pool := range was.Pools {
		err := w.edit(pool, func(doc fields.Doc) {
			doc["locations"] = cluster["locations"]
			w.moveZones(pool, doc)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isZone(location string) bool { return strings.Count(location, "-") > 1 }

func copyKeys(to, from fields.Doc, keys ...string) {
	for _, key := range keys {
		if from[key] != nil {
			to[key] = from[key]
		}
	}
}

func (w *overlay) createCluster(doc fields.Doc) error {
	doc["name"], doc["location"], doc["currentMasterVersion"] = w.name.Cluster, w.name.Location, doc["initialClusterVersion"]
	if len(doc.Items("locations")) == 0 {
		doc["locations"] = usualZones(w.name.Location)
	}
	// GKE turns this on in every new cluster, whatever the request says.
	doc.Set("addonsConfig.gcePersistentDiskCsiDriverConfig.enabled", true)
	// GKE works these out from the components.
	for _, kind := range []string{"logging", "monitoring"} {
		service := kind + ".googleapis.com/kubernetes"
		if components := doc.Object(kind + "Config.componentConfig"); components != nil && len(components.Items("enableComponents")) == 0 {
			service = "none"
		}
		doc[kind+"Service"] = cmp.Or(doc.Text(kind+"Service"), service)
	}
	pools := doc.Items("nodePools")
	if len(pools) == 0 && !doc.Flag("autopilot.enabled") && doc["initialNodeCount"] != nil {
		pools = []any{fields.Doc{"name": observe.DefaultPool, "config": doc["nodeConfig"], "initialNodeCount": doc["initialNodeCount"]}}
	}
	w.created = true
	clear(w.pools)
	for _, pool := range pools {
		if err := w.addPool(doc, fields.AsDoc(pool).Clone()); err != nil {
			return err
		}
	}
	delete(doc, "nodePools")
	return w.putCluster(doc)
}

// usualZones is a zonal cluster's zone, or three of a region's. GKE may pick others.
func usualZones(location string) []any {
	if isZone(location) {
		return []any{location}
	}
	return []any{location + "-b", location + "-c", location + "-a"}
}

func (w *overlay) createPool(ctx context.Context, pool fields.Doc) error {
	// The cluster is read only for what the request leaves to it.
	var doc fields.Doc
	if len(pool.Items("locations")) == 0 {
		cluster, err := w.Cluster(ctx, w.name, anyAge)
		if err != nil {
			return err
		}
		if doc, err = cluster.Doc(); err != nil {
			return err
		}
	}
	return w.addPool(doc, pool)
}

func (w *overlay) addPool(cluster, pool fields.Doc) error {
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
	w.moveZones(&gke.Pool{}, pool)
	return w.putPool(pool)
}
