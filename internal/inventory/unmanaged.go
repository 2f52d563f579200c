package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
)

// autoProvisionedPrefix begins the name of a pool that GKE creates and deletes by itself.
// A Cluster's status has no other sign of one, but that it is autoscaled.
const autoProvisionedPrefix = "nap-"

// An UnmanagedPool is in the cluster of a Cluster, and has no object.
type UnmanagedPool struct {
	Name gke.PoolName
	Build
}

// UnmanagedPools returns the pools that the Clusters' status lists and no object stands for,
// sorted by name. It needs every object of the control plane. The pools that GKE manages are left out.
func UnmanagedPools(objects []shared.Managed) []UnmanagedPool {
	index := NewIndex(objects)
	var unmanaged []UnmanagedPool
	for _, mg := range objects {
		if _, isCluster := mg.(shared.Cluster); isCluster {
			unmanaged = append(unmanaged, unmanagedIn(mg, index)...)
		}
	}

	// Several Clusters may observe one cluster.
	slices.SortStableFunc(unmanaged, func(a, b UnmanagedPool) int { return cmp.Compare(a.Name.String(), b.Name.String()) })
	return slices.CompactFunc(unmanaged, func(a, b UnmanagedPool) bool { return a.Name == b.Name })
}

func unmanagedIn(cluster shared.Managed, index Index) []UnmanagedPool {
	seen, err := object.ToDoc(cluster.Observation())
	if err != nil || seen.Flag("enableAutopilot") {
		return nil
	}
	clusterNames := namesOf(cluster)
	var unmanaged []UnmanagedPool
	for _, item := range seen.Items("nodePool") {
		pool := fields.AsDoc(item)
		name := pool.Text("name")
		hasObject := slices.ContainsFunc(clusterNames, func(in gke.Name) bool { return index.ObjectFor(in.InCluster().Pool(name)) != "" })
		isAutoProvisioned := strings.HasPrefix(name, autoProvisionedPrefix) && pool.Get("autoscaling") != nil
		if hasObject || isAutoProvisioned {
			continue
		}
		unmanaged = append(unmanaged, UnmanagedPool{
			Name:  clusterNames[0].InCluster().Pool(name),
			Build: Build{Version: pool.Text("version"), MachineType: pool.Text("nodeConfig.machineType"), ImageType: pool.Text("nodeConfig.imageType")},
		})
	}
	return unmanaged
}
