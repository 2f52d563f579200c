package input

import (
	"crypto/sha256"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/apis/shared"
)

// composedAs is the annotation with an object's name within its Composition.
const composedAs = "crossplane.io/composition-resource-name"

// Completed returns a copy of the object with stand-ins for what only an API server
// can give, and crossplane render therefore leaves out: a generated name, and the UIDs of owners.
func (o Object) Completed() *unstructured.Unstructured {
	u := o.Raw.DeepCopy()
	if o.name != u.GetName() {
		u.SetName(o.name)
	}
	list, _, _ := unstructured.NestedFieldNoCopy(u.Object, "metadata", "ownerReferences")
	owners, _ := list.([]any)
	for _, item := range owners {
		if owner, ok := item.(map[string]any); ok && (owner["uid"] == nil || owner["uid"] == "") {
			// Selectors with matchControllerRef tell owners apart by this.
			owner["uid"] = fmt.Sprintf("%v/%v", owner["kind"], owner["name"])
		}
	}
	return u
}

// standInName returns a name as long as one that the API server would generate. It depends only on
// what the object is for, so that both sides of a change give the same name to the same object.
// repeat tells apart objects that nothing else does.
func standInName(o metav1.Object, repeat int) string {
	purpose := o.GetAnnotations()[composedAs]
	if purpose == "" {
		purpose = o.GetAnnotations()[meta.AnnotationKeyExternalName]
	}
	sum := sha256.Sum256(fmt.Append(nil, purpose, repeat))
	return o.GetGenerateName() + fmt.Sprintf("%x", sum)[:5]
}

// UseLiveNames gives each rendered object that has a stand-in for a name the name of the
// live object that the same composite made for the same purpose, if there is one.
func UseLiveNames(rendered, live []shared.Managed) {
	names := map[composed]string{}
	for _, mg := range live {
		if id, ok := composedOf(mg); ok {
			names[id] = mg.GetName()
		}
	}
	for _, mg := range rendered {
		id, ok := composedOf(mg)
		if ok && names[id] != "" && mg.GetName() == standInName(mg, 0) {
			mg.SetName(names[id])
		}
	}
}

// composed is how Crossplane knows an object that a Composition made, whatever its name.
type composed struct {
	isPool                               bool
	namespace, ownerKind, owner, purpose string
}

func composedOf(mg shared.Managed) (composed, bool) {
	owner, purpose := metav1.GetControllerOf(mg), mg.GetAnnotations()[composedAs]
	if owner == nil || purpose == "" {
		return composed{}, false
	}
	_, isPool := mg.(shared.NodePool)
	return composed{isPool: isPool, namespace: mg.GetNamespace(), ownerKind: owner.Kind, owner: owner.Name, purpose: purpose}, true
}
