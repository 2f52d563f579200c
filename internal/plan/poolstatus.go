package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

func (p *PoolPlan) note(spec fields.Doc, name gke.PoolName) {
	for _, field := range [][2]string{{"location", name.Location}, {"project", name.Project}} {
		if given := strings.TrimSpace(spec.Text(field[0])); given != "" && !strings.EqualFold(given, field[1]) {
			p.Notes = append(p.Notes, fmt.Sprintf("%s is overruled by the full path in cluster, which gives %s", field[0], field[1]))
		}
	}
	if note := p.SeedNote(); note != "" {
		p.Notes = append(p.Notes, note)
	}
	if v := spec.Text("version"); fields.IsVersionAlias(v) {
		p.Notes = append(p.Notes, fmt.Sprintf("version %q applies only at creation; name a version to upgrade", v))
	}
}

// SeedNote explains a nodeCount that the autoscaler overrules; "" if none is.
func (p *PoolPlan) SeedNote() string {
	if p.SizeOwner != shared.SizeOwnerAutoscaler || p.input.Spec.For["nodeCount"] == nil {
		return ""
	}
	return "nodeCount only seeded the pool, as the autoscaler owns its size; move it to initProvider"
}

// driftedNodes counts the nodes that do not yet run what the spec asks.
func (p *PoolPlan) driftedNodes(live size) *int64 {
	var nodes int64
	w := p.Journal.Write
	rolling := w != nil && w.Rolls
	if len(p.Changes) == 0 && !rolling {
		return &nodes
	}
	if live == nil {
		return nil
	}
	if rolling {
		nodes = live.total()
		if op := p.input.Running; op != nil {
			nodes = max(nodes-op.NodesDone, 0)
		}
	}
	for _, c := range p.Changes {
		switch {
		case rolling && slices.Contains(w.Fields, c.Row.Path):
		case c.Row.Call == sizeCall:
			perZone, _ := fields.AsNumber(c.Wanted)
			add, remove := live.gap(int64(perZone))
			nodes = max(nodes, add+remove)
		case c.Row.Reason == fields.ReasonZones:
			nodes = max(nodes, live.outside(fields.AsStrings(c.Wanted)))
		case c.Row.Effect != fields.InPlace, strings.HasPrefix(c.Row.Path, "nodeConfig."):
			nodes = max(nodes, live.total())
		}
	}
	return &nodes
}

// NodeCount is status.atProvider.nodeCount: the nodes per zone, rounded down.
func (p *PoolPlan) NodeCount(sizes map[gke.GroupName]int64) (float64, bool) {
	live := sizeOf(servingGroups(p.Pool), sizes)
	if live == nil {
		return 0, false
	}
	return float64(live.total() / int64(len(live))), true
}
