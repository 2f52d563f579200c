package plan

import (
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
)

// The rows that tell what kind of pool it is.
var (
	rowMachineType = poolRow("nodeConfig.machineType")
	rowTopology    = poolRow("placementPolicy.tpuTopology")
	rowFlexStart   = poolRow("nodeConfig.flexStart")
	rowQueued      = poolRow("queuedProvisioning.enabled")
)

// labelTPUPoolType is the resource label with which GKE tells the two kinds of TPU pool apart.
const labelTPUPoolType = "goog-gke-tpu-node-pool-type"

func machineOf(pool fields.Doc) machines.Type { return machines.Of(pool.Text(rowMachineType.APIPath)) }

// sliceHosts returns how many nodes a multi-host TPU slice has, and 0 for any other pool.
func sliceHosts(pool fields.Doc) int64 {
	return machineOf(pool).SliceHosts(pool.Text(rowTopology.APIPath))
}

// isSlice reports whether a live pool is a multi-host TPU slice. GKE's label
// tells even where the topology is only in a placement policy.
func isSlice(pool fields.Doc) bool {
	return sliceHosts(pool) > 0 || pool.Object(rowResourceLabels.APIPath)[labelTPUPoolType] == "multi-host"
}

// startsEmpty reports whether a pool is a flex-start or a queued one. Such a pool gets
// nodes only from its autoscaler, and only once pods or requests wait for them.
func startsEmpty(pool fields.Doc) bool {
	return pool.Flag(rowFlexStart.APIPath) || pool.Flag(rowQueued.APIPath)
}

// sizedByKind reports whether a pool's kind decides the size that it is created with.
func sizedByKind(pool fields.Doc) bool { return startsEmpty(pool) || sliceHosts(pool) > 0 }

// sizeToTakeOver returns the nodes in each zone with which a pool is created to take over from so many nodes.
func sizeToTakeOver(nodes int64, pool fields.Doc) float64 {
	switch hosts := sliceHosts(pool); {
	case startsEmpty(pool), nodes == 0:
		return 0
	case hosts > 0:
		return float64(hosts)
	}
	return share(nodes, pool)
}
