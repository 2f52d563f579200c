package rollout

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// haltsFormat is the version of the annotation v1alpha1.AnnotationHalts.
const haltsFormat = 1

type haltsAnnotation struct {
	Version int             `json:"v"`
	Halts   []v1alpha1.Halt `json:"halts"`
}

// hasStatus is false for a policy that is new, or has lost its status, as in a restore from a backup.
func (p *Policy) hasStatus() bool { return p.Status.ObservedGeneration > 0 }

// storedHalts returns the halts of the status or, if that has been lost, of the annotation. A damaged annotation has none.
func (p *Policy) storedHalts() []v1alpha1.Halt {
	halts := p.Status.Halts
	if !p.hasStatus() && len(halts) == 0 {
		var copied haltsAnnotation
		if json.Unmarshal([]byte(p.Annotations[v1alpha1.AnnotationHalts]), &copied) == nil {
			halts = copied.Halts
		}
	}
	return slices.DeleteFunc(slices.Clone(halts), func(h v1alpha1.Halt) bool {
		isKnownState := h.State == v1alpha1.HaltStands || h.State == v1alpha1.HaltResumed
		return !isKnownState || (h.State == v1alpha1.HaltStands && len(h.Failures) == 0)
	})
}

// updateMetadata brings the policy's annotation and finalizer in line with its status, and reports whether either has changed.
//
// Only a busy policy has the finalizer. An idle one can then be deleted while the provider is away.
func (p *Policy) updateMetadata(isBusy bool) bool {
	var halts string
	if len(p.Status.Halts) > 0 {
		text, _ := json.Marshal(haltsAnnotation{Version: haltsFormat, Halts: p.Status.Halts}) // It has only strings.
		halts = string(text)
	}
	changed := p.Annotations[v1alpha1.AnnotationHalts] != halts
	delete(p.Annotations, v1alpha1.AnnotationHalts)
	if halts != "" {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1alpha1.AnnotationHalts, halts)
	}

	switch {
	case isBusy && !p.hasFinalizer() && !p.isDeleted(): // The API server gives a deleted object no new finalizer.
		p.Finalizers = append(p.Finalizers, v1alpha1.Finalizer)
	case !isBusy && p.hasFinalizer():
		p.Finalizers = slices.DeleteFunc(p.Finalizers, func(name string) bool { return name == v1alpha1.Finalizer })
	default:
		return changed
	}
	return true
}

func (p *Policy) hasFinalizer() bool { return slices.Contains(p.Finalizers, v1alpha1.Finalizer) }

func (p *Policy) isDeleted() bool { return p.DeletionTimestamp != nil }

// whyItStays explains a deleted policy that is still there, or returns "".
func (f *fleet) whyItStays() string {
	if !f.isDeleted() || !f.hasFinalizer() || !f.isBusy() {
		return ""
	}
	return "The policy has been deleted, but stays and governs while a change is under way or halted. To force it away, and let its members go: " +
		"kubectl patch rolloutpolicy " + f.Name + ` --type merge --patch '{"metadata": {"finalizers": null}}'`
}
