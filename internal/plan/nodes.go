package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/capacity"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

// This file compares a pool with its Nodes. GKE shows one value for a whole pool, and the journal
// knows only of the object's own rolls. The Nodes show what runs, whoever rolled them.

// A trait is a field of a pool that shows on its Nodes.
type trait struct {
	// paths are the field's; a boot disk's type has two.
	paths  []string
	ofPool func(*gke.Pool) string
	ofNode func(workload.Traits) string
	// differs compares the value that is wanted with a Node's. Neither is empty.
	differs func(wanted, onNode string) bool
}

func differsInAnyCase(wanted, onNode string) bool { return !strings.EqualFold(wanted, onNode) }

var traits = []trait{
	{
		paths:   []string{rowMachineType.Path},
		ofPool:  func(p *gke.Pool) string { return p.MachineType },
		ofNode:  func(t workload.Traits) string { return t.MachineType },
		differs: differsInAnyCase,
	},
	{
		paths:   []string{rowVersion.Path},
		ofPool:  func(p *gke.Pool) string { return p.Version },
		ofNode:  func(t workload.Traits) string { return t.Version },
		differs: func(wanted, onNode string) bool { return !fields.VersionSatisfies(wanted, onNode, false) },
	},
	{
		paths:  []string{rowImageType.Path},
		ofPool: func(p *gke.Pool) string { return p.ImageType },
		ofNode: func(t workload.Traits) string { return t.Distribution },
		differs: func(wanted, onNode string) bool {
			// The name of a custom image says nothing of its distribution.
			distribution, _, _ := strings.Cut(strings.ToLower(wanted), "_")
			return (distribution == "cos" || distribution == "ubuntu") && distribution != onNode
		},
	},
	{
		paths:   []string{rowDiskType.Path, rowBootDiskType.Path},
		ofPool:  func(p *gke.Pool) string { return p.DiskType },
		ofNode:  func(t workload.Traits) string { return t.BootDiskType },
		differs: differsInAnyCase,
	},
}

// outdatedNodes are the Nodes of a pool that do not run what is wanted.
type outdatedNodes struct {
	count int64
	// paths are the fields in which they differ, and values gives those with what the Nodes have.
	paths, values []string
	// shown are the paths for which the Nodes are the whole truth.
	shown []string
}

// findOutdatedNodes compares a pool's Nodes with the values of some changes, and otherwise with the pool's own.
func (p *Plan) findOutdatedNodes(pool *gke.Pool, changes Changes) outdatedNodes {
	cohorts := p.Input.Sight.Cohorts[pool.Name]
	var found outdatedNodes
	isOutdated := make([]bool, len(cohorts))
	for _, t := range traits {
		wanted, isChanging := t.ofPool(pool), p.Journal.Roll != nil
		for _, c := range changes.at(t.paths) {
			wanted, _ = c.Wanted.(string)
			isChanging = true
		}
		onNodes := collect(cohorts, func(c workload.Cohort) string { return t.ofNode(c.Traits) })
		if wanted == "" || len(onNodes) == 0 || slices.Contains(onNodes, "") {
			continue
		}
		if t.paths[0] == rowVersion.Path && !isChanging && differInBuildAlone(wanted, onNodes) {
			continue
		}
		found.shown = append(found.shown, t.paths...)
		for i, onNode := range onNodes {
			if t.differs(wanted, onNode) {
				isOutdated[i] = true
				found.paths, found.values = append(found.paths, t.paths[0]), append(found.values, t.paths[0]+" "+onNode)
			}
		}
	}

	var all, cordoned int64
	for i, cohort := range cohorts {
		all += cohort.Nodes
		if isOutdated[i] {
			found.count += cohort.Nodes
			cordoned += cohort.Cordoned
		}
	}
	// The last old Node of a roll can outlive its machine for a moment.
	if p.Input.SizeOf(pool) != nil {
		withoutMachine := max(all-p.Input.RunningNodes(pool), 0)
		found.count -= min(cordoned, withoutMachine)
	}
	return found
}

// differInBuildAlone reports whether all kubelets have one version, which is the pool's but for the
// number after -gke. A kubelet need not report its pool's build, so that is no sign of an unfinished roll.
func differInBuildAlone(ofPool string, ofKubelets []string) bool {
	release, _, _ := strings.Cut(ofPool, "-")
	return len(sortedSet(ofKubelets)) == 1 && strings.HasPrefix(ofKubelets[0], release+"-")
}

