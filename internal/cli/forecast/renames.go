package forecast

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// mergeRenames finds each deleted object that has an heir: a live object that takes its resource
// over, as after a rename or a move to another namespace. To GKE, such a pair is one object that is
// edited. So the deleted object becomes the heir's earlier version, and is left out of the result.
func (f *forecaster) mergeRenames(objects []*trackedObject) []*trackedObject {
	liveByResource := map[gke.Name][]*trackedObject{}
	for _, o := range objects {
		if o.canonicalName != nil && !o.state.Deleting {
			liveByResource[o.canonicalName] = append(liveByResource[o.canonicalName], o)
		}
	}
	var remaining []*trackedObject
	for _, o := range objects {
		candidates := liveByResource[o.canonicalName]
		at := slices.IndexFunc(candidates, func(candidate *trackedObject) bool { return f.isHeirOf(candidate, o) })
		if at < 0 {
			remaining = append(remaining, o)
			continue
		}
		f.mergeInto(candidates[at], o)
	}
	return remaining
}

// isHeirOf reports whether a live object takes over from another object that names the same resource.
func (f *forecaster) isHeirOf(candidate, former *trackedObject) bool {
	isRemoved := former.state.Deleting && former.before == nil
	hasInherited := candidate.result.MovedFrom != nil
	if !isRemoved || hasInherited || candidate.mayWrite() != former.mayWrite() {
		return false
	}
	if objectindex.Journal(former.result.Managed).DeletionBegun() {
		return false
	}
	// If both objects existed before the edit, only the object with the claim has anything to hand over.
	return f.isNew(candidate) || former.holdsClaim()
}

// holdsClaim reports whether the object has a claim of its own, and not one that was copied from another object.
func (o *trackedObject) holdsClaim() bool {
	records, areOwn := objectindex.Records(o.result.Managed)
	return areOwn && records[shared.AnnotationClaim] != ""
}

// mergeInto makes a deleted object the earlier version of its heir.
func (f *forecaster) mergeInto(heir, former *trackedObject) {
	heir.result.MovedFrom = &Place{Namespace: former.namespace(), Name: former.name()}
	heir.before = former
	former.state.Deleting = false
	// If the edit deletes the former object, it affects the heir even if the files lack the heir.
	// If the former object is outside the edit, the rename was under way already.
	if !former.outsideEdit {
		heir.result.Outside = heir.outsideEdit
		heir.outsideEdit = false
	}
	if f.Source == ControlPlane {
		heir.inheritFrom(former)
	}
}

// inheritFrom gives an heir all that a stored object remembers of their resource.
func (o *trackedObject) inheritFrom(former *trackedObject) {
	state, was := &o.state, former.state
	state.UID = was.UID
	state.Generation = was.Generation
	state.Status = was.Status
	state.Created = was.Created
	if was.ObservedID != "" {
		state.ObservedID = o.result.Resource.String()
	}
	o.storeRecords(journal.Recall(was.UID, was.Annotations, was.Status.Status))
	state.Status.Records = nil
	if o.specEdited() {
		state.Generation++
	}
}
