package e2e

import (
	"testing"

	"github.com/providergke/provider-gke/test/harness"
)

func TestStatusReportsWhatTheFleetRuns(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := e.Cluster("c", `{forProvider: {initialNodeCount: 1, nodeVersion: "1.33", nodeConfig: {machineType: e2-small}}}`)
	cluster.WaitSettled()
	e.Must(e.Sim.AddPool(cluster.Ref().WithPool("stray"), e.Doc(`{version: 1.32.4-gke.100, config: {machineType: e2-standard-4}}`)))
	cluster.WaitValue("status.atProvider.nodePool[1].name", "stray")
	e.WaitUntil("the end of support is known", func() bool { return cluster.Get().String("status.upgrade.endOfStandardSupport") != "" })

	c := terminal{t, e}
	c.want("status -o wide", 0, `cluster/${id}-c .* 1\.3\d\S+ +- +\d{4}-\d\d-\d\d\n`, `/${id}-c +stray +e2-standard-4 +1\.32\.4-gke\.100`)
	c.want("status -o json", 0, `"resource": "`+cluster.Ref().WithPool("stray").Path()+`"`)
	c.want("status -o yaml", 1, "must be text, wide or json")
	c.want("status -o json --watch", 1, "cannot go with")
}
