//go:build linux

package install

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/dev/xpkg"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	platformAPI = "platform.example.org/v1alpha1"
	// quietReconciles is how often Crossplane applies the same resources again before a lack of writes is believed.
	quietReconciles = 3
)

// TestComposition takes two composites through their lives, and accounts for every write to GKE.
func TestComposition(t *testing.T) {
	w := newWorld(t)

	w.step("Install the provider and the function")
	// As with Crossplane's Helm chart, the policy is there first, so the pod does not wait for its role or its CRDs.
	w.activate("default", "*")
	ref := w.push(built(xpkg.Standalone), "gke/provider-gke:v0.1.0")
	w.crossplane("xpkg", "install", "provider", ref, standalone)
	w.waitInstalled(standalone, ref)
	w.waitServed(legacyPools, modernPools)
	w.waitConverting()
	w.addConfigs()
	w.startFunction()

	w.composeExample()
	w.composeLists()
}

func (w *world) composeExample() {
	w.step("Create the composite of examples/composition")
	example := func(name string) string { return filepath.Join(checkout(w.t), "examples", "composition", name) }
	w.Kubectl("apply", "--filename", example("definition.yaml"), "--filename", example("composition.yaml"))
	w.Kubectl("wait", "--for=condition=Established", "--timeout=5m", "xrd/teamclusters.platform.example.org")
	w.waitServed("teamclusters.platform.example.org")
	w.Kubectl("apply", "--filename", example("composite.yaml"))
	shop := w.Object(platformAPI, "TeamCluster", "default", "shop")
	inGKE := func(pool string) gkesim.Ref {
		return gkesim.Ref{Project: localstack.Project, Location: "us-central1-a", Cluster: shop.Name, Pool: pool}
	}
	writes := &writeLog{w: w, scope: gkesim.Ref{Project: localstack.Project}}

	shop.WaitFor(harness.Ready, harness.Synced)
	shop.WaitValue("status.nodes", "3")
	parts := w.composed(shop)
	web, batch := parts["pool-web"], parts["pool-batch"]
	w.WantLive(inGKE("web"), "config.labels.tier", "web")
	w.WantLive(inGKE("batch"), "config.machineType", "e2-standard-4")
	writes.want("clusters.create shop", "nodePools.delete default-pool", "nodePools.create web", "nodePools.create batch")
	w.t.Log("\n" + w.Kubectl("get", "teamclusters,managed", "--namespace=default"))
	w.wantListed("nsgkecl", "", parts["cluster"])
	w.wantListed("nsgkenp", "spec.forProvider.clusterRef.name="+parts["cluster"].Name, web, batch)
	w.wantListed("nsgkenp", "spec.forProvider.cluster="+inGKE("").Path(), web, batch)
	w.wantListed("nsgkenp", "spec.forProvider.cluster=another")

	w.step("Reconcile it again after the autoscaler has added nodes")
	w.Must(w.Sim.Autoscale(inGKE("web"), 4))
	shop.WaitValue("status.nodes", "6")
	w.wantQuiet(shop, inGKE(""))
	writes.want()

	w.step("Edit it: raise a maximum, swap a label, drop a pool and add one")
	shop.PatchSpec(`{pools: [{name: web, maxNodes: 8, labels: {team: shop}}, {name: cache, maxNodes: 2}]}`)
	batch.WaitGone()
	web.WaitValue("spec.forProvider.autoscaling.maxNodeCount", "8")
	shop.WaitFor(harness.Ready, harness.Synced)
	shop.WaitValue("status.nodes", "5")
	w.wantQuiet(shop, inGKE(""))
	w.WantLive(inGKE("web"), "autoscaling.maxNodeCount", "8")
	w.WantLive(inGKE("web"), "config.labels", "{team: shop}")
	web.Want("status.capacity.nodes", "4")
	writes.want("nodePools.setAutoscaling web", "nodePools.update web", "nodePools.update batch", "nodePools.delete batch", "nodePools.create cache")

	w.step("Turn its protection off, and on again")
	parts = w.composed(shop)
	cluster := parts["cluster"]
	shop.PatchSpec(`{deletionProtection: false}`)
	cluster.WaitValue("spec.forProvider.deletionProtection", "false")
	shop.PatchSpec(`{deletionProtection: null}`)
	cluster.WaitValue("spec.forProvider.deletionProtection", "true")

	w.step("Delete it while it is protected")
	shop.DeleteAndWait()
	cluster.WaitFor(harness.NotSynced.Saying("deletionProtection is on"))
	for _, pool := range []string{"pool-web", "pool-cache"} {
		parts[pool].WaitFor(harness.Cond{Type: "Stalled", Status: "True", Reason: "DeletionProtected"})
	}
	writes.want()

	w.step("Lift the protection of the Cluster that is left")
	cluster.PatchSpec(`{forProvider: {deletionProtection: false}}`)
	for _, part := range parts {
		part.WaitGone()
	}
	if _, exists := w.Sim.Get(inGKE("")); exists {
		w.t.Error("the cluster is left in GKE")
	}
	// All three objects are free to go at once, so a pool may go before its cluster or with it.
	writes.allow("nodePools.update web", "nodePools.delete web", "nodePools.update cache", "nodePools.delete cache")
	writes.want("clusters.delete shop")
}

