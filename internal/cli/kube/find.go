package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// Find returns the one object that NAME or KIND/NAME means. With a namespace it looks
// only there, and without one in the context's namespace and among the cluster-scoped.
func (f *Flags) Find(ctx context.Context, ref, namespace string) (shared.Managed, error) {
	kinds, name, err := parseRef(ref)
	if err != nil {
		return nil, err
	}
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	where := "in the namespace " + namespace
	if namespace != "" {
		kinds = slices.DeleteFunc(kinds, func(k Kind) bool { return !k.Namespaced })
	} else {
		if namespace, err = f.Namespace(); err != nil {
			return nil, err
		}
		where = "cluster-scoped or in the namespace " + namespace
	}
	var found []shared.Managed
	var forbidden error
	for _, kind := range kinds {
		switch mg, err := kind.get(ctx, c, client.ObjectKey{Namespace: namespace, Name: name}); {
		case err == nil:
			found = append(found, mg)
		case apierrors.IsForbidden(err):
			// A tenant may read one scope only.
			forbidden = err
		case !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
			return nil, fmt.Errorf("cannot read %s/%s: %w", kind.Resource(), name, err)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%q is ambiguous; name one of these:%s", ref, refs(found))
	case forbidden != nil:
		return nil, fmt.Errorf("found no %q that you may read, %s: %w", ref, where, forbidden)
	}
	return nil, fmt.Errorf("found no NodePool or Cluster %q, %s%s", ref, where, f.similar(ctx, name))
}

// parseRef takes a kind as kubectl does: singular, plural or short, with or without its group and version.
func parseRef(ref string) ([]Kind, string, error) {
	kinds := slices.Clone(Kinds)
	resource, name, hasKind := strings.Cut(strings.ToLower(strings.TrimSpace(ref)), "/")
	if !hasKind {
		name = resource
	} else {
		versioned, plain := schema.ParseResourceArg(resource)
		kinds = slices.DeleteFunc(kinds, func(k Kind) bool {
			inGroup := plain.Group == "" || plain.Group == k.Group || versioned != nil && versioned.Group == k.Group
			isNamed := strings.EqualFold(strings.TrimSuffix(plain.Resource, "s"), k.Kind) || plain.Resource == k.shortName
			return !inGroup || !isNamed
		})
	}
	if len(kinds) == 0 {
		return nil, "", fmt.Errorf("%q is neither NAME, nodepool/NAME nor cluster/NAME; give a namespace with -n", ref)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, "", fmt.Errorf("%q is not the name of an object", name)
	}
	return kinds, name, nil
}

func (k Kind) get(ctx context.Context, c client.Client, key client.ObjectKey) (shared.Managed, error) {
	empty, err := Scheme().New(k.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	mg, err := k.managed(empty)
	if err != nil {
		return nil, err
	}
	if !k.Namespaced {
		key.Namespace = ""
	}
	if err := c.Get(ctx, key, mg); err != nil {
		return nil, err
	}
	return k.managed(mg)
}

// Reread returns an object as it is now. Reading into the old one would keep fields that have gone.
func Reread(ctx context.Context, c client.Client, mg shared.Managed) (shared.Managed, error) {
	gvk, err := c.GroupVersionKindFor(mg)
	if err != nil {
		return nil, err
	}
	return Kind{GroupVersionKind: gvk, Namespaced: mg.GetNamespace() != ""}.get(ctx, c, client.ObjectKeyFromObject(mg))
}

// similar names the objects, anywhere, that a name may have been meant for.
func (f *Flags) similar(ctx context.Context, name string) string {
	const typo, most = 2, 5
	all, _ := f.List(ctx, "") // Without the right to list there is no hint.
	names := make([]string, len(all))
	for i, mg := range all {
		names[i] = mg.GetName()
	}
	nearest := text.Nearest(name, names, typo)
	all = slices.DeleteFunc(all, func(mg shared.Managed) bool { return mg.GetName() != nearest })
	if len(all) == 0 {
		return ""
	}
	return "; did you mean one of these?" + refs(all[:min(len(all), most)])
}

// refs lists objects, each as the arguments that name it alone.
func refs(objects []shared.Managed) string {
	var out strings.Builder
	for _, mg := range objects {
		fmt.Fprintf(&out, "\n  %s/%s", Kind{GroupVersionKind: mg.GetObjectKind().GroupVersionKind()}.Resource(), mg.GetName())
		if mg.GetNamespace() != "" {
			out.WriteString(" -n " + mg.GetNamespace())
		}
	}
	return out.String()
}

// ShortName returns nodepool/NAME or cluster/NAME.
func ShortName(mg shared.Managed) string {
	if _, isPool := mg.(shared.NodePool); isPool {
		return "nodepool/" + mg.GetName()
	}
	return "cluster/" + mg.GetName()
}

// Arguments returns what names an object on a command line: its ShortName, and -n if it has a namespace.
func Arguments(mg shared.Managed) string {
	if mg.GetNamespace() == "" {
		return ShortName(mg)
	}
	return ShortName(mg) + " -n " + mg.GetNamespace()
}
