package conformance

import (
	"fmt"
	"net/http"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

// storyProbe is the story of make demo, told by the engine alone.
func storyProbe() probe {
	return probe{"story", []Question{
		{"storyCreate", "The provider creates an autoscaled pool with one request, and then sees no difference."},
		{"storyGrow", "When the pool grows, status follows and the provider sends nothing."},
		{"storyLimits", "An edit of the autoscaler's limits takes one request, and leaves the size alone."},
		{"storyDrift", "A machine type that was changed by hand is reported and put back, at the same size."},
		{"storyRevert", "Reverting an edit in mid-roll cancels it and rolls it back, at the same size."},
		{"storyDelete", "Deleting the object deletes the pool."},
	}, story}
}

func story(t *trial) {
	const machineType = "nodeConfig.machineType"
	o := t.newObject("story", 1, doc{"autoscaling.minNodeCount": 1.0, "autoscaling.maxNodeCount": rollNodes + 1.0, "maxPodsPerNode": 32.0})
	// check compares GKE, status and the provider's writes with what the step should leave.
	check := func(id string, alsoHolds bool, nodes int64, writes ...fields.Method) {
		sent, size, machine := o.writes(), t.size(o.path), t.get(o.path).Text("config.machineType")
		var shown int64
		if c := o.status.Capacity; c != nil && c.Nodes != nil {
			shown = *c.Nodes
		}
		t.answer(id, alsoHolds && sent == fmt.Sprint(writes) && size == nodes && shown == nodes && machine == smallest,
			"It sent %s. GKE has %d of %s, and status says %d.", sent, size, machine, shown)
	}

	o.until(o.inSync)
	check("storyCreate", true, 1, fields.CreateNodePool)

	// The run has no workload for the autoscaler to answer, so it grows the pool itself.
	t.do(http.MethodPost, o.path+":setSize", doc{"nodeCount": rollNodes})
	o.until(o.inSync)
	check("storyGrow", true, rollNodes)

	// The new minimum keeps the real autoscaler from taking the empty nodes away.
	o.edit(doc{"autoscaling.minNodeCount": float64(rollNodes), "autoscaling.maxNodeCount": float64(rollNodes)})
	o.until(o.inSync)
	check("storyLimits", t.get(o.path).Number("autoscaling.maxNodeCount") == rollNodes, rollNodes, fields.SetNodePoolAutoscaling)

	t.do(http.MethodPut, o.path, doc{"machineType": nextUp})
	reported := false
	o.until(func() bool {
		drift := o.status.Drift
		reported = reported || (drift != nil && len(drift.Fields) == 1 && drift.Fields[0].Path == machineType)
		return o.inSync()
	})
	check("storyDrift", reported, rollNodes, fields.UpdateNodePool)

	o.edit(doc{machineType: nextUp})
	o.until(func() bool {
		t.need(!o.inSync(), "the roll ended before its first node was seen done")
		roll := o.status.Roll
		return roll != nil && roll.State == shared.RollRunning && roll.NodesDone > 0
	})
	o.edit(doc{machineType: smallest})
	o.until(o.inSync)
	check("storyRevert", true, rollNodes, fields.UpdateNodePool, fields.CancelOperation, fields.RollbackNodePool)

	o.stored.Deleting = true
	o.until(func() bool { return o.last.Gone })
	_, exists := t.served(t.Endpoints.Container + o.path)
	t.answer("storyDelete", !exists, "It sent %s. GKE still has the pool: %t.", o.writes(), exists)
}
