package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// weigh counts what the changes take out of each pool at once. GKE may work on all pools together, so those counts add up.
func (p clusterPlan) weigh(step *gate.Step, changes Changes) {
	if !changes.disturbNodes() {
		return
	}
	step.Touches, step.FollowsUpgradeSettings = map[string]int64{}, changes.paced()
	for _, pool := range p.in.Cluster.Pools {
		nodes := p.nodesOutOf(pool, changes.with(fields.RollsNodes, fields.EvictsPods))
		step.Touches[pool.Name] = nodes
		step.Nodes = min(step.Nodes+nodes, gate.UnknownNodes)
	}
}

// nodesOutOf returns the most nodes that any of a Cluster's changes takes out of one pool at once.
func (p clusterPlan) nodesOutOf(pool *gke.Pool, changes Changes) int64 {
	live, _ := pool.Doc() // It has been decoded as part of the cluster.
	size := p.in.SizeOf(pool)
	var nodes int64
	for _, c := range changes {
		switch {
		case c.Row.OfDefaultPool && pool != p.defaultPool:
		case c.Row.Reason == fields.ReasonZones:
			// Every pool gets the cluster's zones. A zonal cluster keeps its own zone, whatever the spec lists.
			wanted, _ := c.Wanted.([]any)
			zones := append(slices.Clone(wanted), p.in.Target.InCluster().Location)
			nodes = max(nodes, nodesInDroppedZones(zones, live[rowNodeLocations.APIPath], size))
		default:
			nodes = max(nodes, nodesOut(c, live, size))
		}
	}
	if size != nil {
		nodes = min(nodes, size.Total())
	}
	return nodes
}

// addZonesFirst splits a move between zones, as GKE will not add and remove in one
// request. The first step is weighed as the whole move, so that no zone is paid
// for while a budget holds the second. Call it before the changes get their states.
func (p clusterPlan) addZonesFirst() {
	for _, c := range p.Changes.at([]string{rowNodeLocations.Path}) {
		wanted, _ := c.Wanted.([]any)
		live, _ := c.Live.([]any)
		isThere := func(zone any) bool { return zone == p.in.Target.InCluster().Location || slices.Contains(live, zone) }
		added := slices.DeleteFunc(slices.Clone(wanted), isThere)
		dropsZone := slices.ContainsFunc(live, func(zone any) bool { return !slices.Contains(wanted, zone) })
		if len(added) > 0 && dropsZone {
			c.step("add", slices.Concat(live, added))
		}
	}
}

// checkAutopilotAccount warns of nodes that may have far more rights than the spec suggests.
func (p clusterPlan) checkAutopilotAccount() {
	wanted := p.in.Spec.AtCreation().Text(rowNodeAccount.Path)
	live := cmp.Or(p.Observed.Text(rowProvisioningAccount.Path), "default")
	if p.in.Cluster.Autopilot && wanted != "" && wanted != "default" && wanted != live {
		p.report(Finding{Severity: Note, Reason: ServiceAccountUnused, Field: rowNodeAccount.Path, Message: fmt.Sprintf(
			"Autopilot ignores %s and runs nodes as %s; set %s instead", rowNodeAccount.Path, manifest.Show(rowProvisioningAccount, live), rowProvisioningAccount.Path)})
	}
}
