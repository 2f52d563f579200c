package report

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/workload"
)

// workloadsInBlock is how many impacts the details of an object list. The JSON has all.
const workloadsInBlock = 20

// addWorkloads lists impacts, which come gravest first.
func (b *block) addWorkloads(impacts []workload.Impact) {
	for _, impact := range impacts[:min(len(impacts), workloadsInBlock)] {
		label := fmt.Sprintf("%s %s (%s): ", impact.Effect, impact.Workload, text.Count(impact.Pods, "pod"))
		b.add(impact.Effect.Holds(), label, impact.Why)
		b.add(false, "  Cure: ", impact.Cure)
	}
	if more := len(impacts) - workloadsInBlock; more > 0 {
		b.add(false, "", fmt.Sprintf("... and %d more; -o json lists all", more))
	}
}

// suffering returns a function that names an object's workloads which suffer an effect.
func suffering(effect workload.Effect) func(*forecast.Object) []string {
	return func(o *forecast.Object) (names []string) {
		for _, impact := range o.Workloads {
			if impact.Effect != effect {
				continue
			}
			name := impact.Workload.String()
			if len(impact.Rivals) > 0 {
				name += " or " + text.Count(len(impact.Rivals), "other")
			}
			names = append(names, name)
		}
		return names
	}
}

func awaitedWithoutEnd(o *forecast.Object) (names []string) {
	for _, w := range o.EndlessWaits() {
		names = append(names, w.String())
	}
	return names
}

// workloadNames returns the workloads that namesIn gives for the objects, each once. Those of several clusters are told apart.
func workloadNames(objects []*forecast.Object, namesIn func(*forecast.Object) []string) []string {
	var names, qualified []string
	seen, clusters := map[string]bool{}, map[string]bool{}
	for _, o := range objects {
		for _, name := range namesIn(o) {
			cluster := o.Resource.InCluster()
			clusters[cluster.String()] = true
			if id := cluster.String() + " " + name; !seen[id] {
				seen[id] = true
				names, qualified = append(names, name), append(qualified, name+" in "+cluster.Cluster)
			}
		}
	}
	if len(clusters) > 1 {
		return qualified
	}
	return names
}

type impactJSON struct {
	Workload string          `json:"workload"`
	Rivals   []string        `json:"rivals,omitempty"`
	Pods     int             `json:"pods"`
	Effect   workload.Effect `json:"effect"`
	Why      string          `json:"why"`
	Cure     string          `json:"cure,omitempty"`
	Pools    []string        `json:"pools"`
}

func impactsJSON(impacts []workload.Impact) []impactJSON {
	all := []impactJSON{}
	for _, i := range impacts {
		j := impactJSON{Workload: i.Workload.String(), Pods: i.Pods, Effect: i.Effect, Why: i.Why, Cure: i.Cure, Pools: slices.Clone(i.Pools)}
		for _, rival := range i.Rivals {
			j.Rivals = append(j.Rivals, rival.String())
		}
		all = append(all, j)
	}
	return all
}
