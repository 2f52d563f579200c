package overview_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/overview"
)

// smallFleet is a pool on the Extended channel, and its Cluster, which has one more pool.
func smallFleet(t *testing.T) []shared.Managed {
	t.Helper()
	const path = "projects/p/locations/us-east1/clusters/prod"
	pool, cluster := &clusterscoped.NodePool{}, &clusterscoped.Cluster{}
	for mg, text := range map[shared.Managed]string{
		pool: `{metadata: {name: web, annotations: {provider-gke/pool: ` + path + `/nodePools/web}}, status: {
		  conditions: [{type: Ready, status: 'True', reason: Available}, {type: Drifted, status: 'False', reason: InSync}],
		  capacity: {nodes: 3, display: {nodes: '3'}},
		  upgrade: {endOfStandardSupport: "2027-02-01T00:00:00Z", endOfExtendedSupport: "2027-12-01T00:00:00Z"},
		  atProvider: {id: ` + path + `/nodePools/web, version: 1.33.1, nodeConfig: {machineType: n2-standard-4, imageType: COS_CONTAINERD}}}}`,
		cluster: `{metadata: {name: prod, annotations: {provider-gke/cluster: ` + path + `}}, status: {
		  upgrade: {endOfStandardSupport: "2027-06-01T00:00:00Z"},
		  atProvider: {id: ` + path + `, masterVersion: 1.34.2, nodePool: [{name: web}, {name: old, version: 1.31.0, nodeConfig: {machineType: e2-small}}]}}}`,
	} {
		if err := yaml.UnmarshalStrict([]byte(text), mg); err != nil {
			t.Fatal(err)
		}
	}
	return []shared.Managed{pool, cluster}
}

func TestAWideTableSaysWhatEachResourceRuns(t *testing.T) {
	objects := smallFleet(t)
	want := `CLUSTER           NAME           READY   SYNCED   NODES   DRIFT    ROLL   PROGRESS   MACHINE         VERSION   IMAGE            SUPPORT ENDS
p/us-east1/prod   cluster/prod   -       -        -       -        -      -          -               1.34.2    -                2027-06-01
p/us-east1/prod   nodepool/web   True    -        3       InSync   -      -          n2-standard-4   1.33.1    COS_CONTAINERD   2027-12-01

Pools that no object manages:
  CLUSTER           POOL   MACHINE    VERSION   IMAGE
  p/us-east1/prod   old    e2-small   1.31.0    -
  To import them: kubectl gke-pools import projects/p --unmanaged
`
	if diff := cmp.Diff(want, overview.Table(objects, overview.Wide)+overview.Unmanaged(objects)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestTheReportsKeys(t *testing.T) {
	const objects = `[
	  {kind: Cluster, name: prod, cluster: p/us-east1/prod, resource: projects/p/locations/us-east1/clusters/prod,
	   version: 1.34.2, endOfSupport: "2027-06-01T00:00:00Z", ready: false, synced: false, paused: false, deleting: false},
	  {kind: NodePool, name: web, cluster: p/us-east1/prod, resource: projects/p/locations/us-east1/clusters/prod/nodePools/web,
	   version: 1.33.1, machineType: n2-standard-4, imageType: COS_CONTAINERD, endOfSupport: "2027-12-01T00:00:00Z", nodes: 3,
	   ready: true, synced: false, paused: false, deleting: false, drift: InSync}]`
	for name, tc := range map[string]struct {
		all       bool
		unmanaged string
	}{
		"AllObjects":  {true, `[{cluster: p/us-east1/prod, resource: projects/p/locations/us-east1/clusters/prod/nodePools/old, version: 1.31.0, machineType: e2-small}]`},
		"SomeObjects": {false, `null`},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := json.Marshal(overview.NewReport(nil, smallFleet(t), tc.all))
			if err != nil {
				t.Fatal(err)
			}
			var want, got any
			if err := json.Unmarshal(text, &got); err != nil {
				t.Fatal(err)
			}
			if err := yaml.Unmarshal([]byte(`{formatVersion: 1, policies: [], objects: `+objects+`, unmanagedPools: `+tc.unmanaged+`}`), &want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestStatusSaysWhatNeedsAPersonAndWhatIsOutOfDate(t *testing.T) {
	var objects []shared.Managed
	for _, text := range []string{
		`{metadata: {name: a, generation: 3}, status: {observedGeneration: 2, conditions: [{type: Drifted, status: 'False', reason: InSync}]}}`,
		`{metadata: {name: b}, status: {conditions: [{type: Stalled, status: 'True', reason: InvalidSpec, message: no such machine}]}}`,
		`{metadata: {name: c}, status: {conditions: [{type: Stalled, status: 'True', reason: DrainBlocked, message: no progress since noon}]}}`,
	} {
		pool := &clusterscoped.NodePool{}
		if err := yaml.UnmarshalStrict([]byte(text), pool); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, pool)
	}

	want := `CLUSTER   NAME         READY   SYNCED   NODES   DRIFT         ROLL   PROGRESS
-         nodepool/a   -       -        -       EditNotSeen   -      -
-         nodepool/b   -       -        -       -             -      -
-         nodepool/c   -       -        -       -             -      -

Stalled: nodepool/c
  no progress since noon

Stalled: nodepool/b
  no such machine
`
	if diff := cmp.Diff(want, overview.Table(objects, overview.Narrow)+overview.Drains(objects)+overview.Stalls(objects)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
