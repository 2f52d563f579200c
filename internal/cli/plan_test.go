package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
)

var planCluster = gkesim.Ref{Project: "acme-prod", Location: "us-central1", Cluster: "prod"}

// A planWorld has the regional cluster prod, whose pools web and api have two nodes in each of three zones.
type planWorld struct {
	*testing.T
	sim *gkesim.Sim
	env map[string]string
}

func newPlanWorld(t *testing.T) *planWorld {
	t.Helper()
	t.Parallel()
	w := &planWorld{T: t, env: map[string]string{"CLOUDSDK_CONFIG": t.TempDir(), "GOOGLE_CLOUD_PROJECT": planCluster.Project}}
	var err error
	w.sim, err = gkesim.Start("", gkesim.Options{})
	w.must(err)
	t.Cleanup(w.sim.Close)
	for _, pair := range w.sim.Env() {
		name, value, _ := strings.Cut(pair, "=")
		w.env[name] = value
	}
	w.must(w.sim.AddCluster(planCluster, gkesim.Doc{
		"workloadIdentityConfig":         gkesim.Doc{"workloadPool": "acme-prod.svc.id.goog"},
		"masterAuthorizedNetworksConfig": gkesim.Doc{"enabled": true, "cidrBlocks": []any{gkesim.Doc{"cidrBlock": "10.0.0.0/8"}}},
	}))
	w.addPool(planCluster.WithPool("web"))
	w.addPool(planCluster.WithPool("api"))
	return w
}

func (w *planWorld) addPool(ref gkesim.Ref) {
	w.must(w.sim.AddPool(ref, gkesim.Doc{"initialNodeCount": 2, "config": gkesim.Doc{
		"machineType": "e2-standard-4", "labels": gkesim.Doc{"team": "a"}, "metadata": gkesim.Doc{"token": "old-secret"},
		"workloadMetadataConfig": gkesim.Doc{"mode": "GKE_METADATA"},
	}}))
}

func (w *planWorld) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *planWorld) file(manifests string) string {
	path := filepath.Join(w.TempDir(), "pools.yaml")
	w.must(os.WriteFile(path, []byte(manifests), 0o600))
	return path
}

// plan also fails the test on any write.
func (w *planWorld) plan(manifests string, args ...string) (stdout, stderr string, status int) {
	w.Helper()
	var out, errs strings.Builder
	if manifests == "" {
		manifests = "# No objects."
	}
	streams := cli.Streams{In: strings.NewReader(manifests), Out: &out, Err: &errs}
	status = cli.Run(w.Context(), append([]string{"plan", "-f", "-"}, args...), streams, func(name string) string { return w.env[name] })
	if writes := w.sim.Writes(gkesim.Ref{}); len(writes) > 0 {
		w.Fatalf("plan wrote: %v", writes)
	}
	return out.String(), errs.String(), status
}

