package client

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/gke"
)

// A ClusterList is as much of a project as GKE could list.
type ClusterList struct {
	Names []gke.ClusterName
	// MissingZones could not be reached, so they may hold more clusters.
	MissingZones []string
}

// ListClusters names a project's clusters in all locations, afresh.
func (c *Client) ListClusters(ctx context.Context, project string) (ClusterList, error) {
	if err := gke.ValidateProject(project); err != nil {
		return ClusterList{}, err
	}
	everywhere := gke.ClusterName{Project: project, Location: "-"}
	k := c.containerCall("clusters.list", everywhere, everywhere.Parent()+"/clusters")
	reply, err := send(ctx, c, k, decodeObject[struct {
		Clusters []struct {
			Name     string `json:"name"`
			Location string `json:"location"`
		} `json:"clusters"`
		MissingZones []string `json:"missingZones"`
	}])
	list := ClusterList{MissingZones: slices.Sorted(slices.Values(reply.MissingZones))}
	for _, cluster := range reply.Clusters {
		list.Names = append(list.Names, gke.ClusterName{Project: project, Location: cluster.Location, Cluster: cluster.Name})
	}
	return list, err
}
