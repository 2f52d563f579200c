package released

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// A scene is a state in which an upgrade may find the provider. Each has a GKE
// cluster of its own. Once recorded, its name and its objects' names must stay.
type scene struct {
	name       string
	namespaced bool
	// makesCluster is set if a Cluster object creates the cluster.
	makesCluster bool
	settings     gkesim.Settings

	// seed, if set, puts into GKE what was there before the release ran.
	seed func(e *harness.Env)
	// meanwhile, if set, does to GKE what no call of the release did, such as failing
	// a roll. play calls it after the scene's last write, and so does the replay.
	meanwhile func(e *harness.Env)

	// play brings the release into the state. It runs only to record.
	play func(e *harness.Env)
	// found waits until the upgraded provider shows the state, while GKE stands still.
	found func(e *harness.Env)
	// edit, if set, makes changes while no provider runs, before GKE moves again.
	edit func(e *harness.Env)
	// goOn sees the scene to its end, once GKE moves again and --gc is delete.
	goOn func(e *harness.Env)
	// remaining are all the GKE writes from the upgrade to that end.
	remaining []gkesim.Method
}

func (s scene) enter(e *harness.Env) { e.Namespaced, e.ClusterName = s.namespaced, e.ID+"-"+s.name }

func (s scene) prepareGKE(e *harness.Env) {
	s.enter(e)
	if !s.makesCluster {
		e.AddCluster(e.ClusterName, e.Location)
	}
	e.Sim.Configure(e.ClusterRef(), s.settings)
	if s.seed != nil {
		s.seed(e)
	}
}

const (
	paused = "crossplane.io/paused"

	autoscaled  = `{forProvider: {initialNodeCount: 3, autoscaling: {minNodeCount: 1, maxNodeCount: 9}, nodeConfig: {labels: {team: a, tier: b}}}}`
	replaceable = `{forProvider: {initialNodeCount: 3, maxPodsPerNode: 32, autoscaling: {minNodeCount: 1, maxNodeCount: 9}},
		disruption: {replacePolicy: CreateBeforeDelete}}`
	collectable = `{metadata: {annotations: {provider-gke/collect: "true"}}, forProvider: {nodeCount: 1}}`
	rollEdit    = `{forProvider: {nodeConfig: {machineType: e2-standard-8}}}`
	replaceEdit = `{forProvider: {maxPodsPerNode: 64}}`
)

// scenes are in the order in which they are played.
var scenes = slices.Concat(inSyncScenes, stoppedRollScenes, rolloutScenes, journalScenes)

