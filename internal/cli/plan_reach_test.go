package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const planFollows = "disruption: {followControlPlane: true}"

func TestNodesThatGoAreNotNettedAgainstNodesThatCome(t *testing.T) {
	uneven := func(w *planWorld) {
		w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"autoscaling": gkesim.Doc{"enabled": true, "maxNodeCount": 9}}))
		w.must(w.sim.Autoscale(planCluster.WithPool("web"), 5, 1, 0))
		w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"autoscaling": nil}))
	}
	failOnRemove := []string{"--fail-on=remove"}
	runPlanCases(t, map[string]planCase{
		"AZoneForAnother": {
			files: planPool("web", "nodeLocations: [us-central1-a, us-central1-b, us-central1-f]", ""), args: failOnRemove, status: 3,
			want: []string{"! Removes 2 nodes: NodePool web", "2 removed, 2 out at once, 2 extra at the peak", "NOT Rolls", "NOT rolls"},
		},
		"UnevenZonesEvenedOut": {
			prepare: uneven, files: planPool("web", "nodeCount: 2", ""), args: failOnRemove, status: 3,
			want: []string{"! Removes 3 nodes: NodePool web", "(removes nodes)"},
		},
		"ASuccessorWithFewerZones": {
			files: planPool("web", "nodeLocations: [us-central1-a], "+planSpot, planReplace), args: failOnRemove, status: 3,
			want: []string{"2 rolled, 4 removed, 6 out at once"},
		},
		"AShrinkThatCannotBeCounted": {
			prepare: deny(gkesim.Match{Method: "instanceGroupManagers.*"}), files: planPool("web", "nodeCount: 0", ""), args: failOnRemove, status: 3,
			want: []string{"! Removes an unknown number of nodes: NodePool web"},
		},
		"ShortLivedNodes": {
			prepare: func(w *planWorld) {
				w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"upgradeSettings": gkesim.Doc{"strategy": "SHORT_LIVED", "maxSurge": nil}}))
			},
			files: planPool("web", planBigger, ""), args: []string{"--fail-on=any"}, want: []string{"Only later nodes get the change", "NOT Nodes:"},
		},
		"Growth": {files: planPool("web", "nodeCount: 3", ""), args: []string{"--fail-on=any"}, want: []string{"NOT !"}},
	})
}

func TestAPlanCoversEveryPassAndEveryObject(t *testing.T) {
	followers := planPool("web", "", planFollows) + planPool("api", "", planFollows)
	runPlanCases(t, map[string]planCase{
		"AnUpgradeThatMustWaitForItsPools": {
			prepare: atVersion("1.32.1-gke.1"), files: followers + planProd(`minMasterVersion: "1.35"`),
			want: []string{
				"Plan: 3 to update.", "! Upgrades the control plane: Cluster prod", "! Rolls 24 nodes",
				"Calls: clusters.update, clusters.update, clusters.update\n", "version: 1.32.1-gke.1 -> 1.35 (rolls nodes)", "NOT Held", "NOT has no NodePool",
			},
		},
		"AnUpgradeWhosePoolsAreInNoFile": {
			prepare: atVersion("1.33.1-gke.1"), files: planPool("web", "", "") + planProd(`minMasterVersion: "1.34"`),
			want: []string{"The plan has no NodePool for these pools: api."},
		},
		"OnlyTheClustersFileIsRemoved": {
			base: planProd("deletionProtection: false") + planPool("web", "", ""), files: planPool("web", "", ""),
			want: []string{"Plan: 2 to delete.", "! Removes 12 nodes: Cluster prod", "The pool goes with Cluster prod", "6 -> 0 nodes", "These pools go with it: api, web", "NOT reate"},
		},
		"AnOrphanedPoolGoesWithItsCluster": {
			base: planProd("deletionProtection: false") + planPool("web", "", "deletionPolicy: Orphan"), files: planPolicy(""),
			want: []string{"Plan: 2 to delete.", "The pool goes with Cluster prod", "NOT leave the resource running"},
		},
		"ANewPoolInADeletedCluster": {
			base: planProd("deletionProtection: false"), files: planPool("new", "nodeCount: 1", ""),
			want: []string{"Plan: 1 to delete, 1 blocked.", "the pool cannot be created"},
		},
		"AClustersZonesMoveAPool": {
			files: planProd("nodeLocations: [us-central1-a, us-central1-b]") + planPool("web", "", ""),
			want:  []string{"Plan: 2 to update.", "! Removes 4 nodes: Cluster prod\n", "GKE moves this pool to the new zones of Cluster prod", "6 -> 4 nodes"},
		},
		"AClustersSettingRebuildsAPool": {
			files: planProd("enableShieldedNodes: false") + planPool("web", "", ""),
			want:  []string{"Plan: 2 to update.", "! Rolls 12 nodes: Cluster prod\n", "The edit of Cluster prod rebuilds this pool's nodes"},
		},
	})
}

