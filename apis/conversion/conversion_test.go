package conversion_test

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta1"
	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

const seeds = 25

var (
	listShaped = v1beta1.CRDGroupVersion.String()
	stored     = v1beta2.CRDGroupVersion.String()
)

type kind struct {
	table *fields.Table
	// types holds an empty object of each API version.
	types map[string]runtime.Object
}

var (
	nodePool = kind{fields.NodePool(), map[string]runtime.Object{listShaped: &v1beta1.NodePool{}, stored: &v1beta2.NodePool{}}}
	cluster  = kind{fields.Cluster(), map[string]runtime.Object{listShaped: &v1beta1.Cluster{}, stored: &v1beta2.Cluster{}}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// asUnstructured returns a typed object as the API server would send it, with no null fields.
func asUnstructured(t *testing.T, typed runtime.Object) *unstructured.Unstructured {
	t.Helper()
	data, err := json.Marshal(typed)
	must(t, err)
	object := &unstructured.Unstructured{}
	must(t, json.Unmarshal(data, &object.Object))
	removeNullFields(object.Object)
	return object
}

func removeNullFields(value any) {
	items, _ := value.([]any)
	for _, item := range items {
		removeNullFields(item)
	}
	object := fields.AsDoc(value)
	maps.DeleteFunc(object, func(_ string, child any) bool { return child == nil })
	for _, child := range object {
		removeNullFields(child)
	}
}

// asTyped decodes an object into the Go type of its version. It fails on a block in the wrong shape.
func (k kind) asTyped(t *testing.T, object *unstructured.Unstructured) runtime.Object {
	t.Helper()
	data, err := object.MarshalJSON()
	must(t, err)
	typed := k.types[object.GetAPIVersion()].DeepCopyObject()
	must(t, json.Unmarshal(data, typed))
	return typed
}

// otherVersion converts as the webhook does, into an object that has only its kind and version.
func (k kind) otherVersion(t *testing.T, src *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	convert, version := conversion.ToLists, listShaped
	if src.GetAPIVersion() == listShaped {
		convert, version = conversion.ToObjects, stored
	}
	dst := &unstructured.Unstructured{Object: map[string]any{"apiVersion": version, "kind": k.table.Kind}}
	must(t, convert(k.table, src, dst))
	if dst.GetAPIVersion() != version {
		t.Fatalf("got %s, want %s", dst.GetAPIVersion(), version)
	}
	return dst
}

// fill gives o random content: every field for seed 0, and less and less for
// later ones, so that empty blocks come up too.
func fill(o runtime.Object, seed int64) {
	randfill.NewWithSeed(seed).NilChance(float64(seed)/seeds).NumElements(1, 2).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		// The API server stores no null in a map.
		func(m *map[string]*string, c randfill.Continue) {
			*m = map[string]*string{c.String(0): new(c.String(0))}
		},
		func(f *metav1.FieldsV1, _ randfill.Continue) { _ = f.UnmarshalJSON([]byte(`{"f:spec":{}}`)) },
	).Fill(o)
}

// admit cuts a list-shaped value down to what the API server would let in.
func admit(t *fields.Table, rows []*fields.Field, parent fields.Doc) {
	for _, f := range rows {
		items := parent.Items(f.Name)
		if f.Type == fields.Block && len(items) > 0 {
			items = items[:1]
			parent[f.Name] = items
		}
		for _, item := range items {
			if conversion.HasMergeKey(t, f) {
				fields.AsDoc(item)[conversion.MergeKey] = conversion.MergeKeyValue
			}
			admit(t, f.Fields, fields.AsDoc(item))
		}
	}
}

// random returns an object of an API version that the API server would let in.
func (k kind) random(t *testing.T, version string, seed int64) *unstructured.Unstructured {
	t.Helper()
	typed := k.types[version].DeepCopyObject()
	fill(typed, seed)
	object := asUnstructured(t, typed)
	object.SetAPIVersion(version)
	object.SetKind(k.table.Kind)
	if version == listShaped {
		for _, side := range []string{"spec.forProvider", "spec.initProvider", "status.atProvider"} {
			admit(k.table, k.table.Fields, fields.Doc(object.Object).Object(side))
		}
	}
	return object
}

func wantSame(t *testing.T, want, got *unstructured.Unstructured) {
	t.Helper()
	// Comparing first spares cmp.Diff, which is slow on objects this large.
	if !reflect.DeepEqual(want.Object, got.Object) {
		t.Fatalf("-want, +got:\n%s", cmp.Diff(want.Object, got.Object))
	}
}

func TestRoundTripsLoseNothing(t *testing.T) {
	for _, k := range []kind{nodePool, cluster} {
		for name, version := range map[string]string{"FromStored": stored, "FromListShaped": listShaped} {
			t.Run(k.table.Kind+name, func(t *testing.T) {
				for seed := range int64(seeds) {
					original := k.random(t, version, seed)
					converted := k.otherVersion(t, original.DeepCopy())
					wantSame(t, original, k.otherVersion(t, converted))

					// The other version's Go type has a place for every field too.
					decoded := asUnstructured(t, k.asTyped(t, converted))
					wantSame(t, original, k.otherVersion(t, decoded))
				}
			})
		}
	}
}

// decodePool returns a NodePool with the given top-level fields, which are in YAML's flow style.
func decodePool(t *testing.T, version, content string) *unstructured.Unstructured {
	t.Helper()
	pool := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte("{apiVersion: "+version+", kind: NodePool, "+content+"}"), pool))
	return pool
}

func poolWith(t *testing.T, version, forProvider string) *unstructured.Unstructured {
	t.Helper()
	return decodePool(t, version, "metadata: {}, spec: {forProvider: "+forProvider+"}")
}

func TestShapes(t *testing.T) {
	cases := map[string]struct{ lists, objects string }{
		"EmptyBlock":   {`{management: [{}]}`, `{management: {}}`},
		"ZeroValues":   {`{management: [{autoRepair: false}], nodeCount: 0}`, `{management: {autoRepair: false}, nodeCount: 0}`},
		"MergeKey":     {`{nodeConfig: [{index: "0", spot: true}]}`, `{nodeConfig: {spot: true}}`},
		"AlwaysListed": {`{nodeDrainConfig: [{}]}`, `{nodeDrainConfig: [{}]}`},
		"BlockInList": {
			`{nodeConfig: [{index: "0", guestAccelerator: [{count: 1}, {gpuSharingConfig: [{maxSharedClientsPerGpu: 2}]}]}]}`,
			`{nodeConfig: {guestAccelerator: [{count: 1}, {gpuSharingConfig: {maxSharedClientsPerGpu: 2}}]}}`,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			lists, objects := poolWith(t, listShaped, tc.lists), poolWith(t, stored, tc.objects)
			wantSame(t, objects, nodePool.otherVersion(t, lists))
			wantSame(t, lists, nodePool.otherVersion(t, objects))
		})
	}
}

func TestWhatWouldBeLostIsRefused(t *testing.T) {
	cases := map[string]struct{ forProvider, want string }{
		"TwoItems":       {`{management: [{}, {}]}`, "spec.forProvider.management must have at most 1 item"},
		"TwoNestedItems": {`{nodeConfig: [{gvnic: [{}, {}]}]}`, "spec.forProvider.nodeConfig[0].gvnic must have at most 1 item"},
		"OtherMergeKey":  {`{nodeConfig: [{index: "1"}]}`, `spec.forProvider.nodeConfig[0].index must be "0"`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			err := conversion.ToObjects(nodePool.table, poolWith(t, listShaped, tc.forProvider), decodePool(t, stored, ""))
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
		})
	}
}
