package harness

import (
	"context"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	clusterGroup  = "container.gcp.upbound.io"
	storedVersion = "v1beta2"
	namespacedAPI = "container.gcp.m.upbound.io/v1beta1"
)

var (
	placeholder = regexp.MustCompile(`\$\{\w+\}`)
	leadingTabs = regexp.MustCompile(`(?m)^\t+`)
	separator   = regexp.MustCompile(`(?m)^---\s*$`)
)

// Expand fills in placeholders, and drops the tabs that indent a Go string.
func (e *Env) Expand(text string) string {
	e.t.Helper()
	values := map[string]string{
		"${id}": e.ID, "${namespace}": e.ID, "${config}": e.ID,
		"${project}": e.Project, "${location}": e.Location, "${cluster}": e.ClusterName, "${clusterPath}": e.ClusterPath(),
	}
	return placeholder.ReplaceAllStringFunc(leadingTabs.ReplaceAllString(text, ""), func(name string) string {
		value, known := values[name]
		if !known {
			e.t.Errorf("%s is not a placeholder", name)
		}
		return value
	})
}

func (e *Env) toJSON(text string) []byte {
	e.t.Helper()
	encoded, err := yaml.YAMLToJSONStrict([]byte(e.Expand(text)))
	if err != nil {
		e.t.Fatalf("cannot parse the test's YAML: %v\n%s", err, text)
	}
	return encoded
}

// TryApply applies one manifest, of any kind and version. Applying an object again removes what
// the last manifest had and this one lacks. Unknown fields are refused. The error is the API server's.
func (e *Env) TryApply(manifest string) (*Object, error) {
	e.t.Helper()
	u := &unstructured.Unstructured{}
	e.Must(u.UnmarshalJSON(e.toJSON(manifest)))
	o := e.Object(u.GetAPIVersion(), u.GetKind(), u.GetNamespace(), u.GetName())

	apply := e.applyClientSide
	if e.serverSide {
		apply = e.applyServerSide
	}
	if err := apply(o, u); err != nil {
		return nil, err
	}
	return e.Track(o), nil
}

func (e *Env) applyServerSide(_ *Object, u *unstructured.Unstructured) error {
	body, err := u.MarshalJSON()
	e.Must(err)
	return e.Client.Patch(context.Background(), u, client.RawPatch(types.ApplyPatchType, body),
		client.FieldOwner("test"), client.ForceOwnership, client.FieldValidation("Strict"))
}

// applyClientSide applies as kubectl and Argo CD do by default, and leaves the object without
// managedFields. Tracking those would take half of the API server's time, which is what limits the tests.
func (e *Env) applyClientSide(o *Object, u *unstructured.Unstructured) error {
	e.t.Helper()
	manifest, err := u.MarshalJSON()
	e.Must(err)

	err = e.Client.Create(context.Background(), u, client.FieldValidation("Strict"))
	switch {
	case apierrors.IsAlreadyExists(err):
		err = o.mergePatch(e.patchSinceLastApply(o, manifest))
	case err == nil:
		err = client.IgnoreNotFound(o.mergePatch([]byte(`{"metadata": {"managedFields": [{}]}}`)))
	}
	if err == nil {
		e.lastApplied.Store(*o, manifest)
	}
	return err
}

// patchSinceLastApply returns a merge patch that sets all of a manifest, and removes what only the last one had.
func (e *Env) patchSinceLastApply(o *Object, manifest []byte) []byte {
	e.t.Helper()
	last, wasApplied := e.lastApplied.Load(*o)
	if !wasApplied {
		return manifest
	}
	removals, err := jsonpatch.CreateMergePatch(last.([]byte), manifest)
	e.Must(err)
	patch, err := jsonpatch.MergeMergePatches(removals, manifest)
	e.Must(err)
	return patch
}

// Apply is TryApply for a manifest that must be accepted.
func (e *Env) Apply(manifest string) *Object {
	e.t.Helper()
	o, err := e.TryApply(manifest)
	e.Must(err)
	return o
}

// ApplyAll applies manifests that are separated by "---".
func (e *Env) ApplyAll(manifests string) []*Object {
	e.t.Helper()
	var objects []*Object
	for _, manifest := range separator.Split(e.Expand(manifests), -1) {
		if string(e.toJSON(manifest)) != "null" {
			objects = append(objects, e.Apply(manifest))
		}
	}
	return objects
}

// NodePool applies a NodePool named ID-name; see Manifest. Calling it again
// applies a new manifest, which removes what the last one had and this lacks.
func (e *Env) NodePool(name, spec string) *Object {
	e.t.Helper()
	return e.Apply(e.Manifest("NodePool", name, spec))
}

// TryNodePool is NodePool for a spec that the API server may refuse.
func (e *Env) TryNodePool(name, spec string) (*Object, error) {
	e.t.Helper()
	return e.TryApply(e.Manifest("NodePool", name, spec))
}

// Cluster applies a Cluster named ID-name; see Manifest.
func (e *Env) Cluster(name, spec string) *Object {
	e.t.Helper()
	return e.Apply(e.Manifest("Cluster", name, spec))
}

// Manifest returns a NodePool or Cluster named ID-name in the test's scope,
// with blocks as objects. The spec is merged over the test's providerConfigRef,
// location and cluster, so null removes those. A spec that gives the cluster by
// path gets no location, and one that gives it by reference no cluster. A
// "metadata" key in the spec goes to the object's metadata.
func (e *Env) Manifest(kind, name, spec string) string {
	e.t.Helper()
	given := e.Doc(spec)
	patch := Doc{"spec": given}
	if given.Has("metadata") {
		patch["metadata"] = given["metadata"]
		delete(given, "metadata")
	}

	forProvider, config, metadata := Doc{}, Doc{"name": e.ID}, Doc{"name": e.ID + "-" + name}
	if !strings.Contains(given.String("forProvider.cluster"), "/") {
		forProvider["location"] = e.Location
	}
	if kind == "NodePool" && !given.Has("forProvider.clusterRef") && !given.Has("forProvider.clusterSelector") {
		forProvider["cluster"] = e.ClusterName
	}
	base := Doc{
		"apiVersion": clusterGroup + "/" + storedVersion, "kind": kind, "metadata": metadata,
		"spec": Doc{"providerConfigRef": config, "forProvider": forProvider},
	}
	if e.Namespaced {
		base["apiVersion"], metadata["namespace"], config["kind"] = namespacedAPI, e.ID, "ProviderConfig"
	}
	merged, err := jsonpatch.MergePatch(base.JSON(), patch.JSON())
	e.Must(err)
	return string(merged)
}
