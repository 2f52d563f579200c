package input

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/providergke/provider-gke/apis/conversion"
	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/crds"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/fields"
)

// An Object is one manifest of a kind that the provider serves.
type Object struct {
	File string
	Line int
	// Raw is the object as written, or as kustomize built it, without its status.
	Raw *unstructured.Unstructured

	// name is Raw's, or a stand-in if Raw has only a generateName.
	name   string
	fields *written
	// built is set for an object of a kustomization, whose fields stand in no file as they are.
	built *provenance
}

// String returns the object's kind and name.
func (o Object) String() string {
	if namespace := o.Raw.GetNamespace(); namespace != "" {
		return o.Raw.GetKind() + " " + namespace + "/" + o.name
	}
	return o.Raw.GetKind() + " " + o.name
}

// Table returns the rows of a NodePool or Cluster, and nil for another kind.
func (o Object) Table() *fields.Table {
	for _, t := range fields.Tables() {
		if t.Kind == o.Raw.GetKind() {
			return t
		}
	}
	return nil
}

// Managed returns a NodePool or Cluster as the API server would store it: in the
// storage version, with defaults and with no status. It returns nil for another kind.
func (o Object) Managed() (shared.Managed, error) {
	if o.Table() == nil {
		return nil, nil
	}
	mg, err := o.stored()
	if err != nil {
		return nil, &Error{File: o.File, Line: o.Line, Message: fmt.Sprintf("cannot read %s: %v", o, err)}
	}
	return mg, nil
}

func (o Object) stored() (shared.Managed, error) {
	version, u := crds.VersionOf(o.Raw.GroupVersionKind()), o.Completed()
	if version == nil {
		return nil, errors.New("its apiVersion is not served")
	}
	if _, err := version.Coerce(u); err != nil {
		return nil, err
	}
	stored := version.Stored()
	if stored != version {
		converted := &unstructured.Unstructured{}
		converted.SetGroupVersionKind(stored.GroupVersionKind)
		if err := conversion.ToObjects(o.Table(), u, converted); err != nil {
			return nil, err
		}
		u = converted
	}
	typed, err := kube.Scheme().New(stored.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	mg, ok := typed.(shared.Managed)
	if !ok {
		return nil, fmt.Errorf("%s is not reconciled", stored.GroupVersionKind)
	}
	data, err := json.Marshal(u.Object)
	if err != nil {
		return nil, err
	}
	return mg, json.Unmarshal(data, mg)
}

// Policy returns a RolloutPolicy with no status, or nil for another kind.
func (o Object) Policy() (*fleet.RolloutPolicy, error) {
	if o.Raw.GroupVersionKind() != fleet.RolloutPolicyGroupVersionKind {
		return nil, nil
	}
	u, policy := o.Completed(), &fleet.RolloutPolicy{}
	_, err := crds.VersionOf(u.GroupVersionKind()).Coerce(u)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, policy)
	}
	if err != nil {
		return nil, &Error{File: o.File, Line: o.Line, Message: fmt.Sprintf("cannot read %s: %v", o, err)}
	}
	return policy, nil
}
