package forecast

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// createCluster stores a new cluster, and the pools that GKE creates with it.
func (v *overlay) createCluster(cluster fields.Doc) error {
	v.setClusterDefaults(cluster)
	v.clusterCreated = true
	clear(v.pools)
	for _, pool := range initialPools(cluster) {
		if err := v.addPool(cluster, fields.AsDoc(pool).Clone()); err != nil {
			return err
		}
	}
	// The overlay keeps pools apart from their cluster.
	delete(cluster, "nodePools")
	return v.putCluster(cluster)
}

// setClusterDefaults fills in what GKE adds to a request for a new cluster, as far as later passes depend on it.
func (v *overlay) setClusterDefaults(cluster fields.Doc) {
	cluster["name"] = v.name.Cluster
	cluster["location"] = v.name.Location
	cluster["currentMasterVersion"] = cluster["initialClusterVersion"]
	if len(cluster.Items("locations")) == 0 {
		cluster["locations"] = defaultZones(v.name)
	}
	// GKE turns this on in every new cluster, whatever the request says.
	cluster.Set("addonsConfig.gcePersistentDiskCsiDriverConfig.enabled", true)
	// GKE works out loggingService and monitoringService from the components that are enabled.
	for _, kind := range []string{"logging", "monitoring"} {
		service := kind + ".googleapis.com/kubernetes"
		components := cluster.Object(kind + "Config.componentConfig")
		if components != nil && len(components.Items("enableComponents")) == 0 {
			service = "none"
		}
		cluster[kind+"Service"] = cmp.Or(cluster.Text(kind+"Service"), service)
	}
}

// defaultZones returns a zonal cluster's zone, or three zones of a region. GKE may pick another three.
func defaultZones(cluster gke.ClusterName) []any {
	if cluster.Zonal() {
		return []any{cluster.Location}
	}
	return []any{cluster.Location + "-b", cluster.Location + "-c", cluster.Location + "-a"}
}

// initialPools returns the pools that a request for a new cluster lists, or else the default pool that it describes.
func initialPools(cluster fields.Doc) []any {
	if pools := cluster.Items("nodePools"); len(pools) > 0 {
		return pools
	}
	if cluster.Flag("autopilot.enabled") || cluster["initialNodeCount"] == nil {
		return nil
	}
	return []any{fields.Doc{"name": observe.DefaultPool, "config": cluster["nodeConfig"], "initialNodeCount": cluster["initialNodeCount"]}}
}

func (v *overlay) deleteCluster() {
	v.cluster = nil
	v.clusterDeleted = true
}

// updateCluster makes changes to the cluster, and to the pools that GKE changes along with it.
func (v *overlay) updateCluster(ctx context.Context, p *plan.Plan, changes []manifest.Change) error {
	before, err := v.Cluster(ctx, v.name, anyAge)
	if err != nil {
		return err
	}
	updated := p.Applied(changes)
	for _, change := range changes {
		switch row := change.Row; {
		case row.Path == pathMinMasterVersion:
			updated["currentMasterVersion"] = updated[row.APIPath]
			v.patchVersionUnknown = !strings.Contains(updated.Text(row.APIPath), "-gke.")
		case row.Reason == fields.ReasonZones:
			err = v.movePoolsToClusterZones(before.Pools, updated)
		case row.OfDefaultPool:
			err = v.updateDefaultPool(before.Pools, updated)
		}
		if err != nil {
			return err
		}
	}
	return v.putCluster(updated)
}

// movePoolsToClusterZones gives every pool the cluster's zones, as GKE does when those change.
func (v *overlay) movePoolsToClusterZones(pools []*gke.Pool, cluster fields.Doc) error {
	// A zonal cluster always has nodes in its own zone, which its spec need not list.
	zones := cluster.Items("locations")
	if v.name.Zonal() && !slices.Contains(zones, any(v.name.Location)) {
		cluster["locations"] = append(zones, v.name.Location)
	}
	for _, pool := range pools {
		err := v.editPool(pool, func(doc fields.Doc) {
			doc["locations"] = cluster["locations"]
			v.matchGroupsToZones(doc, pool.Groups)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// updateDefaultPool copies to the default pool the settings that a Cluster's spec holds for it.
func (v *overlay) updateDefaultPool(pools []*gke.Pool, cluster fields.Doc) error {
	pool, err := findPool(pools, observe.DefaultPool)
	if err != nil {
		return err
	}
	return v.editPool(pool, func(doc fields.Doc) {
		for _, key := range []string{"config", "version", "management"} {
			if cluster[key] != nil {
				doc[key] = cluster[key]
			}
		}
	})
}
