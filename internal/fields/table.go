package fields

import (
	"cmp"
	"iter"
	"strings"
)

// A Table is the rows of one kind.
type Table struct {
	Kind string
	// Doc describes the kind in one sentence.
	Doc    string
	Fields []*Field

	rows   []*Field
	byPath map[string]*Field
}

// Tables returns the table of each kind. Of two types with one name, that of
// the earlier table keeps the short form: NodePoolParameters is the NodePool's,
// not that of a Cluster's nodePool list.
func Tables() []*Table { return []*Table{NodePool(), Cluster()} }

// NewTable resolves paths and inheritance. It copies the rows, so that tables
// can share them.
func NewTable(kind, doc string, rows []*Field) *Table {
	t := &Table{Kind: kind, Doc: doc, byPath: map[string]*Field{}}
	t.Fields = t.resolve(rows, &Field{Removal: Release}, "", "")
	return t
}

// Row returns the row at path, or nil.
func (t *Table) Row(path string) *Field { return t.byPath[path] }

// Rows yields every row in table order, parents first.
func (t *Table) Rows() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, f := range t.rows {
			if !yield(f) {
				return
			}
		}
	}
}

func (t *Table) resolve(rows []*Field, parent *Field, prefix, apiBase string) []*Field {
	out := make([]*Field, len(rows))
	for i, row := range rows {
		f := *row
		out[i] = &f
		f.inherit(parent)
		f.Path = prefix + f.Name
		f.APIPath = f.apiPath(apiBase)
		t.rows = append(t.rows, &f)
		t.byPath[f.Path] = &f
		if f.Type == List {
			f.Fields = t.resolve(f.Fields, &f, f.Path+"[].", "")
			continue
		}
		f.Fields = t.resolve(f.Fields, &f, f.Path+".", f.APIPath)
	}
	return out
}

func (f *Field) inherit(parent *Field) {
	f.Effect = cmp.Or(f.Effect, parent.Effect)
	if parent.Effect == Output {
		f.Effect = Output
	}
	f.Refuse = cmp.Or(f.Refuse, parent.Refuse)
	f.Sensitive = f.Sensitive || parent.Sensitive
	f.OfDefaultPool = f.OfDefaultPool || parent.OfDefaultPool
	// A Block without an Effect only groups rows that bring their own.
	if !f.Updatable() && f.Effect != "" {
		f.Call = nil
		if f.Effect != Replace || f.Removal == "" {
			f.Removal = Release
		}
		return
	}
	f.Call = cmp.Or(f.Call, parent.Call)
	f.Reason = cmp.Or(f.Reason, parent.Reason)
	f.Removal = cmp.Or(f.Removal, parent.Removal)
}

func (f *Field) apiPath(base string) string {
	api := cmp.Or(f.API, f.Name)
	switch {
	case api == NoAPI || f.Effect == Local || f.Refuse != "":
		return ""
	case api == SameObject:
		return base
	case strings.HasPrefix(api, "/"):
		return api[1:]
	case base == "":
		return api
	}
	return base + "." + api
}
