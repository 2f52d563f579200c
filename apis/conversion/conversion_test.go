package conversion_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	ctrlconversion "sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta1"
	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

const seeds = 25

type kind struct {
	table *fields.Table
	spoke func() ctrlconversion.Convertible
	hub   func() ctrlconversion.Hub
}

var (
	nodePool = kind{
		table: fields.NodePool(),
		spoke: func() ctrlconversion.Convertible { return &v1beta1.NodePool{} },
		hub:   func() ctrlconversion.Hub { return &v1beta2.NodePool{} },
	}
	cluster = kind{
		table: fields.Cluster(),
		spoke: func() ctrlconversion.Convertible { return &v1beta1.Cluster{} },
		hub:   func() ctrlconversion.Hub { return &v1beta2.Cluster{} },
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asDoc(t *testing.T, o runtime.Object) fields.Doc {
	t.Helper()
	data, err := json.Marshal(o)
	must(t, err)
	var doc map[string]any
	must(t, json.Unmarshal(data, &doc))
	return doc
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

func (k kind) randomSpoke(t *testing.T, seed int64) ctrlconversion.Convertible {
	t.Helper()
	random, spoke := k.spoke(), k.spoke()
	fill(random, seed)
	doc := asDoc(t, random)
	for _, side := range []string{"spec.forProvider", "spec.initProvider", "status.atProvider"} {
		admit(k.table, k.table.Fields, doc.Object(side))
	}
	data, err := json.Marshal(doc)
	must(t, err)
	must(t, json.Unmarshal(data, spoke))
	return spoke
}

func wantSame(t *testing.T, want, got runtime.Object) {
	t.Helper()
	if w, g := asDoc(t, want), asDoc(t, got); !reflect.DeepEqual(w, g) {
		t.Fatalf("-want, +got:\n%s", cmp.Diff(w, g))
	}
}

func TestRoundTripsLoseNothing(t *testing.T) {
	for _, k := range []kind{nodePool, cluster} {
		t.Run(k.table.Kind+"FromStored", func(t *testing.T) {
			for seed := range int64(seeds) {
				hub, spoke, back := k.hub(), k.spoke(), k.hub()
				fill(hub, seed)
				must(t, spoke.ConvertFrom(hub))
				must(t, spoke.ConvertTo(back))
				wantSame(t, hub, back)
			}
		})
		t.Run(k.table.Kind+"FromListShaped", func(t *testing.T) {
			for seed := range int64(seeds) {
				spoke, hub, back := k.randomSpoke(t, seed), k.hub(), k.spoke()
				must(t, spoke.ConvertTo(hub))
				must(t, back.ConvertFrom(hub))
				wantSame(t, spoke, back)
			}
		})
	}
}

func decodePool[T any](t *testing.T, version, forProvider string) *T {
	t.Helper()
	pool := new(T)
	manifest := "{apiVersion: container.gcp.upbound.io/" + version + ", kind: NodePool, spec: {forProvider: " + forProvider + "}}"
	must(t, yaml.UnmarshalStrict([]byte(manifest), pool))
	return pool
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
			lists, objects := decodePool[v1beta1.NodePool](t, "v1beta1", tc.lists), decodePool[v1beta2.NodePool](t, "v1beta2", tc.objects)

			// The webhook hands over a destination that has only its kind and version.
			hub, spoke := &v1beta2.NodePool{TypeMeta: objects.TypeMeta}, &v1beta1.NodePool{TypeMeta: lists.TypeMeta}
			must(t, lists.ConvertTo(hub))
			must(t, spoke.ConvertFrom(objects))
			wantSame(t, objects, hub)
			wantSame(t, lists, spoke)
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
			err := decodePool[v1beta1.NodePool](t, "v1beta1", tc.forProvider).ConvertTo(&v1beta2.NodePool{})
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
		})
	}
}
