package conversion_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/apis/conversion"
)

// prune takes away about one field in four, required ones too. Like server-side
// apply, it leaves null in place of an object that it has emptied.
func prune(r *rand.Rand, value any) any {
	switch v := value.(type) {
	case map[string]any:
		had := len(v)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			v[name] = prune(r, v[name])
			if r.IntN(4) == 0 {
				delete(v, name)
			}
		}
		if had > 0 && len(v) == 0 {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = prune(r, v[i])
		}
	}
	return value
}

// values returns an object's scalars by a path that is the same in both shapes.
func values(o *unstructured.Unstructured) map[string]any {
	out := map[string]any{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch v := value.(type) {
		case nil:
		case map[string]any:
			for name, child := range v {
				add(path+"."+name, child)
			}
		case []any:
			for i, item := range v {
				add(strings.TrimSuffix(fmt.Sprintf("%s[%d]", path, i), "[0]"), item)
			}
		default:
			if path != ".apiVersion" && !strings.HasSuffix(path, "Provider.nodeConfig."+conversion.MergeKey) {
				out[path] = v
			}
		}
	}
	add("", o.Object)
	return out
}

func TestPrunedObjectsKeepExactlyTheirFields(t *testing.T) {
	for _, k := range []kind{nodePool, cluster} {
		t.Run(k.table.Kind, func(t *testing.T) {
			for seed := range int64(seeds) {
				for _, version := range []string{listShaped, stored} {
					pruned := k.random(t, version, seed)
					prune(rand.New(rand.NewPCG(uint64(seed), 0)), pruned.Object)
					pruned.SetAPIVersion(version)
					pruned.SetKind(k.table.Kind)

					there := k.otherVersion(t, pruned)
					for _, got := range []*unstructured.Unstructured{there, k.otherVersion(t, there)} {
						if want := values(pruned); !maps.Equal(want, values(got)) {
							t.Fatalf("seed %d, %s to %s: -want, +got:\n%s", seed, version, got.GetAPIVersion(), cmp.Diff(want, values(got)))
						}
						k.asTyped(t, got) // It fails on a block in the wrong shape.
					}
				}
			}
		})
	}
}

func TestPartialShapes(t *testing.T) {
	cases := map[string]struct{ lists, objects string }{
		"NoSpec":         {``, ``},
		"NoMergeKey":     {`spec: {forProvider: {nodeConfig: [{spot: true}]}}`, `spec: {forProvider: {nodeConfig: {spot: true}}}`},
		"NullMergeKey":   {`spec: {forProvider: {nodeConfig: [{index: null}]}}`, `spec: {forProvider: {nodeConfig: {}}}`},
		"NullItem":       {`spec: {initProvider: {nodeConfig: [null]}}`, `spec: {initProvider: {nodeConfig: {}}}`},
		"NoItems":        {`spec: {forProvider: {management: []}}`, `spec: {forProvider: {}}`},
		"Nulls":          {`spec: {forProvider: null, disruption: null}, status: null`, `spec: {}`},
		"NoRequiredName": {`spec: {providerConfigRef: {policy: {}}}`, `spec: {providerConfigRef: {policy: {}}}`},
		"Empties": {
			`spec: {forProvider: {nodeConfig: [{labels: {}, taint: []}]}}`, `spec: {forProvider: {nodeConfig: {labels: {}, taint: []}}}`,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			lists, objects := decodePool(t, listShaped, tc.lists), decodePool(t, stored, "metadata: {}, "+tc.objects)
			wantSame(t, objects, nodePool.otherVersion(t, lists))
		})
	}
}
