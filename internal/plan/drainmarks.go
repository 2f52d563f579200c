package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
	"github.com/providergke/provider-gke/internal/workload"
)

// This file gives Nodes back. It comes last in every plan of a pool, and undoes each mark that no
// earlier stage has asked to keep. So a way out of a drain need not remember to uncordon.

// recallDrain gives the plan its own copy of the journal's drain, with the marks counted as the cluster shows them.
func (p poolPlan) recallDrain() {
	view := p.in.Drain.View
	hasMarks := view != nil && slices.ContainsFunc(view.Nodes, func(n drain.Node) bool { return n.Marks != drain.Marks{} })
	if p.Journal.Drain == nil && (!hasMarks || p.Memory.Stranger) {
		return
	}
	// An object that is rebuilt from Git has no record, and finds the marks on the Nodes.
	record := p.newDrainRecord()
	if p.Journal.Drain != nil {
		record = *p.Journal.Drain
	}
	p.Journal.Drain = &record
	p.outstanding = append(p.outstanding, callReleaseNodes)

	isGone := func(pool string, _ int) bool { return !slices.Contains(namesOfPools(p.in.BackingPools), pool) }
	record.Out, record.Kept = maps.Clone(record.Out), maps.Clone(record.Kept)
	maps.DeleteFunc(record.Out, isGone)
	maps.DeleteFunc(record.Kept, isGone)
	if view == nil {
		return
	}
	record.Out, record.Kept = map[string]int{}, map[string]int{}
	for _, n := range view.Nodes {
		if n.Marks.IsOut() {
			record.Out[n.Pool]++
		}
		if n.Marks.Kept {
			record.Kept[n.Pool]++
		}
	}
}

func (p *Plan) newDrainRecord() journal.Drain {
	return journal.Drain{ID: p.nextDrainID(""), Course: replace.AsSpecified, Out: map[string]int{}, Kept: map[string]int{}}
}

// openDrain makes sure that the journal has a drain, and keeps it.
func (p poolPlan) openDrain() {
	p.drain.isWanted = true
	if p.Journal.Drain == nil {
		p.Journal.Drain = new(p.newDrainRecord())
	}
}

// countComingMarks raises the counts by the marks that some patches are about to add.
func (p poolPlan) countComingMarks(patches []drain.Patch) {
	record := p.Journal.Drain
	for _, patch := range patches {
		// A patch rests on a view, from which recallDrain has made both maps anew.
		if patch.TakesOut() {
			record.Out[patch.Node.Pool]++
		}
		if patch.Marks.Kept && !patch.Node.Marks.Kept {
			record.Kept[patch.Node.Pool]++
		}
	}
}

// releaseNodes makes the release of Nodes the next step, if any is due, and forgets a drain that is over.
func (p poolPlan) releaseNodes() {
	record := p.Journal.Drain
	if record == nil || p.drain.isLeftAlone {
		return
	}
	if record.Pool != p.drain.from {
		record.Pool, record.Progress = "", drain.Progress{}
	}

	switch why := p.in.whyCannotPatch(); {
	case !p.in.Drain.WasAsked():
	case why != "":
		p.reportUnreleasedNodes(why)
	default:
		p.proposeRelease(drain.Releases(p.in.Drain.View.Nodes, p.drain.from, p.poolToKeep()))
	}

	isOver := !p.drain.isWanted && record.Course == replace.AsSpecified && !record.HasMarks()
	if isOver && !p.sendsRelease() {
		p.Journal.Drain = nil
	}
}

// whyCannotPatch returns "" if the object may patch its Nodes now.
func (in *Input) whyCannotPatch() string {
	switch view := in.Drain.View; {
	case !in.Policy.Allows(gate.ReleaseNodes):
		return "managementPolicies lack Update"
	case view == nil:
		return in.Drain.Problem
	case !view.MayDrain:
		return "the provider may not patch Nodes and evict pods"
	}
	return ""
}

// poolToKeep names the pool that an autoscaler must not shrink before the pods arrive, or returns "".
func (p poolPlan) poolToKeep() string {
	for _, pool := range p.in.BackingPools {
		live, _ := pool.Doc() // It has been decoded before.
		if pool.Name == p.drain.to && p.whyGKEDrains() == "" && (autoscaled(live) || pool == p.stoppedPool) {
			return pool.Name
		}
	}
	return ""
}

// proposeRelease puts a release before any other step but the cancel of a roll. It waits for no operation of GKE's.
func (p poolPlan) proposeRelease(patches []drain.Patch) {
	if next := p.Next.Step(); len(patches) == 0 || p.Memory.Stranger || (next != nil && next.Request.Method.Steers()) {
		return
	}
	request := gke.Request{Method: fields.ReleaseNodes, Target: p.in.PoolName(p.serving)}
	c := call(callReleaseNodes, "uncordon or keep the pool's Nodes", gate.ReleaseNodes, request)
	c.Patches = patches
	p.chooseDuringOperation(c)
	if p.sendsRelease() {
		p.NextWatch = nil
	}
}

func (p *Plan) sendsRelease() bool {
	next := p.Next.Step()
	return next != nil && next.Request.Method == fields.ReleaseNodes
}

// reportUnreleasedNodes tells of marks that should go, and cannot be removed.
func (p poolPlan) reportUnreleasedNodes(why string) {
	record := p.Journal.Drain
	stray := journal.Drain{Out: maps.Clone(record.Out), Kept: maps.Clone(record.Kept)}
	delete(stray.Out, p.drain.from)
	delete(stray.Kept, p.drain.to)
	if !stray.HasMarks() {
		return
	}
	f := Finding{Severity: Note, Reason: NodesNotReleased, Message: "The provider cannot give Nodes back, as " + why + ": " + describeMarks(&stray)}
	switch {
	case p.in.whyChecksAreOff() != "":
		// Turning the checks off is how a person does without the cluster's API. They are told once.
		record.Out, record.Kept = nil, nil
	case len(stray.Out) > 0:
		f.Severity = Stalled
	}
	p.report(f)
}

// describeMarks says which Nodes have marks of ours, and how to remove those by hand.
func describeMarks(record *journal.Drain) string {
	var parts []string
	for _, pool := range slices.Sorted(maps.Keys(record.Out)) {
		parts = append(parts, fmt.Sprintf("%d Nodes of %s are still tainted or cordoned for a drain (uncordon those whose annotation %s says cordoned, and remove that annotation and the taint %[3]s)",
			record.Out[pool], pool, workload.KeyDrain))
	}
	for _, pool := range slices.Sorted(maps.Keys(record.Kept)) {
		parts = append(parts, fmt.Sprintf("%d Nodes of %s are still kept from the autoscaler (where the annotation %s says kept, remove it and cluster-autoscaler.kubernetes.io/scale-down-disabled)",
			record.Kept[pool], pool, workload.KeyDrain))
	}
	return strings.Join(parts, "; ")
}
