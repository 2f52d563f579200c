package client

import (
	"context"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// Cluster returns a cluster from a read no older than maxAge. A NotFound
// proves nothing unless maxAge is Fresh.
func (c *Client) Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	result := c.clusters.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return result.value, result.err
}

func (c *Client) getCluster(ctx context.Context, name gke.ClusterName, previous *gke.Cluster) (*gke.Cluster, error) {
	call := c.containerCall("clusters.get", name, name.String())
	if previous != nil {
		call.expectedSize = len(previous.JSON)
	}
	// The reply holds the cluster's pools. Those that are known and unchanged are not decoded again.
	knownPools := c.poolLists.peek(name).value
	if knownPools == nil && previous != nil {
		knownPools = previous.Pools
	}
	decode := func(body []byte) (*gke.Cluster, error) { return gke.DecodeClusterReusing(body, knownPools) }
	cluster, err := send(ctx, c, call, decodeNamed(name.Cluster, decode, func(cluster *gke.Cluster) string { return cluster.Name }))
	if err != nil {
		return nil, err
	}
	c.recordControlPlane(name, cluster)
	return cluster, nil
}

// A ClusterList is as much of a project as GKE could list.
type ClusterList struct {
	Names []gke.ClusterName
	// MissingZones could not be reached, so they may hold more clusters.
	MissingZones []string
}

type clusterListJSON struct {
	Clusters []struct {
		Name     string `json:"name"`
		Location string `json:"location"`
	} `json:"clusters"`
	MissingZones []string `json:"missingZones"`
}

// ListClusters names a project's clusters in all locations, afresh.
func (c *Client) ListClusters(ctx context.Context, project string) (ClusterList, error) {
	if err := gke.ValidateProject(project); err != nil {
		return ClusterList{}, err
	}
	everywhere := gke.ClusterName{Project: project, Location: "-"}
	call := c.containerCall("clusters.list", everywhere, everywhere.Parent()+"/clusters")
	listed, err := send(ctx, c, call, decodeObject[clusterListJSON])
	if err != nil {
		return ClusterList{}, err
	}
	list := ClusterList{MissingZones: slices.Sorted(slices.Values(listed.MissingZones))}
	for _, cluster := range listed.Clusters {
		list.Names = append(list.Names, gke.ClusterName{Project: project, Location: cluster.Location, Cluster: cluster.Name})
	}
	return list, nil
}