func (w *world) composeLists() {
	w.step("Create a composite of a list-shaped pool")
	w.ApplyAll(string(w.read("testdata", "lists.yaml")))
	w.waitServed("listpools.platform.example.org")
	composite := w.Apply(`{apiVersion: ` + platformAPI + `, kind: ListPool, metadata: {name: lists}, spec: {maxNodes: 5, tier: web}}`)
	writes, live := &writeLog{w: w, scope: w.Scope()}, w.PoolRef("lists")
	composite.WaitFor(harness.Ready, harness.Synced)
	pool := w.composed(composite)["pool"]
	pool.Want("apiVersion", "container.gcp.upbound.io/v1beta1")
	w.WantLive(live, "config.labels", "{tier: web}")
	writes.want("nodePools.create lists")
	w.wantListed("gkecl", "")
	w.wantListed("gkenp", "spec.forProvider.cluster=${cluster}", pool)
	w.wantListed("nodepools.v1beta1.container.gcp.upbound.io", "spec.forProvider.cluster=${cluster}", pool)
	w.wantListed("gkenp", "spec.forProvider.cluster=another")

	w.step("Reconcile it again after the autoscaler has added nodes")
	w.Must(w.Sim.Autoscale(live, 4))
	pool.WaitValue("status.capacity.nodes", "4")
	w.wantQuiet(composite, w.ClusterRef())
	writes.want()

	w.step("Edit it: raise the maximum and remove the label")
	composite.PatchSpec(`{maxNodes: 8, tier: null}`)
	pool.WaitValue("spec.forProvider.autoscaling", "[{minNodeCount: 1, maxNodeCount: 8}]")
	w.wantQuiet(composite, w.ClusterRef())
	w.WantLive(live, "autoscaling.maxNodeCount", "8")
	w.WantLive(live, "config.labels", "null")
	w.WantLive(live, "config.shieldedInstanceConfig.enableSecureBoot", "true")
	pool.Want("status.capacity.nodes", "4")
	writes.want("nodePools.setAutoscaling lists", "nodePools.update lists")

	w.step("Delete it")
	composite.DeleteAndWait()
	pool.WaitGone()
	writes.want("nodePools.update lists", "nodePools.delete lists")
}

// composed returns a composite's resources, by their names in the Composition.
func (w *world) composed(composite *harness.Object) map[string]*harness.Object {
	w.t.Helper()
	parts, s := map[string]*harness.Object{}, composite.Get()
	for i := 0; ; i++ {
		ref := fmt.Sprintf("spec.crossplane.resourceRefs[%d]", i)
		if !s.Has(ref) {
			return parts
		}
		part := w.Object(s.String(ref+".apiVersion"), s.String(ref+".kind"), composite.Namespace, s.String(ref+".name"))
		parts[part.Get().String("metadata.annotations[crossplane.io/composition-resource-name]")] = part
	}
}

// wantQuiet lets a composite's resources settle. It then has Crossplane apply them several
// times more while the provider polls their cluster, and checks that neither changes them.
func (w *world) wantQuiet(composite *harness.Object, cluster gkesim.Ref) {
	w.t.Helper()
	parts := w.composed(composite)
	for _, part := range parts {
		part.WaitSettled()
	}
	// A Cluster's status shows its pools a poll later than their own.
	w.waitPollsOf(cluster)
	before := map[string]harness.Doc{}
	for name, part := range parts {
		before[name] = part.Get().Doc
	}
	for range quietReconciles {
		// Crossplane ignores the selector once it has chosen a Composition, but must reconcile the new generation.
		composite.PatchSpec(fmt.Sprintf(`{crossplane: {compositionSelector: {matchLabels: {after: "%s"}}}}`, composite.Get().String("metadata.generation")))
		composite.Eventually(func(s harness.Snapshot) error {
			return s.Condition("Synced").Is("observedGeneration", s.String("metadata.generation"))
		})
		composite.WaitFor(harness.Ready, harness.Synced)
	}
	w.waitPollsOf(cluster)
	for name, part := range parts {
		if diff := cmp.Diff(before[name], part.Get().Doc); diff != "" {
			w.t.Errorf("%s changed with nothing to do (-before +after):\n%s", part, diff)
		}
	}
}

// A writeLog checks GKE's writes in a project, one stretch after another.
type writeLog struct {
	w       *world
	scope   gkesim.Ref
	checked int
	allowed []string
}

// allow lets the next stretch hold each of these writes once.
func (l *writeLog) allow(writes ...string) { l.allowed = writes }

// want checks the writes since the last check, each as "METHOD NAME", in any order.
func (l *writeLog) want(want ...string) {
	l.w.t.Helper()
	calls := harness.Calls(l.w.Sim.Writes(l.scope)[l.checked:])
	var got []string
	for _, call := range calls {
		write := fmt.Sprint(call.Method, " ", filepath.Base(call.Ref.Path()))
		if call.Status != http.StatusOK {
			write += fmt.Sprint(" refused with ", call.Status)
		}
		if i := slices.Index(l.allowed, write); i >= 0 {
			l.allowed = slices.Delete(l.allowed, i, i+1)
			continue
		}
		got = append(got, write)
	}
	l.w.t.Log(calls)
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		l.w.t.Errorf("writes to GKE (-want +got):\n%s\n%s", diff, calls)
	}
	l.checked, l.allowed = l.checked+len(calls), nil
}
