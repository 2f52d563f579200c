package workload

import "slices"

// isLikeForLike reports whether a roll is safe however full the pool is. It is
// if one node goes at a time, and its successor has the room for, and admits,
// all that the node could hold, and no other pod is waiting to take that room.
func (f *future) isLikeForLike(change *poolChange, demands []*demand) bool {
	if !change.rollsNodeByNode() {
		return false
	}
	own := slices.DeleteFunc(slices.Clone(demands), func(d *demand) bool { return d.first.change != change })
	for _, other := range demands {
		competes := func(d *demand) bool { return d.possible.overlaps(other.possible) }
		if other.first.change != change && slices.ContainsFunc(own, competes) {
			return false
		}
	}

	unchanged := f.predict(change.before, change.before)
	inZone := map[string][]*Node{}
	for _, node := range f.nodesOf[change.before.Name] {
		inZone[node.Zone] = append(inZone[node.Zone], node)
	}
	for zone, nodes := range inZone {
		successor := change.fresh[zone]
		isMixed := slices.ContainsFunc(nodes, func(node *Node) bool { return node.MachineType() != change.before.MachineType() })
		if successor == nil || successor.count < int64(len(nodes)) || isMixed {
			return false
		}
		if !successor.room.least.covers(f.newSlot(change, &unchanged, zone).room.least) {
			return false
		}
		if !f.admitsAllThatCouldRunOn(successor, nodes, own) {
			return false
		}
	}
	return all(own, func(d *demand) bool { return !d.certain.isEmpty() })
}

func (f *future) admitsAllThatCouldRunOn(successor *slot, nodes []*Node, demands []*demand) bool {
	present := map[*rules]bool{}
	for _, node := range nodes {
		for _, t := range f.tenantsOn[node.Name] {
			present[t.rules] = true
		}
	}
	return all(demands, func(d *demand) bool {
		rules := d.first.rules
		if _, certainZones := successor.admission(rules); certainZones > 0 {
			return true
		}
		return !present[rules] && all(nodes, func(node *Node) bool { return rules.judge(f.variants[node]) != admitted })
	})
}

func (c *poolChange) rollsNodeByNode() bool {
	if !c.rebuilt || c.before == nil || c.after == nil || c.before.Name != c.after.Name {
		return false
	}
	settings := c.after.Doc.Object("upgradeSettings")
	isSurge := settings.Text("strategy") == "" || settings.Text("strategy") == "SURGE"
	return isSurge && settings.Number("maxSurge")+settings.Number("maxUnavailable") <= 1
}
