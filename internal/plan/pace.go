package plan

import (
	"math"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
)

// GKE's upgrade strategies, other than surge.
const (
	strategyBlueGreen  = "BLUE_GREEN"
	strategyShortLived = "SHORT_LIVED"
)

// What GKE does where upgradeSettings do not say.
const (
	defaultMaxSurge = 1
	defaultBatch    = 1
	// autoscaledBatch is how many nodes an autoscaled blue-green upgrade drains at once.
	autoscaledBatch = 20
)

var rowBatchSoak = poolRow("upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchSoakDuration")

// A Pace is how GKE works through the nodes of a pool that a call rolls, or evicts pods from.
type Pace struct {
	// AtOnce is the most nodes that are out of service together. It may be more than the pool has.
	AtOnce int64
	// Extra is the most nodes that run beside the pool's own meanwhile.
	Extra int64
	// Undoable is set if GKE can roll the call back when it is stopped part-way.
	Undoable bool
}

// PaceOf returns the pace of one call on a live pool with so many nodes, in all and
// in its largest zone. It leaves aside the nodes that go with a zone or a resize.
func PaceOf(changes []manifest.Change, pool fields.Doc, nodes, largestZone int64) Pace {
	all := Pace{Undoable: true}
	for _, c := range changes {
		one := paceOf(c, pool, nodes, largestZone)
		all = Pace{AtOnce: max(all.AtOnce, one.AtOnce), Extra: max(all.Extra, one.Extra), Undoable: all.Undoable && one.Undoable}
	}
	return all
}

// paceOf is given gate.UnknownNodes for a size that is not known.
func paceOf(c manifest.Change, pool fields.Doc, nodes, largestZone int64) Pace {
	switch {
	case c.Evicts():
		return Pace{AtOnce: nodes}
	case !c.Rolls():
		return Pace{Undoable: true}
	case c.Row.Reason == fields.ReasonZones:
		return Pace{}
	case isSlice(pool):
		// The hosts of a slice work only together, so GKE rebuilds them together, whatever the strategy.
		return Pace{AtOnce: nodes, Undoable: true}
	case pool.Text(rowStrategy.APIPath) == strategyShortLived:
		// The running nodes are left to expire, and only later ones get the change.
		return Pace{Undoable: true}
	case !goesBlueGreen(c, pool):
		return surgePace(pool, largestZone)
	case pool.Get(rowAutoscaledRollout.APIPath) != nil:
		return Pace{AtOnce: autoscaledBatch, Extra: nodes}
	}
	return Pace{AtOnce: max(batchSize(pool, nodes), undrainedNodes(pool, nodes)), Extra: nodes, Undoable: true}
}

// goesBlueGreen reports whether GKE makes a change by building a second set of nodes.
func goesBlueGreen(c manifest.Change, pool fields.Doc) bool {
	return c.Rolls() && c.Row.Call.FollowsStrategy && pool.Text(rowStrategy.APIPath) == strategyBlueGreen && !isSlice(pool)
}

func surgePace(pool fields.Doc, largestZone int64) Pace {
	surge, unavailable := int64(pool.Number(rowMaxSurge.APIPath)), int64(pool.Number(rowMaxUnavailable.APIPath))
	if surge+unavailable == 0 {
		surge = defaultMaxSurge
	}
	// GKE takes the zones in turn.
	return Pace{AtOnce: surge + unavailable, Extra: min(surge, largestZone), Undoable: true}
}

// batchSize returns how many nodes a standard blue-green upgrade drains at once.
func batchSize(pool fields.Doc, nodes int64) int64 {
	count, share := pool.Number(rowBatchNodeCount.APIPath), pool.Number(rowBatchPercentage.APIPath)
	switch {
	case count > 0:
		return int64(count)
	case share > 0 && nodes == gate.UnknownNodes:
		return gate.UnknownNodes
	case share > 0:
		// GKE keeps the share in 32 bits, so 0.2 can come back a hair smaller.
		return max(int64(math.Floor(share*float64(nodes)+1e-4)), 1)
	case pool.Get(rowBatchNodeCount.APIPath) != nil, pool.Get(rowBatchPercentage.APIPath) != nil:
		// A batch of zero skips the drain, and all the old nodes are deleted together.
		return nodes
	}
	return defaultBatch
}

// undrainedNodes returns how many nodes a standard blue-green upgrade has yet to
// drain when its batches have used up the time for soaks. GKE then deletes them together.
func undrainedNodes(pool fields.Doc, nodes int64) int64 {
	soak, _ := time.ParseDuration(pool.Text(rowBatchSoak.APIPath))
	if soak <= 0 {
		return 0
	}
	if nodes == gate.UnknownNodes {
		// The soaks may or may not run out. The batch is all that is known.
		return 0
	}
	batches := math.Ceil(float64(fields.MaxSoak) / float64(soak))
	return int64(max(float64(nodes)-batches*float64(batchSize(pool, nodes)), 0))
}
