package oracle

import (
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
)

func TestClusters(t *testing.T) {
	compare(t, kind{
		table: fields.Cluster(), resourceType: "google_container_cluster",
		create: gkesim.ClustersCreate, delete: gkesim.ClustersDelete, body: "cluster", bundle: true,
		required: func(gkesim.Ref) fields.Doc { return fields.Doc{"initial_node_count": 1, "deletion_protection": false} },
	})
}
