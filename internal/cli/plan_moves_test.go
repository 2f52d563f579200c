package cli_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// namespaced turns a cluster-scoped manifest into one of the other scope.
func namespaced(manifest, namespace string) string {
	manifest = strings.Replace(manifest, "container.gcp.upbound.io/v1beta2", "container.gcp.m.upbound.io/v1beta1", 1)
	return strings.Replace(manifest, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
}

func TestARenameIsAMove(t *testing.T) {
	const (
		www       = "www, annotations: {crossplane.io/external-name: web}"
		main      = "main, annotations: {crossplane.io/external-name: prod}"
		protected = "disruption: {deletionProtection: true}"
	)
	web, strict := planPool("web", "", ""), []string{"--fail-on=any"}
	moved := func(from string) []string {
		return []string{"Plan: 1 to move.", "= Move ", "Moved from: " + from + "\n", "NOT Calls", "NOT !", "NOT Adopt"}
	}
	runPlanCases(t, map[string]planCase{
		"ToAnotherName":      {base: web, files: planPool(www, "", ""), args: strict, want: moved("NodePool web")},
		"ToAnotherNamespace": {base: namespaced(web, "a"), files: namespaced(web, "b"), args: strict, want: moved("NodePool a/web")},
		"ToAnotherScope":     {base: web, files: namespaced(web, "b"), args: strict, want: moved("NodePool web")},
		"OfAProtectedPool":   {base: planPool("web", "", protected), files: planPool(www, "", protected), args: strict, want: moved("NodePool web")},
		"OfAnObserver":       {base: planPool("web", "", "managementPolicies: [Observe]"), files: planPool(www, "", "managementPolicies: [Observe]"), want: moved("NodePool web")},
		"ToTheProjectsNumber": {
			base: web, files: planPool(www, `project: "`+gkesim.ProjectNumber(planCluster.Project)+`"`, ""), args: strict, want: moved("NodePool web"),
		},
		"OfAClusterThatAPoolRefersTo": {
			base:  planProd("") + planManifest("NodePool", "web", "clusterRef: {name: prod}", ""),
			files: planManifest("Cluster", main, "location: us-central1", "") + planManifest("NodePool", "web", "clusterRef: {name: main}", ""),
			args:  strict, want: []string{"Plan: 1 to move, 1 unchanged.", "= Move Cluster main", "NOT Calls"},
		},
		"WithAnEditAndARemoval": {
			base: planPool("web", "nodeConfig: {labels: {team: a}}", ""), files: planPool(www, planBigger, ""),
			want: []string{"Plan: 1 to update.", "Moved from: NodePool web", "Rolls 6 nodes", `nodeConfig.labels: {"team":"a"} ->`, "NOT AdoptionDiffers"},
		},
		"ThatLosesAProtection": {base: planPool("web", "", protected), files: planPool(www, "", ""), args: strict, status: 3, want: []string{"Turns off deletion protection: NodePool www"}},
		"InJSON":               {base: web, files: planPool(www, "", ""), args: []string{"-o=json"}, want: []string{`"move": 1`, `"movedFrom": {`, `"calls": []`, `"delete": 0`}},

		"ButNotWithoutTheExternalName": {base: web, files: planPool("www", "nodeCount: 1", ""), want: []string{"Plan: 1 to create, 1 to delete."}},
		"ButNotToAnObserver":           {base: web, files: planPool(www, "", "managementPolicies: [Observe]"), want: []string{"Deletes: NodePool web", "NOT Move"}},
	})
}

func TestAPlanShowsWhatARemovalLeaves(t *testing.T) {
	web, api := planPool("web", "", ""), planPool("api", "", "")
	runPlanCases(t, map[string]planCase{
		"APoolIsDrainedFirst": {base: web + api, files: api, want: []string{"Calls: nodePools.update, nodePools.delete", "PodDisruptionBudgets for one hour"}},
		"UnlessItMayNotBeUpdated": {
			base: planPool("web", "", "managementPolicies: [Observe, Delete]") + api, files: api,
			want: []string{"Calls: nodePools.delete\n", "without regard for PodDisruptionBudgets", "NOT one hour"},
		},
		"AProtectedClustersPoolsStay": {
			base: planProd("") + web + api, files: planPolicy(""), args: []string{"--fail-on=delete,remove"},
			want: []string{"Plan: 3 blocked.", "the pool stays", "NOT Calls"},
		},
		"ARevertedSwitchAndAFieldThatStays": {
			prepare: func(w *planWorld) {
				w.must(w.sim.AddPool(planCluster.WithPool("batch"), gkesim.Doc{"initialNodeCount": 1, "config": gkesim.Doc{"spot": true, "diskType": "pd-ssd"}}))
			},
			base: planPool("batch", "nodeConfig: {spot: true, diskType: pd-ssd}", planReplace), files: planPool("batch", "", planReplace),
			want: []string{"1 to replace", "nodeConfig.spot: true -> ", "No longer managed, and kept only as far as it suits the successor: nodeConfig.diskType"},
		},
		"AProtectionStaysOn": {
			base: planProd("masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}"), files: planProd(""), args: []string{"--fail-on=any"},
			want: []string{"No longer managed, and left as GKE has it: masterAuthorizedNetworksConfig", "NOT Calls"},
		},
	})
}
