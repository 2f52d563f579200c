package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// This file has the scripts for a Cluster together with the NodePools of its pools.

var (
	editClusterZones = forKind(true, named("edit the zones"))
	deleteCluster    = forKind(true, named("delete"))

	prune = &action{name: "prune the Cluster and its NodePools", do: func(w *world, _ *object, n int) {
		all := slices.Clone(w.objects)
		if n%2 == 0 {
			slices.Reverse(all)
		}
		for _, o := range all {
			deleteObject(w, o, n)
			w.run(time.Now().Add(choose(n/2, 0, 6*time.Second, 12*time.Second)), never)
		}
	}}
	keepCluster = forKind(true, &action{name: "only observe", do: edit(func(m *judge.Manifest, _ int) {
		m.Create, m.Update, m.Delete = false, false, false
	})})

	// clusterOpenings set a Cluster against its NodePools.
	clusterOpenings = [][]*action{{editClusterZones}, {editClusterZones}, {deleteCluster}, {prune}, {prune, keepCluster}}

	// clusterDeck lists an action as often as it is to be drawn.
	clusterDeck = []*action{
		editClusterZones, editClusterZones, editClusterZones, deleteCluster, prune, keepCluster,
		named("edit the budget"), named("edit the budget"), named("edit the protection"), named("edit the protection"), named("edit the protection"),
		named("edit the policies"), named("edit a label"), named("pause or resume"), named("delete"),
		named("rename"), named("kubectl replace"), named("restore from a backup"),
		forKind(false, named("edit the machine type")), forKind(false, named("edit nodeCount")), forKind(false, named("edit maxPodsPerNode")),
		forKind(false, named("the autoscaler acts")),
		named("requests go wrong"), named("the provider restarts"), named("the provider dies at its next write"),
	}
)

// forKind turns an action to a Cluster or to a NodePool, whichever object was drawn for it.
func forKind(isCluster bool, a *action) *action {
	name := a.name + ", of a NodePool"
	if isCluster {
		name = a.name + ", of the Cluster"
	}
	return &action{name: name, do: func(w *world, drawn *object, n int) {
		candidates := append([]*object{drawn}, w.objects...)
		if at := slices.IndexFunc(candidates, func(o *object) bool { return o.IsCluster == isCluster }); at >= 0 {
			a.do(w, candidates[at], n)
		}
	}}
}

// drawClusterWithPools draws a script that begins with a Cluster and two NodePools, whose pools have the cluster's zones.
func drawClusterWithPools(r *rand.Rand) script {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	common := judge.Manifest{Account: judge.Admin, Location: judge.HostCluster.Location, Create: true, Update: true, Delete: true}
	s := script{
		first:    common,
		settings: gkesim.Settings{OperationDuration: 8 * time.Second, StatusTrails: oneIn(3), ChangeAtStart: oneIn(3), SerialOperations: oneIn(4)},
	}
	s.first.IsCluster, s.first.ExternalName, s.first.Protected = true, judge.HostCluster.Cluster, oneIn(2)
	for _, name := range []string{"web", "batch"} {
		pool := common
		pool.ExternalName, pool.Pods, pool.Replace, pool.Protected = name, 32, true, oneIn(3)
		pool.NodeCount, pool.MaxNodes, pool.Budget = 1+r.IntN(2), choose(r.IntN(2), 0, 9), choose(r.IntN(5), "0", "2", "4", "", "")
		s.pools = append(s.pools, pool)
	}

	for _, a := range clusterOpenings[r.IntN(len(clusterOpenings))] {
		s.steps = append(s.steps, drawStep(r, []*action{a}))
	}
	for range 1 + r.IntN(5) {
		s.steps = slices.Insert(s.steps, r.IntN(len(s.steps)+1), drawStep(r, clusterDeck))
	}
	return s
}