var journalScenes = []scene{
	quiet("quiet", false),
	quiet("quiet-ns", true),
	{
		// A label left the spec during a pause. Only the release's record tells it from one that was never ours.
		name: "paused",
		play: func(e *harness.Env) {
			p := settled(e, "paused", autoscaled)
			p.Annotate(paused, "true")
			p.PatchSpec(`{forProvider: {nodeConfig: {labels: {tier: null}}}}`)
		},
		found: func(e *harness.Env) { pool(e, "paused").WaitFor(harness.NotSynced.Because("ReconcilePaused")) },
		edit: func(e *harness.Env) {
			e.ChangeInGKE(pool(e, "paused").Ref(), `{config: {labels: {added: by-hand}}}`)
			pool(e, "paused").Annotate(paused, "")
		},
		goOn: func(e *harness.Env) {
			e.WaitLive(pool(e, "paused").Ref(), "config.labels", "{team: a, added: by-hand}")
			pool(e, "paused").WaitSettled()
		},
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		// As in "paused", but a replace has also dropped the annotations. Only status.records is left.
		name: "wiped", namespaced: true,
		play: func(e *harness.Env) {
			p := settled(e, "wiped", autoscaled)
			p.Annotate(paused, "true")
			p.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
			p.Edit(func(o *unstructured.Unstructured) {
				annotations := o.GetAnnotations()
				maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "provider-gke/") })
				o.SetAnnotations(annotations)
			})
			p.PatchSpec(`{forProvider: {nodeConfig: {labels: {tier: null}}}}`)
		},
		found: func(e *harness.Env) { pool(e, "wiped").WaitFor(harness.NotSynced.Because("ReconcilePaused")) },
		edit:  func(e *harness.Env) { pool(e, "wiped").Annotate(paused, "") },
		goOn: func(e *harness.Env) {
			e.WaitLive(pool(e, "wiped").Ref(), "config.labels", "{team: a}")
			pool(e, "wiped").WaitSettled()
		},
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		name: "braked", namespaced: true, settings: gkesim.Settings{IgnoreFields: []string{"machineType"}},
		play: func(e *harness.Env) {
			settled(e, "braked", autoscaled).PatchSpec(rollEdit)
			waitNotConverging(e)
		},
		found: waitNotConverging,
		goOn:  waitNotConverging,
	},
	{
		name: "rolling",
		play: func(e *harness.Env) {
			p := settled(e, "rolling", autoscaled)
			e.Sim.Hold(e.ClusterRef())
			p.PatchSpec(rollEdit)
			waitFollowing(e, p)
		},
		found: func(e *harness.Env) { waitFollowing(e, pool(e, "rolling")) },
		goOn:  func(e *harness.Env) { waitRolled(pool(e, "rolling")) },
	},
	{
		// The roll's journal is all that keeps it from being sent a second time.
		name: "futile", namespaced: true, settings: gkesim.Settings{IgnoreFields: []string{"machineType"}},
		play: func(e *harness.Env) {
			p := settled(e, "futile", autoscaled)
			e.Sim.Hold(e.ClusterRef())
			p.PatchSpec(rollEdit)
			waitFollowing(e, p)
		},
		found: func(e *harness.Env) { waitFollowing(e, pool(e, "futile")) },
		goOn:  func(e *harness.Env) { pool(e, "futile").WaitFor(notConverging) },
	},
	{
		name: "replacing", namespaced: true,
		play: func(e *harness.Env) {
			p := settled(e, "replacing", replaceable)
			e.Sim.Hold(e.ClusterRef())
			p.PatchSpec(replaceEdit)
			waitFollowing(e, p)
		},
		found: func(e *harness.Env) {
			waitFollowing(e, pool(e, "replacing"))
			pool(e, "replacing").WaitValue("status.replacement.step", "WaitingForSuccessor")
		},
		goOn:      func(e *harness.Env) { waitReplaced(e, pool(e, "replacing")) },
		remaining: []gkesim.Method{gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsDelete},
	},
	{
		// The old pool's autoscaler has been stopped, and its drain is being set up.
		name: "handover",
		play: func(e *harness.Env) {
			p, cluster := settled(e, "handover", replaceable), e.ClusterRef()
			defer e.Sim.Hook(gkesim.Match{Ref: cluster, Method: gkesim.PoolsUpdate}, func(gkesim.Phase, gkesim.Request) { e.Sim.Hold(cluster) })()
			p.PatchSpec(replaceEdit)
			e.WaitUntil("the old pool is updated", func() bool { return e.Sim.Count(gkesim.Match{Ref: cluster, Method: gkesim.PoolsUpdate}) > 0 })
			waitFollowing(e, p)
		},
		found: func(e *harness.Env) {
			waitFollowing(e, pool(e, "handover"))
			pool(e, "handover").WaitValue("status.replacement.step", "DeletingPredecessor")
		},
		goOn:      func(e *harness.Env) { waitReplaced(e, pool(e, "handover")) },
		remaining: []gkesim.Method{gkesim.PoolsDelete},
	},
	{
		name: "replaced",
		play: func(e *harness.Env) {
			settled(e, "replaced", replaceable).PatchSpec(replaceEdit)
			waitReplaced(e, pool(e, "replaced"))
		},
		found: func(e *harness.Env) { waitReplaced(e, pool(e, "replaced")) },
		goOn: func(e *harness.Env) {
			pool(e, "replaced").DeleteAndWait()
			e.Check(wantPools(e))
		},
		remaining: []gkesim.Method{gkesim.PoolsUpdate, gkesim.PoolsDelete},
	},
	{
		// The older object only observed at first, so the claim alone keeps it from the pool.
		name: "claimed",
		play: func(e *harness.Env) {
			older := e.NodePool("a-rival", `{metadata: {annotations: {crossplane.io/external-name: "${id}-claimed"}},
				managementPolicies: [Observe], forProvider: {nodeConfig: {labels: {team: rival}}}}`)
			settled(e, "claimed", autoscaled)
			older.PatchSpec(`{managementPolicies: ["*"]}`)
			waitClaimed(e)
		},
		found: waitClaimed,
		goOn:  waitClaimed,
	},
	{
		name: "ledger", namespaced: true,
		play: func(e *harness.Env) {
			settled(e, "owned", collectable)
			settled(e, "lost-later", collectable)
			lost := []*harness.Object{settled(e, "collectable", collectable), settled(e, "kept", `{forProvider: {nodeCount: 1}}`)}
			e.Provider().Stop()
			for _, p := range lost {
				p.Strip()
			}
			e.Provider().Start()
			waitOrphans(e)
		},
		found: waitOrphans,
		edit:  func(e *harness.Env) { pool(e, "lost-later").Strip() },
		goOn: func(e *harness.Env) {
			e.Eventually(func() error { return wantPools(e, "owned", "kept") })
			waitVerdict(e, "kept", "Kept: it was created without the annotation")
		},
		// Only the owner of lost-later has outlived the upgrade, and so told the ledger that it allows an update.
		remaining: []gkesim.Method{gkesim.PoolsUpdate, gkesim.PoolsDelete, gkesim.PoolsDelete},
	},
	{
		name: "cluster", makesCluster: true,
		play: func(e *harness.Env) {
			e.Cluster("cluster", `{forProvider: {initialNodeCount: 1, resourceLabels: {team: a, tier: b}}}`).WaitSettled()
		},
		found: func(e *harness.Env) { object(e, "Cluster", "cluster").WaitSettled() },
		edit: func(e *harness.Env) {
			object(e, "Cluster", "cluster").PatchSpec(`{forProvider: {resourceLabels: {tier: null}}}`)
		},
		goOn: func(e *harness.Env) {
			e.WaitLive(e.ClusterRef(), "resourceLabels", "{team: a}")
			object(e, "Cluster", "cluster").WaitSettled()
		},
		remaining: []gkesim.Method{gkesim.ClustersSetResourceLabels},
	},
	{
		name: "newborn", namespaced: true, makesCluster: true,
		play: func(e *harness.Env) {
			e.Sim.Hold(e.ClusterRef())
			waitFollowing(e, e.Cluster("newborn", `{forProvider: {removeDefaultNodePool: true}}`))
		},
		found: func(e *harness.Env) { waitFollowing(e, object(e, "Cluster", "newborn")) },
		goOn: func(e *harness.Env) {
			e.Eventually(func() error { return wantPools(e) })
			object(e, "Cluster", "newborn").WaitSettled()
		},
		remaining: []gkesim.Method{gkesim.PoolsDelete},
	},
	{
		// The release dies before it hears GKE's answer, so this scene comes last.
		name: "unanswered",
		play: func(e *harness.Env) {
			p, provider := settled(e, "unanswered", autoscaled), e.Provider()
			e.Sim.Hold(e.ClusterRef())
			defer e.Sim.Hook(gkesim.Match{Ref: e.ClusterRef(), Writes: true}, func(phase gkesim.Phase, _ gkesim.Request) {
				if phase == gkesim.After {
					provider.Kill()
				}
			})()
			p.PatchSpec(rollEdit)
			e.WaitUntil("the provider is killed", func() bool { return !provider.Running() })
		},
		found: func(e *harness.Env) { waitFollowing(e, pool(e, "unanswered")) },
		goOn:  func(e *harness.Env) { waitRolled(pool(e, "unanswered")) },
	},
}

