package rows_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/status"
	"github.com/providergke/provider-gke/test/rows"
)

func TestAClusterIsNotInSyncUntilItsNodesHaveItsDNS(t *testing.T) {
	world := rows.NewWorld(t)
	cluster := world.Resource(t, fields.Cluster(), "c")
	cluster.Converge(t, fields.Doc{})
	spec := rows.Parse(t, `dnsConfig: {clusterDns: CLOUD_DNS, clusterDnsScope: VPC_SCOPE}`)

	if out := cluster.Apply(t, spec); len(out.Requests) > 0 || out.DriftedReason != "CannotBeUndone" {
		t.Fatalf("got %s after the calls %s, want a hold", out.DriftedReason, rows.Describe(out.Requests))
	}
	out := cluster.Converge(t, spec)
	if len(out.Requests) != 1 || out.DriftedReason != status.ReasonNodesNeedRebuilding || !strings.Contains(out.Drifted, "default-pool") {
		t.Fatalf("got %s, %q after the calls %s", out.DriftedReason, out.Drifted, rows.Describe(out.Requests))
	}

	const newer = "1.34.3-gke.1300"
	for _, pool := range []string{"", "default-pool"} {
		if err := world.Sim.AutoUpgrade(cluster.Ref.WithPool(pool), newer); err != nil {
			t.Fatal(err)
		}
	}
	if out := cluster.Converge(t, spec); out.DriftedReason != status.ReasonInSync {
		t.Errorf("after the upgrade, got %s, %q", out.DriftedReason, out.Drifted)
	}
}
