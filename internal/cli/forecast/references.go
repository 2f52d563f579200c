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
	// row describes the field to fill.
	row *fields.Field
	// inInitProvider is set if the field is in initProvider, and not in forProvider.
	inInitProvider bool
	// query is the content of the Ref or, if isSelector is set, of the Selector.
	query      fields.Doc
	isSelector bool
}

// referringRows returns, for each kind, the fields that can have a Ref and a Selector.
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

// resolvesAlways reports whether a Ref or a Selector is resolved even if its field has a value.
func resolvesAlways(query fields.Doc) bool { return query.Text("policy.resolve") == "Always" }

// unresolvedReferences returns the references that the provider would resolve in a spec.
func unresolvedReferences(table *fields.Table, forProvider, initProvider fields.Doc) []reference {
	var found []reference
	collect := func(parameters fields.Doc, inInitProvider bool) {
		for _, row := range referringRows()[table] {
			ref := reference{row: row, inInitProvider: inInitProvider, query: parameters.Object(row.Path + "Ref")}
			// As in Crossplane, a Ref overrules a Selector unless the Selector resolves always.
			selector := parameters.Object(row.Path + "Selector")
			if selector != nil && (ref.query == nil || resolvesAlways(selector)) {
				ref.query, ref.isSelector = selector, true
			}
			if ref.query == nil {
				continue
			}
			if parameters.Text(row.Path) == "" || resolvesAlways(ref.query) {
				found = append(found, ref)
			}
		}
	}
	collect(forProvider, false)
	collect(initProvider, true)
	return found
}

// parametersIn returns the half of a spec that holds the reference's field.
func (r reference) parametersIn(spec manifest.Spec) fields.Doc {
	if r.inInitProvider {
		return spec.Init
	}
	return spec.For
}

// String returns the path of the Ref or the Selector.
func (r reference) String() string {
	if r.isSelector {
		return r.row.Path + "Selector"
	}
	return r.row.Path + "Ref"
}

// keepResolvedValues copies from an earlier spec the values that its references were resolved to.
func (o *trackedObject) keepResolvedValues(earlier manifest.Spec) {
	var unresolved []reference
	for _, ref := range o.unresolved {
		value := ref.parametersIn(earlier).Text(ref.row.Path)
		if value != "" {
			ref.parametersIn(o.state.Spec).Set(ref.row.Path, value)
		}
		if value == "" || resolvesAlways(ref.query) {
			unresolved = append(unresolved, ref)
		}
	}
	o.unresolved = unresolved
}

// resolveReferences fills in a pool's cluster from among Clusters that have been located.
// All other references lead to kinds of other providers, so they are only reported as unknown.
func (o *trackedObject) resolveReferences(clusters []*trackedObject) error {
	for _, ref := range o.unresolved {
		if ref.row.Ref.Kind != fields.Cluster().Kind {
			o.result.Unknown = append(o.result.Unknown, fmt.Sprintf("%s comes from a %s by %s, which the plan does not follow.", ref.row.Path, ref.row.Ref.Kind, ref))
			continue
		}
		parameters := ref.parametersIn(o.state.Spec)
		switch cluster := ref.findCluster(o, clusters); {
		case cluster != nil && cluster.result.Resource != nil:
			parameters.Set(ref.row.Path, cluster.result.Resource.String())
		case cluster != nil:
			return fmt.Errorf("%s leads to %s, which names no cluster", ref, cluster)
		case parameters.Text(ref.row.Path) == "":
			return fmt.Errorf("%s matches no Cluster in the given files; add its file with -f, or give --control-plane", ref)
		}
	}
	return nil
}

// findCluster returns the Cluster that a pool's reference leads to, or nil. Of several
// matches it takes the Cluster whose name sorts first, as the provider does.
func (r reference) findCluster(pool *trackedObject, clusters []*trackedObject) *trackedObject {
	namespace := cmp.Or(r.query.Text("namespace"), pool.namespace())
	var first *trackedObject
	for _, cluster := range clusters {
		if cluster.namespace() != namespace || !r.matches(pool, cluster) {
			continue
		}
		if first == nil || cluster.name() < first.name() {
			first = cluster
		}
	}
	return first
}

func (r reference) matches(pool, cluster *trackedObject) bool {
	if !r.isSelector {
		return cluster.name() == r.query.Text("name")
	}
	wanted := labels.Set{}
	for name, value := range r.query.Object("matchLabels") {
		wanted[name], _ = value.(string)
	}
	if !labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(cluster.labels())) {
		return false
	}
	if !r.query.Flag("matchControllerRef") {
		return true
	}
	// A manifest that was rendered from a Composition has no owners yet, so any controller matches.
	hasNoOwners := len(pool.result.Managed.GetOwnerReferences()) == 0
	return hasNoOwners || meta.HaveSameController(pool.result.Managed, cluster.result.Managed)
}
