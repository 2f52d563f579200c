package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
)

// A locator ends a pass as soon as it has named its resource.
type locator struct{ host }

var errLocated = errors.New("the resource has been named")

func (locator) ConflictingOwner(context.Context, ...gke.Name) (string, error) { return "", errLocated }

// locateAll gives every object its resource. Clusters go first, as pools refer to them.
func (f *forecaster) locateAll(ctx context.Context, subjects []*subject) {
	var clusters, earlier []*subject
	for _, s := range subjects {
		if s.isPool() {
			continue
		}
		if s.before != nil && f.Source == Manifests {
			f.locate(ctx, s.before, nil)
		}
		f.locate(ctx, s, nil)
		clusters = append(clusters, s)
		if s.before != nil && s.before.Resource != nil {
			earlier = append(earlier, s.before)
		}
	}
	// A manifest from before the change refers to the Clusters as they were then.
	earlier = slices.Concat(earlier, clusters)
	for _, s := range subjects {
		if !s.isPool() {
			continue
		}
		if s.before != nil && f.Source == Manifests {
			f.locate(ctx, s.before, earlier)
		}
		if s.object.Deleting {
			f.locate(ctx, s, earlier)
			continue
		}
		f.locate(ctx, s, clusters)
		if s.Err != nil && f.Source == Manifests && s.before != nil && s.before.Resource != nil {
			// The provider has filled the cluster in, and keeps it when the reference finds none.
			s.keepResolved(s.before.object.Spec)
			f.locate(ctx, s, clusters)
		}
	}
}

func (f *forecaster) locate(ctx context.Context, s *subject, clusters []*subject) {
	s.Err = s.resolve(clusters)
	if s.Err != nil {
		return
	}
	// A deleted object that names nothing would pass for gone.
	o := s.object
	o.Deleting = false
	out := f.engine(s, f.reads, locator{}, &virtualClock{f.Now}).Pass(ctx, o)
	if out.Target != nil {
		s.Resource, s.identity = out.Target, f.identityOf(ctx, out.Target)
		return
	}

	lacksProject := s.project == "" && s.object.Spec.AtCreation().Text("project") == ""
	switch config := connection.RefOf(s.Managed); {
	case lacksProject && f.ForbiddenConfigs[config]:
		s.Err = fmt.Errorf("you may not read the project of %s; have that allowed, or give --project", config)
	case lacksProject:
		s.Err = fmt.Errorf("%w (--project gives a default project)", out.Err)
	default:
		s.Err = out.Err
	}
}

// identityOf spells a resource's project by its ID, so that two objects of one resource
// are seen to be that even if one has the project's number.
func (f *forecaster) identityOf(ctx context.Context, resource gke.Name) gke.Name {
	number := resource.InCluster().Project
	if !gke.IsProjectNumber(number) {
		return resource
	}
	if f.projectIDs[number] == "" {
		// If this read fails, so does the object's own.
		if cluster, err := f.reads.Cluster(ctx, resource.InCluster(), anyAge); err == nil {
			f.projectIDs[number] = gke.ProjectID(cluster.JSON)
		}
	}
	if f.projectIDs[number] == "" {
		return resource
	}
	return gke.InProject(resource, f.projectIDs[number])
}

// findOwners lists the objects that may write to each resource, in the order in which they came to it.
func (f *forecaster) findOwners(subjects []*subject) {
	const hasClaim, wasThere, isNew = 0, 1, 2
	seniority := func(s *subject) int {
		switch {
		case s.object.Annotations[shared.AnnotationClaim] != "":
			return hasClaim
		case f.isNew(s):
			return isNew
		}
		return wasThere
	}
	for _, s := range subjects {
		if s.identity != nil && s.writes() {
			f.owners[s.identity] = append(f.owners[s.identity], s)
		}
	}
	for _, owners := range f.owners {
		slices.SortStableFunc(owners, func(a, b *subject) int { return seniority(a) - seniority(b) })
	}
}
