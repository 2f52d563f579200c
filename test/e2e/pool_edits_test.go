package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestAnAutomaticUpgradeIsNotUndone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, version: 1.32.4-gke.100, management: {autoUpgrade: true}}}`)
	pool.WaitSettled()

	// Newer by number, older as a string.
	e.Must(e.Sim.AutoUpgrade(pool.Ref(), "1.32.10-gke.50"))
	pool.WaitValue("status.atProvider.version", "1.32.10-gke.50")
	pool.Quiet()
	pool.PatchSpec(`{forProvider: {version: "1.32"}}`)
	pool.WaitSettled()
	pool.Quiet()
	e.WantWrites(gkesim.PoolsCreate)

	pool.PatchSpec(`{forProvider: {version: "1.33"}}`)
	pool.WaitSettled()
	pool.Want("status.atProvider.version", gkesim.DefaultVersion)
	pool.Quiet()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate)
}

func TestAnAbsentBlockIsNotADifference(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()
	pool.Quiet()

	e.Sim.Configure(e.Scope(), gkesim.Settings{EmptyBlocks: true})
	e.WantLive(pool.Ref(), "nodeDrainConfig", "{}")
	pool.WaitValue("status.atProvider.queuedProvisioning.enabled", "false")
	pool.Quiet()
	e.WantWrites(gkesim.PoolsCreate)
	if n := pool.CountEvents("Update"); n > 0 {
		t.Errorf("%d events speak of an update", n)
	}
}

func TestTheSpecStaysAsInGitAndRebuildsThePool(t *testing.T) {
	t.Parallel()
	for name, extras := range map[string]string{
		"AsWritten":            "",
		"WithGKEsOwnAdditions": `, labels: {sandbox.gke.io/runtime: gvisor}, taint: [{key: sandbox.gke.io/runtime, value: gvisor, effect: NO_SCHEDULE}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			spec := `{forProvider: {project: "${project}", nodeCount: 1, nodeConfig: {sandboxConfig: {type: GVISOR}` + extras + `}}}`
			pool := e.NodePool("sandbox", spec)
			pool.WaitSettled()
			e.WantLive(pool.Ref(), "config.labels", "{sandbox.gke.io/runtime: gvisor}")

			e.NodePool("sandbox", spec)
			e.Must(e.Sim.Delete(pool.Ref()))
			e.WaitLive(pool.Ref(), "status", "RUNNING")
			// Until it shows the new groups, the status is that of the pool that was deleted.
			pool.WaitValue("status.atProvider.instanceGroupUrls", e.Live(pool.Ref()).String("instanceGroupUrls"))
			e.NodePool("sandbox", spec)
			pool.WaitSettled()
			pool.Quiet()
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)
			e.Check(e.Writes().LastBody().Is("nodePool.config", "{sandboxConfig: {type: GVISOR}}"))
			pool.Want("metadata.generation", "1")
		})
	}
}

