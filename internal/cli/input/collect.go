package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providergke/provider-gke/internal/cli/crds"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// An identity is what two objects of one control plane cannot share.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
	// kustomization is set if kustomizations are read apart from each other.
	kustomization string
}

// collect takes the provider's objects from a document.
func (l *loader) collect(root *yaml.Node) {
	switch {
	case textOf(root, "kind") != "":
		l.objects++
	case len(root.Content) > 0, root.Kind == yaml.ScalarNode && root.Tag != "!!null":
		l.strays++
	}
	l.collectAs(root, "", "")
}

// collectAs is collect for what has the given apiVersion and kind unless it names its own.
func (l *loader) collectAs(n *yaml.Node, apiVersion, kind string) {
	if target(n).Kind == yaml.SequenceNode && slices.ContainsFunc(target(n).Content, isOurs) {
		l.fail(n.Line, "kubectl takes no bare list of objects; put them in the items of a List, or between lines with ---")
	}
	if target(n).Kind != yaml.MappingNode || l.stopped() {
		return
	}
	// A missing --- shows as repeated keys, and the object that is lost may be ours whatever the other is.
	if first, again := repeatedKey(n, "apiVersion", "kind", "items"); again != nil {
		l.fail(again.Line, "%s is already set on line %d; is a line with --- missing?", again.Value, first.Line)
		return
	}
	if textOf(n, "apiVersion") != "" || textOf(n, "kind") != "" {
		apiVersion, kind = textOf(n, "apiVersion"), textOf(n, "kind")
	}
	if items := listItems(n); items != nil {
		for _, item := range items.Content {
			// The items of a typed list may leave out what the list says.
			l.collectAs(item, apiVersion, strings.TrimSuffix(kind, "List"))
		}
		return
	}

	// Objects of other providers may be large and many, so no more than their head is read.
	head := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	served := crds.KindOf(head.GroupVersionKind().GroupKind())
	_, spec := member(n, "spec")
	if field, problem := misnamed(head, served, spec != nil); problem != "" {
		key, _ := member(n, field)
		l.fail(cmp.Or(key, n).Line, "%s: %s", field, problem)
		return
	}
	if served == nil {
		return
	}
	fields, at := l.convert(n)
	if fields == nil {
		return
	}
	maps.Copy(fields, head.Object)
	o := Object{File: l.file, Line: n.Line, Raw: &unstructured.Unstructured{Object: fields}, fields: at}
	if l.build != nil {
		o.built = l.build.sources.of(o.Raw, l.file)
		o.Line = o.built.origin.fields.line
	}
	l.add(o, served)
}

func isOurs(n *yaml.Node) bool {
	return crds.KindOf(schema.FromAPIVersionAndKind(textOf(n, "apiVersion"), textOf(n, "kind")).GroupKind()) != nil
}

func (l *loader) add(o Object, kind *crds.Kind) {
	if path := placeholderPath(o.fields); path != "" {
		l.failAt(o.PlaceOf(path), unrendered)
		return
	}
	id := identity{kind: kind.GroupKind, name: o.Raw.GetName()}
	if kind.Namespaced {
		id.namespace = o.Raw.GetNamespace()
	}
	if l.build != nil && l.options.Apart {
		id.kustomization = l.build.dir
	}
	if id.name == "" && o.Raw.GetGenerateName() != "" {
		id.name = l.unusedName(o, id)
	}
	o.name = id.name

	first, repeated := l.seen[id]
	switch {
	case repeated && id.name != "" && l.build != nil:
		l.failAt(Place{File: l.build.root.file}, "%s is already defined at %s:%d; if these are for different control planes, plan one overlay at a time", o, first.File, first.Line)
	case repeated && id.name != "":
		l.fail(o.Line, "%s is already defined at %s:%d; remove one or, if one is a patch, name the folder of its kustomization", o, first.File, first.Line)
	case len(l.set.Objects) == MaxObjects:
		l.stop(o.Line, "with this object the input has more than the limit of %d objects; give less at a time", MaxObjects)
	default:
		l.seen[id] = Place{File: o.File, Line: o.Line}
		if l.build != nil {
			l.seen[id] = Place{File: l.build.root.file, Line: 1}
		}
		l.set.Objects = append(l.set.Objects, o)
	}
}

// unusedName returns a stand-in for the name that the API server would generate.
func (l *loader) unusedName(o Object, id identity) string {
	id.name = standInName(o.Raw, 0)
	first := id
	for {
		if _, taken := l.seen[id]; !taken {
			return id.name
		}
		l.repeats[first]++
		id.name = standInName(o.Raw, l.repeats[first])
	}
}

// misnamed says what is wrong with the apiVersion or kind of an object that seems
// meant for this provider. Skipped, it would look deleted.
func misnamed(u *unstructured.Unstructured, kind *crds.Kind, hasSpec bool) (field, problem string) {
	if kind != nil {
		if crds.VersionOf(u.GroupVersionKind()) != nil {
			return "", ""
		}
		var served []string
		for _, v := range kind.Versions() {
			served = append(served, v.GroupVersion().String())
		}
		return "apiVersion", fmt.Sprintf("%.80q is not served; use %s", u.GetAPIVersion(), strings.Join(served, " or "))
	}
	group, _, _ := strings.Cut(u.GetAPIVersion(), "/")
	var kinds, groups []string
	for _, k := range crds.Kinds() {
		if k.Group == group {
			kinds = append(kinds, k.Kind)
		}
		if k.Kind == u.GetKind() {
			groups = append(groups, k.Group)
		}
	}
	const typo, ownDomain = 2, "provider-gke"
	nearKind, nearGroup := text.Nearest(u.GetKind(), kinds, typo), text.Nearest(group, groups, typo)
	// No other provider has our name in its group, whatever follows it.
	if at := slices.IndexFunc(groups, func(g string) bool { return strings.Contains(g, ownDomain) }); at >= 0 && strings.Contains(group, ownDomain) {
		nearGroup = groups[at]
	}
	switch {
	case len(kinds) > 0 && u.GetKind() == "":
		return "kind", "is missing; use " + strings.Join(kinds, " or ")
	case len(groups) > 0 && group == "" && hasSpec:
		return "apiVersion", "is missing"
	case nearGroup != "":
		return "apiVersion", fmt.Sprintf("%q is not served; did you mean %q?", u.GetAPIVersion(), crds.KindOf(schema.GroupKind{Group: nearGroup, Kind: u.GetKind()}).Versions()[0].Stored().GroupVersion())
	case nearKind != "":
		return "kind", fmt.Sprintf("%q is not served; did you mean %q?", u.GetKind(), nearKind)
	// What no API server takes for a name cannot be another provider's.
	case len(kinds) > 0 && len(validation.IsDNS1035Label(strings.ToLower(u.GetKind()))) > 0:
		return "kind", fmt.Sprintf("%+.80q is not the name of a kind; use %s", u.GetKind(), strings.Join(kinds, " or "))
	case len(groups) > 0 && group != "" && len(validation.IsDNS1123Subdomain(group)) > 0:
		return "apiVersion", fmt.Sprintf("%+.80q does not name an API group; use %s", u.GetAPIVersion(), strings.Join(groups, " or "))
	}
	return "", ""
}
