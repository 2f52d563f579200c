package input

import (
	"strconv"
	"strings"
)

// A Place is a line of a file.
type Place struct {
	File string
	Line int
}

// written says where a value and all that it holds stand in a file.
type written struct {
	// name is the value's key, and text its spelling if it is neither a map nor a list.
	name, text string
	line       int
	isList     bool
	children   []written
}

// PlaceOf returns where a field is set, such as spec.forProvider.nodeConfig.taint[0].key.
// For one that is not written, it is the place of the nearest that is.
func (o Object) PlaceOf(path string) Place {
	if o.built != nil {
		return o.built.placeOf(path, o.fields)
	}
	nearest, _ := o.fields.find(path)
	return Place{File: o.File, Line: nearest.line}
}

// find follows a path as far as it is written, and reports whether that is all the way.
func (w *written) find(path string) (nearest *written, complete bool) {
	for path != "" {
		next, rest := w.step(strings.TrimPrefix(path, "."))
		if next == nil {
			return w, false
		}
		w, path = next, rest
	}
	return w, true
}

// step follows the start of a path. It returns the value there, or nil, and the rest of the path.
func (w *written) step(path string) (next *written, rest string) {
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		name, rest, _ := strings.Cut(inner, "]")
		if i, err := strconv.Atoi(name); err == nil && w.isList && i >= 0 && i < len(w.children) {
			return &w.children[i], rest
		}
		if next, _ = w.field(name); next == nil || next.name != name {
			return nil, ""
		}
		return next, rest
	}
	if w.isList && len(w.children) == 1 {
		// A block that this version writes as a list of one.
		return w.children[0].field(path)
	}
	return w.field(path)
}

// field returns the field with which a path starts. Keys may have dots in them, so the longest
// that fits is the one. Of equal keys the last is, as it overrides those that were merged in.
func (w *written) field(path string) (found *written, rest string) {
	if w.isList {
		return nil, ""
	}
	for i := range w.children {
		child := &w.children[i]
		after, ok := strings.CutPrefix(path, child.name)
		endsThere := ok && (after == "" || after[0] == '.' || after[0] == '[')
		if endsThere && (found == nil || len(child.name) >= len(found.name)) {
			found, rest = child, after
		}
	}
	return found, rest
}
