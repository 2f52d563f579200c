package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/machines"
	"github.com/providergke/provider-gke/internal/manifest"
)

// sizeCall resizes a pool. GKE keeps the last size asked for in initialNodeCount.
var sizeCall = &fields.Call{
	Name: "size", Method: fields.SetNodePoolSize,
	Sends: []fields.Send{{From: rowInitialNodeCount.APIPath, To: "nodeCount", Always: true}},
}

// A size is a pool's target size in each zone; nil if any of it is unknown.
type size map[string]int64

// sizeOf leaves out the second set of nodes of a blue-green upgrade.
func sizeOf(pool *gke.Pool, sizes map[gke.GroupName]gke.GroupSize) size {
	groups := pool.Groups
	if len(pool.BlueGroups) > 0 {
		groups = pool.BlueGroups
	}
	if len(groups) == 0 {
		return nil
	}
	s := make(size, len(groups))
	for _, g := range groups {
		n, known := sizes[g]
		if !known {
			return nil
		}
		s[g.Zone] += n.Target
	}
	return s
}

func (in PoolInput) sizeOf(pool *gke.Pool) size { return sizeOf(pool, in.Sizes) }

// running counts the machines of a pool that are up.
func (in PoolInput) running(pool *gke.Pool) (nodes int64) {
	for _, g := range pool.Groups {
		nodes += in.Sizes[g].Running
	}
	return nodes
}

// ceiling is the most nodes that a pool's autoscaler allows.
func ceiling(pool fields.Doc) int64 {
	zones := float64(max(len(pool.Items(rowNodeLocations.APIPath)), 1))
	return int64(cmp.Or(pool.Number(rowTotalMaxNodes.APIPath), zones*pool.Number(rowMaxNodes.APIPath)))
}

func (s size) total() int64 {
	if s == nil {
		return budget.UnknownSize
	}
	var sum int64
	for _, n := range s {
		sum += n
	}
	return sum
}

func (s size) largestZone() int64 { return slices.Max(slices.Collect(maps.Values(s))) }

// gap returns the nodes to add and to remove for perZone nodes in each zone.
func (s size) gap(perZone int64) (add, remove int64) {
	for _, n := range s {
		add, remove = add+max(perZone-n, 0), remove+max(n-perZone, 0)
	}
	return add, remove
}

// outside returns the nodes that are in none of the zones.
func (s size) outside(zones []string) int64 {
	var sum int64
	for zone, n := range s {
		if !slices.ContainsFunc(zones, func(z string) bool { return strings.EqualFold(z, zone) }) {
			sum += n
		}
	}
	return sum
}

// perZone is one number if the zones agree, and each zone's otherwise.
func (s size) perZone() any {
	counts := slices.Collect(maps.Values(s))
	if slices.Min(counts) == slices.Max(counts) {
		return float64(counts[0])
	}
	var parts []string
	for _, zone := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, fmt.Sprintf("%s=%d", zone, s[zone]))
	}
	return strings.Join(parts, ", ")
}

// sizeOwner applies the first law: where an autoscaler is on or wanted, the
// size is its business, whatever nodeCount says.
func (p poolPlan) sizeOwner() (shared.SizeOwner, error) {
	in, s := p.in, p.Sides
	on := autoscaled(s.Live)
	if len(in.Members) > 1 && !in.autoscalingRemoved() {
		// Without its records, only the successor shows that we stopped the old pool's autoscaler.
		successor, err := in.Members[1].Doc()
		if err != nil {
			return "", err
		}
		on = on || autoscaled(successor)
	}
	switch {
	case on || p.Journal.AutoscalerStopped || s.Spec[rowAutoscaling.Path] != nil:
		return shared.SizeOwnerAutoscaler, nil
	case s.Spec[rowNodeCount.Path] != nil && !s.Spec.Flag(rowIgnoreNodeCount.Path):
		return shared.SizeOwnerSpec, nil
	}
	return shared.SizeOwnerNone, nil
}

