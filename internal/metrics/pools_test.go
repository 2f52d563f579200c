package metrics

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/inventory"
)

func TestSeriesFollowTheirObject(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	pools, err := NewPools(registry)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(when string, want map[string]float64) {
		t.Helper()
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]float64{}
		for _, f := range families {
			for _, m := range f.GetMetric() {
				key := strings.TrimPrefix(f.GetName(), "provider_gke_")
				for _, l := range m.GetLabel() {
					key += " " + l.GetValue()
				}
				got[strings.TrimSpace(key)] = m.GetGauge().GetValue()
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", when, diff)
		}
	}
	web := Object{Kind: "NodePool", Namespace: "team", Name: "web"}
	drift := shared.Status{Drift: &shared.Drift{Nodes: new(int64(4)), Fields: make([]shared.DriftedField, 2), OmittedFields: 3}}

	pools.Observe(web, Resource{}, shared.PoolStatus{
		Status:     drift,
		Capacity:   &shared.Capacity{Nodes: new(int64(6)), MinNodes: new(int64(0)), MaxNodes: new(int64(24))},
		Disruption: &shared.DisruptionStatus{Allowed: new(int64(0))},
	}, "BudgetBlocked")
	expect("held", map[string]float64{
		"node_pool_nodes NodePool web team": 6, "node_pool_min_nodes NodePool web team": 0, "node_pool_max_nodes NodePool web team": 24,
		"node_pool_drifted_nodes NodePool web team": 4, "drifted_fields NodePool web team": 5, "not_converging NodePool web team": 0,
		"node_pool_held NodePool web team": 1, "node_pool_allowed_disruptions NodePool web team": 0,
	})

	pools.Observe(web, Resource{}, shared.PoolStatus{Capacity: &shared.Capacity{}}, "InSync")
	quiet := map[string]float64{
		"node_pool_drifted_nodes NodePool web team": 0, "drifted_fields NodePool web team": 0,
		"not_converging NodePool web team": 0, "node_pool_held NodePool web team": 0,
	}
	expect("in sync and of unknown size", quiet)

	working := shared.PoolStatus{Status: shared.Status{Operation: &shared.Operation{StartedAt: "1970-01-01T00:01:00Z", Progress: gke.PhaseSoaking}}}
	pools.Observe(web, Resource{}, working, "Updating")
	expect("soaking, which may take days", quiet)

	working.Operation.Progress, working.Capacity = "", &shared.Capacity{RunningNodes: new(int64(2))}
	quiet["operation_start_time_seconds NodePool web team"], quiet["node_pool_running_nodes NodePool web team"] = 60, 2
	pools.Observe(web, Resource{}, working, "Updating")
	expect("at work", quiet)

	working.Upgrade = &shared.Upgrade{EndOfStandardSupport: "1970-01-02", EndOfExtendedSupport: "1970-01-03T00:00:00Z"}
	quiet["end_of_standard_support_time_seconds NodePool web team"] = 86400
	quiet["end_of_extended_support_time_seconds NodePool web team"] = 2 * 86400
	pools.Observe(web, Resource{}, working, "Updating")
	expect("with the ends of support", quiet)

	health := &shared.WorkloadHealth{State: shared.WorkloadsAccepted, Regressions: make([]shared.Regression, 2)}
	working.Workloads, quiet["workloads_visible NodePool web team"] = &shared.WorkloadsStatus{Access: shared.AccessOk, Health: health}, 1
	pools.Observe(web, Resource{}, working, "Updating")
	expect("with regressions that are accepted", quiet)

	health.State, quiet["workload_regressions NodePool web team"] = shared.WorkloadsRegressed, 2
	pools.Observe(web, Resource{}, working, "RollHalted")
	expect("with regressions that stand", quiet)

	replacing, halted := working, maps.Clone(quiet)
	replacing.Replacement, halted["roll_halted NodePool web team"] = &shared.ReplacementStatus{Step: shared.StepCancelled}, 1
	pools.Observe(web, Resource{}, replacing, "RollHalted")
	expect("with a halted replacement", halted)

	working.Findings, quiet["node_pool_drain_stalled NodePool web team"] = []shared.Finding{{Severity: "Stalled", Reason: "DrainBlocked"}}, 1
	pools.Observe(web, Resource{}, working, "Updating")
	expect("with a drain that is blocked", quiet)

	pools.Observe(Object{Kind: "Cluster", Name: "web"}, Resource{}, shared.PoolStatus{Status: drift}, "NotConverging")
	pools.Forget(web)
	expect("only a cluster left", map[string]float64{"drifted_fields Cluster web": 5, "node_pool_held Cluster web": 0, "not_converging Cluster web": 1})

	pools.Forget(Object{Kind: "Cluster", Name: "web"})
	for _, version := range []string{"1.33.5", "1.34.1"} {
		build := inventory.Build{Version: version, MachineType: "n4", ImageType: "COS"}
		pools.Observe(web, Resource{Path: "projects/p/locations/us-east1/clusters/prod/nodePools/web", Build: build}, shared.PoolStatus{}, "InSync")
		expect("on "+version, map[string]float64{
			"object_info prod us-east1 p COS NodePool n4 web team " + version: 1,

			"node_pool_drifted_nodes NodePool web team": 0, "drifted_fields NodePool web team": 0,
			"not_converging NodePool web team": 0, "node_pool_held NodePool web team": 0,
		})
	}
}
