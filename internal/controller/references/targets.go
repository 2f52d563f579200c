package references

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	kmeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/fields"
)

// follow returns the name of a link's target and the value that it offers.
func (r *Resolver) follow(ctx context.Context, mg resource.Managed, l link) (client.ObjectKey, string, error) {
	kind := schema.GroupKind{Group: l.to.Group + ".gcp.upbound.io", Kind: l.to.Kind}
	if mg.GetNamespace() != "" {
		kind.Group = l.to.Group + ".gcp.m.upbound.io"
	}
	var target client.Object
	var err error
	for _, version := range r.versions(kind) {
		if target, err = r.find(ctx, mg, l, kind.WithVersion(version)); !kmeta.IsNoMatchError(err) {
			break
		}
	}
	switch {
	// A missing object is already a waitingError, so NotFound is a missing list.
	case kmeta.IsNoMatchError(err), kerrors.IsNotFound(err):
		err = unreadableError(fmt.Sprintf("the kind %s is not installed: install or activate it, or set %s instead", kind, l.path))
	case kerrors.IsForbidden(err):
		err = unreadableError(fmt.Sprintf("the provider may not read %s: allow it to get and list that kind, or set %s instead", kind, l.path))
	}
	if err != nil {
		return client.ObjectKey{}, "", err
	}
	key := client.ObjectKeyFromObject(target)
	value := valueOf(target, l.to.From)
	if value == "" {
		return key, "", waitingError(fmt.Sprintf("waiting for %s to have %s", describe(kind.Kind, key), cmp.Or(l.to.From, "an external name")))
	}
	return key, value, nil
}

// versions lists the API versions to try. Our own kinds are read as they are
// stored, which needs no webhook. Other providers have dropped v1beta1 for some.
func (r *Resolver) versions(kind schema.GroupKind) []string {
	if r.cached.Scheme().Recognizes(kind.WithVersion("v1beta2")) {
		return []string{"v1beta2"}
	}
	return []string{"v1beta1", "v1beta2"}
}

func (r *Resolver) find(ctx context.Context, mg resource.Managed, l link, gvk schema.GroupVersionKind) (client.Object, error) {
	if l.selects() {
		return r.match(ctx, mg, l, gvk)
	}
	key := client.ObjectKey{Namespace: cmp.Or(l.ref.Namespace, mg.GetNamespace()), Name: l.ref.Name}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of an object: use the metadata.name of a %s", key.Name, gvk.Kind)
	}
	reader, target := readerFor[client.Object](r, gvk, &unstructured.Unstructured{})
	err := reader.Get(ctx, key, target, client.UnsafeDisableDeepCopy)
	if kerrors.IsNotFound(err) {
		return nil, waitingError(fmt.Sprintf("waiting for %s, which does not exist yet", describe(gvk.Kind, key)))
	}
	return target, err
}

// match returns the selected object whose name sorts first, so that the choice
// does not change from pass to pass.
func (r *Resolver) match(ctx context.Context, mg resource.Managed, l link, gvk schema.GroupVersionKind) (client.Object, error) {
	// The client would put unchecked labels into its query as they are.
	selector, err := labels.ValidatedSelectorFromSet(l.selector.MatchLabels)
	if err != nil {
		return nil, errors.New("matchLabels holds a key or value that no label can have: correct it")
	}
	namespace := cmp.Or(l.selector.Namespace, mg.GetNamespace())
	reader, list := readerFor[client.ObjectList](r, gvk.GroupVersion().WithKind(gvk.Kind+"List"), &unstructured.UnstructuredList{})
	if err := reader.List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	sibling := ptr.Deref(l.selector.MatchControllerRef, false)
	var best client.Object
	err = kmeta.EachListItem(list, func(item runtime.Object) error {
		if o, ok := item.(client.Object); ok && (!sibling || meta.HaveSameController(mg, o)) && (best == nil || o.GetName() < best.GetName()) {
			best = o
		}
		return nil
	})
	if err != nil || best != nil {
		return best, err
	}
	wanted := "waiting for a " + gvk.Kind
	if namespace != "" {
		wanted += fmt.Sprintf(" in namespace %q", namespace)
	}
	if !selector.Empty() {
		wanted += " with the labels " + selector.String()
	}
	if sibling {
		wanted += " that has the same controller as this object"
	}
	return nil, waitingError(wanted)
}

// readerFor returns the cache and a typed object for a kind that we serve. Any
// other is read directly: a cache would hold all of its objects, and would hang
// where we may not list them.
func readerFor[T runtime.Object](r *Resolver, gvk schema.GroupVersionKind, foreign T) (client.Reader, T) {
	if o, err := r.cached.Scheme().New(gvk); err == nil {
		if typed, ok := o.(T); ok {
			return r.cached, typed
		}
	}
	foreign.GetObjectKind().SetGroupVersionKind(gvk)
	return r.uncached, foreign
}

func valueOf(target client.Object, path string) string {
	if path == "" {
		return meta.GetExternalName(target)
	}
	if u, ok := target.(*unstructured.Unstructured); ok {
		return fields.Doc(u.Object).Text(path)
	}
	return text(lookup(reflect.ValueOf(target), path))
}

func describe(kind string, key client.ObjectKey) string {
	return fmt.Sprintf("%s %q", kind, strings.TrimPrefix(key.String(), "/"))
}
