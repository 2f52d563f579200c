package e2e

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestInitProviderFillsGapsAtCreationOnly(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(_ *testing.T, e *harness.Env) {
		pool := e.NodePool("web", `
			forProvider:
			  autoscaling: {minNodeCount: 0}
			  management: {autoRepair: false}
			  nodeConfig: {spot: false, diskSizeGb: 50, labels: {both: for, mine: for}}
			initProvider:
			  autoscaling: {minNodeCount: 2, maxNodeCount: 7}
			  management: {autoRepair: true, autoUpgrade: true}
			  nodeConfig: {spot: true, diskSizeGb: 200, machineType: e2-standard-2, labels: {both: init, seed: init}}`)
		pool.WaitSettled()
		for path, want := range map[string]string{ // GKE leaves out 0 and false.
			"autoscaling.minNodeCount": "null", "autoscaling.maxNodeCount": "7",
			"management":  "{autoUpgrade: true}",
			"config.spot": "null", "config.diskSizeGb": "50", "config.machineType": "e2-standard-2",
			"config.labels": "{both: for, mine: for, seed: init}",
		} {
			e.WantLive(pool.Ref(), path, want)
		}

		// What initProvider gave is no longer ours, whichever side then changes it.
		e.ChangeInGKE(pool.Ref(), `{autoscaling: {maxNodeCount: 20}, config: {machineType: e2-standard-4, labels: {seed: moved}}}`)
		pool.PatchSpec(`{initProvider: {nodeConfig: {diskType: pd-ssd}}}`)
		pool.WaitValue("status.atProvider.autoscaling.maxNodeCount", "20")
		pool.WaitSettled()
		pool.QuietFor(3)

		pool.PatchSpec(`{forProvider: {autoscaling: {minNodeCount: 1}, nodeConfig: {labels: {mine: edited}}}}`)
		pool.WaitSettled()
		e.WantLive(pool.Ref(), "autoscaling.minNodeCount", "1")
		e.WantLive(pool.Ref(), "autoscaling.maxNodeCount", "20")
		e.WantLive(pool.Ref(), "config.machineType", "e2-standard-4")
		e.WantLive(pool.Ref(), "config.labels", "{both: for, mine: edited, seed: moved}")
	})
}

func TestLateInitWritesOnlyProjectAndLocation(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		const spec = `{forProvider: {cluster: "${clusterPath}", nodeCount: 1, nodeConfig: {labels: {team: a}}}}`
		const stored = `{project: "${project}", location: "${location}", cluster: "${clusterPath}", nodeCount: 1, nodeConfig: {labels: {team: a}}}`
		pool := e.NodePool("web", spec)
		pool.WaitValue("spec.forProvider", stored)
		generation := pool.WaitSettled().String("metadata.generation")
		if got := pool.Get(); !got.Has("status.atProvider.nodeConfig.machineType") || !got.Has("status.atProvider.version") {
			t.Error("GKE's defaults are missing from status.atProvider")
		}

		// A GitOps tool that applies the manifest again finds nothing to fight over.
		e.NodePool("web", spec)
		pool.Quiet()
		pool.Want("spec.forProvider", stored)
		pool.Want("metadata.generation", generation)

		e.Must(e.Sim.Delete(pool.Ref()))
		e.WaitLive(pool.Ref(), "config.labels", "{team: a}")
		pool.WaitSettled()
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsCreate)
	})
}

