package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Fit judges a change as GKE would make it. These are the parts of a Why that the provider's own drain makes untrue.
const (
	// gkesPatience ends the Why of a budget that GKE would override.
	gkesPatience = ", and GKE waits an hour at most"
	allOnOneNode = "has all its replicas on one node, and no PodDisruptionBudget"
)

// UnderOwnDrain returns the impacts of a change whose pods the provider moves itself. It
// overrides no PodDisruptionBudget, and takes the replicas of a workload one after another.
func UnderOwnDrain(impacts []Impact) []Impact {
	var adjusted []Impact
	for _, impact := range impacts {
		if impact.Why == allOnOneNode {
			continue
		}
		if why, waitsForBudget := strings.CutSuffix(impact.Why, gkesPatience); waitsForBudget || impact.Effect == Blocked {
			impact.Effect, impact.Why = Awaited, why
		}
		adjusted = append(adjusted, impact)
	}
	slices.SortStableFunc(adjusted, CompareImpacts)
	return adjusted
}

// WithNodesReleased returns the cluster as it is once the provider has taken its drain's taints and cordons off a pool.
func (s *Summary) WithNodesReleased(pool string) *Summary {
	released := *s
	released.Nodes = slices.Clone(s.Nodes)
	for i := range released.Nodes {
		n := &released.Nodes[i]
		if n.Pool == pool {
			n.Taints = slices.DeleteFunc(slices.Clone(n.Taints), func(t corev1.Taint) bool { return t.Key == KeyDrain })
			n.Cordoned, n.IsCordonOurs = n.Cordoned && !n.IsCordonOurs, false
		}
	}
	return &released
}
