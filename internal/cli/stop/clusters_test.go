package stop_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/journal"
)

func TestAStopOfSomePoolsTellsOfTheirClustersOperation(t *testing.T) {
	const clusters = "projects/p/locations/us-east1/clusters/"
	scope, err := stop.ParseScope("env=prod")
	must(t, err)
	web := pool(t, journal.Journal{}, `metadata: {labels: {env: prod}, annotations: {provider-gke/pool: `+clusters+`east/nodePools/web}}`)
	for name, tc := range map[string]struct {
		cluster, env string
		journal      journal.Journal
		want         int
	}{
		"ItsCluster":          {"east", "", writing, 1},
		"AnotherCluster":      {"west", "", writing, 0},
		"OneThatIsCovered":    {"east", "prod", writing, 0},
		"OneThatOnlyWaitsToo": {"east", "", journal.Journal{}, 0},
	} {
		cluster := &v1beta2.Cluster{}
		must(t, yaml.UnmarshalStrict([]byte(`status: {operation: {name: op-2, type: UPDATE_CLUSTER}}`), cluster))
		cluster.UID, cluster.Labels = "uid", map[string]string{"env": tc.env}
		cluster.Annotations = journal.Records{}.With("uid", journal.Records{shared.AnnotationJournal: tc.journal.String()})
		cluster.Annotations[shared.AnnotationCluster] = clusters + tc.cluster
		if got := stop.WorkOfUncoveredClusters(scope, []shared.Managed{web, cluster}); len(got) != tc.want {
			t.Errorf("%s: got %+v, want %d", name, got, tc.want)
		}
	}
}
