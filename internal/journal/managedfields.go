package journal

import (
	"maps"
	"slices"
)

// ManagedFields lists the fields that the spec has set. With this list, a field that has been
// removed from the spec can be told from a field that was never in it. It holds no values.
type ManagedFields struct {
	// Paths are row paths, sorted.
	Paths []string `json:"paths,omitempty"`
	// Keys holds, by row path, the sorted keys of maps and shared lists.
	Keys map[string][]string `json:"keys,omitempty"`
}

// ParseManagedFields reads the managed-fields annotation. An empty text gives an empty list.
func ParseManagedFields(text string) (ManagedFields, error) {
	var r ManagedFields
	if err := decodeVersion1(text, &r); err != nil {
		return ManagedFields{}, err
	}
	// The union sorts the lists, which a person may have edited.
	return r.Union(ManagedFields{}), nil
}

// String returns the annotation's text.
func (r ManagedFields) String() string {
	return encode(struct {
		Version int `json:"v"`
		ManagedFields
	}{version1, r})
}

// Union returns everything that is in either record.
func (r ManagedFields) Union(other ManagedFields) ManagedFields {
	out := ManagedFields{Paths: sortedSet(r.Paths, other.Paths)}
	for _, keys := range []map[string][]string{r.Keys, other.Keys} {
		for path := range keys {
			out.AddKeys(path, keys[path]...)
		}
	}
	return out
}

// Equal reports whether two records list the same.
func (r ManagedFields) Equal(other ManagedFields) bool {
	return slices.Equal(r.Paths, other.Paths) && maps.EqualFunc(r.Keys, other.Keys, slices.Equal)
}

// Has reports whether the spec has set a row.
func (r ManagedFields) Has(path string) bool {
	_, found := slices.BinarySearch(r.Paths, path)
	return found
}

// AddKeys records keys of a map or shared list.
func (r *ManagedFields) AddKeys(path string, keys ...string) {
	if len(keys) == 0 {
		return
	}
	if r.Keys == nil {
		r.Keys = map[string][]string{}
	}
	r.Keys[path] = sortedSet(r.Keys[path], keys)
}

func sortedSet(a, b []string) []string {
	out := slices.Concat(a, b)
	slices.Sort(out)
	return slices.Compact(out)
}
