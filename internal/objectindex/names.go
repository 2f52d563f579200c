package objectindex

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
)

// Records returns mg's records, and whether they are its own and not a copy's.
func Records(mg shared.Managed) (_ journal.Records, own bool) {
	return journal.Own(string(mg.GetUID()), mg.GetAnnotations(), *mg.SharedStatus(), mg.ObservedID())
}

// Journal returns mg's own journal, which is empty if it cannot be read.
func Journal(mg shared.Managed) (j journal.Journal) {
	if records, own := Records(mg); own {
		j, _ = journal.Parse(records[shared.AnnotationJournal])
	}
	return j
}

// History returns mg's own history, with the entries that its status has yet to show.
func History(mg shared.Managed) history.Outbox {
	records, own := Records(mg)
	if !own {
		// They came with a copy of another object.
		records = nil
	}
	return history.Open(records[shared.AnnotationHistory], mg.SharedStatus().History)
}

// Unfinished returns the pools of a replacement that is under way, and says what mg would leave behind.
func Unfinished(mg shared.Managed) (pools []gke.PoolName, what string) {
	pin, pinned := Pin(mg)
	pool, ok := mg.(shared.NodePool)
	if !ok || !pinned || pool.SharedPoolStatus().PoolName == "" {
		return nil, ""
	}
	status := pool.SharedPoolStatus()
	names := []string{status.PoolName}
	if r := status.Replacement; r != nil && r.Successor != "" && r.Successor != status.PoolName {
		names = append(names, r.Successor)
	}
	for _, name := range names {
		pools = append(pools, pin.ClusterName.Pool(name))
	}
	return pools, plan.Unfinished(names, Journal(mg))
}

// Pin returns the pool that mg is pinned to, under its external name.
func Pin(mg shared.Managed) (gke.PoolName, bool) {
	records, _ := Records(mg)
	text := records[shared.AnnotationPool]
	if text == "" {
		return gke.PoolName{}, false
	}
	pin, err := gke.ParsePoolName(text)
	return pin, err == nil
}

// PinnedPools returns mg's pin, then the real names that a replacement gave it.
func PinnedPools(mg shared.Managed) []gke.PoolName {
	pin, ok := Pin(mg)
	pool, isPool := mg.(shared.NodePool)
	if !ok || !isPool {
		return nil
	}
	status := pool.SharedPoolStatus()
	realNames := []string{status.PoolName}
	if status.Replacement != nil {
		realNames = append(realNames, status.Replacement.Successor)
	}
	pools := []gke.PoolName{pin}
	for _, name := range realNames {
		if backing := pin.ClusterName.Pool(name); name != "" && !slices.Contains(pools, backing) {
			pools = append(pools, backing)
		}
	}
	return pools
}

// PinnedNames returns every name of the resource that an object of either kind is pinned to:
// the pin, the real names of a replaced pool, and all those again under the project's ID if
// the pin has the project's number.
func PinnedNames(mg shared.Managed) []gke.Name {
	var names []gke.Name
	for _, pool := range PinnedPools(mg) {
		names = append(names, pool)
	}
	records, _ := Records(mg)
	if pin := records[shared.AnnotationCluster]; pin != "" {
		if cluster, err := gke.ParseClusterName(pin); err == nil {
			names = append(names, cluster)
		}
	}
	if len(names) == 0 || !gke.IsProjectNumber(names[0].InCluster().Project) {
		return names
	}
	if memory, _ := journal.ParseMemory(records[shared.AnnotationMemory]); memory.ProjectID != "" {
		for _, name := range names {
			names = append(names, gke.InProject(name, memory.ProjectID))
		}
	}
	return names
}

// ClusterOf returns the full name of the cluster that an object of either kind is pinned to, or
// in, with the project's ID if that is known. It returns "" for an object that has no pin.
func ClusterOf(mg shared.Managed) string {
	names := PinnedNames(mg)
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1].InCluster().String()
}

// ClusterKey finds the objects for which ClusterOf gives a name.
func ClusterKey(cluster string) string { return "in/" + cluster }

// indexKeys files an object under its resources, and under its cluster.
func indexKeys(obj client.Object) []string {
	mg, ok := obj.(shared.Managed)
	if !ok {
		return nil
	}
	keys := resourceKeys(mg)
	if cluster := ClusterOf(mg); cluster != "" {
		keys = append(keys, ClusterKey(cluster))
	}
	return keys
}

// resourceKeys returns the keys of the resources that an object is known to mean. It never
// guesses, as a match refuses another object. Only a SeekerKey promises less.
func resourceKeys(mg shared.Managed) []string {
	var keys []string
	if _, own := Records(mg); own {
		for _, name := range PinnedNames(mg) {
			keys = append(keys, name.String())
		}
	}
	if len(keys) > 0 && mg.ObservedID() != "" {
		return keys
	}
	named := object.NamingOf(mg).Partial()
	if len(keys) == 0 {
		keys = append(keys, namedKey(mg, named))
	}
	return append(keys, SeekerKey(named))
}

// SeekerKey finds the objects that have yet to find their resource, and whose external name
// is the last part of name. They may mean a namesake anywhere else.
func SeekerKey(name gke.Name) string {
	return "seeks/" + cmp.Or(name.PoolID(), name.InCluster().Cluster)
}

// NamedKey is equal for two specs that name the same resource. Two that leave the project
// to their ProviderConfig must have the same ProviderConfig too.
func NamedKey(mg shared.Managed) string { return namedKey(mg, object.NamingOf(mg).Partial()) }

func namedKey(mg shared.Managed, named gke.Name) string {
	if named.InCluster().Project == "" {
		named = gke.InProject(named, connection.RefOf(mg).String())
	}
	return named.String()
}
