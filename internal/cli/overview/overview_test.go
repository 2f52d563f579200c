package overview_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/overview"
)

func TestTable(t *testing.T) {
	const (
		pin   = "provider-gke/pool: projects/p/locations/us-east1/clusters/prod/nodePools/x"
		ready = "{type: Ready, status: 'True', reason: Available}"
	)
	var objects []shared.Managed
	add := func(mg shared.Managed, text string) {
		if err := yaml.UnmarshalStrict([]byte(text), mg); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, mg)
	}
	for _, text := range []string{
		`{metadata: {name: web, annotations: {` + pin + `}}, status: {capacity: {display: {nodes: 6 / 9}},
		  conditions: [` + ready + `, {type: Synced, status: 'False', reason: ReconcileError}, {type: Drifted, status: 'True', reason: RollHalted}],
		  drift: {nodes: 4, fields: [{path: a}]}, roll: {state: Failed, cause: StockOut, attempts: 2, nodesDone: 2, nodesTotal: 6}}}`,
		`{metadata: {name: soaking, annotations: {` + pin + `}}, status: {roll: {state: Soaking, attempts: 1, soakEndsAt: "2027-01-04T09:00:00Z"}}}`,
		`{metadata: {name: moving, annotations: {` + pin + `}}, status: {replacement: {step: WaitingForBudget}}}`,
		`{metadata: {name: held, annotations: {` + pin + `}}, status: {findings: [{reason: a}, {until: "2027-01-05T00:00:00Z"}]}}`,
		`{metadata: {name: new}, spec: {forProvider: {clusterRef: {name: c}}}}`,
		`{metadata: {name: odd, deletionTimestamp: "2027-01-04T09:00:00Z", annotations: {crossplane.io/paused: "true"}}, spec: {forProvider: {cluster: "a\e[2J\tb"}}}`,
	} {
		add(&clusterscoped.NodePool{}, text)
	}
	add(&clusterscoped.Cluster{}, `{metadata: {name: prod, annotations: {provider-gke/cluster: projects/p/locations/us-east1/clusters/prod}},
	  status: {conditions: [`+ready+`, {type: Drifted, status: 'False', reason: InSync}], operation: {type: UPGRADE_MASTER}}}`)

	want := `CLUSTER           NAME               READY      SYNCED   NODES   DRIFT                           ROLL                           PROGRESS
-                 nodepool/new       -          -        -       -                               -                              -
a\x1b[2j\tb       nodepool/odd       Deleting   Paused   -       -                               -                              -
p/us-east1/prod   cluster/prod       True       -        -       InSync                          -                              UPGRADE_MASTER
p/us-east1/prod   nodepool/held      -          -        -       -                               -                              waits until 2027-01-05T00:00:00Z
p/us-east1/prod   nodepool/moving    -          -        -       -                               Replacing                      WaitingForBudget
p/us-east1/prod   nodepool/soaking   -          -        -       -                               Soaking                        soak ends 2027-01-04T09:00:00Z
p/us-east1/prod   nodepool/web       True       False    6 / 9   RollHalted (1 field, 4 nodes)   Failed (StockOut, attempt 2)   2/6 nodes
`
	if diff := cmp.Diff(want, overview.Table(objects, overview.Narrow)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestTableShowsWorkloadsWhileTheyAreWatched(t *testing.T) {
	var objects []shared.Managed
	for name, health := range map[string]string{
		"a": `null`,
		"b": `{state: Starting, pods: 14, readyPods: 12}`,
		"c": `{state: Regressed, regressions: [{workload: shop/Deployment/checkout, symptom: CrashLoop, count: 1}]}`,
		"d": `{state: Unseen}`,
	} {
		pool := &clusterscoped.NodePool{}
		if err := yaml.UnmarshalStrict([]byte(`{metadata: {name: `+name+`}, status: {workloads: {access: Ok, health: `+health+`}}}`), pool); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, pool)
	}

	want := `CLUSTER   NAME         READY   SYNCED   NODES   DRIFT   ROLL   PROGRESS   WORKLOADS
-         nodepool/a   -       -        -       -       -      -          -
-         nodepool/b   -       -        -       -       -      -          Starting (12/14 pods Ready)
-         nodepool/c   -       -        -       -       -      -          Regressed (shop/Deployment/checkout CrashLoop)
-         nodepool/d   -       -        -       -       -      -          Unseen
`
	if diff := cmp.Diff(want, overview.Table(objects, overview.Narrow)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
