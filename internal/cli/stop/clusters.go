package stop

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/rollout"
)

// WorkOfUncoveredClusters returns the running operations of the Clusters that a scope leaves out
// although it covers some of their pools. Such an operation may be rebuilding those pools' nodes.
func WorkOfUncoveredClusters(scope Scope, all []shared.Managed) []Work {
	policy := rollout.Compile(scope.policy())
	hasCoveredPool := map[string]bool{}
	var uncovered []shared.Managed
	for _, mg := range all {
		_, isPool := mg.(shared.NodePool)
		isCovered := policy.Governs(mg.GetNamespace(), mg.GetLabels())
		switch cluster := objectindex.ClusterOf(mg); {
		case cluster == "":
		case isPool && isCovered:
			hasCoveredPool[cluster] = true
		case !isPool && !isCovered && objectindex.Journal(mg).Write != nil:
			uncovered = append(uncovered, mg)
		}
	}
	uncovered = slices.DeleteFunc(uncovered, func(mg shared.Managed) bool { return !hasCoveredPool[objectindex.ClusterOf(mg)] })
	// A Cluster's roll is of its own default pool, which the scope does not cover.
	return slices.DeleteFunc(Assess(uncovered, ""), func(w Work) bool { return w.Outcome != Unstoppable })
}
