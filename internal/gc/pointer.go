package gc

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/controller/providerconfig"
	"github.com/providergke/provider-gke/internal/gke"
)

// A pointer is a pool that an object means, or may mean.
type pointer struct {
	from objectRef
	// pool is empty in the parts that are not known yet.
	pool   gke.PoolName
	pinned bool
}

func (p pointer) certain(e entry) bool { return p.pinned && e.answersTo(p.pool) }

func (p pointer) mayMean(e entry) bool {
	return mayBeSameCluster(p.pool.ClusterName, e.pool.ClusterName) && (p.pool.Pool == e.pool.Pool || p.pool.Pool == e.externalName)
}

// pointersOf errs on the side of too many: missing one could delete a pool
// whose object was just applied, is paused, or still waits for a reference.
func pointersOf(mg shared.NodePool) []pointer {
	var pointers []pointer
	pinned := pinnedPools(mg)
	for _, pool := range pinned {
		pointers = append(pointers, pointer{from: refOf(mg), pool: pool, pinned: true})
	}
	// A pin can have been copied from another object along with its manifest.
	named, referenced := namedPool(mg)
	if len(pinned) > 0 && named.Pool == pinned[0].Pool && mayBeSameCluster(named.ClusterName, pinned[0].ClusterName) {
		return pointers
	}
	if referenced {
		// The reference may yet resolve to another cluster.
		named.ClusterName = gke.ClusterName{}
	}
	return append(pointers, pointer{from: refOf(mg), pool: named})
}

// pinOf returns the pool that mg is pinned to, under its external name.
func pinOf(mg shared.NodePool) (gke.PoolName, bool) {
	text := mg.GetAnnotations()[shared.AnnotationPool]
	if text == "" {
		return gke.PoolName{}, false
	}
	pin, err := gke.ParsePoolName(text)
	return pin, err == nil
}

// pinnedPools returns mg's pin, then the real names that a replacement gave it.
func pinnedPools(mg shared.NodePool) []gke.PoolName {
	pin, ok := pinOf(mg)
	if !ok {
		return nil
	}
	status := mg.SharedPoolStatus()
	members := []string{status.PoolName}
	if status.Replacement != nil {
		members = append(members, status.Replacement.Successor)
	}
	pools := []gke.PoolName{pin}
	for _, name := range members {
		if member := pin.ClusterName.Pool(name); name != "" && !slices.Contains(pools, member) {
			pools = append(pools, member)
		}
	}
	return pools
}

// namedPool returns as much of a pool's name as mg's spec gives, and whether a
// reference supplies its cluster.
func namedPool(mg shared.NodePool) (pool gke.PoolName, referenced bool) {
	var spec struct {
		Project         string    `json:"project"`
		Location        string    `json:"location"`
		Cluster         string    `json:"cluster"`
		ClusterRef      *struct{} `json:"clusterRef"`
		ClusterSelector *struct{} `json:"clusterSelector"`
	}
	pool.Pool = fold(externalName(mg))
	forProvider, initProvider := mg.Parameters()
	// forProvider comes last, and so wins.
	for _, side := range []any{initProvider, forProvider} {
		if raw, err := json.Marshal(side); err != nil || json.Unmarshal(raw, &spec) != nil {
			return pool, false
		}
	}
	if full, err := gke.ParsePoolName(externalName(mg)); err == nil {
		return full, false
	}
	pool.ClusterName = gke.ClusterName{Project: fold(spec.Project), Location: fold(spec.Location), Cluster: fold(spec.Cluster)}
	if strings.Contains(spec.Cluster, "/") {
		// A path that does not parse leaves everything unknown.
		pool.ClusterName, _ = gke.ParseClusterName(spec.Cluster)
	}
	return pool, spec.ClusterRef != nil || spec.ClusterSelector != nil
}

func externalName(mg shared.NodePool) string { return cmp.Or(meta.GetExternalName(mg), mg.GetName()) }

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func mayBeSameCluster(a, b gke.ClusterName) bool {
	mayEqual := func(a, b string) bool { return a == b || a == "" || b == "" }
	// A project has a number as well as an ID, and either may be given.
	numeric := func(project string) bool { return strings.Trim(project, "0123456789") == "" }
	return mayEqual(a.Cluster, b.Cluster) && mayEqual(a.Location, b.Location) &&
		(mayEqual(a.Project, b.Project) || numeric(a.Project) != numeric(b.Project))
}

// indexKeys files an object under the pools that it is known to mean. Unlike
// pointersOf it never guesses, as a match refuses another object.
func indexKeys(obj client.Object) []string {
	mg, ok := obj.(shared.NodePool)
	if !ok {
		return nil
	}
	var keys []string
	for _, pool := range pinnedPools(mg) {
		keys = append(keys, pool.String())
	}
	if len(keys) > 0 {
		return keys
	}
	return []string{namedKey(mg)}
}

// namedKey is equal for two specs that name the same pool. Those that leave
// the project to their ProviderConfig must have that in common.
func namedKey(mg shared.NodePool) string {
	pool, _ := namedPool(mg)
	if pool.Project == "" {
		ref := providerconfig.RefOf(mg)
		pool.Project = ref.String()
	}
	return pool.String()
}
