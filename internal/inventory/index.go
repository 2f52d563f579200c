package inventory

import (
	"cmp"
	"path"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/observe"
)

// An Index names, for each resource, an object that the control plane has for it. An
// object that has not found its resource yet may be filed under part of a name.
type Index map[gke.Name]string

// NewIndex files each object under every name of its resource.
func NewIndex(objects []shared.Managed) Index {
	index := Index{}
	for _, mg := range objects {
		place := path.Join(mg.GetNamespace(), mg.GetName())
		_, isPool := mg.(shared.NodePool)
		for _, name := range namesOf(mg) {
			if isPool {
				index[name] = "NodePool " + place
				continue
			}
			index[name] = "Cluster " + place
			if describesDefaultPool(mg) {
				index[name.InCluster().Pool(observe.DefaultPool)] = "the default pool of Cluster " + place
			}
		}
	}
	return index
}

// namesOf returns at least one name, which may be partial.
func namesOf(mg shared.Managed) []gke.Name {
	if pinned := objectindex.PinnedNames(mg); len(pinned) > 0 {
		return pinned
	}
	return []gke.Name{object.NamingOf(mg).Partial()}
}

// describesDefaultPool reports whether a NodePool for that pool would take it from the Cluster.
func describesDefaultPool(cluster shared.Managed) bool {
	spec, _, err := object.Parameters(cluster)
	return err == nil && (spec["nodeConfig"] != nil || spec["nodeVersion"] != nil)
}

// ObjectFor returns the object that stands for a resource, or "". One that leaves the
// project to its ProviderConfig counts, as a second object would only conflict with it.
func (index Index) ObjectFor(name gke.Name) string {
	anyProject := name.InCluster()
	anyProject.Project = ""
	if name.PoolID() == "" {
		return cmp.Or(index[name], index[anyProject])
	}
	return cmp.Or(index[name], index[anyProject.Pool(name.PoolID())])
}
