package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/harness"
)

func (a admissionAPI) version() string {
	_, version, _ := strings.Cut(a.apiVersion, "/")
	return version
}

// paused returns the manifest of an object named ID-name that never reaches GKE.
func (a admissionAPI) paused(kind, name, forProvider string) string {
	namespace := ""
	if a == admitNamespaced {
		namespace = "${id}"
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, spec: {forProvider: {%s}},
		metadata: {name: "${id}-%s", namespace: %q, annotations: {crossplane.io/paused: "true"}}}`,
		a.apiVersion, kind, a.shape.Replace(forProvider), name, namespace)
}

// object is paused, decoded.
func (a admissionAPI) object(e *harness.Env, kind, name, forProvider string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: e.Doc(a.paused(kind, name, forProvider))}
}

// applyAs applies server-side, and does not force conflicts.
func applyAs(t *testing.T, e *harness.Env, manager string, u *unstructured.Unstructured) error {
	t.Helper()
	return e.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(manager))
}

func TestListShapedPoolIsAppliedAgain(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.Track(e.Object(admitLists.apiVersion, "NodePool", "", "${id}-web"))
	apply := func(nodeConfig string) {
		t.Helper()
		for range 2 {
			_, err := e.TryKubectl(`{apiVersion: container.gcp.upbound.io/v1beta1, kind: NodePool, metadata: {name: "${id}-web"},
				spec: {providerConfigRef: {name: "${config}"}, forProvider: {cluster: c, location: us-central1-a, nodeConfig: [{`+nodeConfig+`}]}}}`,
				"apply", "--server-side", "--filename=-")
			e.Must(err)
			pool.WaitSettled()
		}
	}
	apply(`machineType: e2-medium`)
	e.WantWrites(gkesim.PoolsCreate)
	apply(`machineType: e2-medium, labels: {team: a, tier: b}`)
	e.WantLive(pool.Ref(), "config.labels", `{team: a, tier: b}`)
	apply(`machineType: e2-medium, labels: {team: a}`)
	e.WantLive(pool.Ref(), "config.labels", `{team: a}`)
	apply(`machineType: e2-medium`)
	e.WantLive(pool.Ref(), "config.labels.team", `null`)
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsUpdate, gkesim.PoolsUpdate)
}

func TestApplyingAnEmptiedMapClearsIt(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(_ *testing.T, e *harness.Env) {
		pool := e.NodePool("web", `{forProvider: {nodeConfig: {labels: {team: a}}}}`)
		pool.WaitSettled()
		e.WantLive(pool.Ref(), "config.labels", `{team: a}`)
		for range 2 {
			e.NodePool("web", `{forProvider: {nodeConfig: {labels: {}}}}`).WaitSettled()
			e.WantLive(pool.Ref(), "config.labels.team", `null`)
		}
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate)
	}, harness.ServerSide)
}

func TestApplyingAcrossVersions(t *testing.T) {
	t.Parallel()
	// Each step is an apply. It is refused if it has a refusal.
	type step struct {
		manager     string
		api         admissionAPI
		forProvider string
		refusal     string
	}
	lists, objects := admitLists, admitObjects
	cases := map[string]struct {
		steps []step
		want  string
	}{
		"ListShapedManagerDropsItsFields": {[]step{
			{"a", lists, `nodeConfig: <spot: true, labels: {a: x}>`, ""},
			{"b", objects, `nodeConfig: <diskSizeGb: 50, labels: {b: x}>`, ""},
			{"a", lists, `cluster: c`, ""},
		}, `{cluster: c, nodeConfig: {diskSizeGb: 50, labels: {b: x}}}`},
		"OtherManagerDropsItsFields": {[]step{
			{"a", lists, `nodeConfig: <spot: true, labels: {a: x}>`, ""},
			{"b", objects, `nodeConfig: <diskSizeGb: 50, labels: {b: x}>`, ""},
			{"b", objects, `cluster: c`, ""},
		}, `{cluster: c, nodeConfig: {spot: true, labels: {a: x}}}`},
		"OneFieldConflicts": {[]step{
			{"a", lists, `nodeConfig: <spot: true>`, ""},
			{"b", objects, `nodeConfig: <spot: false>`, `conflict with "a"`},
		}, `{nodeConfig: {spot: true}}`},
		"OtherListShapedBlocksHaveOneOwner": {[]step{
			{"a", lists, `management: <autoRepair: true>`, ""},
			{"b", lists, `management: <autoUpgrade: true>`, `conflict with "a"`},
			{"b", objects, `management: <autoUpgrade: true>`, `conflict with "a"`},
		}, `{management: {autoRepair: true}}`},
		"ManifestMovesToObjects": {[]step{
			{"a", lists, `management: <autoRepair: true, autoUpgrade: true>, nodeConfig: <spot: true, tags: [a]>`, ""},
			{"a", objects, `management: <autoRepair: true, autoUpgrade: true>, nodeConfig: <spot: true>`, ""},
			{"a", objects, `management: <autoRepair: true>, nodeConfig: <spot: true>`, ""},
		}, `{management: {autoRepair: true}, nodeConfig: {spot: true}}`},
		"ManifestMovesToLists": {[]step{
			{"a", objects, `management: <autoRepair: true, autoUpgrade: true>, nodeConfig: <spot: true, tags: [a]>`, ""},
			{"a", lists, `management: <autoRepair: true>, nodeConfig: <spot: true>`, ""},
		}, `{management: {autoRepair: true}, nodeConfig: {spot: true}}`},
		"MergeKeyComesAndGoes": {[]step{
			{"a", lists, `nodeConfig: <index: "0", spot: true, tags: [a]>`, ""},
			{"a", lists, `nodeConfig: <spot: true>`, ""},
		}, `{nodeConfig: {spot: true}}`},
		"EmptiesAreKept": {[]step{
			{"a", lists, `management: <autoRepair: true>, nodeConfig: <tags: [a]>`, ""},
			{"a", lists, `management: <>, nodeConfig: <tags: []>`, ""},
		}, `{management: {}, nodeConfig: {tags: []}}`},
		"NoItemIsLost": {[]step{
			{"a", objects, `management: <autoRepair: true>`, ""},
			{"a", lists, `management: [{autoRepair: true}, {autoUpgrade: true}]`, "spec.forProvider.management must have at most 1 item"},
			{"a", lists, `nodeConfig: <index: "1", spot: true>`, "spec.forProvider.nodeConfig[0].index"},
		}, `{management: {autoRepair: true}}`},
	}
	e := harness.New(t, harness.NoCluster)
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			name := strings.ToLower(name)
			pool := e.Track(e.Object(objects.apiVersion, "NodePool", "", "${id}-"+name))
			for i, s := range tc.steps {
				err := applyAs(t, e, s.manager, s.api.object(e, "NodePool", name, s.forProvider))
				if (err != nil) != (s.refusal != "") || err != nil && !strings.Contains(err.Error(), s.refusal) {
					t.Fatalf("step %d: got error %v, want %q", i, err, s.refusal)
				}
				// The provider's status makes it a manager too, in the stored version.
				pool.WaitFor(harness.NotSynced)
			}
			if err := pool.Get().Is("spec.forProvider", tc.want); err != nil {
				t.Error(err)
			}
		})
	}
}

// TestApplyingAfterProviderUpjetGCP starts from objects that the other provider has
// late-initialized, with their managedFields, and applies the user's part again.
func TestApplyingAfterProviderUpjetGCP(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("PROVIDER_GKE_SHARED")
	if dir == "" {
		t.Skip("set PROVIDER_GKE_SHARED to the folder that holds takeover/*.json")
	}
	files, err := filepath.Glob(filepath.Join(dir, "takeover", "*_*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no takeover/*_*.json in %s: %v", dir, err)
	}
	e := harness.New(t, harness.NoCluster)
	for _, file := range files {
		text, err := os.ReadFile(file)
		e.Must(err)
		recorded := &unstructured.Unstructured{}
		e.Must(recorded.UnmarshalJSON(text))
		for _, x := range inEveryVersion(e, recorded, "taken") {
			stored := x.manifest(x.stored)
			stored.SetManagedFields(recorded.GetManagedFields())
			stored.SetAPIVersion(recorded.GetAPIVersion())
			stored.Object["spec"] = recorded.Object["spec"]
			e.Must(e.Client.Create(t.Context(), stored))
			x.settled()

			x.stored.Set("spec", ownedBy(fields.Doc(recorded.Object).Object("spec"), appliedSpec(e, recorded)))
			whole := fields.Doc{"spec": recorded.Object["spec"]}.Clone()
			edited := x.with(x.stored, "edited")
			e.Must(applyAs(t, e, "user", x.manifest(edited)))
			x.want(x.with(whole, "edited"))
			e.Must(applyAs(t, e, "user", x.manifest(x.stored)))
			x.want(whole)
		}
	}
}

// appliedSpec returns the spec's part of the fields that were applied server-side.
func appliedSpec(e *harness.Env, u *unstructured.Unstructured) fields.Doc {
	for _, entry := range u.GetManagedFields() {
		if entry.Operation == "Apply" {
			return fields.Doc(e.Doc(entry.FieldsV1.GetRawString())).Object("f:spec")
		}
	}
	return nil
}

// ownedBy returns the part of an object that a set of managed fields names.
func ownedBy(object, set fields.Doc) fields.Doc {
	out := fields.Doc{}
	for name, value := range object {
		if subset := fields.AsDoc(set["f:"+name]); len(subset) > 0 && fields.AsDoc(value) != nil {
			out[name] = map[string]any(ownedBy(fields.AsDoc(value), subset))
		} else if subset != nil {
			out[name] = value
		}
	}
	return out
}
