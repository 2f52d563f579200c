package forecast

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

// A mixedPool has Nodes of another machine type than its own, as after a roll that stopped part-way.
// The engine of a dry run sees no Nodes, so its capacity takes every node to be of the pool's type.
type mixedPool struct {
	// own is the size of the pool's machine type, and others has the size of each Node of another type.
	own    gke.Machine
	others []gke.Machine
}

// mixedPools returns the pools that are mixed today, by name. A Node whose size is unknown counts as one of its pool's type.
func (o *outlook) mixedPools(ctx context.Context) map[string]mixedPool {
	pools := map[string]workload.Pool{}
	for _, pool := range o.today {
		pools[pool.Name] = pool
	}
	mixed := map[string]mixedPool{}
	for _, node := range o.summary.Nodes {
		pool, isKnown := pools[node.Pool]
		machineType := node.Labels[corev1.LabelInstanceTypeStable]
		if !isKnown || machineType == "" || strings.EqualFold(machineType, pool.MachineType()) {
			continue
		}
		machine, err := o.live.Machine(ctx, o.cluster.Project, node.Zone, machineType)
		if err == nil {
			mixed[pool.Name] = mixedPool{own: pool.Machine, others: append(mixed[pool.Name].others, machine)}
		}
	}
	return mixed
}

// correct gives the Nodes of other types their own sizes in a capacity of the pool, which may be nil.
func (m mixedPool) correct(capacity *Capacity) {
	if capacity == nil {
		return
	}
	for _, other := range m.others[:min(int64(len(m.others)), capacity.Nodes)] {
		capacity.CPUs += other.CPUs - m.own.CPUs
		capacity.MemoryBytes += (other.MemoryMiB - m.own.MemoryMiB) * bytesPerMiB
	}
}

const bytesPerMiB = 1 << 20

// correctCapacities corrects the result's capacities by the Nodes. A pool stays mixed unless a call rebuilds its nodes.
func (r *dryRun) correctCapacities() {
	if today := r.livePlan.Pool; today != nil {
		r.mixedPools[today.Name].correct(r.result.Before)
	}
	if final := r.lastPlan.Pool; final != nil && !r.overlay.rebuiltPools[final.Name] && !r.finishedRoll() {
		r.mixedPools[final.Name].correct(r.result.After)
	}
}

// finishedRoll reports whether a roll that GKE has under way was taken as finished.
func (r *dryRun) finishedRoll() bool {
	return r.skippedRunningWork && r.livePlan.Status == gke.StatusReconciling
}
