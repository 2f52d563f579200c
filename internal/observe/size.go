package observe

import (
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/gke"
)

// A Size is the number of nodes that a pool aims for in each zone. It is nil if any of them is unknown.
type Size map[string]int64

// SizeOf returns a pool's size. It leaves out the second set of nodes of a blue-green upgrade.
func SizeOf(pool *gke.Pool, sizes map[gke.GroupName]gke.GroupSize) Size {
	groups := pool.Groups
	if len(pool.BlueGroups) > 0 {
		groups = pool.BlueGroups
	}
	if len(groups) == 0 {
		return nil
	}
	size := make(Size, len(groups))
	for _, group := range groups {
		nodes, known := sizes[group]
		if !known {
			return nil
		}
		size[group.Zone] += nodes.Target
	}
	return size
}

// SizeOf returns the size of one of the snapshot's pools.
func (s Snapshot) SizeOf(pool *gke.Pool) Size { return SizeOf(pool, s.Sizes) }

// RunningNodes counts the machines of a pool that are up.
func (s Snapshot) RunningNodes(pool *gke.Pool) int64 {
	var nodes int64
	for _, group := range pool.Groups {
		nodes += s.Sizes[group].Running
	}
	return nodes
}

// Total returns the nodes in all zones, or budget.UnknownSize.
func (s Size) Total() int64 {
	if s == nil {
		return budget.UnknownSize
	}
	var total int64
	for _, nodes := range s {
		total += nodes
	}
	return total
}

// LargestZone returns the most nodes that any one zone has. The size must be known.
func (s Size) LargestZone() int64 { return slices.Max(slices.Collect(maps.Values(s))) }

// Gap returns how many nodes must be added, and how many removed, for each zone to have perZone nodes.
func (s Size) Gap(perZone int64) (add, remove int64) {
	for _, nodes := range s {
		add += max(perZone-nodes, 0)
		remove += max(nodes-perZone, 0)
	}
	return add, remove
}

// Outside returns how many nodes are in none of the zones.
func (s Size) Outside(zones []string) int64 {
	var outside int64
	for zone, nodes := range s {
		if !slices.ContainsFunc(zones, func(z string) bool { return strings.EqualFold(z, zone) }) {
			outside += nodes
		}
	}
	return outside
}
