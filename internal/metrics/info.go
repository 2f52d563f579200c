package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/inventory"
)

// A Resource is what an object has found in GKE.
type Resource struct {
	// Path is the full name of the pool or cluster, or "" if none has been found.
	Path string
	inventory.Build
}

// infoDesc avoids the labels cluster and location, which collectors give to the cluster that they scrape.
var infoDesc = describe("object_info", "Always 1. Its labels say where the object's resource is, and what GKE shows it to run.",
	"gke_project", "gke_location", "gke_cluster", "version", "machine_type", "image_type")

// info returns nil for an object that has no resource.
func info(o Object, r Resource) prometheus.Metric {
	if r.Path == "" {
		return nil
	}
	clusterPath, _, _ := strings.Cut(r.Path, "/nodePools/")
	cluster, _ := gke.ParseClusterName(clusterPath) // A path that does not parse leaves its labels empty.
	values := []string{o.Kind, o.Namespace, o.Name, cluster.Project, cluster.Location, cluster.Cluster, r.Version, r.MachineType, r.ImageType}
	return &sample{infoDesc, prometheus.MakeLabelPairs(infoDesc, values), 1}
}
