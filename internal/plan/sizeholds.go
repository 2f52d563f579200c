package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/object"
)

// holdStaleCount holds a shrink to a nodeCount that was written as a starting size. Such a
// count says nothing of how many nodes the pool needs once it has grown.
func (p poolPlan) holdStaleCount(resize Changes) {
	m := &p.Memory
	if p.Spec[rowNodeCount.Path] == nil {
		m.StartingCount = nil
		return
	}
	count := int64(p.Spec.Number(rowNodeCount.Path))

	if p.Pool.Capacity.SizeOwner != shared.SizeOwnerSpec {
		// A count that is edited along with the removal of autoscaling is meant to be enforced.
		// The autoscaler is then still on for a moment, which must not make that count a starting size.
		if !p.in.autoscalingRemoved() {
			m.StartingCount = &count
		}
		return
	}
	if m.StartingCount == nil {
		return
	}

	shrinks := len(resize) > 0 && resize[0].Reason() == fields.ReasonResize
	switch {
	case *m.StartingCount != count:
		m.StartingCount = nil
	case shrinks && p.in.Policy.Update:
		_, live := resize[0].Shown()
		p.applyHold(hold{
			reason: StaleNodeCount, changes: resize, subject: []string{fmt.Sprint(count)},
			danger:    fmt.Sprintf("nodeCount %d was only the starting size, and is now enforced, which would shrink the pool from %s nodes in each zone", count, live),
			otherwise: "set nodeCount to the size that you want, or remove it to keep the size",
		})
	case !shrinks && p.size != nil && !p.waiting && !p.sizeIsInFlux():
		// The pool has that size, so the count is the real one from here on.
		m.StartingCount = nil
	}
}

// holdZonesOverPools holds a change of a Cluster's zones that would take nodes from a pool
// with zones of its own. GKE gives the cluster's new zones to every pool.
func (p clusterPlan) holdZonesOverPools() {
	changes := p.Changes.at([]string{rowNodeLocations.Path})
	if len(changes) == 0 || !p.in.Policy.Update {
		return
	}
	// A zonal cluster keeps its own zone, whatever the spec lists.
	wanted := zoneSet(append(fields.AsStrings(p.Spec[rowNodeLocations.Path]), p.in.Target.InCluster().Location))
	ofCluster := zoneSet(fields.AsStrings(p.Live[rowNodeLocations.APIPath]))

	var overridden []string
	for _, pool := range p.in.Cluster.Pools {
		doc, _ := pool.Doc() // It has been decoded as part of the cluster.
		live := zoneSet(fields.AsStrings(doc[rowNodeLocations.APIPath]))
		lost := slices.DeleteFunc(ownZones(live, ofCluster, p.in.Managers[pool.Name]), func(zone string) bool {
			return slices.Contains(wanted, zone) || !slices.Contains(live, zone)
		})
		if len(lost) > 0 {
			overridden = append(overridden, fmt.Sprintf("%s (%s)", pool.Name, strings.Join(lost, ", ")))
		}
	}
	if len(overridden) == 0 {
		return
	}
	p.applyHold(hold{
		reason: OverridesPools, changes: changes, subject: wanted,
		danger:    "GKE gives a cluster's nodeLocations to every pool, which would remove nodes from pools that have zones of their own: " + strings.Join(overridden, ", "),
		otherwise: "revert nodeLocations, and set it on each NodePool instead",
	})
}

// ownZones returns the zones that were chosen for one pool in particular, or none if the
// pool only has its cluster's.
func ownZones(live, ofCluster []string, managers []object.Manager) []string {
	for _, m := range managers {
		if len(m.Zones) > 0 {
			return zoneSet(m.Zones)
		}
	}
	if slices.Equal(live, ofCluster) {
		return nil
	}
	return slices.Clone(live)
}

func zoneSet(zones []string) []string { return sortedSet(collect(zones, strings.ToLower)) }
