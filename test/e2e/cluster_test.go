package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// waitClusterWrite waits until GKE has seen n calls of a method.
func waitClusterWrite(e *harness.Env, method gkesim.Method, n int) {
	e.WaitUntil(fmt.Sprintf("GKE has seen %d of %s", n, method), func() bool { return len(e.Writes().Of(method)) >= n })
}

func clusterIsInGKE(e *harness.Env, cluster *harness.Object) bool {
	_, exists := e.Sim.Get(cluster.Ref())
	return exists
}

func TestClusterLife(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		t.Helper()
		e.Sim.Hold(e.Scope())
		cluster := e.Cluster("c", `
			initProvider: {releaseChannel: {channel: STABLE}, resourceLabels: {seed: a}}
			forProvider: {deletionProtection: false, resourceLabels: {team: a}, nodeConfig: {machineType: e2-standard-2}}`)
		cluster.WaitValue("status.operation.type", "CREATE_CLUSTER")
		cluster.WaitFor(harness.NotReady, harness.Synced)
		e.Sim.Release(e.Scope())
		cluster.WaitSettled()
		cluster.Want("status.atProvider.id", cluster.Ref().Path())
		cluster.Want("status.atProvider.masterVersion", gkesim.DefaultVersion)
		cluster.Want("status.atProvider.releaseChannel.channel", "STABLE")
		cluster.Want("status.atProvider.nodePool[0].nodeConfig.machineType", "e2-standard-2")
		cluster.WaitValue("spec.forProvider", `{project: "${project}", location: "${location}", deletionProtection: false,
			resourceLabels: {team: a}, nodeConfig: {machineType: e2-standard-2}}`)

		// What initProvider seeded is GKE's from now on.
		e.ChangeInGKE(cluster.Ref(), `{releaseChannel: {channel: RAPID}, resourceLabels: {seed: b, team: other}}`)
		e.WaitLive(cluster.Ref(), "resourceLabels", `{seed: b, team: a}`)
		cluster.PatchSpec(`{forProvider: {resourceLabels: null, skipNodePoolRefresh: true, enableLegacyAbac: true,
			maintenancePolicy: {dailyMaintenanceWindow: {startTime: "03:00"}}, costManagementConfig: {enabled: true},
			nodeConfig: {machineType: e2-standard-4}}}`)
		cluster.WaitSettled()
		cluster.Quiet()
		cluster.Want("status.atProvider.nodePool", "null")
		e.WantLive(cluster.Ref(), "resourceLabels", `{seed: b}`)
		e.WantLive(cluster.Ref(), "releaseChannel.channel", "RAPID")
		e.WantLive(cluster.Ref().WithPool("default-pool"), "config.machineType", "e2-standard-4")

		cluster.DeleteAndWait()
		if clusterIsInGKE(e, cluster) {
			t.Error("the cluster outlived its object")
		}
		e.WantWrites(gkesim.ClustersCreate, gkesim.ClustersSetResourceLabels, gkesim.ClustersSetResourceLabels, gkesim.ClustersSetMaintenancePolicy,
			gkesim.ClustersSetLegacyAbac, gkesim.ClustersUpdate, gkesim.PoolsUpdate, gkesim.ClustersDelete)
	}, harness.NoCluster)
}

func TestClusterWithBlocksAsLists(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := e.Apply(`
		apiVersion: container.gcp.upbound.io/v1beta1
		kind: Cluster
		metadata: {name: "${id}-lists"}
		spec:
		  providerConfigRef: {name: "${config}"}
		  forProvider:
		    location: ${location}
		    deletionProtection: false
		    masterAuthorizedNetworksConfig: [{}]
		    addonsConfig: [{rayOperatorConfig: [{enabled: true, rayClusterLoggingConfig: [{enabled: true}]}]}]
		    nodeConfig: [{machineType: e2-standard-2}]`)
	cluster.WaitSettled()
	e.WantLive(cluster.Ref(), "masterAuthorizedNetworksConfig.enabled", "true")
	cluster.Want("status.atProvider.addonsConfig[0].rayOperatorConfig[0].rayClusterLoggingConfig[0].enabled", "true")
	cluster.As("v1beta2").Want("spec.forProvider.addonsConfig", `{rayOperatorConfig: [{enabled: true, rayClusterLoggingConfig: {enabled: true}}]}`)

	cluster.PatchSpec(`{forProvider: {addonsConfig: [{rayOperatorConfig: [{enabled: true, rayClusterLoggingConfig: [{enabled: false}]}]}]}}`)
	cluster.WaitSettled()
	cluster.Want("status.atProvider.addonsConfig[0].rayOperatorConfig[0].rayClusterLoggingConfig[0].enabled", "false")
	cluster.QuietFor(3)
	cluster.DeleteAndWait()
	e.WantWrites(gkesim.ClustersCreate, gkesim.ClustersUpdate, gkesim.ClustersDelete)
}

