// Package conversion converts between the stored API version, where a block is
// an object, and the list-shaped one, where it is a list of one object.
//
// Server-side apply also converts objects that it has cut down to some of their
// fields, and reads from the result which fields remain. So no field is required
// here, and only the merge key and metadata are added. That is why the objects are
// unstructured: a Go type would add its required fields.
package conversion

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/internal/fields"
)

// The merge key lets several server-side appliers share the one item of a list.
// The stored version has no place for it, so only its default is accepted.
const (
	MergeKey      = "index"
	MergeKeyValue = "0"
)

// HasMergeKey reports whether a row has MergeKey in the list-shaped version.
func HasMergeKey(t *fields.Table, f *fields.Field) bool {
	return t.Kind == "NodePool" && f.Path == "nodeConfig"
}

// ToObjects fills dst, of the stored version, from the list-shaped src.
func ToObjects(t *fields.Table, src, dst *unstructured.Unstructured) error {
	return convert(src, dst, func(side fields.Doc, path string) error {
		return unwrap(t, t.Fields, side, path)
	})
}

// ToLists fills the list-shaped dst from src, of the stored version.
func ToLists(t *fields.Table, src, dst *unstructured.Unstructured) error {
	return convert(src, dst, func(side fields.Doc, _ string) error {
		wrap(t, t.Fields, side)
		return nil
	})
}

// convert copies src to dst, and reshapes the parts that follow the field table.
// dst keeps its own version.
func convert(src, dst *unstructured.Unstructured, reshape func(side fields.Doc, path string) error) error {
	object := src.DeepCopy().Object
	object["apiVersion"] = dst.GetAPIVersion()
	dropNulls(object)
	// The API server refuses an answer without metadata, even if it sent none.
	fields.Doc(object).Ensure("metadata")
	for _, path := range []string{"spec.forProvider", "spec.initProvider", "status.atProvider"} {
		if err := reshape(fields.Doc(object).Object(path), path); err != nil {
			return err
		}
	}
	dst.Object = object
	return nil
}

// dropNulls removes the nulls that server-side apply leaves where it took the
// last field out of an object.
func dropNulls(value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			if child == nil {
				delete(v, name)
			}
			dropNulls(child)
		}
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	}
}

func wrap(t *fields.Table, rows []*fields.Field, parent fields.Doc) {
	for _, f := range rows {
		for _, item := range parent.Items(f.Name) {
			wrap(t, f.Fields, fields.AsDoc(item))
		}
		block := parent.Object(f.Name)
		if f.Type != fields.Block || block == nil {
			continue
		}
		wrap(t, f.Fields, block)
		if HasMergeKey(t, f) {
			block[MergeKey] = MergeKeyValue
		}
		parent[f.Name] = []any{map[string]any(block)}
	}
}

// unwrap refuses what the stored version cannot hold. Admission does too, but
// server-side apply converts before it validates.
func unwrap(t *fields.Table, rows []*fields.Field, parent fields.Doc, parentPath string) error {
	for _, f := range rows {
		items, path := parent.Items(f.Name), parentPath+"."+f.Name
		for i, item := range items {
			if err := unwrap(t, f.Fields, fields.AsDoc(item), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
		if f.Type != fields.Block || f.Listed {
			continue
		}
		if len(items) == 0 {
			delete(parent, f.Name)
			continue
		}
		if len(items) > 1 {
			return fmt.Errorf("%s must have at most 1 item, but has %d", path, len(items))
		}
		// An item that lost all its fields is null, and becomes an empty block.
		block := fields.AsDoc(items[0]).Clone()
		if HasMergeKey(t, f) {
			if key, set := block[MergeKey]; set && key != MergeKeyValue {
				return fmt.Errorf("%s[0].%s must be %q or left out", path, MergeKey, MergeKeyValue)
			}
			delete(block, MergeKey)
		}
		parent[f.Name] = map[string]any(block)
	}
	return nil
}