// autoscalingRemoved reports whether the user has taken autoscaling out of the spec.
func (in PoolInput) autoscalingRemoved() bool {
	return in.ManagedFields.Has(rowAutoscaling.Path) && in.Spec.AtCreation()[rowAutoscaling.Path] == nil
}

func autoscaled(pool fields.Doc) bool {
	return pool.Object(rowAutoscaling.APIPath).Flag(rowAutoscaling.Switch)
}

// sizeChange compares nodeCount with the live size. Without the instance groups
// it falls back on the last size that anyone asked GKE for.
func sizeChange(s fields.Sides, live size) Changes {
	wanted, asked := s.Spec.Number(rowNodeCount.Path), s.Live.Number(rowInitialNodeCount.APIPath)
	row := &fields.Field{Name: rowNodeCount.Name, Path: rowNodeCount.Path, APIPath: rowInitialNodeCount.APIPath, Type: fields.Int, Effect: fields.InPlace, Call: sizeCall}
	c := manifest.Set(row, wanted, asked)
	// The autoscaler may have left the pool far above the last size asked for.
	shrinks := true
	if live != nil {
		_, remove := live.gap(int64(wanted))
		c.Live, shrinks = live.perZone(), remove > 0
	}
	if shrinks {
		row.Reason = fields.ReasonResize
	}
	// The size of a TPU slice changes only with its topology, and so arrives with a new pool.
	if c.Live == c.Wanted || (sliceHosts(s.Live) > 0 && isOtherSlice(s, wanted)) {
		return nil
	}
	return Changes{{Change: c}}
}

// isOtherSlice reports whether the spec asks for a TPU slice of so many nodes, and the live slice is not one.
func isOtherSlice(s fields.Sides, nodes float64) bool {
	machine := cmp.Or(s.Spec.Text(rowMachineType.Path), s.Live.Text(rowMachineType.APIPath))
	shape := cmp.Or(s.Spec.Text(rowTopology.Path), s.Live.Text(rowTopology.APIPath))
	hosts := machines.Of(machine).SliceHosts(shape)
	return hosts != sliceHosts(s.Live) && (hosts == 0 || float64(hosts) == nodes)
}

// startingSize is the nodes per zone that a new pool gets. GKE does not grow a
// pool to its minimum by itself.
func startingSize(spec manifest.Spec, clusterZones int) float64 {
	for _, doc := range []fields.Doc{spec.For, spec.Init} {
		for _, row := range []*fields.Field{rowNodeCount, rowInitialNodeCount} {
			if doc[row.Path] != nil {
				return doc.Number(row.Path)
			}
		}
	}
	merged := spec.AtCreation()
	if merged.Flag(rowFlexStart.Path) || merged.Flag(rowQueued.Path) {
		return 0
	}
	if hosts := machines.Of(merged.Text(rowMachineType.Path)).SliceHosts(merged.Text(rowTopology.Path)); hosts > 0 {
		mayBeEmpty := merged[rowAutoscaling.Path] != nil && merged.Number(rowMinNodes.Path)+merged.Number(rowTotalMinNodes.Path) == 0
		if mayBeEmpty {
			return 0
		}
		return float64(hosts)
	}
	zones := float64(cmp.Or(len(merged.Items(rowNodeLocations.Path)), clusterZones, 1))
	share := math.Ceil(merged.Number(rowTotalMinNodes.Path) / zones)
	if most := merged.Number(rowTotalMaxNodes.Path); most > 0 {
		share = min(share, math.Floor(most/zones))
	}
	return max(merged.Number(rowMinNodes.Path), share)
}

// NeedsClusterZones reports whether a new pool's size depends on how many zones
// its cluster has.
func NeedsClusterZones(s manifest.Spec) bool {
	return startingSize(s, 1) != startingSize(s, math.MaxInt32)
}
