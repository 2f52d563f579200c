package forecast

import (
	"maps"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A Place is where an object is kept in Kubernetes. The namespace is empty for a cluster-scoped one.
type Place struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// findMoves pairs each deleted object with the one that takes its resource over, and returns
// the subjects without the deleted ones of those pairs. To GKE, such a pair is one object that is edited.
func (f *forecaster) findMoves(subjects []*subject) []*subject {
	live := map[gke.Name][]*subject{}
	for _, s := range subjects {
		if s.identity != nil && !s.object.Deleting {
			live[s.identity] = append(live[s.identity], s)
		}
	}
	var left []*subject
	for _, s := range subjects {
		at := slices.IndexFunc(live[s.identity], func(other *subject) bool { return f.takesOver(other, s) })
		if at < 0 {
			left = append(left, s)
			continue
		}
		heir := live[s.identity][at]
		heir.MovedFrom = &Place{Namespace: s.Managed.GetNamespace(), Name: s.Managed.GetName()}
		heir.before, s.object.Deleting = s, false
		// A rename that was under way outside the change is none of its doing.
		if !s.staying {
			heir.Outside, heir.staying = heir.staying, false
		}
		if f.Source == ControlPlane {
			heir.inherit(s)
		}
	}
	return left
}

// takesOver reports whether a live object gets the resource of another that names it too.
func (f *forecaster) takesOver(heir, former *subject) bool {
	isRemoved := former.object.Deleting && former.before == nil
	switch {
	case !isRemoved, heir.MovedFrom != nil, heir.writes() != former.writes():
		return false
	case objectindex.Journal(former.Managed).DeletionBegun():
		return false
	}
	// Of two objects that were both there, only the one with the claim has anything to hand over.
	return f.isNew(heir) || former.hasClaim()
}

func (s *subject) hasClaim() bool {
	records, own := objectindex.Records(s.Managed)
	return own && records[shared.AnnotationClaim] != ""
}

// inherit gives an object all that a stored one remembers of their resource.
func (s *subject) inherit(former *subject) {
	o, was := &s.object, former.object
	o.UID, o.Generation, o.Status, o.Created = was.UID, was.Generation, was.Status, was.Created
	if was.ObservedID != "" {
		o.ObservedID = s.Resource.String()
	}
	s.takeRecords(journal.Recall(was.UID, was.Annotations, was.Status.Status))
	o.Status.Records = nil
	if s.edited() {
		o.Generation++
	}
}

// takeRecords stores the records of the object that came before this one.
func (s *subject) takeRecords(records journal.Records) {
	records = maps.Clone(records)
	for _, pin := range []string{shared.AnnotationPool, shared.AnnotationCluster} {
		// The two objects may spell the project differently.
		if s.MovedFrom != nil && records[pin] != "" {
			records[pin] = s.Resource.String()
		}
	}
	records.Annotate(s.object.Annotations)
}
