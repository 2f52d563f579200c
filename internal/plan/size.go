package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
)

// sizeCall resizes a pool. GKE keeps the last size asked for in initialNodeCount.
var sizeCall = &fields.Call{
	Name: "size", Method: fields.SetNodePoolSize,
	Sends: []fields.Send{{From: rowInitialNodeCount.APIPath, To: "nodeCount", Always: true}},
}

// ceiling is the most nodes that a pool's autoscaler allows.
func ceiling(pool fields.Doc) int64 {
	zones := float64(max(len(pool.Items(rowNodeLocations.APIPath)), 1))
	return int64(cmp.Or(pool.Number(rowTotalMaxNodes.APIPath), zones*pool.Number(rowMaxNodes.APIPath)))
}

// showPerZone returns a size as one number if the zones agree, and as each zone's number otherwise.
func showPerZone(size observe.Size) any {
	counts := slices.Collect(maps.Values(size))
	if slices.Min(counts) == slices.Max(counts) {
		return float64(counts[0])
	}
	var parts []string
	for _, zone := range slices.Sorted(maps.Keys(size)) {
		parts = append(parts, fmt.Sprintf("%s=%d", zone, size[zone]))
	}
	return strings.Join(parts, ", ")
}

// sizeOwner applies the first law: where an autoscaler is on or wanted, the
// size is its business, whatever nodeCount says.
func (p poolPlan) sizeOwner() (shared.SizeOwner, error) {
	in, s := p.in, p.Sides
	isOn := autoscaled(s.Live)
	if len(in.BackingPools) > 1 && !in.autoscalingRemoved() {
		// If the object has lost its records, only the successor shows that the old pool was autoscaled before we stopped that.
		successor, err := in.BackingPools[1].Doc()
		if err != nil {
			return "", err
		}
		isOn = isOn || autoscaled(successor)
	}
	switch {
	case isOn || p.Journal.AutoscalerStopped || s.Spec[rowAutoscaling.Path] != nil:
		return shared.SizeOwnerAutoscaler, nil
	case s.Spec[rowNodeCount.Path] != nil && !s.Spec.Flag(rowIgnoreNodeCount.Path):
		return shared.SizeOwnerSpec, nil
	}
	return shared.SizeOwnerNone, nil
}

// autoscalingRemoved reports whether the user has taken autoscaling out of the spec.
func (in *Input) autoscalingRemoved() bool {
	return in.ManagedFields.Has(rowAutoscaling.Path) && in.Spec.AtCreation()[rowAutoscaling.Path] == nil
}

func autoscaled(pool fields.Doc) bool {
	return pool.Object(rowAutoscaling.APIPath).Flag(rowAutoscaling.Switch)
}

// sizeChange compares nodeCount with the live size. Without the instance groups
// it falls back on the last size that anyone asked GKE for.
func sizeChange(s fields.Sides, live observe.Size) Changes {
	wanted, asked := s.Spec.Number(rowNodeCount.Path), s.Live.Number(rowInitialNodeCount.APIPath)
	row := &fields.Field{Name: rowNodeCount.Name, Path: rowNodeCount.Path, APIPath: rowInitialNodeCount.APIPath, Type: fields.Int, Effect: fields.InPlace, Call: sizeCall}
	c := manifest.Set(row, wanted, asked)
	// If the live size is unknown, any resize may be a shrink: an autoscaler may have left the pool far above the last size asked for.
	shrinks := true
	if live != nil {
		_, remove := live.Gap(int64(wanted))
		c.Live, shrinks = showPerZone(live), remove > 0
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