func TestRemovedMeansRemoved(t *testing.T) {
	t.Parallel()
	const record = "provider-gke/managed-fields"
	const full = `{forProvider: {nodeCount: 1, nodeConfig: {
		labels: {team: secret-value}, tags: [web], taint: [{key: p, value: v, effect: NO_SCHEDULE}]}}}`

	t.Run("OursAreClearedAndOthersKept", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", full)
		if got := pool.WaitSettled().Unstructured().GetAnnotations()[record]; !strings.Contains(got, "team") || strings.Contains(got, "secret-value") {
			t.Errorf("%s is %q, want keys without their values", record, got)
		}
		e.ChangeInGKE(pool.Ref(), `{config: {labels: {theirs: x}}}`)
		pool.PatchSpec(`{forProvider: {nodeConfig: null}}`)
		pool.WaitSettled()
		e.WantLive(pool.Ref(), "config.labels", "{theirs: x}")
		e.WantLive(pool.Ref(), "config.tags", "null")
		e.WantLive(pool.Ref(), "config.taints", "null")

		// Once cleared, a key is forgotten, so someone else may use it.
		pool.WaitPolls(1)
		e.ChangeInGKE(pool.Ref(), `{config: {labels: {team: theirs}}}`)
		pool.Quiet()
	})

	t.Run("WithoutTheRecordNothingIsCleared", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", full)
		pool.WaitSettled()
		pool.Patch(`{metadata: {annotations: {` + record + `: null}}, spec: {forProvider: {nodeConfig: null}}}`)
		pool.WaitSettled()
		pool.Quiet()
		e.WantWrites(gkesim.PoolsCreate)
	})
}

func TestAnImmutableDifferenceBlocksOnlyItself(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {maxPodsPerNode: 32, autoscaling: {minNodeCount: 1, maxNodeCount: 3},
		nodeConfig: {serviceAccount: a@p.iam.gserviceaccount.com}}}`)
	pool.WaitSettled()

	pool.PatchSpec(`{forProvider: {maxPodsPerNode: 64, autoscaling: {maxNodeCount: 10}, nodeConfig: {serviceAccount: b@p.iam.gserviceaccount.com}}}`)
	pool.WaitFor(harness.Ready, harness.Drifted.Because("ReplacementRequired"),
		harness.NotSynced.Saying("maxPodsPerNode", "32", "64", "nodeConfig.serviceAccount", "a@p.iam", "b@p.iam"))
	e.WaitLive(pool.Ref(), "autoscaling.maxNodeCount", "10")
	e.NoWrites(3)

	pool.PatchSpec(`{forProvider: {maxPodsPerNode: 32, nodeConfig: {serviceAccount: a@p.iam.gserviceaccount.com}}}`)
	pool.WaitSettled()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling)
}

func TestIdentityIsPinned(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ move, back string }{
		"Project":  {`{spec: {forProvider: {project: "${project}-b"}}}`, `{spec: {forProvider: {project: "${project}"}}}`},
		"Location": {`{spec: {forProvider: {location: us-east1-b}}}`, `{spec: {forProvider: {location: "${location}"}}}`},
		"Cluster":  {`{spec: {forProvider: {cluster: other}}}`, `{spec: {forProvider: {cluster: "${clusterPath}"}}}`},
		"ExternalName": {
			`{metadata: {annotations: {crossplane.io/external-name: bystander}}}`,
			`{metadata: {annotations: {crossplane.io/external-name: "${id}-web"}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			// Each new target is one where a second pool could be made, or another one deleted.
			elsewhere := gkesim.Ref{Project: e.Project + "-b", Location: e.Location, Cluster: e.ClusterName}
			e.Must(e.Sim.AddCluster(elsewhere, nil))
			e.AddCluster("other", e.Location)
			e.AddCluster(e.ClusterName, "us-east1-b")
			e.AddPool("bystander", `{initialNodeCount: 3}`)
			pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
			pool.WaitSettled()
			pool.Want("metadata.annotations[provider-gke/pool]", pool.Ref().Path())

			refused := harness.NotSynced.Saying(pool.Ref().Path())
			pool.Patch(tc.move)
			pool.WaitFor(refused)
			e.NoWrites(3)
			pool.Patch(tc.back)
			pool.WaitSettled()

			pool.Patch(tc.move)
			pool.WaitFor(refused)
			pool.DeleteAndWait()
			e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
			wantPools(t, e, "bystander")
			if writes := e.Sim.Writes(elsewhere); len(writes) > 0 {
				t.Errorf("another project was written to:\n%s", harness.Calls(writes))
			}
		})
	}
}
