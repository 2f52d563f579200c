package references

import (
	"reflect"
	"strings"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/internal/fields"
)

// A slot is a field that a reference can fill, with its Ref and Selector. Both
// scopes are read into the namespaced shapes, which hold all of the others.
type slot struct {
	value    string
	ref      *xpv2.NamespacedReference
	selector *xpv2.NamespacedSelector
}

// A row is a table row that has a Ref, with its paths worked out once.
type row struct {
	*fields.Field

	parent, refName, selectorName string
}

func newRow(f *fields.Field) row {
	return row{
		Field:        f,
		parent:       strings.TrimSuffix(strings.TrimSuffix(f.Path, f.Name), "."),
		refName:      f.Name + "Ref",
		selectorName: f.Name + "Selector",
	}
}

// read takes the slot from forProvider or initProvider. It reflects rather than
// encodes, as it runs on every pass of every object.
func (r row) read(parameters any) slot {
	block := lookup(reflect.ValueOf(parameters), r.parent)
	s := slot{value: text(lookup(block, r.Name))}
	switch ref := pointer(lookup(block, r.refName)).(type) {
	case *xpv2.NamespacedReference:
		s.ref = ref
	case *xpv2.Reference:
		s.ref = &xpv2.NamespacedReference{Name: ref.Name, Policy: ref.Policy}
	}
	switch sel := pointer(lookup(block, r.selectorName)).(type) {
	case *xpv2.NamespacedSelector:
		s.selector = sel
	case *xpv2.Selector:
		s.selector = &xpv2.NamespacedSelector{MatchLabels: sel.MatchLabels, MatchControllerRef: sel.MatchControllerRef, Policy: sel.Policy}
	}
	return s
}

// lookup follows a dotted JSON path through structs. The result is not valid if
// anything on the way is unset.
func lookup(v reflect.Value, path string) reflect.Value {
	v = reflect.Indirect(v)
	for path != "" {
		if v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		var name string
		name, path, _ = strings.Cut(path, ".")
		index, ok := jsonFields(v.Type())[name]
		if !ok {
			return reflect.Value{}
		}
		v = reflect.Indirect(v.FieldByIndex(index))
	}
	return v
}

var fieldsByType sync.Map // of reflect.Type to map[string][]int

func jsonFields(t reflect.Type) map[string][]int {
	known, _ := fieldsByType.Load(t)
	if byName, ok := known.(map[string][]int); ok {
		return byName
	}
	byName := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			byName[name] = f.Index
		}
	}
	fieldsByType.Store(t, byName)
	return byName
}

func text(v reflect.Value) string {
	if v.Kind() != reflect.String {
		return ""
	}
	return v.String()
}

func pointer(v reflect.Value) any {
	if !v.CanAddr() {
		return nil
	}
	return v.Addr().Interface()
}