func TestClusterDeletionProtection(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster, harness.Namespaced)
	cluster := e.Cluster("c", `{forProvider: {}}`)
	cluster.WaitSettled()
	cluster.Delete()
	refused := harness.NotSynced.Saying("set spec.forProvider.deletionProtection to false")
	cluster.WaitFor(refused)
	cluster.PatchSpec(`{forProvider: {deletionProtection: true}}`)
	cluster.WaitFor(refused)
	e.NoWrites(3)

	cluster.PatchSpec(`{forProvider: {deletionProtection: false}}`)
	cluster.WaitGone()
	e.WantWrites(gkesim.ClustersCreate, gkesim.ClustersDelete)
}

func TestClusterPolicies(t *testing.T) {
	t.Parallel()
	const (
		create, update, remove = gkesim.ClustersCreate, gkesim.ClustersSetResourceLabels, gkesim.ClustersDelete
		edit                   = `{forProvider: {resourceLabels: {team: b}}}`
	)
	cases := map[string]struct {
		spec   string
		exists bool
		want   []gkesim.Method
	}{
		"ObserveOnly": {spec: `managementPolicies: [Observe]`, exists: true},
		"NoUpdate":    {spec: `managementPolicies: [Observe, Create, Delete]`, want: []gkesim.Method{create, remove}},
		"NoDelete":    {spec: `managementPolicies: [Observe, Create, Update]`, want: []gkesim.Method{create, update}},
		"Orphan":      {spec: `deletionPolicy: Orphan`, want: []gkesim.Method{create, update}},
		"Adopted":     {spec: `managementPolicies: ["*"]`, exists: true, want: []gkesim.Method{update, remove}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t, harness.NoCluster)
			if tc.exists {
				e.AddCluster("${id}-c", e.Location)
			}
			cluster := e.Cluster("c", `{`+tc.spec+`, forProvider: {project: "${project}", deletionProtection: false}}`)
			cluster.WaitSettled()
			cluster.PatchSpec(edit)
			if slices.Contains(tc.want, update) {
				cluster.WaitSettled()
			} else {
				cluster.WaitFor(harness.Ready, harness.Drifted.Because("UpdatesNotAllowed"))
				cluster.Want("status.drift.fields[0].path", "resourceLabels")
				cluster.WaitPolls(2)
			}
			cluster.DeleteAndWait()
			e.WantWrites(tc.want...)
			if kept := !slices.Contains(tc.want, remove); clusterIsInGKE(e, cluster) != kept {
				t.Errorf("the cluster is kept: %t, want %t", !kept, kept)
			}
		})
	}
}

func TestClusterAutoUpgradeIsNeverUndone(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := e.Cluster("c", `{forProvider: {minMasterVersion: 1.32.4-gke.100, nodeVersion: 1.32.4-gke.100}}`)
	cluster.WaitSettled()

	// Newer by number, older as a string.
	e.Must(e.Sim.AutoUpgrade(cluster.Ref(), "1.32.10-gke.50"))
	e.Must(e.Sim.AutoUpgrade(cluster.Ref().WithPool("default-pool"), "1.32.10-gke.50"))
	cluster.WaitValue("status.atProvider.masterVersion", "1.32.10-gke.50")
	cluster.WaitValue("status.atProvider.nodeVersion", "1.32.10-gke.50")
	cluster.Quiet()

	cluster.PatchSpec(`{forProvider: {minMasterVersion: "1.33", nodeVersion: "1.33"}}`)
	cluster.WaitSettled()
	cluster.Want("status.atProvider.nodeVersion", gkesim.DefaultVersion)
	e.WantWrites(gkesim.ClustersCreate, gkesim.ClustersUpdate, gkesim.PoolsUpdate)
}

