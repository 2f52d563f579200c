package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const externalName = "crossplane.io/external-name"

// A kind is a small NodePool or Cluster, with a label and no protection.
type kind struct{ name, spec, relabel, label string }

var kinds = []kind{
	{"NodePool", `{forProvider: {nodeCount: 1, nodeConfig: {labels: {team: a}}}}`, `{forProvider: {nodeConfig: {labels: {team: b}}}}`, "config.labels.team"},
	{"Cluster", `{forProvider: {enableAutopilot: true, deletionProtection: false, resourceLabels: {team: a}}}`, `{forProvider: {resourceLabels: {team: b}}}`, "resourceLabels.team"},
}

func eachKindAndScope(t *testing.T, test func(*testing.T, *harness.Env, kind)) {
	t.Helper()
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			harness.EachScope(t, func(t *testing.T, e *harness.Env) { test(t, e, k) })
		})
	}
}

// eachKind runs a test for a namespaced NodePool and for a cluster-scoped Cluster.
func eachKind(t *testing.T, test func(*testing.T, *harness.Env, kind)) {
	t.Helper()
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Namespaced = k.name == "NodePool"
			test(t, e, k)
		})
	}
}

// recreate creates what `kubectl get -o yaml` gave for an object, after an edit.
func recreate(t *testing.T, e *harness.Env, saved harness.Snapshot, edit func(*unstructured.Unstructured)) *harness.Object {
	t.Helper()
	u := saved.Unstructured().DeepCopy()
	u.SetResourceVersion("")
	u.SetManagedFields(nil)
	edit(u)
	e.Must(e.Client.Create(t.Context(), u))
	return e.Track(e.Object(u.GetAPIVersion(), u.GetKind(), u.GetNamespace(), u.GetName()))
}

func renamed(name, external string) func(*unstructured.Unstructured) {
	return func(u *unstructured.Unstructured) {
		annotations := u.GetAnnotations()
		annotations[externalName] = external
		u.SetName(name)
		u.SetAnnotations(annotations)
	}
}

func kubectlReplace(e *harness.Env, manifest string) {
	e.Eventually(func() error {
		_, err := e.TryKubectl(manifest, "replace", "--filename", "-")
		return err
	})
}

func TestACopyNeverTouchesItsOriginal(t *testing.T) {
	eachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		prod := e.Apply(e.Manifest(k.name, "prod", k.spec))
		saved := prod.WaitSettled()

		recreate(t, e, saved, renamed(e.ID+"-hasty", e.ID+"-hasty")).DeleteAndWait()
		scratch := recreate(t, e, saved, renamed(e.ID+"-scratch", e.ID+"-scratch"))
		scratch.WaitSettled()
		scratch.Want("status.atProvider.id", scratch.Ref().Path())
		scratch.DeleteAndWait()

		// This one keeps the external name, and so means the same resource.
		twin := recreate(t, e, saved, renamed(e.ID+"-twin", prod.Name))
		twin.PatchSpec(k.relabel)
		twin.WaitFor(harness.NotSynced.Saying(k.name, prod.Name, "already manages"))
		twin.DeleteAndWait()

		prod.QuietFor(2)
		if writes := e.Sim.Writes(prod.Ref()); len(writes) != 1 {
			t.Errorf("the original got more than its creation:\n%s", harness.Calls(writes))
		}
	})
}

func TestRecordsSurviveAReplaceAndARestore(t *testing.T) {
	eachKindAndScope(t, func(t *testing.T, e *harness.Env, k kind) {
		manifest := e.Manifest(k.name, "prod", k.spec)
		bare := e.Manifest(k.name, "prod", strings.Replace(k.spec, "team: a", "other: x", 1))
		o := e.Apply(manifest)
		o.WaitSettled()

		kubectlReplace(e, strings.Replace(manifest, e.Location, "us-east1-b", 1))
		o.WaitFor(harness.NotSynced.Saying("this object manages " + o.Ref().Path()))
		kubectlReplace(e, bare)
		o.WaitSettled()
		e.WantLive(o.Ref(), k.label, "null")

		kubectlReplace(e, manifest)
		backup := o.WaitSettled()
		o.ForceDelete()
		o = recreate(t, e, backup, func(u *unstructured.Unstructured) { u.Object["spec"] = e.Doc(bare).Value("spec") })
		o.WaitSettled()
		e.WantLive(o.Ref(), k.label, "null")
		if creates := len(e.Writes().Of(gkesim.PoolsCreate)) + len(e.Writes().Of(gkesim.ClustersCreate)); creates != 1 {
			t.Errorf("GKE got %d creations", creates)
		}
	})
}

func TestAReplaceClearsWhatItDropsAndRetriesNothingThatIsNotConverging(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	pool := e.NodePool("web", `{forProvider: {autoscaling: {maxNodeCount: 3}, nodeConfig: {taint: [{key: k, value: v, effect: NO_SCHEDULE}]}}}`)
	pool.WaitSettled()
	kubectlReplace(e, e.Manifest("NodePool", "web", `{}`))
	pool.WaitSettled()
	e.WantLive(pool.Ref(), "config.taints", "null")
	e.WantLive(pool.Ref(), "autoscaling.enabled", "null")

	const ignored = `{forProvider: {nodeConfig: {machineType: e2-standard-8}}}`
	e.Sim.Configure(e.Scope(), gkesim.Settings{IgnoreFields: []string{"machineType"}})
	pool.PatchSpec(ignored)
	pool.WaitFor(harness.NotSynced.Saying("still differs"))
	for range 2 {
		kubectlReplace(e, e.Manifest("NodePool", "web", ignored))
		e.NoWrites(2)
		pool.WaitFor(harness.NotSynced.Saying("still differs"))
	}
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsUpdate)
}