func quiet(name string, namespaced bool) scene {
	s := quietPool(name, autoscaled)
	s.namespaced = namespaced
	return s
}

// object returns a handle on what the release left under a name.
func object(e *harness.Env, kind, name string) *harness.Object {
	if e.Namespaced {
		return e.Track(e.Object("container.gcp.m.upbound.io/v1beta1", kind, e.ID, e.ID+"-"+name))
	}
	return e.Track(e.Object("container.gcp.upbound.io/v1beta2", kind, "", e.ID+"-"+name))
}

func pool(e *harness.Env, name string) *harness.Object { return object(e, "NodePool", name) }

func settled(e *harness.Env, name, spec string) *harness.Object {
	p := e.NodePool(name, spec)
	p.WaitSettled()
	p.WaitValue("spec.forProvider.project", e.Project)
	p.WaitSettled()
	return p
}

var notConverging = harness.Drifted.Because("NotConverging").Saying("machineType")

func waitNotConverging(e *harness.Env) { pool(e, "braked").WaitFor(notConverging) }

func waitClaimed(e *harness.Env) {
	pool(e, "a-rival").WaitFor(harness.NotSynced.Saying(pool(e, "claimed").Name))
	pool(e, "claimed").WaitSettled()
}

// waitFollowing waits until the object shows the operation that runs in its cluster.
func waitFollowing(e *harness.Env, o *harness.Object) {
	o.Eventually(func(s harness.Snapshot) error {
		for _, op := range e.Sim.Operations(e.ClusterRef()) {
			if !op.Done {
				return errors.Join(s.Is("status.operation.name", op.Name), s.Meets(harness.Synced))
			}
		}
		return errors.New("no operation is running")
	})
}