func TestBadClusterEditsNeverDeleteOrRecreate(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	const good = `deletionProtection: false, project: "${project}"`
	cluster := e.Cluster("c", `{forProvider: {`+good+`}}`)
	cluster.WaitSettled()
	id := e.Live(cluster.Ref()).String("id")

	// Each edit comes with a label, which must still be applied.
	for i, tc := range []struct {
		edit string
		says []string
	}{
		{`network: other, enableAutopilot: true, description: new`, []string{"network", "enableAutopilot", "description", "never replaced"}},
		{`nodeConfig: {spot: true}`, []string{"nodeConfig.spot"}},
		{`minMasterVersion: v1.34`, []string{"minMasterVersion", `write "1.34"`}},
		{`maintenancePolicy: {dailyMaintenanceWindow: {startTime: 3am}}`, []string{"dailyMaintenanceWindow.startTime", "03:00"}},
		{`workloadIdentityConfig: {workloadPool: wrong}`, []string{"workloadIdentityConfig.workloadPool", "svc.id.goog"}},
	} {
		e.Cluster("c", fmt.Sprintf(`{forProvider: {%s, %s, resourceLabels: {edit: n%d}}}`, good, tc.edit, i))
		e.WaitLive(cluster.Ref(), "resourceLabels.edit", fmt.Sprintf("n%d", i))
		cluster.WaitFor(harness.Ready, harness.NotSynced.Saying(tc.says...))
	}
	for elsewhere, spec := range map[string]string{
		"locations/us-east1-b": `{forProvider: {` + good + `, location: us-east1-b}}`,
		"clusters/other":       `{forProvider: {` + good + `}, metadata: {annotations: {crossplane.io/external-name: other}}}`,
	} {
		e.Cluster("c", spec)
		cluster.WaitFor(harness.NotSynced.Saying("this object manages "+cluster.Ref().Path(), elsewhere))
	}

	e.Cluster("c", `{forProvider: {`+good+`}, metadata: {annotations: {crossplane.io/external-name: "${id}-c"}}}`)
	cluster.WaitSettled()
	e.WantLive(cluster.Ref(), "id", `"`+id+`"`)
	if w := e.Writes(); len(w.Of(gkesim.ClustersCreate)) != 1 || len(w.Of(gkesim.ClustersDelete))+len(w.Of(gkesim.PoolsDelete)) > 0 {
		t.Errorf("want one creation and no deletion, got:\n%s", w)
	}
}

func TestABadNewClusterWaitsToBeCorrected(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := e.Cluster("c", `{forProvider: {resourceLabels: {Team: a}}}`)
	cluster.WaitFor(harness.NotSynced.Saying("resourceLabels", `"Team"`))
	e.WantWrites()
	e.Cluster("c", `{forProvider: {nodeLocations: [europe-west1-b]}}`)
	cluster.WaitFor(harness.NotSynced.Saying("nodeLocations", "europe-west1-b"))
	e.Cluster("c", `{forProvider: {}}`)
	cluster.WaitSettled()
}

func TestABrokenClusterIsReportedAndKept(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	e.Sim.FailNext(e.Scope(), "the network has no addresses left")
	cluster := e.Cluster("c", `{forProvider: {deletionProtection: false}}`)
	cluster.WaitFor(harness.NotReady.Saying("no addresses left"))
	e.NoWrites(5)

	// An error is never proof that the cluster is gone.
	remove := e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.ClustersGet}, Kind: gkesim.FaultError, Status: http.StatusServiceUnavailable})
	cluster.WaitFor(harness.NotSynced.Saying("cannot read the cluster"))
	e.NoWrites(3)
	remove()
	cluster.DeleteAndWait()
	e.WantWrites(gkesim.ClustersCreate, gkesim.ClustersDelete)
}

func TestLostClusterRepliesAreNotRepeated(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	e.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultLostReply})
	cluster := e.Cluster("c", `{forProvider: {deletionProtection: false, removeDefaultNodePool: true}}`)
	cluster.WaitSettled()
	cluster.PatchSpec(`{forProvider: {costManagementConfig: {enabled: true}}}`)
	cluster.WaitSettled()
	cluster.DeleteAndWait()
	e.WantWrites(gkesim.ClustersCreate, gkesim.PoolsDelete, gkesim.ClustersUpdate, gkesim.ClustersDelete)
}

func TestAClusterThatIsNotConvergingStaysSoAfterARestart(t *testing.T) {
	e := harness.New(t, harness.NoCluster)
	provider := e.Provider()
	cluster := e.Cluster("c", `{forProvider: {project: "${project}"}}`)
	cluster.WaitSettled()
	e.Sim.Configure(e.Scope(), gkesim.Settings{IgnoreFields: []string{"desiredCostManagementConfig"}})

	cluster.PatchSpec(`{forProvider: {costManagementConfig: {enabled: true}, verticalPodAutoscaling: {enabled: true}}}`)
	e.WaitLive(cluster.Ref(), "verticalPodAutoscaling.enabled", "true")
	notConverging := []harness.Cond{harness.Ready, harness.NotSynced.Saying("costManagementConfig.enabled"), harness.Drifted.Because("NotConverging")}
	cluster.WaitFor(notConverging...)
	writes := len(e.Writes())
	provider.Restart()
	cluster.WaitPolls(5)
	cluster.WaitFor(notConverging...)
	if after := e.Writes()[writes:]; len(after) > 0 {
		t.Fatalf("the restart had a change that is not converging sent again:\n%s", after)
	}

	e.Sim.Configure(e.Scope(), gkesim.Settings{})
	cluster.PatchSpec(`{forProvider: {resourceLabels: {try: again}}}`)
	cluster.WaitSettled()
	e.WantLive(cluster.Ref(), "costManagementConfig.enabled", "true")
}