func (w *planWorld) wantIn(got string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "NOT "); strings.Contains(got, unwanted) == negated {
			w.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func planManifest(kind, name, forProvider, spec string) string {
	return fmt.Sprintf("---\napiVersion: container.gcp.upbound.io/v1beta2\nkind: %s\nmetadata: {name: %s}\nspec: {forProvider: {%s}, %s}\n", kind, name, forProvider, spec)
}

func planPool(name, forProvider, spec string) string {
	return planManifest("NodePool", name, "cluster: prod, location: us-central1, "+forProvider, spec)
}

func planProd(forProvider string) string {
	return planManifest("Cluster", "prod", "location: us-central1, "+forProvider, "")
}

const (
	planUnreachable = "cannot read the cluster's API: the public endpoint cannot be reached; the private endpoint cannot be reached"

	planBigger  = "nodeConfig: {machineType: e2-standard-8}"
	planSpot    = "nodeConfig: {spot: true}"
	planReplace = "disruption: {replacePolicy: CreateBeforeDelete}"
)

func TestPlanText(t *testing.T) {
	w := newPlanWorld(t)
	out, errs, status := w.plan(planPool("web", planBigger, "") + planPool("api", planBigger, "") + planPool("batch", "nodeCount: 1, nodeConfig: {machineType: e2-standard-2}", ""))
	const want = `Plan: 1 to create, 2 to update.
  ! Rolls 12 nodes: NodePool web, NodePool api

~ Update 2 NodePools
    nodeConfig.machineType: e2-standard-4 -> e2-standard-8 (rolls nodes)
    Calls: nodePools.update
    Nodes: 12 rolled, 2 out at once, 2 extra at the peak
    Capacity: 48 -> 96 CPUs (+48), 192 -> 384 GiB (+192)
    * web (acme-prod/us-central1/prod/web): 6 rolled, 1 out at once, 1 extra at the peak
    * api (acme-prod/us-central1/prod/api): 6 rolled, 1 out at once, 1 extra at the peak

+ Create NodePool batch (acme-prod/us-central1/prod/batch)
    nodeCount: 1
    nodeConfig.machineType: e2-standard-2
    Calls: nodePools.create
    Nodes: 3 extra at the peak
    Capacity: 0 -> 3 nodes (+3), 0 -> 6 CPUs (+6), 0 -> 24 GiB (+24)

The plan is blind to the workloads of acme-prod/us-central1/prod: ` + planUnreachable + `.

Removals are unknown: fields and objects that the change removes, and protections that it lifts. So is whether an object is new, or an edit has lowered a version. Give --base or --control-plane to see them.
`
	if diff := cmp.Diff(want, out); diff != "" || errs != "" || status != 0 {
		t.Errorf("status %d, %s\n%s", status, errs, diff)
	}
}

func TestPlanJSON(t *testing.T) {
	w := newPlanWorld(t)
	out, _, _ := w.plan(planPool("web", planBigger, "")+planPool("api", "", ""), "-o", "JSON")
	var got, want fields.Doc
	w.must(json.Unmarshal([]byte(out), &got))
	delete(got, "unknown")
	w.must(json.Unmarshal([]byte(`{"formatVersion": 1,
	"summary": {"create": 0, "update": 1, "replace": 0, "delete": 0, "blocked": 0, "nodesRolled": 6, "nodesRemoved": 0, "peakExtraNodes": 1, "protectionsOff": 0, "unchanged": 1, "errors": 0},
	"objects": [
		{"kind": "NodePool", "namespace": "", "name": "web", "resource": "projects/acme-prod/locations/us-central1/clusters/prod/nodePools/web",
		"action": "Update", "nodesRolled": 6, "nodesRemoved": 0, "nodesOutAtOnce": 1, "peakExtraNodes": 1, "workloadsUnseen": "`+planUnreachable+`",
		"capacityBefore": {"nodes": 6, "cpus": 24, "memoryBytes": 103079215104}, "capacityAfter": {"nodes": 6, "cpus": 48, "memoryBytes": 206158430208},
		"fields": [{"path": "nodeConfig.machineType", "wanted": "e2-standard-8", "live": "e2-standard-4", "effect": "RollsNodes"}], "calls": ["nodePools.update"]},
		{"kind": "NodePool", "namespace": "", "name": "api", "resource": "projects/acme-prod/locations/us-central1/clusters/prod/nodePools/api",
		"action": "None", "nodesRolled": 0, "nodesRemoved": 0, "nodesOutAtOnce": 0, "peakExtraNodes": 0,
		"capacityBefore": {"nodes": 6, "cpus": 24, "memoryBytes": 103079215104}, "capacityAfter": {"nodes": 6, "cpus": 24, "memoryBytes": 103079215104},
		"fields": [], "calls": []}]}`), &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A planCase is one run of the command. A wanted text that starts with NOT must be absent.
type planCase struct {
	prepare     func(*planWorld)
	base, files string
	args        []string
	status      int
	want        []string
}

func runPlanCases(t *testing.T, cases map[string]planCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newPlanWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			if c.base != "" {
				c.args = append(c.args, "--base", w.file(c.base))
			}
			out, errs, status := w.plan(c.files, c.args...)
			if status != c.status {
				t.Errorf("got status %d, want %d:\n%s%s", status, c.status, out, errs)
			}
			w.wantIn(out+errs, append(c.want, "NOT \x1b")...)
		})
	}
}

// atVersion puts the control plane and all its pools at one version.
func atVersion(version string) func(*planWorld) {
	return func(w *planWorld) {
		w.must(w.sim.Patch(planCluster, gkesim.Doc{"currentMasterVersion": version}))
		for _, pool := range w.sim.Pools(planCluster) {
			w.must(w.sim.Patch(pool, gkesim.Doc{"version": version}))
		}
	}
}

func deny(m gkesim.Match) func(*planWorld) {
	return func(w *planWorld) {
		_, err := w.sim.Inject(gkesim.Fault{Match: m, Kind: gkesim.FaultDenied})
		w.must(err)
	}
}

func TestPlanCases(t *testing.T) {
	// The freeze began over an hour ago, and has hours to go.
	opened := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	frozen := fmt.Sprintf(`disruption: {budgets: [{nodes: "0", schedule: "0 %d * * *", duration: 5h}]}`, opened.Hour())
	newCluster := planManifest("Cluster", "next, labels: {env: next}", "location: us-east1-b, initialNodeCount: 1, removeDefaultNodePool: true", "")
	const config = "---\napiVersion: gcp.upbound.io/v1beta1\nkind: ProviderConfig\nmetadata: {name: default}\nspec: {projectID: acme-config, credentials: {source: InjectedIdentity}}\n"
	const networks = "masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}"
	runPlanCases(t, map[string]planCase{
		"NoChanges":    {files: planPool("web", "nodeCount: 2", ""), args: []string{"--detailed-exitcode", "--fail-on=roll,replace,delete,blocked"}, want: []string{"No changes to 1 object."}},
		"NoObjects":    {files: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}", want: []string{"no NodePool or Cluster"}},
		"Detailed":     {files: planPool("web", "nodeCount: 3", ""), args: []string{"--detailed-exitcode", "--fail-on=roll"}, status: 2, want: []string{"nodePools.setSize", "6 -> 9 nodes (+3)", "3 extra"}},
		"Shrink":       {files: planPool("web", "nodeCount: 1", ""), want: []string{"Removes 3 nodes", "3 removed, 3 out at once", "24 -> 12 CPUs (-12)"}},
		"FailOnRoll":   {files: planPool("web", planBigger, ""), args: []string{"--detailed-exitcode", "--fail-on=Delete,ROLL"}, status: 3, want: []string{"matches --fail-on roll"}},
		"InPlaceFirst": {files: planPool("web", "upgradeSettings: {maxSurge: 5, maxUnavailable: 1}, management: {autoRepair: false}, "+planBigger, ""), want: []string{"Calls: nodePools.setManagement, nodePools.update, nodePools.update", "6 rolled, 6 out at once, 2 extra"}},
		"BlueGreen":    {files: planPool("web", "upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 2}}}, "+planBigger, ""), want: []string{"6 rolled, 2 out at once, 6 extra"}},
		"DropsAZone":   {files: planPool("web", "nodeLocations: [us-central1-a, us-central1-b]", ""), want: []string{"Removes 2 nodes", "NOT Rolls"}},
		"Autoscaled": {
			files: planPool("web", "nodeCount: 1, autoscaling: {minNodeCount: 1, maxNodeCount: 9}, "+planBigger, ""),
			want:  []string{"NOT setSize", "6 rolled", "Unknown: The autoscaler owns the size"},
		},
		"Blocked": {
			files: planPool("web", "nodeConfig: {spot: true, labels: {team: b}}", ""), args: []string{"--fail-on=blocked"}, status: 3,
			want: []string{"! Blocked: NodePool web", "GKE cannot change nodeConfig.spot", "Calls: nodePools.update"},
		},
		"Replace": {
			files: planPool("web", planSpot, planReplace), args: []string{"--fail-on=replace"}, status: 3,
			want: []string{"Replaces: NodePool web", "(replaces the pool)", "Calls: nodePools.create, nodePools.update, nodePools.delete", "6 rolled, 6 out at once, 6 extra", "NOT removed", "NOT Deletes"},
		},
		"HeldUntil":   {files: planPool("web", planBigger, frozen), want: []string{"1 to update", "Held: ", "until " + opened.Add(5*time.Hour).Format(time.RFC3339), "Calls: nodePools.update"}},
		"HeldForEver": {files: planPool("web", planBigger, `disruption: {budgets: [{nodes: "0"}]}`), want: []string{"1 blocked", "budgets[0]", "NOT Calls"}},
		"Ahead":       {files: planPool("web", `version: "1.99"`, ""), want: []string{"Held: version 1.99 is ahead of the control plane", "NOT Calls"}},
		"Observes":    {files: planPool("web", planBigger, "managementPolicies: [Observe]"), args: []string{"--detailed-exitcode"}, want: []string{"do not allow an update", "NOT Calls"}},
		"Paused":      {files: planPool(`web, annotations: {crossplane.io/paused: "true"}`, planBigger, ""), want: []string{"is paused", "NOT Calls"}},
		"Rivals":      {files: planPool("web", "", "") + planPool("copy, annotations: {crossplane.io/external-name: web}", planBigger, ""), want: []string{`NodePool "web" already manages`, "NOT Calls"}},
		"ADeletedRival": {
			base: planPool("web", "", "") + planPool("copy, annotations: {crossplane.io/external-name: web}", "", ""), files: planPool("web", "", ""),
			want: []string{"No changes to 2 objects."},
		},
		"Busy": {
			prepare: func(w *planWorld) { w.must(w.sim.SetStatus(planCluster.WithPool("web"), "RECONCILING", "")) },
			files:   planPool("web", planBigger, ""), want: []string{"takes that as finished", "Calls: nodePools.update"},
		},
		"ObservesABusyPool": {
			prepare: func(w *planWorld) { w.must(w.sim.SetStatus(planCluster.WithPool("web"), "RECONCILING", "")) },
			files:   planPool("web", "", "managementPolicies: [Observe]"), args: []string{"--detailed-exitcode"}, want: []string{"No changes"},
		},
		"ClusterDropsAZone": {files: planProd("nodeLocations: [us-central1-a, us-central1-b]"), want: []string{"Removes 4 nodes", "4 removed, 4 out at once", "NOT Rolls"}},
		"ClusterRollsAll":   {files: planProd("enableShieldedNodes: false"), want: []string{"12 rolled, 2 out at once, 2 extra", "Turns off Shielded Nodes"}},
		"Hidden": {
			files: planPool("web", "nodeConfig: {metadata: {token: new-secret}}", "") + planPool("new", "nodeConfig: {metadata: {token: new-secret}}", ""),
			want:  []string{"(hidden) -> (hidden)", "nodeConfig.metadata: (hidden)\n", "NOT -secret"},
		},
		"HiddenInJSON": {files: planPool("web", "nodeConfig: {metadata: {token: new-secret}}", planReplace), args: []string{"-o=json"}, want: []string{"(hidden)", "NOT -secret"}},
		"Markdown":     {files: planPool("web", planBigger, ""), args: []string{"-o=markdown"}, want: []string{"<!-- gke-pools-plan -->\n### Plan: 1 to update.", "**Rolls 6 nodes:** `NodePool web`"}},

		"ClusterRef": {files: planManifest("NodePool", "web", "clusterRef: {name: prod}, "+planBigger, "") + planProd(""), want: []string{"Rolls 6 nodes", "1 unchanged"}},
		"NewCluster": {
			files: planManifest("NodePool", "first", "clusterSelector: {matchLabels: {env: next}}, nodeCount: 2", "") + newCluster + planProd(""),
			want:  []string{"2 to create", "acme-prod/us-east1-b/next/first", "clusters.create, nodePools.delete", "0 -> 2 nodes", "NOT Held", "NOT Deletes"},
		},
		"NoCluster":  {files: planManifest("NodePool", "first", "cluster: later, location: us-east1, nodeCount: 1", ""), want: []string{"1 to create", "Held: cluster projects/acme-prod/locations/us-east1/clusters/later does not exist"}},
		"LostRef":    {files: planManifest("NodePool", "web", "clusterRef: {name: prod}", ""), status: 1, want: []string{"clusterRef matches no Cluster in the given files"}},
		"ForeignRef": {files: planPool("new", "nodeConfig: {serviceAccountRef: {name: nodes}}", ""), want: []string{"Unknown: nodeConfig.serviceAccount comes from a ServiceAccount"}},
		"FollowsUpgrade": {
			prepare: atVersion("1.32.1-gke.1"),
			files:   planPool("web", "", "disruption: {followControlPlane: true}") + planProd(`minMasterVersion: "1.34"`),
			want:    []string{"Calls: clusters.update, clusters.update\n", "version: 1.32.1-gke.1 -> 1.34 (rolls nodes)"},
		},

		"RemovedField":        {base: planPool("web", "nodeConfig: {labels: {team: a}}", ""), files: planPool("web", "", ""), want: []string{`nodeConfig.labels: {"team":"a"} ->`, "nodePools.update", "NOT Removals are unknown"}},
		"Deleted":             {base: planPool("web", "", ""), args: []string{"--fail-on=delete"}, status: 3, want: []string{"Deletes: NodePool web", "6 removed", "6 -> 0 nodes"}},
		"DeletedButOrphaned":  {base: planPool("web", "", "deletionPolicy: Orphan"), args: []string{"--fail-on=delete"}, want: []string{"leave the resource running"}},
		"DeletedButProtected": {base: planPool("web", "", ""), args: []string{"--protect-node-pools"}, want: []string{"1 blocked", "deletionProtection is on"}},
		"Moved":               {base: planPool("web", "", ""), files: planManifest("NodePool", "web", "cluster: other, location: us-central1", ""), want: []string{"1 blocked", "revert that"}},
		"ProtectionsOff": {
			base:  planProd(networks) + planPool("web", "", "disruption: {deletionProtection: true}"),
			files: planProd("deletionProtection: false, masterAuthorizedNetworksConfig: {enabled: false}") + planPool("web", "nodeConfig: {workloadMetadataConfig: {mode: GCE_METADATA}}", ""),
			want:  []string{"Turns off authorized networks: Cluster prod", "Turns off Workload Identity: NodePool web", "Turns off deletion protection: Cluster prod, NodePool web"},
		},
		"OpensToAll":        {files: planProd(strings.ReplaceAll(networks, "10.0.0.0/8", "0.0.0.0/0")), want: []string{"Turns off authorized networks"}},
		"OnlyProtectionOff": {base: planProd(""), files: planProd("deletionProtection: false"), args: []string{"--detailed-exitcode"}, status: 2, want: []string{"Turns off deletion protection", "NOT No changes"}},

		"ProjectFlag":   {files: planPool("web", "", ""), args: []string{"--project=acme-flag"}, want: []string{"(acme-flag/"}},
		"ProjectConfig": {files: config + planPool("web", "", ""), args: []string{"--project=acme-flag"}, want: []string{"(acme-config/"}},
		"NoProject":     {prepare: func(w *planWorld) { delete(w.env, "GOOGLE_CLOUD_PROJECT") }, files: planPool("web", "", ""), status: 1, want: []string{"no project", "--project"}},
		"Invalid":       {files: planPool("web", "nodeConfig: {machinetype: e2-small}", ""), status: 1, want: []string{"<stdin>:5: spec.forProvider.nodeConfig.machinetype", "cannot plan", "NOT Plan:"}},
		"NoCompute":     {prepare: deny(gkesim.Match{Method: "instanceGroupManagers.*"}), files: planPool("web", planBigger, ""), args: []string{"--fail-on=roll"}, status: 3, want: []string{"Rolls an unknown number of nodes", "roles/compute.viewer"}},
		"OneClusterDenied": {
			prepare: deny(gkesim.Match{Ref: gkesim.Ref{Cluster: "secret"}}), args: []string{"--fail-on=roll"}, status: 1,
			files: planManifest("NodePool", "far", "cluster: secret, location: us-east1", "") + planPool("web", planBigger, ""),
			want:  []string{"Could not be planned: NodePool far", "container.clusters.get", "Rolls 6 nodes: NodePool web", "error: could not plan 1 object"},
		},
		"BadFormat":   {args: []string{"-o=yaml"}, status: 1, want: []string{"--output takes text, json, markdown"}},
		"BadRisk":     {args: []string{"--fail-on=rolls"}, status: 1, want: []string{"--fail-on takes"}},
		"TwoBases":    {base: "\n", args: []string{"--control-plane"}, status: 1, want: []string{"not both"}},
		"MissingBase": {args: []string{"--base=no-such-folder"}, status: 1, want: []string{"--base: no-such-folder"}},
	})
}

func TestPlanListsEachClusterOnce(t *testing.T) {
	w := newPlanWorld(t)
	var base, files string
	for i := range 3 {
		cluster := gkesim.Ref{Project: planCluster.Project, Location: "us-east1-b", Cluster: fmt.Sprint("c", i)}
		w.must(w.sim.AddCluster(cluster, gkesim.Doc{"workloadIdentityConfig": gkesim.Doc{"workloadPool": "acme-prod.svc.id.goog"}}))
		for j, edit := range []string{"", planBigger, planSpot, "nodeCount: 5", "nodeLocations: [us-east1-b]"} {
			name, place := fmt.Sprintf("p%d-%d", i, j), "location: us-east1-b, cluster: "+cluster.Cluster+", "
			if j < 4 {
				w.addPool(cluster.WithPool(name))
				base += planManifest("NodePool", name, place, "")
			}
			files += planManifest("NodePool", name, place+edit, planReplace)
		}
	}
	out, _, _ := w.plan(files, "--base", w.file(base))
	w.wantIn(out, "Plan: 3 to create, 6 to update, 3 to replace, 3 unchanged.")
	want := map[gkesim.Method]int{gkesim.PoolsList: 3, gkesim.ClustersGet: 3, gkesim.GroupsList: 1, gkesim.OperationsList: 1}
	got := w.sim.Counts(gkesim.Match{})
	delete(got, gkesim.AuthMetadata)
	delete(got, gkesim.MachineTypesGet)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPlanShowsProgressOfALongRead(t *testing.T) {
	w := newPlanWorld(t)
	_, err := w.sim.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsList}, Kind: gkesim.FaultHang, Delay: 2 * time.Second})
	w.must(err)
	out, errs, _ := w.plan(planPool("web", planBigger, ""), "-o=json")
	w.wantIn(errs, "Reading GKE: 0 of 1 objects planned\n")
	if !json.Valid([]byte(out)) {
		t.Errorf("the report is not JSON: %s", out)
	}
}
