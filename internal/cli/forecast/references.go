package forecast

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A reference is a field that the provider would fill from a Ref or a Selector.
type reference struct {
	row *fields.Field
	// initial is set if it is in initProvider.
	initial bool
	// by is the Ref or, if selects is set, the Selector.
	by      fields.Doc
	selects bool
}

var referringRows = sync.OnceValue(func() map[*fields.Table][]*fields.Field {
	rows := map[*fields.Table][]*fields.Field{}
	for _, table := range fields.Tables() {
		for row := range table.Rows() {
			if row.Ref != nil {
				rows[table] = append(rows[table], row)
			}
		}
	}
	return rows
})

func resolvesAlways(by fields.Doc) bool { return by.Text("policy.resolve") == "Always" }

func referencesIn(table *fields.Table, forProvider, initProvider fields.Doc) (found []reference) {
	for i, doc := range []fields.Doc{forProvider, initProvider} {
		for _, row := range referringRows()[table] {
			r := reference{row: row, initial: i == 1, by: doc.Object(row.Path + "Ref")}
			if selector := doc.Object(row.Path + "Selector"); selector != nil && (r.by == nil || resolvesAlways(selector)) {
				r.by, r.selects = selector, true
			}
			if r.by != nil && (doc.Text(row.Path) == "" || resolvesAlways(r.by)) {
				found = append(found, r)
			}
		}
	}
	return found
}

func (r reference) side(spec manifest.Spec) fields.Doc {
	if r.initial {
		return spec.Init
	}
	return spec.For
}

func (r reference) String() string {
	if r.selects {
		return r.row.Path + "Selector"
	}
	return r.row.Path + "Ref"
}

// keepResolved takes over the values that the provider has filled in already.
func (s *subject) keepResolved(stored manifest.Spec) {
	var open []reference
	for _, r := range s.references {
		value := r.side(stored).Text(r.row.Path)
		if value != "" {
			r.side(s.object.Spec).Set(r.row.Path, value)
		}
		if value == "" || resolvesAlways(r.by) {
			open = append(open, r)
		}
	}
	s.references = open
}

// resolve fills in a pool's cluster from among clusters that have been located.
// The other references lead to kinds of other providers.
func (s *subject) resolve(clusters []*subject) error {
	for _, r := range s.references {
		if r.row.Ref.Kind != fields.Cluster().Kind {
			s.Unknown = append(s.Unknown, fmt.Sprintf("%s comes from a %s by %s, which the plan does not follow.", r.row.Path, r.row.Ref.Kind, r))
			continue
		}
		switch cluster := r.find(s, clusters); {
		case cluster != nil && cluster.Resource != nil:
			r.side(s.object.Spec).Set(r.row.Path, cluster.Resource.String())
		case cluster != nil:
			return fmt.Errorf("%s leads to %s, which names no cluster", r, cluster)
		case r.side(s.object.Spec).Text(r.row.Path) == "":
			return fmt.Errorf("%s matches no Cluster in the given files; add its file with -f, or give --control-plane", r)
		}
	}
	return nil
}

// find returns, as the provider does, the match whose name sorts first.
func (r reference) find(from *subject, clusters []*subject) (best *subject) {
	wanted := labels.Set{}
	for name, value := range r.by.Object("matchLabels") {
		wanted[name], _ = value.(string)
	}
	scope := from.Managed.GetNamespace()
	for _, c := range clusters {
		mg := c.Managed
		matches := mg.GetName() == r.by.Text("name")
		if r.selects {
			// Rendered manifests have no owners yet, so those count as siblings.
			sibling := meta.HaveSameController(from.Managed, mg) || len(from.Managed.GetOwnerReferences()) == 0
			matches = labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(mg.GetLabels())) && (sibling || !r.by.Flag("matchControllerRef"))
		}
		if matches && mg.GetNamespace() == cmp.Or(r.by.Text("namespace"), scope) && (best == nil || mg.GetName() < best.Managed.GetName()) {
			best = c
		}
	}
	return best
}
