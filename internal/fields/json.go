package fields

import (
	"slices"
	"strconv"
	"strings"
)

// A Doc is a decoded JSON object: a manifest's parameters, a GKE resource or a
// request body. Nested objects are plain maps. Paths are dotted.
type Doc map[string]any

// AsDoc returns v if it is an object, and nil otherwise.
func AsDoc(v any) Doc {
	switch o := v.(type) {
	case map[string]any:
		return o
	case Doc:
		return o
	}
	return nil
}

// Get returns the value at path, or nil.
func (d Doc) Get(path string) any {
	for {
		head, rest, nested := strings.Cut(path, ".")
		if !nested {
			return d[head]
		}
		d, path = AsDoc(d[head]), rest
	}
}

// Object returns the object at path, or nil. An empty path is d itself.
func (d Doc) Object(path string) Doc {
	if path == "" {
		return d
	}
	return AsDoc(d.Get(path))
}

// Ensure returns the object at path, adding it and its parents if need be.
func (d Doc) Ensure(path string) Doc {
	if path == "" {
		return d
	}
	for name := range strings.SplitSeq(path, ".") {
		next := AsDoc(d[name])
		if next == nil {
			next = Doc{}
			d[name] = map[string]any(next)
		}
		d = next
	}
	return d
}

// Set stores v at path.
func (d Doc) Set(path string, v any) {
	if o, ok := v.(Doc); ok {
		v = map[string]any(o)
	}
	parent, name := splitLast(path)
	d.Ensure(parent)[name] = v
}

// Delete removes the value at path.
func (d Doc) Delete(path string) {
	parent, name := splitLast(path)
	delete(d.Object(parent), name)
}

// Text returns the string at path, or "".
func (d Doc) Text(path string) string {
	s, _ := d.Get(path).(string)
	return s
}

// Flag returns the boolean at path, or false.
func (d Doc) Flag(path string) bool {
	b, _ := d.Get(path).(bool)
	return b
}

// Number returns the number at path, or 0.
func (d Doc) Number(path string) float64 {
	n, _ := AsNumber(d.Get(path))
	return n
}

// Items returns the list at path, or nil.
func (d Doc) Items(path string) []any {
	l, _ := d.Get(path).([]any)
	return l
}

// Clone returns a deep copy of d, which is never nil.
func (d Doc) Clone() Doc {
	c := make(Doc, len(d))
	for k, v := range d {
		c[k] = CloneValue(v)
	}
	return c
}

// CloneValue returns a deep copy of a JSON value.
func CloneValue(v any) any {
	if o := AsDoc(v); o != nil {
		return map[string]any(o.Clone())
	}
	l, ok := v.([]any)
	if !ok {
		return v
	}
	c := make([]any, len(l))
	for i := range l {
		c[i] = CloneValue(l[i])
	}
	return c
}

// AsNumber reads a number, or the string that GKE sends for a 64-bit one.
func AsNumber(v any) (float64, bool) {
	switch n := v.(type) {
	case float64:
		return n, true
	case int:
		return float64(n), true
	case string:
		f, err := strconv.ParseFloat(n, 64)
		return f, err == nil
	}
	return 0, false
}

// AsStrings returns the strings in a JSON list.
func AsStrings(v any) []string {
	l, _ := v.([]any)
	out := make([]string, 0, len(l))
	for _, item := range l {
		if s, ok := item.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

func splitLast(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '.')
	return path[:max(i, 0)], path[i+1:]
}

// stringsExcept returns the strings of a JSON list that are not in another.
func stringsExcept(list, except any) []any {
	unwanted := AsStrings(except)
	out := []any{}
	for _, s := range AsStrings(list) {
		if !slices.Contains(unwanted, s) {
			out = append(out, s)
		}
	}
	return out
}

// saysNo reports whether the boolean at path is there and false.
func saysNo(d Doc, path string) bool {
	value, set := d.Get(path).(bool)
	return set && !value
}

// setUnlessSet stores v at path if nothing is there.
func setUnlessSet(d Doc, path string, v any) {
	if d.Get(path) == nil {
		d.Set(path, v)
	}
}

func deleteKeys(d Doc, keys ...string) {
	for _, key := range keys {
		delete(d, key)
	}
}