func TestAnAdoptionIsCalledOne(t *testing.T) {
	api := planPool("api", "", "")
	runPlanCases(t, map[string]planCase{
		"AsItIs":      {base: api, files: api + planPool("web", "nodeCount: 2", ""), args: []string{"--fail-on=any"}, want: []string{"Plan: 1 to adopt, 1 unchanged.", "= Adopt NodePool web"}},
		"ACluster":    {base: api, files: api + planProd(""), want: []string{"= Adopt Cluster prod"}},
		"WithAnEdit":  {base: api, files: api + planPool("web", "nodeCount: 3", ""), want: []string{"~ Update NodePool web", "Adopts: "}},
		"InJSON":      {base: api, files: api + planPool("web", "", ""), args: []string{"-o=json"}, want: []string{`"adopt": 1`, `"adopts": true`, `"unchanged": 2`}},
		"AnObserver":  {base: api, files: api + planPool("web", "", "managementPolicies: [Observe]"), want: []string{"No changes to 2 objects."}},
		"WithoutBase": {files: api, want: []string{"No changes to 1 object."}},
	})
}

func TestAPlanSaysWhatNoFieldShows(t *testing.T) {
	withConfig := func(config gkesim.Doc) func(*planWorld) {
		return func(w *planWorld) { w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"config": config})) }
	}
	const (
		t4    = "nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 1}]}"
		evict = "nodeConfig: {taint: [{key: k, value: v, effect: NO_EXECUTE}]}"
	)
	referring := func(cluster string) string {
		return planManifest("NodePool", "web", fmt.Sprintf("clusterRef: {name: %s}", cluster), "")
	}
	runPlanCases(t, map[string]planCase{
		"WhatASuccessorDrops": {
			prepare: withConfig(gkesim.Doc{"machineType": "n1-standard-4", "accelerators": []any{gkesim.Doc{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": "1"}}}),
			base:    planPool("web", t4, planReplace), files: planPool("web", "nodeConfig: {machineType: e2-standard-4}", planReplace),
			want: []string{"suit only the old pool: nodeConfig.guestAccelerator", "NOT left as GKE has it"},
		},
		"ThatAPlainSuccessorDropsNothing": {files: planPool("web", planSpot, planReplace), want: []string{"! Replaces", "NOT suit only the old pool"}},
		"GPUsThatGoWithTheMachine": {
			prepare: withConfig(gkesim.Doc{"machineType": "g2-standard-4"}),
			files:   planPool("web", "nodeConfig: {machineType: n2-standard-4}", ""), want: []string{"The pool loses its accelerators"},
		},
		"ThatOtherEntriesStay": {files: planPool("web", "nodeConfig: {labels: {tier: b}}", ""), want: []string{"(in place; the other entries stay)"}},
		"ThatNoSurgeSettingHelps": {
			files: planPool("web", evict, `disruption: {budgets: [{nodes: "1"}]}`), want: []string{"until the budget changes: it allows 1 node out", "NOT upgradeSettings"},
		},
		"ThatARollBringsTheNewDNS": {
			base:  planProd("dnsConfig: {clusterDns: KUBE_DNS}") + planPool("web", "", ""),
			files: planProd("dnsConfig: {clusterDns: CLOUD_DNS}") + planPool("web", planBigger, ""), want: []string{"need rebuilding: api."},
		},
		// kustomize stops prefixing a reference once its Cluster has left the build.
		"PoolsWhoseReferenceLostItsCluster": {
			base: planProd("deletionProtection: false") + referring("prod"), files: referring("unprefixed"),
			want: []string{"These pools go with it: api, web", "NOT matches no Cluster"},
		},
	})
}

func TestAnErrorMessageIsNoManifest(t *testing.T) {
	w := newPlanWorld(t)
	_, errs, status := w.plan("Error: cannot render", "--base", w.file(planPool("web", "", "")))
	if status != 1 || !strings.Contains(errs, "no Kubernetes object") {
		t.Errorf("got status %d and %q", status, errs)
	}
}
