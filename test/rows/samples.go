// Package rows holds two sample values for every settable field, and a driver
// that takes a spec through the real engine and GKE client to the simulator.
// Its tests prove each row of the field tables; the end-to-end and OpenTofu
// tests reuse the samples.
package rows

import (
	"embed"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/fields"
)

//go:embed samples/*.yaml
var sampleFiles embed.FS

// What a Group expects of an edit, other than a request.
const (
	// None is for fields that are never compared.
	None = "none"
	// Blocked is for fields that GKE cannot change.
	Blocked = "blocked"
	// Refused is for fields that cannot be set at all.
	Refused = "refused"
)

// A Group is samples that share their setting and their expected outcome.
type Group struct {
	// Call is what going from the first value to the second must cause: None,
	// Blocked, Refused, or requests as Describe writes them.
	Call string `json:"call"`
	// Under is put before the paths in Values and in the lists of fields.
	Under string `json:"under"`
	// With is the rest of forProvider that these fields need.
	With fields.Doc `json:"with"`
	// Also lists the other fields that GKE may change along with these.
	Also []string `json:"also"`
	// Required lists the fields that cannot be removed on their own.
	Required []string `json:"required"`
	// NeededAtCreation lists more fields that the resource cannot be made without.
	NeededAtCreation []string `json:"neededAtCreation"`
	// Values holds two values by path; [] stands for a list's first item. The
	// second value must not be what removing the field gives.
	Values map[string][2]any `json:"values"`
}

// A Sample is two values of one field.
type Sample struct {
	Row              *fields.Field
	First, Second    any
	Call             string
	Also             []string
	Required         bool
	NeededAtCreation bool

	with fields.Doc
}

// Samples returns the samples of a kind.
func Samples(t *testing.T, table *fields.Table) []Sample {
	t.Helper()
	text, err := sampleFiles.ReadFile("samples/" + table.Kind + ".yaml")
	must(t, err)
	var groups []Group
	must(t, yaml.UnmarshalStrict(text, &groups))
	var samples []Sample
	for _, g := range groups {
		for _, name := range slices.Sorted(maps.Keys(g.Values)) {
			path := strings.TrimPrefix(g.Under+"."+name, ".")
			if table.Row(path) == nil {
				t.Fatalf("the sample %s has no row", path)
			}
			samples = append(samples, Sample{
				Row: table.Row(path), First: g.Values[name][0], Second: g.Values[name][1],
				Call: g.Call, Also: g.Also, Required: slices.Contains(g.Required, name),
				NeededAtCreation: slices.Contains(g.NeededAtCreation, name), with: g.With,
			})
		}
	}
	if table == fields.Cluster() {
		samples = append(samples, borrowedSamples(t)...)
	}
	return samples
}

// Spec returns a forProvider with the field set to value, or without it for nil.
func (s Sample) Spec(value any) fields.Doc {
	spec := s.with.Clone()
	Put(spec, s.Row.Path, fields.CloneValue(value))
	return spec
}

// Around returns the path of the block or list item that holds the field.
func (s Sample) Around() string {
	return strings.TrimSuffix(strings.TrimSuffix(s.Row.Path, s.Row.Name), ".")
}

// ShownIn reports whether an observation has the field at value, beside any entries of GKE's own.
func (s Sample) ShownIn(observed fields.Doc, value any) bool {
	got := At(observed, s.Row.Path)
	if got == nil && s.Row.Presence {
		// Only status.atProvider spells it out.
		got = len(fields.AsDoc(At(observed, s.Around()))) > 0
	}
	if got == nil {
		got = s.Row.Absent
	}
	switch {
	case s.Call == None, s.Row.Ignore != nil && s.Row.Ignore(value, fields.Sides{}):
		return true
	case s.Row.Compare != nil && s.Row.Compare.Equal(value, got, fields.Sides{}):
		return true
	}
	return IsZero(got) && IsZero(value) || holds(got, value)
}

func holds(got, want any) bool {
	entries := fields.AsDoc(want)
	for key, value := range entries {
		if fields.AsDoc(got)[key] != value {
			return false
		}
	}
	return entries != nil || reflect.DeepEqual(got, want)
}

// At returns the value at a row's path, or nil.
func At(doc fields.Doc, path string) any {
	list, rest, nested := strings.Cut(path, "[].")
	if list, isItem := strings.CutSuffix(path, "[]"); isItem && !nested {
		if items := doc.Items(list); len(items) > 0 {
			return items[0]
		}
		return nil
	}
	if !nested {
		return doc.Get(path)
	}
	if items := doc.Items(list); len(items) > 0 {
		return At(fields.AsDoc(items[0]), rest)
	}
	return nil
}

// Put stores a value at a row's path. Nil removes it, along with what that leaves empty.
func Put(doc fields.Doc, path string, value any) {
	head, rest, nested := strings.Cut(path, ".")
	name, isList := strings.CutSuffix(head, "[]")
	if nested {
		items := doc.Items(name)
		child := doc.Object(name)
		if len(items) > 0 {
			child, items = fields.AsDoc(items[0]), items[1:]
		}
		child = child.Clone()
		Put(child, rest, value)
		value = map[string]any(child)
		if isList {
			value = append([]any{value}, items...)
		}
		if len(child) == 0 {
			value = nil
		}
	}
	doc[name] = value
	if value == nil {
		delete(doc, name)
	}
}

// Manifest returns a spec as an API version has it. Listed blocks become
// one-item lists, and with asLists so do all others.
func Manifest(rows []*fields.Field, spec fields.Doc, asLists bool) fields.Doc {
	out := spec.Clone()
	for _, row := range rows {
		if block := spec.Object(row.Name); block != nil && row.Type == fields.Block {
			out[row.Name] = map[string]any(Manifest(row.Fields, block, asLists))
			if asLists || row.Listed {
				out[row.Name] = []any{out[row.Name]}
			}
		}
		if row.Type == fields.List {
			for i, item := range spec.Items(row.Name) {
				out.Items(row.Name)[i] = map[string]any(Manifest(row.Fields, fields.AsDoc(item), asLists))
			}
		}
	}
	return out
}

// Parse reads YAML, which may be indented with tabs.
func Parse(t *testing.T, text string) fields.Doc {
	t.Helper()
	var doc fields.Doc
	must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "")), &doc))
	return doc
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
