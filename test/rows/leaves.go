package rows

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// Leaves flattens a document into its scalars by path. Lists of scalars stay whole.
func Leaves(doc fields.Doc) map[string]any {
	leaves := map[string]any{}
	addLeaves(leaves, "", doc)
	return leaves
}

func addLeaves(leaves map[string]any, prefix string, doc fields.Doc) {
	for name, value := range doc {
		items, _ := value.([]any)
		switch {
		case fields.AsDoc(value) != nil:
			addLeaves(leaves, prefix+name+".", fields.AsDoc(value))
		case len(items) > 0 && fields.AsDoc(items[0]) != nil:
			for i, item := range items {
				addLeaves(leaves, fmt.Sprintf("%s%s[%d].", prefix, name, i), fields.AsDoc(item))
			}
		default:
			leaves[prefix+name] = value
		}
	}
}

// Differing returns the sorted paths at which two sets of leaves differ.
func Differing(a, b map[string]any) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return reflect.DeepEqual(a[path], b[path]) })
}

// IsZero reports whether v is nothing, or what GKE would leave out of a reply.
func IsZero(v any) bool {
	value := reflect.ValueOf(v)
	return v == nil || value.IsZero() || (value.Kind() == reflect.Map || value.Kind() == reflect.Slice) && value.Len() == 0
}

// Under reports whether the path of a leaf lies at or below a row's path, or another such pattern.
func Under(leaf, path string) bool {
	leaf, path = withoutIndexes(leaf), withoutIndexes(path)
	return leaf == path || strings.HasPrefix(leaf, path+".")
}

var index = regexp.MustCompile(`\[\d*\]`)

func withoutIndexes(path string) string {
	// Most paths have no index, and the sweeps compare every pair of them.
	if !strings.Contains(path, "[") {
		return path
	}
	return index.ReplaceAllString(path, "")
}
