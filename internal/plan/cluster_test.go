package plan_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

func TestAClaimedDefaultPoolIsNotTheClusters(t *testing.T) {
	pool := &gke.Pool{Name: observe.DefaultPool, JSON: []byte(`{"config":{"machineType":"e2-small"}}`)}
	for _, claimed := range []bool{false, true} {
		in := clusterInput(t, `{nodeConfig: {machineType: e2-medium}}`, `{}`, &gke.Cluster{Status: "RUNNING", JSON: []byte(`{}`), Pools: []*gke.Pool{pool}})
		if claimed {
			in.Managers = map[string][]object.Manager{observe.DefaultPool: {{Name: "NodePool default-pool"}}}
		}
		if p, err := plan.For(in); err != nil || (p.Next.Step() == nil) != claimed {
			t.Errorf("claimed %v: got %+v, %v", claimed, p.Next, err)
		}
	}
}

func TestRangesThatCreationCannotTakeAreNotIgnoredSilently(t *testing.T) {
	in := clusterInput(t, `{}`, `{ipAllocationPolicy: {additionalPodRangesConfig: {podRangeNames: [a]}}}`, &gke.Cluster{Status: "RUNNING", JSON: []byte(`{}`)})
	p, err := plan.For(in)
	if err != nil {
		t.Fatal(err)
	}
	if message := p.Find(plan.NoEffect).Message; !strings.Contains(message, "additionalPodRangesConfig has no effect") {
		t.Errorf("got the message %q", message)
	}
}

func TestRemovalInInitProviderLeavesAPoolInUseManaged(t *testing.T) {
	pool := &gke.Pool{Name: observe.DefaultPool, JSON: []byte(`{"config":{"machineType":"e2-small"}}`)}
	cluster := &gke.Cluster{Status: "RUNNING", JSON: []byte(`{}`), Pools: []*gke.Pool{pool}}
	in := clusterInput(t, `{nodeConfig: {machineType: e2-medium}}`, `{removeDefaultNodePool: true}`, cluster)
	if p, err := plan.For(in); err != nil || p.Next.Step() == nil || p.Next.Step().Request.Method != fields.UpdateNodePool {
		t.Errorf("got %+v, %v; want an update of the pool", p.Next, err)
	}
}

func TestAClusterSaysWhyAVersionIsNotSent(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, emulated string
		reason         plan.Reason
		want           string
	}{
		"TheLastUpgradeIsUnfinished": {`{minMasterVersion: "1.35"}`, "1.33", plan.WaitingForControlPlane, "goes on to 1.35 once GKE has finished its upgrade from 1.33"},
		"NodesAreNewer":              {`{nodeVersion: "1.32"}`, "", plan.NoEffect, "manage default-pool with a NodePool"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &gke.Pool{Name: observe.DefaultPool, Version: "1.33.5-gke.1", JSON: []byte(`{"version":"1.33.5-gke.1","management":{"autoUpgrade":true}}`)}
			in := clusterInput(t, tc.spec, `{}`, &gke.Cluster{
				Status: "RUNNING", JSON: []byte(`{"currentMasterVersion":"1.34.1-gke.1"}`), Pools: []*gke.Pool{pool},
				ControlPlane: gke.ControlPlane{Version: "1.34.1-gke.1", Emulated: tc.emulated},
			})
			p, err := plan.For(in)
			if err != nil {
				t.Fatal(err)
			}
			if p.Next.Step() != nil || !strings.Contains(p.Find(tc.reason).Message, tc.want) {
				t.Errorf("got the step %+v and the findings %+v", p.Next.Step(), p.Findings)
			}
		})
	}
}
