package workload

import (
	"reflect"
	"slices"
)

// A pod lingers if it runs on a node that would not take it again, as after an earlier change gave the
// node a NoSchedule taint or took a label away. Such a pod counts on other pools for when it is next
// created, so a change of those can strand it although it touches none of the pod's nodes.

// lingers reports whether a tenant's pods on a node are such pods. A cordon is left
// out, because whoever set it is moving the pods, and no pool's config has caused it.
func (c *cluster) lingers(t *tenant, node *Node) bool {
	if node.Cordoned || t.Workload.RunsOnEachNode() || t.Workload.Kind == KindPod {
		return false
	}
	verdict := t.rules.judge(c.variants[node])
	return verdict != admitted && verdict != refusedByDisk
}

func (c *cluster) lingeringWorkloads() map[Workload]bool {
	workloads := map[Workload]bool{}
	for _, node := range c.all {
		for _, t := range c.tenantsOn[node.Name] {
			if c.lingers(t, node) {
				workloads[t.Workload] = true
			}
		}
	}
	return workloads
}

// addLingeringImpacts adds to some impacts what a change does to the pods that linger. It places them with and
// without the change, and reports only the difference, since no change is to blame for a pod that had nowhere to go before.
func (c *cluster) addLingeringImpacts(impacts []Impact, before, after []Pool) ([]Impact, error) {
	lingering := c.lingeringWorkloads()
	if len(lingering) == 0 {
		return impacts, nil
	}
	c.movesLingering = true
	withChange, err := c.judgePlacement(after)
	if err != nil {
		return nil, err
	}
	withoutChange, err := c.judgePlacement(before)
	if err != nil {
		return nil, err
	}

	for _, impact := range withChange.impacts {
		concernsLingering := slices.ContainsFunc(impact.Workloads(), func(w Workload) bool { return lingering[w] })
		isNamedAsGravely := func(other Impact) bool {
			return slices.Contains(other.Workloads(), impact.Workload) && (other.Effect == Stranded || other.Effect == impact.Effect)
		}
		wasAsBad := func(other Impact) bool {
			return isNamedAsGravely(other) && (other.Effect != impact.Effect || other.Pods >= impact.Pods)
		}
		if !concernsLingering || slices.ContainsFunc(impacts, isNamedAsGravely) || slices.ContainsFunc(withoutChange.impacts, wasAsBad) {
			continue
		}
		impact.Pools = changedPools(before, after)
		impacts = slices.DeleteFunc(impacts, func(other Impact) bool { return other.Workload == impact.Workload && other.Effect == Uncertain })
		impacts = append(impacts, impact)
	}
	return impacts, nil
}

// changedPools returns the sorted names of the pools that go, or do not stay as they are.
func changedPools(before, after []Pool) []string {
	var names []string
	for _, pool := range before {
		if !slices.ContainsFunc(after, func(other Pool) bool { return other.Name == pool.Name && reflect.DeepEqual(other, pool) }) {
			names = append(names, pool.Name)
		}
	}
	slices.Sort(names)
	return names
}