// countDriftedNodes returns status.drift.nodes. It is the count of the Nodes that differ if they
// show every pending change. Otherwise it is no less than what GKE and the journal suggest.
func (p poolPlan) countDriftedNodes() *int64 {
	estimate := p.driftedNodes()
	if p.in.Sight.Access != shared.AccessOk {
		if p.wasMixedWhenLastSeen() {
			return p.in.Status.Drift.Nodes
		}
		return estimate
	}

	outdated := p.findOutdatedNodes(p.serving, p.Changes)
	pending := p.Changes.where(func(c *Change) bool { return p.size == nil || nodesAffected(c, p.size) > 0 }).paths()
	if p.Roll != nil {
		pending = append(pending, p.Roll.Fields...)
	}
	if write := p.Journal.Write; write != nil && write.Rolls {
		pending = append(pending, write.Fields...)
	}
	switch showsAll := !slices.ContainsFunc(pending, func(path string) bool { return !slices.Contains(outdated.shown, path) }); {
	case showsAll:
		return &outdated.count
	case estimate == nil:
		return nil
	}
	return new(max(*estimate, outdated.count))
}

// wasMixedWhenLastSeen reports whether the last status told of Nodes that differ, and nothing has been done about them since.
// Losing sight of such a pool must not make it InSync.
func (p poolPlan) wasMixedWhenLastSeen() bool {
	toldOfIt := slices.ContainsFunc(p.in.Status.Findings, func(f shared.Finding) bool { return f.Reason == string(NodesNeedRebuilding) })
	isAtRest := !p.serving.IsBusy() && p.Journal.Write == nil && !p.Changes.rollNodes()
	return toldOfIt && isAtRest && p.in.Status.Drift != nil && p.in.Disruption.WorkloadChecks() != shared.ChecksNever
}

const cureForMixedNodes = "A roll has stopped part-way; finish it or roll it back in GKE, or make an edit that rolls the nodes"

// reportMixedNodes tells of Nodes that differ from their pool, where no roll of the object's own explains that.
// They are not rebuilt, since a person may have stopped their roll on purpose.
func (p *Plan) reportMixedNodes(pool *gke.Pool) {
	if pool == nil || p.Journal.Roll != nil || p.Changes.rollNodes() || (p.Journal.Write != nil && p.Journal.Write.Rolls) {
		return
	}
	outdated := p.findOutdatedNodes(pool, nil)
	if outdated.count == 0 {
		return
	}
	what := fmt.Sprintf("%d of the Nodes of %s differ from the pool, with %s", outdated.count, pool.Name, strings.Join(sortedSet(outdated.values), ", "))
	if pool.IsBusy() {
		p.report(Finding{Severity: Note, Reason: RollingInGKE, Field: outdated.paths[0], Message: what + ", while GKE is at work on it"})
		return
	}
	p.mixedPaths = outdated.paths
	p.report(Finding{
		Severity: Note, Reason: NodesNeedRebuilding, Field: outdated.paths[0],
		Message: what + ". " + cureForMixedNodes,
	})
}

// describeNodes reports what the Nodes show of the serving pool.
func (p poolPlan) describeNodes() {
	p.Pool.DriftedNodes = p.countDriftedNodes()
	p.reportMixedNodes(p.serving)
	if p.in.Sight.Access == shared.AccessOk || !p.wasMixedWhenLastSeen() {
		return
	}
	at := slices.IndexFunc(p.in.Status.Findings, func(f shared.Finding) bool { return f.Reason == string(NodesNeedRebuilding) })
	path := p.in.Status.Findings[at].Field
	p.mixedPaths = []string{path}
	p.report(Finding{
		Severity: Note, Reason: NodesNeedRebuilding, Field: path,
		Message: fmt.Sprintf("Some Nodes of %s differed from the pool in %s when they could last be read. %s", p.serving.Name, path, cureForMixedNodes),
	})
}

// nodesForCapacity returns what the Nodes add to a pool's capacity, or nil if they cannot be seen.
func (in *Input) nodesForCapacity(pool *gke.Pool) *capacity.Nodes {
	if in.Sight.Access != shared.AccessOk {
		return nil
	}
	nodes := &capacity.Nodes{}
	for _, cohort := range in.Sight.Cohorts[pool.Name] {
		nodes.Ready += cohort.Ready
		if machine, isOther := in.Sight.OtherMachines[cohort.MachineType]; isOther && !strings.EqualFold(cohort.MachineType, pool.MachineType) {
			nodes.Others = append(nodes.Others, capacity.OtherMachines{Count: cohort.Nodes, Machine: machine.Machine, Err: machine.Err})
		}
	}
	return nodes
}
