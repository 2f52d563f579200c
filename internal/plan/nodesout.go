package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
)

// nodesOut returns how many of a pool's nodes a change takes out at once.
func nodesOut(c *Change, pool fields.Doc, live observe.Size) int64 {
	switch {
	case c.Row.Reason == fields.ReasonResize && live == nil:
		return gate.UnknownNodes
	case c.Row.Reason == fields.ReasonResize:
		perZone, _ := fields.AsNumber(c.Wanted)
		_, remove := live.Gap(int64(perZone))
		return remove
	case c.Rolls() && c.Row.Reason == fields.ReasonZones:
		return nodesInDroppedZones(c.Wanted, c.Live, live)
	case live == nil:
		return paceOf(c.Change, pool, gate.UnknownNodes, gate.UnknownNodes).AtOnce
	}
	return paceOf(c.Change, pool, live.Total(), live.LargestZone()).AtOnce
}

func nodesInDroppedZones(wantedZones, liveZones any, live observe.Size) int64 {
	wanted := fields.AsStrings(wantedZones)
	if live != nil {
		return live.Outside(wanted)
	}
	for _, zone := range fields.AsStrings(liveZones) {
		if !slices.ContainsFunc(wanted, func(z string) bool { return strings.EqualFold(z, zone) }) {
			return gate.UnknownNodes
		}
	}
	return 0
}

// nodesOutInRollback returns how many nodes GKE takes out at once to undo the roll. It goes back at the pace at which it came.
func (r *roller) nodesOutInRollback() int64 {
	live, _ := r.pool.Doc() // It has been decoded before.
	size := r.Input.SizeOf(r.pool)
	var nodes int64
	for _, path := range r.record.Fields {
		if row := r.Table.Row(path); row != nil && row.Call != nil {
			nodes = max(nodes, nodesOut(&Change{Change: manifest.Change{Row: row}}, live, size))
		}
	}
	if size != nil {
		nodes = min(nodes, size.Total())
	}
	return nodes
}
