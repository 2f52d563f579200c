package released

import (
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const olderVersion = "1.33.1-gke.1100"

// inSyncScenes are in sync, yet look like something that a safer default would hold or change.
var inSyncScenes = []scene{
	{
		// The release has managed this pool, so the object is no stranger to it, even
		// if the first spec that the upgraded provider sees would roll it.
		name: "adopted",
		seed: func(e *harness.Env) {
			e.AddPool("${id}-adopted", `{initialNodeCount: 3, config: {machineType: e2-standard-4}}`)
		},
		play: func(e *harness.Env) {
			settled(e, "adopted", `{forProvider: {nodeCount: 3, nodeConfig: {machineType: e2-standard-4}}}`)
		},
		found:     waitPoolSettled("adopted"),
		edit:      func(e *harness.Env) { pool(e, "adopted").PatchSpec(rollEdit) },
		goOn:      func(e *harness.Env) { waitRolled(pool(e, "adopted")) },
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		// Auto-upgrade has taken the pool past the version in its spec.
		name: "overtaken", namespaced: true,
		play: func(e *harness.Env) {
			p := settled(e, "overtaken", `{forProvider: {nodeCount: 1, version: `+olderVersion+`, management: {autoUpgrade: true}}}`)
			autoUpgrade(e)
			p.WaitValue("status.atProvider.version", gkesim.DefaultVersion)
			p.WaitSettled()
		},
		meanwhile: autoUpgrade,
		found:     waitPoolSettled("overtaken"),
		goOn:      waitPoolSettled("overtaken"),
	},
	quietPool("pinned", `{forProvider: {nodeCount: 1, version: `+olderVersion+`, management: {autoUpgrade: false}}}`),
	quietPool("following", `{forProvider: {nodeCount: 1}, disruption: {followControlPlane: true}}`),
	{
		// nodeCount was only the starting size, and the autoscaler has since grown the pool.
		name: "grown",
		play: func(e *harness.Env) {
			p := settled(e, "grown", `{forProvider: {nodeCount: 1, autoscaling: {minNodeCount: 1, maxNodeCount: 9}}}`)
			grow(e)
			p.WaitValue("status.capacity.nodes", "5")
		},
		meanwhile: grow,
		found:     waitPoolSettled("grown"),
		goOn:      func(e *harness.Env) { pool(e, "grown").WaitValue("status.capacity.nodes", "5") },
	},
	{
		// The release left the pool on Spot when the line was removed. An upgrade is no second removal.
		name: "spot", namespaced: true,
		play: func(e *harness.Env) {
			p := settled(e, "spot", `{forProvider: {nodeCount: 1, nodeConfig: {spot: true}}, disruption: {replacePolicy: CreateBeforeDelete}}`)
			p.PatchSpec(`{forProvider: {nodeConfig: {spot: null}}}`)
			p.WaitSettled()
		},
		found: waitPoolSettled("spot"),
		goOn:  waitPoolSettled("spot"),
	},
	{
		name: "closed", makesCluster: true,
		play: func(e *harness.Env) {
			e.Cluster("closed", `{forProvider: {initialNodeCount: 1, minMasterVersion: "1.33",
				masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 203.0.113.0/24}]}}}`).WaitSettled()
		},
		found: waitClusterSettled("closed"),
		goOn:  waitClusterSettled("closed"),
	},
	{
		// The pool's zone is not among its Cluster's.
		name: "zoned", namespaced: true, makesCluster: true,
		play: func(e *harness.Env) {
			cluster := e.Cluster("zoned", `{forProvider: {initialNodeCount: 1, nodeLocations: [us-central1-b]}}`)
			cluster.WaitSettled()
			settled(e, "own-zone", `{forProvider: {nodeCount: 2, nodeLocations: [us-central1-c]}}`)
			cluster.WaitSettled()
		},
		found: waitClusterSettled("zoned"),
		goOn:  waitPoolSettled("own-zone"),
	},
}

func autoUpgrade(e *harness.Env) {
	e.Must(e.Sim.AutoUpgrade(e.PoolRef("${id}-overtaken"), gkesim.DefaultVersion))
}

func grow(e *harness.Env) { e.Must(e.Sim.Autoscale(e.PoolRef("${id}-grown"), 5)) }

// quietPool is a scene in which one pool reaches its spec, and nothing else happens.
func quietPool(name, spec string) scene {
	return scene{name: name, play: func(e *harness.Env) { settled(e, name, spec) }, found: waitPoolSettled(name), goOn: waitPoolSettled(name)}
}

func waitPoolSettled(name string) func(*harness.Env) {
	return func(e *harness.Env) { pool(e, name).WaitSettled() }
}

func waitClusterSettled(name string) func(*harness.Env) {
	return func(e *harness.Env) { object(e, "Cluster", name).WaitSettled() }
}
