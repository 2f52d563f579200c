package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A Manager is a NodePool, as far as its Cluster must respect it.
type Manager struct {
	Name                           string
	Protected, FollowsControlPlane bool
	// Stalled is set if it needs a person.
	Stalled bool
	Budgets []shared.Budget
	// Zones are the nodeLocations of its spec.
	Zones []string
}

// weighNodes gives the gate the sizes and budgets of the cluster's pools.
func (p clusterPlan) weighNodes() {
	p.rules.Budgets, p.rules.Nodes = p.in.Disruption.Budgets, map[string]int64{"": 0}
	known := true
	for _, pool := range p.in.Cluster.Pools {
		for _, m := range p.in.Managers[pool.Name] {
			p.rules.Owners = append(p.rules.Owners, gate.Owner{Name: m.Name, Pool: pool.Name, Budgets: m.Budgets})
		}
		if s := sizeOf(pool, p.in.Sizes); s != nil {
			p.rules.Nodes[pool.Name] = s.total()
			p.rules.Nodes[""] += s.total()
		} else {
			known = false
		}
	}
	if !known {
		delete(p.rules.Nodes, "")
	}
}

// weigh counts what the changes take out of each pool at once. GKE may work on all pools together.
func (p clusterPlan) weigh(step *gate.Step, changes Changes) {
	if !changes.disturbNodes() {
		return
	}
	out := map[string]int64{}
	for _, pool := range p.in.Cluster.Pools {
		live, _ := pool.Doc() // It has been decoded as part of the cluster.
		s := sizeOf(pool, p.in.Sizes)
		for _, c := range changes.with(fields.RollsNodes, fields.EvictsPods) {
			switch {
			case c.Row.OfDefaultPool && pool != p.first:
			case c.Row.Reason == fields.ReasonZones:
				// Every pool gets the cluster's zones, among which is a zonal cluster's own.
				wanted, _ := c.Wanted.([]any)
				out[pool.Name] = max(out[pool.Name], nodesInDroppedZones(append(slices.Clone(wanted), p.in.Name.Location), live[rowNodeLocations.APIPath], s))
			default:
				out[pool.Name] = max(out[pool.Name], nodesOut(c, live, s))
			}
		}
		if s != nil {
			out[pool.Name] = min(out[pool.Name], s.total())
		}
		step.Nodes = min(step.Nodes+out[pool.Name], gate.UnknownNodes)
	}
	step.Touches, step.Paced = out, changes.paced()
}

// addZonesFirst splits a move between zones, as GKE will not add and remove in one
// request. The first step is weighed as the whole move, so that no zone is paid
// for while a budget holds the second. Call it before the changes get their states.
func (p clusterPlan) addZonesFirst() {
	for _, c := range p.Changes.at([]string{rowNodeLocations.Path}) {
		wanted, _ := c.Wanted.([]any)
		live, _ := c.Live.([]any)
		added := slices.DeleteFunc(slices.Clone(wanted), func(zone any) bool { return zone == p.in.Name.Location || slices.Contains(live, zone) })
		if len(added) > 0 && slices.ContainsFunc(live, func(zone any) bool { return !slices.Contains(wanted, zone) }) {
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