func TestRemovingThingsWhileTheProviderIsStopped(t *testing.T) {
	const p = `{key: p, value: v, effect: NO_SCHEDULE}`
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1,
		nodeConfig: {labels: {a: one}, tags: [web], taint: [`+p+`, {key: q, value: v, effect: NO_SCHEDULE}]}}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeConfig: {taint: [` + p + `]}}}`)
	pool.WaitSettled()
	e.WantLive(pool.Ref(), "config.taints", "["+p+"]")

	e.Provider().Stop()
	before := len(e.Writes())
	pool.PatchSpec(`{forProvider: {nodeConfig: null}}`)
	e.Provider().Start()
	pool.WaitSettled()

	for _, name := range []string{"labels", "tags", "taints"} {
		e.WantLive(pool.Ref(), "config."+name, "null")
		if !slices.ContainsFunc(e.Writes()[before:], func(r gkesim.Request) bool { return harness.Doc(r.Doc()).Has(name + "." + name) }) {
			t.Errorf("no request has explicitly empty %s", name)
		}
	}
	pool.QuietFor(3)
	pool.Want("spec.forProvider.nodeConfig", "null")
}

func TestAnUpdateThatChangesNothingIsNoticed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1, nodeConfig: {machineType: e2-standard-2, diskSizeGb: 50}}}`)
	pool.WaitSettled()

	e.Sim.Configure(e.Scope(), gkesim.Settings{IgnoreFields: []string{"machineType"}})
	pool.PatchSpec(`{forProvider: {nodeCount: 2, nodeConfig: {machineType: e2-standard-4, diskSizeGb: 100}}}`)
	pool.WaitFor(harness.Ready, harness.NotSynced.Saying("nodeConfig.machineType"), harness.Drifted.Because("NotConverging"))
	e.NoWrites(10)
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize, gkesim.PoolsUpdate)
	e.Check(e.Writes().LastBody().Is("machineType", "e2-standard-4"))
	e.WantLive(pool.Ref(), "config.diskSizeGb", "100")
	pool.Want("status.atProvider.nodeCount", "2")

	e.Sim.Configure(e.Scope(), gkesim.Settings{})
	pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {try: again}}}}`)
	pool.WaitSettled()
	e.WantLive(pool.Ref(), "config.machineType", "e2-standard-4")
}

// startSoaking takes a blue-green upgrade to the phase in which both sets of nodes wait out a day.
func startSoaking(e *harness.Env) *harness.Object {
	pool := e.NodePool("web", `{forProvider: {nodeCount: 3, version: "1.32", upgradeSettings: {strategy: BLUE_GREEN,
		blueGreenSettings: {nodePoolSoakDuration: 86400s, standardRolloutPolicy: {batchNodeCount: 1}}}}}`)
	pool.WaitSettled()
	e.Sim.Hold(e.Scope())
	pool.PatchSpec(`{forProvider: {version: "1.33"}}`)
	e.WaitUntil("the pool soaks", func() bool {
		e.Sim.Advance(e.Scope(), 1)
		return e.Live(pool.Ref()).String("updateInfo.blueGreenInfo.phase") == "NODE_POOL_SOAKING"
	})
	return pool
}

func TestAnUpgradeTakesADay(t *testing.T) {
	e := harness.New(t)
	pool := startSoaking(e)
	pool.WaitValue("status.operation.type", "UPGRADE_NODES")
	soaking := harness.Drifted.Because("Updating").Saying(pool.Get().String("status.operation.name"), "NODE_POOL_SOAKING")
	pool.WaitFor(harness.Ready, harness.Synced, soaking)

	e.Provider().Restart()
	pool.ForcePasses(10)
	pool.WaitFor(harness.Ready, harness.Synced, soaking)

	e.Sim.Release(e.Scope())
	pool.WaitSettled()
	pool.Want("status.atProvider.version", gkesim.DefaultVersion)
	pool.Want("status.atProvider.nodeCount", "3")
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate)
}

func TestAFailedUpgradeStaysVisibleUntilResolved(t *testing.T) {
	t.Parallel()
	const reason = "the green pool never became healthy"
	e := harness.New(t)
	pool := startSoaking(e)
	// The hold is still on, so the retry neither succeeds nor fails.
	e.Sim.Fail(e.Scope(), reason)
	failed := harness.Cond{Type: "LastAsyncOperation", Status: "False"}.Saying(reason)
	pool.WaitFor(harness.Ready, failed)
	e.WaitUntil("the upgrade is tried again", func() bool { return len(e.Writes().Of(gkesim.PoolsUpdate)) == 2 })
	pool.WaitPolls(3)
	pool.WaitFor(harness.Ready, failed)

	e.Sim.Release(e.Scope())
	pool.WaitSettled()
	pool.WaitFor(harness.Cond{Type: "LastAsyncOperation", Status: "True"})
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsUpdate)
}

// lateInitializedPool is what provider-upjet-gcp makes of a manifest that had only autoscaling.
const lateInitializedPool = `{
	metadata: {finalizers: [finalizer.managedresource.crossplane.io], annotations: {
		crossplane.io/external-name: old,
		crossplane.io/external-create-pending: "2025-01-01T00:00:00Z",
		crossplane.io/external-create-succeeded: "2025-01-01T00:00:01Z"}},
	forProvider: {
		project: "${project}", nodeLocations: [us-central1-a], maxPodsPerNode: 110, version: 1.32.4-gke.100,
		autoscaling: {minNodeCount: 1, maxNodeCount: 9, locationPolicy: BALANCED},
		management: {autoRepair: true, autoUpgrade: true},
		upgradeSettings: {maxSurge: 1, strategy: SURGE},
		networkConfig: {podIpv4CidrBlock: <networkConfig.podIpv4CidrBlock>, podRange: <networkConfig.podRange>, subnetwork: <networkConfig.subnetwork>},
		nodeConfig: {
			bootDisk: {diskType: pd-balanced, sizeGb: 100}, diskSizeGb: 100, diskType: pd-balanced,
			imageType: COS_CONTAINERD, nodeImageConfig: [{image: <config.nodeImageConfig.image>, imageProject: gke-node-images}],
			kubeletConfig: {insecureKubeletReadonlyPortEnabled: "FALSE", maxParallelImagePulls: 2},
			loggingVariant: DEFAULT, machineType: e2-medium, metadata: {disable-legacy-endpoints: "true"},
			oauthScopes: <config.oauthScopes>, serviceAccount: default,
			resourceLabels: {goog-gke-node-pool-provisioning-model: on-demand},
			shieldedInstanceConfig: {enableIntegrityMonitoring: true}, windowsNodeConfig: {}}}}`

func TestTakingOverALateInitializedPool(t *testing.T) {
	e := harness.New(t)
	ref := e.AddPool("old", `{initialNodeCount: 1, version: 1.32.4-gke.100, autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 9}}`)
	e.Must(e.Sim.Autoscale(ref, 6))
	live := e.Live(ref)
	spec := regexp.MustCompile(`<[\w.]+>`).ReplaceAllStringFunc(lateInitializedPool, func(path string) string {
		return live.String(strings.Trim(path, "<>"))
	})

	e.Provider().Stop()
	pool := e.NodePool("web", spec)
	if listed := e.Kubectl("get", "nodepools.container.gcp.upbound.io", pool.Name); !strings.Contains(listed, pool.Name) {
		t.Errorf("with the provider stopped, kubectl printed %q", listed)
	}
	e.Provider().Start()
	pool.WaitSettled()

	e.Must(e.Sim.AutoUpgrade(ref, gkesim.DefaultVersion))
	pool.WaitValue("status.atProvider.version", gkesim.DefaultVersion)
	pool.QuietFor(5)
	pool.Want("metadata.generation", "1")
	pool.Want("status.atProvider.nodeCount", "6")

	// Trimming the spec back to what was written by hand must cost nothing either.
	e.NodePool("web", `{metadata: {annotations: {crossplane.io/external-name: old}}, forProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 9}}}`)
	pool.WaitSettled()
	e.WantWrites()
}

func TestBadFieldValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for forProvider, name := range map[string]string{
		`nodeConfig: {diskSizeGb: 10.5}`:                                       "diskSizeGb",
		`upgradeSettings: {maxSurge: -1}`:                                      "maxSurge",
		`nodeConfig: {taint: [{key: a, effect: NoSchedule}]}`:                  "effect",
		`nodeConfig: {kubeletConfig: {cpuManagerPolicy: dynamic}}`:             "cpuManagerPolicy",
		`nodeDrainConfig: [{}, {}]`:                                            "nodeDrainConfig",
		`nodeConfig: {hostMaintenancePolicy: {maintenanceInterval: PERIODIC}}`: "hostMaintenancePolicy",
		`version: v1.33`:                           "version",
		`nodeConfig: {maxRunDuration: 1d}`:         "maxRunDuration",
		`nodeConfig: {labels: {"two words": a}}`:   "labels",
		`nodeConfig: {resourceLabels: {team: ML}}`: "resourceLabels",
	} {
		// What the schema cannot refuse, the controller does.
		pool, err := e.TryNodePool(strings.ToLower(name), "{forProvider: {"+forProvider+"}}")
		if err == nil {
			pool.WaitFor(harness.NotSynced.Saying(name))
		} else if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("{%s} gave %v, want a refusal that names %s", forProvider, err, name)
		}
	}
	e.WantWrites()
}

func TestGKEsRefusalIsShownAndNotRetriedHot(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()

	pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {a: b}, linuxNodeConfig: {swapConfig: {bootDiskProfile: {swapSizeGib: 5}}}}}}`)
	pool.WaitFor(harness.Ready, harness.NotSynced.Saying("Swap is disabled, no other swapConfig fields can be set."))
	e.WantLive(pool.Ref(), "config.labels", "{a: b}")
	refused := func() harness.Calls {
		return slices.DeleteFunc(e.Writes(), func(r gkesim.Request) bool { return r.Status != http.StatusBadRequest })
	}
	e.WaitUntil("GKE has refused five times", func() bool { return len(refused()) >= 5 })
	// The waits double from a quarter of a poll, less jitter. A busy machine only makes them longer.
	if calls := refused(); calls[4].Time.Sub(calls[3].Time) < harness.Poll {
		t.Errorf("the fifth try came %s after the fourth", calls[4].Time.Sub(calls[3].Time))
	}

	pool.PatchSpec(`{forProvider: {nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: true}}}}}`)
	pool.WaitSettled()
}
