package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
)

// locateAll finds out which resource in GKE each object names. Clusters go first, because pools refer to them.
func (f *forecaster) locateAll(ctx context.Context, objects []*trackedObject) {
	var clusters, baseClusters []*trackedObject
	for _, o := range objects {
		if o.isPool() {
			continue
		}
		if o.before != nil && f.Source == Manifests {
			f.locate(ctx, o.before, nil)
		}
		f.locate(ctx, o, nil)
		clusters = append(clusters, o)
		if o.before != nil && o.before.result.Resource != nil {
			baseClusters = append(baseClusters, o.before)
		}
	}
	// A pool of the base refers to the Clusters as they were in the base. Of two versions
	// of one Cluster, a reference takes the first in the list.
	baseClusters = slices.Concat(baseClusters, clusters)
	for _, o := range objects {
		if o.isPool() {
			f.locatePool(ctx, o, clusters, baseClusters)
		}
	}
}

func (f *forecaster) locatePool(ctx context.Context, pool *trackedObject, clusters, baseClusters []*trackedObject) {
	hasBaseManifest := pool.before != nil && f.Source == Manifests
	if hasBaseManifest {
		f.locate(ctx, pool.before, baseClusters)
	}
	if pool.state.Deleting {
		f.locate(ctx, pool, baseClusters)
		return
	}
	f.locate(ctx, pool, clusters)

	// The edit may have removed the Cluster that the pool refers to. The provider filled the
	// pool's cluster in earlier, and keeps that value when the reference finds nothing.
	wasLocatedBefore := hasBaseManifest && pool.before.result.Resource != nil
	if pool.result.Err != nil && wasLocatedBefore {
		pool.keepResolvedValues(pool.before.state.Spec)
		f.locate(ctx, pool, clusters)
	}
}

// locate sets an object's Resource and canonicalName, or else its Err. The engine names
// the resource, because the object's pin may overrule its spec.
func (f *forecaster) locate(ctx context.Context, o *trackedObject, clusters []*trackedObject) {
	o.result.Err = o.resolveReferences(clusters)
	if o.result.Err != nil {
		return
	}
	// The engine lets a deleted object go if it names no resource, which would hide the error.
	state := o.state
	state.Deleting = false
	out := f.newEngine(o, f.live, locatingHost{}, &virtualClock{f.Now}).Pass(ctx, state)
	if out.Target == nil {
		o.result.Err = f.explainLocateError(o, out.Err)
		return
	}
	o.result.Resource = out.Target
	o.canonicalName = f.canonicalNameOf(ctx, out.Target)
}

// A locatingHost ends a pass as soon as the engine has named the resource. The engine's next
// step is to ask for a conflicting owner, so an error from that question stops it there.
type locatingHost struct{ host }

var errLocated = errors.New("the resource has been named")

func (locatingHost) ConflictingOwner(context.Context, ...gke.Name) (string, error) {
	return "", errLocated
}

// explainLocateError adds the plugin's own remedy to the engine's error, if the object lacks a project.
func (f *forecaster) explainLocateError(o *trackedObject, err error) error {
	hasProject := o.defaultProject != "" || o.state.Spec.AtCreation().Text("project") != ""
	if hasProject {
		return err
	}
	if config := connection.RefOf(o.result.Managed); f.ForbiddenConfigs[config] {
		return fmt.Errorf("you may not read the project of %s; have that allowed, or give --project", config)
	}
	return fmt.Errorf("%w (--project gives a default project)", err)
}

// canonicalNameOf spells a resource's project by its ID. Otherwise two objects of one resource
// would not be seen to conflict if one of them gave the project's number.
func (f *forecaster) canonicalNameOf(ctx context.Context, resource gke.Name) gke.Name {
	project := resource.InCluster().Project
	if !gke.IsProjectNumber(project) {
		return resource
	}
	if f.projectIDs[project] == "" {
		// An error is not reported here. The object's own passes fail on the same read.
		if cluster, err := f.live.Cluster(ctx, resource.InCluster(), anyAge); err == nil {
			f.projectIDs[project] = gke.ProjectID(cluster.JSON)
		}
	}
	if f.projectIDs[project] == "" {
		return resource
	}
	return gke.InProject(resource, f.projectIDs[project])
}
