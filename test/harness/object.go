package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// An Object is a handle on a Kubernetes object, in one API version.
type Object struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string

	env *Env
}

// Object returns a handle on an object that something else made.
func (e *Env) Object(apiVersion, kind, namespace, name string) *Object {
	return &Object{Kind: schema.FromAPIVersionAndKind(apiVersion, kind), Namespace: e.Expand(namespace), Name: e.Expand(name), env: e}
}

// As returns a handle on the same object in another version, such as "v1beta1".
func (o *Object) As(version string) *Object {
	other := *o
	other.Kind.Version = version
	return &other
}

// stored returns the handle that needs no webhook, and so works with the provider stopped.
func (o *Object) stored() *Object {
	if o.Kind.Group == clusterGroup {
		return o.As(storedVersion)
	}
	return o
}

// String is the object's name as kubectl takes it: KIND.VERSION.GROUP/NAME.
func (o *Object) String() string {
	return fmt.Sprintf("%s.%s.%s/%s", strings.ToLower(o.Kind.Kind), o.Kind.Version, o.Kind.Group, o.Name)
}

func (o *Object) blank() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(o.Kind)
	u.SetNamespace(o.Namespace)
	u.SetName(o.Name)
	return u
}

// TryGet reads the object.
func (o *Object) TryGet() (Snapshot, error) {
	u := o.blank()
	err := o.env.Client.Get(context.Background(), client.ObjectKeyFromObject(u), u)
	return Snapshot{u.Object}, err
}

// Get reads the object, which must exist.
func (o *Object) Get() Snapshot {
	o.env.t.Helper()
	s, err := o.TryGet()
	o.env.Must(err)
	return s
}

// Exists tells whether the object is there, even if it is being deleted.
func (o *Object) Exists() bool {
	o.env.t.Helper()
	_, err := o.TryGet()
	o.env.Must(client.IgnoreNotFound(err))
	return err == nil
}

// Want checks the value at a path now; see Doc.Is. The test goes on if it differs.
func (o *Object) Want(path, want string) {
	o.env.t.Helper()
	if err := o.Get().Is(path, o.env.Expand(want)); err != nil {
		o.env.t.Errorf("%s: %v", o, err)
	}
}

// TryPatch merges YAML into the object. null removes a field, and a list replaces the list.
func (o *Object) TryPatch(patch string) error {
	o.env.t.Helper()
	return o.mergePatch(o.env.toJSON(patch))
}

func (o *Object) mergePatch(patch []byte) error {
	return o.env.Client.Patch(context.Background(), o.blank(), client.RawPatch(types.MergePatchType, patch), client.FieldValidation("Strict"))
}

// Patch is TryPatch for a patch that must be accepted.
func (o *Object) Patch(patch string) {
	o.env.t.Helper()
	o.env.Must(o.TryPatch(patch))
}

// TryPatchSpec is TryPatch for the spec.
func (o *Object) TryPatchSpec(patch string) error {
	o.env.t.Helper()
	return o.mergePatch(fmt.Appendf(nil, `{"spec": %s}`, o.env.toJSON(patch)))
}

// PatchSpec is Patch for the spec.
func (o *Object) PatchSpec(patch string) {
	o.env.t.Helper()
	o.env.Must(o.TryPatchSpec(patch))
}

// PatchStatus is Patch for the status.
func (o *Object) PatchStatus(patch string) {
	o.env.t.Helper()
	body := fmt.Appendf(nil, `{"status": %s}`, o.env.toJSON(patch))
	o.env.Must(o.env.Client.Status().Patch(context.Background(), o.blank(), client.RawPatch(types.MergePatchType, body)))
}

// Annotate sets an annotation, or removes it if value is empty.
func (o *Object) Annotate(key, value string) {
	o.env.t.Helper()
	o.Edit(func(u *unstructured.Unstructured) {
		path := []string{"metadata", "annotations", key}
		unstructured.RemoveNestedField(u.Object, path...)
		if value != "" {
			o.env.Must(unstructured.SetNestedField(u.Object, value, path...))
		}
	})
}

// Edit reads the object, changes it and writes it back, again if that conflicts.
func (o *Object) Edit(change func(*unstructured.Unstructured)) {
	o.env.t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	o.env.Must(retry.RetryOnConflict(backoff, func() error {
		u := o.Get().Unstructured()
		change(u)
		return o.env.Client.Update(context.Background(), u)
	}))
}

// Delete asks for the object's deletion and does not wait.
func (o *Object) Delete() {
	o.env.t.Helper()
	o.env.Must(o.env.Client.Delete(context.Background(), o.blank()))
}

// WaitGone waits until the object no longer exists.
func (o *Object) WaitGone() {
	o.env.t.Helper()
	r := rereader{object: o.stored()}
	o.env.Eventually(func() error {
		_, err := r.read()
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, fmt.Errorf("%s still exists", o))
	})
}

// DeleteAndWait deletes the object and waits until it is gone.
func (o *Object) DeleteAndWait() {
	o.env.t.Helper()
	o.Delete()
	o.WaitGone()
}

// ForceDelete removes the object without the provider's finalizer having a
// say: it is paused, stripped and deleted. A test for which the pause matters
// stops the provider and uses Strip instead.
func (o *Object) ForceDelete() {
	o.env.t.Helper()
	err := o.stored().mergePatch([]byte(`{"metadata": {"annotations": {"crossplane.io/paused": "true"}, "finalizers": null}}`))
	if apierrors.IsNotFound(err) {
		return
	}
	o.env.Must(err)
	// A controller that knows of no pause may have put its finalizer back.
	o.Strip()
}

// Strip deletes the object and removes its finalizers. A running provider may
// see the deletion first, and act on it.
func (o *Object) Strip() {
	o.env.t.Helper()
	o = o.stored()
	o.env.Must(client.IgnoreNotFound(o.env.Client.Delete(context.Background(), o.blank())))
	o.env.Must(client.IgnoreNotFound(o.mergePatch([]byte(`{"metadata": {"finalizers": null}}`))))
}

// KubeRequests returns the provider's requests, since the test began, that name this object.
func (o *Object) KubeRequests() KubeRequests {
	return o.env.KubeRequests().Where(func(r localstack.KubeRequest) bool {
		return r.Group == o.Kind.Group && r.Resource == strings.ToLower(o.Kind.Kind)+"s" && r.Namespace == o.Namespace && r.Name == o.Name
	})
}

// describe is the object's part of a failed test's output.
func (o *Object) describe() string {
	var out strings.Builder
	if s, err := o.stored().TryGet(); err != nil {
		fmt.Fprintf(&out, "%s: %v\n", o, err)
	} else {
		s.Unstructured().SetManagedFields(nil)
		content, _ := yaml.Marshal(s.Doc) // It was decoded from JSON.
		out.Write(content)
	}
	for _, event := range o.Events() {
		fmt.Fprintf(&out, "event (x%d) %s\n", event.Count, eventLine(event))
	}
	return out.String()
}
