package conformance

import (
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

func autoscalerProbe() probe {
	return probe{"autoscaler", []Question{{"autoscalerRewritesCount", "The autoscaler leaves initialNodeCount alone."}}, scaleDown}
}

// size asks Compute how many nodes a pool aims for.
func (t *trial) size(pool string) (nodes int64) {
	groups := fields.AsStrings(t.get(pool).Get("instanceGroupUrls"))
	t.need(len(groups) > 0, "the pool names no instance group")
	for _, link := range groups {
		// Only the path is GKE's to choose: the token goes to our own endpoint.
		_, path, _ := strings.Cut(link, "/projects/")
		group, served := t.served(t.Endpoints.Compute + "projects/" + path)
		t.need(served, "Compute does not have the pool's instance group")
		nodes += int64(group.Number("targetSize"))
	}
	return nodes
}

// scaleDown needs no workload: the autoscaler removes an empty node by itself.
func scaleDown(t *trial) {
	pool := t.addPool(autoscaledPool, 1, doc{"autoscaling.enabled": true, "autoscaling.maxNodeCount": 1})
	polls := 0
	t.until(func() bool {
		polls++
		t.need(polls <= autoscalerPolls, "the autoscaler did not remove the empty node in %s", autoscalerPolls*t.Poll)
		return t.size(pool) == 0
	})
	// GKE would learn of the new size after Compute.
	for range enginePolls {
		t.fail(t.api.pause(t.ctx))
	}
	count := t.get(pool).Number("initialNodeCount")
	t.answer("autoscalerRewritesCount", count == 1, "After the pool shrank from 1 node to 0, it was %v.", count)
}

const autoscaledPool = "autoscaled"