func waitRolled(p *harness.Object) {
	p.WaitValue("status.atProvider.nodeConfig.machineType", "e2-standard-8")
	p.WaitSettled()
}

func waitReplaced(e *harness.Env, p *harness.Object) {
	p.WaitValue("status.atProvider.maxPodsPerNode", "64")
	successor := p.WaitSettled().String("status.poolName")
	e.Check(wantPools(e, strings.TrimPrefix(successor, e.ID+"-")))
	p.WaitValue("status.capacity.nodes", "3")
}

// wantPools returns an error unless the cluster has exactly these pools, each named without the test's ID.
func wantPools(e *harness.Env, want ...string) error {
	var got []string
	for _, ref := range e.Sim.Pools(e.ClusterRef()) {
		got = append(got, strings.TrimPrefix(ref.Pool, e.ID+"-"))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s has the pools %v, want %v", e.ClusterName, got, want)
	}
	return nil
}

func waitOrphans(e *harness.Env) {
	waitVerdict(e, "collectable", "Kept: the provider runs without --gc=delete")
	waitVerdict(e, "kept", "Kept: it was created without the annotation")
	e.WaitMetric(2, "provider_gke_orphaned_node_pools")
	e.WaitMetric(0, "provider_gke_unreadable_ledger_entries")
}

func waitVerdict(e *harness.Env, name, verdict string) {
	e.Eventually(func() error {
		var entries corev1.ConfigMapList
		e.Must(e.Client.List(context.Background(), &entries, client.InNamespace(localstack.Namespace), client.HasLabels{"provider-gke/orphaned"}))
		for _, entry := range entries.Items {
			if entry.Data["pool"] == e.ID+"-"+name && strings.HasPrefix(entry.Data["verdict"], verdict) {
				return nil
			}
		}
		return fmt.Errorf("no entry of pool %s has the verdict %q", name, verdict)
	})
}
