package adapter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
)

// An Object is a working copy of a managed resource. It is saved by minimal patches,
// which leave the spec as its author wrote it, and not at all if nothing changed.
type Object struct {
	shared.Managed
	// Stored is the object as the API server has it. Its maps, lists and pointers
	// are the cache's, and must not be changed.
	Stored shared.Managed
	// Written is the resourceVersion after our last write, or "".
	Written string

	// managers are the managedFields of the API server's last reply. The cache keeps none.
	managers    []metav1.ManagedFieldsEntry
	hasManagers bool

	client client.Client
	gvk    schema.GroupVersionKind
}

// Load reads an object from the cache.
func Load(ctx context.Context, c client.Client, gvk schema.GroupVersionKind, key client.ObjectKey) (*Object, error) {
	stored, _ := resource.MustCreateObject(gvk, c.Scheme()).(shared.Managed)
	if err := c.Get(ctx, key, stored, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	stored.GetObjectKind().SetGroupVersionKind(gvk) // The cache sets it only on its own copies.
	return &Object{Managed: clone(stored), Stored: stored, client: c, gvk: gvk}, nil
}

// Save patches metadata and spec. It fails if someone else has changed the object.
func (o *Object) Save(ctx context.Context) error {
	saved, err := o.patch(ctx, true)
	if saved != nil {
		o.SetResourceVersion(saved.GetResourceVersion())
		o.SetGeneration(saved.GetGeneration())
		o.stored(saved)
	}
	return err
}

// SaveUnguarded saves annotations even if the object was edited meanwhile. The copy
// then keeps its old resourceVersion, since it has not seen whatever else changed.
// The annotations in together are all sent, as the edit may have been a replace.
func (o *Object) SaveUnguarded(ctx context.Context, together []string) error {
	if err := o.Save(ctx); !kerrors.IsConflict(err) {
		return err
	}
	known := maps.Clone(o.Stored.GetAnnotations())
	maps.DeleteFunc(known, func(key, _ string) bool { return slices.Contains(together, key) && o.GetAnnotations()[key] != "" })
	o.Stored.SetAnnotations(known)
	saved, err := o.patch(ctx, false)
	if saved != nil {
		o.Written = saved.GetResourceVersion()
		o.Stored.SetAnnotations(maps.Clone(o.GetAnnotations()))
	}
	return err
}

// Managers returns the object's managedFields. It asks the API server, unless a write has just brought them.
func (o *Object) Managers(ctx context.Context, uncached client.Reader) ([]metav1.ManagedFieldsEntry, error) {
	if o.hasManagers {
		return o.managers, nil
	}
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(o.gvk)
	err := uncached.Get(ctx, client.ObjectKeyFromObject(o), metadata)
	o.managers, o.hasManagers = metadata.ManagedFields, err == nil
	return o.managers, err
}

func (o *Object) stored(saved shared.Managed) {
	o.managers, o.hasManagers = saved.GetManagedFields(), true
	o.SetManagedFields(nil)
	saved.SetManagedFields(nil)
	saved.GetObjectKind().SetGroupVersionKind(o.gvk)
	o.Stored, o.Written = saved, saved.GetResourceVersion()
}

// patch returns the saved object, or nil if there was nothing to save.
func (o *Object) patch(ctx context.Context, guarded bool) (shared.Managed, error) {
	wanted, _ := o.Parameters()
	stored, _ := o.Stored.Parameters()
	if maps.Equal(o.GetAnnotations(), o.Stored.GetAnnotations()) && slices.Equal(o.GetFinalizers(), o.Stored.GetFinalizers()) && reflect.DeepEqual(wanted, stored) {
		return nil, nil
	}
	text, err := client.MergeFrom(o.Stored).Data(o.Managed)
	var patch unstructured.Unstructured
	if err == nil {
		err = json.Unmarshal(text, &patch.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot work out what to save: %w", err)
	}
	delete(patch.Object, "status")
	// The UID keeps even an unguarded patch off a namesake.
	patch.SetUID(o.GetUID())
	patch.SetResourceVersion("")
	if guarded {
		patch.SetResourceVersion(o.GetResourceVersion())
	}
	if text, err = json.Marshal(patch.Object); err != nil {
		return nil, fmt.Errorf("cannot work out what to save: %w", err)
	}
	saved := clone(o.Managed)
	if err := o.client.Patch(ctx, saved, client.RawPatch(types.MergePatchType, text)); err != nil {
		return nil, err
	}
	return saved, nil
}

// SaveStatus writes status if it changed, so that a quiet object costs no write.
func (o *Object) SaveStatus(ctx context.Context) (changed bool, _ error) {
	before, errBefore := json.Marshal(o.Stored.StatusValue())
	after, errAfter := json.Marshal(o.StatusValue())
	if err := errors.Join(errBefore, errAfter); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	if err := o.client.Status().Update(ctx, o.Managed); err != nil {
		return false, err
	}
	o.stored(o.Managed)
	return true, nil
}

// SaveStatusEarly is SaveStatus for a copy that will be changed and saved again.
func (o *Object) SaveStatusEarly(ctx context.Context) error {
	changed, err := o.SaveStatus(ctx)
	if changed {
		o.Stored = clone(o.Managed)
	}
	return err
}

func clone(mg shared.Managed) shared.Managed {
	c, _ := mg.DeepCopyObject().(shared.Managed)
	return c
}
