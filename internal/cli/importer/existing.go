package importer

import (
	"cmp"
	"path"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/observe"
)

// existing names, for each resource, an object that the control plane has for it. An
// object that has not found its resource yet may be filed under part of a name.
type existing map[gke.Name]string

func indexExisting(objects []shared.Managed) existing {
	index := existing{}
	for _, mg := range objects {
		place := path.Join(mg.GetNamespace(), mg.GetName())
		name := object.NamingOf(mg).Partial()
		if pinned := objectindex.PinnedNames(mg); len(pinned) > 0 {
			name = pinned[0]
		}
		if _, isPool := mg.(shared.NodePool); isPool {
			index[name] = "NodePool " + place
			continue
		}
		index[name] = "Cluster " + place
		if describesDefaultPool(mg) {
			index[name.InCluster().Pool(observe.DefaultPool)] = "the default pool of Cluster " + place
		}
	}
	return index
}

// describesDefaultPool reports whether a NodePool for that pool would take it from the Cluster.
func describesDefaultPool(cluster shared.Managed) bool {
	spec, _, err := object.Parameters(cluster)
	return err == nil && (spec["nodeConfig"] != nil || spec["nodeVersion"] != nil)
}

// objectFor returns the object that stands for a resource, or "". One that leaves the
// project to its ProviderConfig counts, as a second object would only conflict with it.
func (e existing) objectFor(name gke.Name) string {
	anyProject := name.InCluster()
	anyProject.Project = ""
	if name.PoolID() == "" {
		return cmp.Or(e[name], e[anyProject])
	}
	return cmp.Or(e[name], e[anyProject.Pool(name.PoolID())])
}
