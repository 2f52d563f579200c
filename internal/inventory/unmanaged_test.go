package inventory_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/inventory"
)

func TestWhichPoolsHaveNoObject(t *testing.T) {
	const (
		path     = "projects/p/locations/us-east1/clusters/prod"
		pinToWeb = "metadata: {name: a, annotations: {provider-gke/pool: " + path + "/nodePools/web}}"
	)
	cluster := func(forProvider, atProvider string) string {
		return "{metadata: {name: prod, annotations: {provider-gke/cluster: " + path + "}}, spec: {forProvider: {" + forProvider + "}}, status: {atProvider: {" + atProvider + "}}}"
	}
	withWeb := cluster("", "nodePool: [{name: web}]")

	for name, tc := range map[string]struct {
		clusters, pools, want []string
	}{
		"NoObject":    {clusters: []string{cluster("", "nodePool: [{name: web}, {name: api}]")}, want: []string{"api", "web"}},
		"Pinned":      {clusters: []string{withWeb}, pools: []string{"{" + pinToWeb + "}"}},
		"NotFoundYet": {clusters: []string{withWeb}, pools: []string{"{metadata: {name: web}, spec: {forProvider: {cluster: prod, location: us-east1}}}"}},
		"SameNameInAnotherCluster": {
			clusters: []string{withWeb},
			pools:    []string{"{metadata: {name: web}, spec: {forProvider: {cluster: staging, location: us-east1}}}"},
			want:     []string{"web"},
		},
		"BeingReplaced": {
			clusters: []string{cluster("", "nodePool: [{name: web-a1}, {name: web-b2}]")},
			pools:    []string{"{" + pinToWeb + ", status: {poolName: web-a1, replacement: {successor: web-b2}}}"},
		},
		"DefaultPoolOfTheCluster": {clusters: []string{cluster("nodeConfig: {diskSizeGb: 50}", "nodePool: [{name: default-pool}]")}},
		"DefaultPoolLeftOver":     {clusters: []string{cluster("", "nodePool: [{name: default-pool}]")}, want: []string{"default-pool"}},
		"AutoProvisioned":         {clusters: []string{cluster("", "nodePool: [{name: nap-e2-medium-1x2y, autoscaling: {maxNodeCount: 1000}}, {name: nap-mine}]")}, want: []string{"nap-mine"}},
		"Autopilot":               {clusters: []string{cluster("", "enableAutopilot: true, nodePool: [{name: pool-1}]")}},
		"TwoClustersObserveOne":   {clusters: []string{withWeb, withWeb}, want: []string{"web"}},
	} {
		t.Run(name, func(t *testing.T) {
			var objects []shared.Managed
			add := func(mg shared.Managed, text string) {
				if err := yaml.UnmarshalStrict([]byte(text), mg); err != nil {
					t.Fatal(err)
				}
				objects = append(objects, mg)
			}
			for _, text := range tc.clusters {
				add(&clusterscoped.Cluster{}, text)
			}
			for _, text := range tc.pools {
				add(&clusterscoped.NodePool{}, text)
			}

			var got []string
			for _, pool := range inventory.UnmanagedPools(objects) {
				got = append(got, pool.Name.PoolID())
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}