func TestAClaimCoversAPoolsRealName(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := replaceablePool(e)
	pool.PatchSpec(replaceEdit)
	actual := pool.WaitSettled().String("status.poolName")
	pool.PatchSpec(`{managementPolicies: [Observe]}`)
	pool.DeleteAndWait()
	writes := len(e.Writes())

	imported := e.NodePool("imported", `{metadata: {annotations: {crossplane.io/external-name: `+actual+`}}}`)
	imported.WaitSettled()
	newcomer := e.NodePool("web", `{forProvider: {nodeConfig: {labels: {team: new}}}}`)
	newcomer.WaitFor(harness.NotSynced.Saying(imported.Name, "already manages"))
	newcomer.DeleteAndWait()
	if more := e.Writes()[writes:]; len(more) > 0 {
		t.Errorf("GKE got:\n%s", more)
	}
}

func TestAnObjectWithoutAccessHoldsNoClaim(t *testing.T) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t, harness.Namespaced)
			key, err := e.Sim.Key(e.ID + "-tenant@example.com")
			e.Must(err)
			e.Inject(gkesim.Fault{Match: gkesim.Match{Identity: e.ID + "-tenant@example.com"}, Kind: gkesim.FaultDenied})
			applyCredentials(e, "tenant", key)
			squatter := e.Apply(e.Manifest(k.name, "prod", `{providerConfigRef: {name: tenant}, `+k.spec[1:]))
			squatter.WaitFor(harness.NotSynced.Saying("with the credentials of"))

			e.Namespaced = false
			prod := e.Apply(e.Manifest(k.name, "prod", k.spec))
			backup := prod.WaitSettled()
			prod.ForceDelete()
			recreate(t, e, backup, func(*unstructured.Unstructured) {}).WaitSettled()
		})
	}
}

// applyCredentials adds a ProviderConfig and its Secret to the test's namespace.
func applyCredentials(e *harness.Env, name string, key []byte) (config, secret *harness.Object) {
	secret = e.Apply(string(harness.Doc{
		"apiVersion": "v1", "kind": "Secret", "metadata": harness.Doc{"name": name, "namespace": e.ID}, "stringData": harness.Doc{"key": string(key)},
	}.JSON()))
	return e.Apply(`{apiVersion: gcp.m.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: ` + name + `, namespace: "${namespace}"},
		spec: {projectID: "${project}", credentials: {source: Secret, secretRef: {namespace: "${namespace}", name: ` + name + `, key: key}}}}`), secret
}

func TestAnAdoptedPoolComesBackAsItWas(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	e.AddPool("${id}-gpu", `{initialNodeCount: 3, config: {machineType: n1-standard-8, labels: {team: ml}, accelerators: [{acceleratorType: nvidia-tesla-t4, acceleratorCount: "1"}]}}`)
	pool := e.NodePool("gpu", `{}`)
	pool.WaitSettled()
	for _, spec := range []string{`{}`, `{forProvider: {nodeConfig: {labels: {new: x}}}}`} {
		// The first try fails, and what was observed must outlast that.
		lift := e.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultDenied})
		e.Must(e.Sim.Delete(pool.Ref()))
		pool.WaitFor(harness.NotSynced.Saying("cannot create"))
		pool.PatchSpec(spec)
		lift()
		pool.WaitSettled()
		e.WantLive(pool.Ref(), "config.machineType", "n1-standard-8")
		e.WantLive(pool.Ref(), "config.accelerators[0].acceleratorType", "nvidia-tesla-t4")
		e.WantLive(pool.Ref(), "config.labels.team", "ml")
		wantNodes(t, e, pool, 3)
	}
	e.WantLive(pool.Ref(), "config.labels.new", "x")
}

func TestNothingAdoptedIsBuiltFromAStub(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPool("${id}-web", `{initialNodeCount: 3}`)
	pool := e.NodePool("web", `{}`)
	backup := pool.WaitSettled()
	pool.ForceDelete()
	e.Must(e.Sim.Delete(pool.Ref()))
	e.WaitPolls(3) // From a shared list that still has the pool, it would be rebuilt as it was.
	pool = recreate(t, e, backup, func(*unstructured.Unstructured) {})
	pool.WaitFor(harness.NotSynced.Saying("has vanished", "provider-gke/origin"))

	e.AddCluster(e.ID+"-c", e.Location)
	cluster := e.Cluster("c", `{}`)
	cluster.WaitSettled()
	e.Must(e.Sim.Delete(cluster.Ref()))
	cluster.WaitFor(harness.NotSynced.Saying("has vanished"))
	e.WantWrites()

	pool.Annotate("provider-gke/origin", "created")
	pool.WaitSettled()
}
