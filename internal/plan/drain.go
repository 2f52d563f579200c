package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/workload"
)

// This file proposes the steps of our own drain, for a replacement, for its way back and for a deletion.
// Package drain picks the Nodes and pods. drainmarks.go gives Nodes back, and draincourse.go steers.

// The calls of a drain. The journal stores these names.
const (
	callCordon       = "drain-cordon"
	callEvict        = "drain-evict"
	callReleaseNodes = "drain-release"
)

// A drainDraft is what the stages of one plan tell each other of the drain.
type drainDraft struct {
	// isWanted is set if a drain is under way, or is yet to begin, so that its record must stay.
	isWanted bool
	// from names the pool whose Nodes stay closed, and to the one whose Nodes are kept for its pods. Any other Node is given back.
	from, to string
	// isLeftAlone is set while a deleted object may yet hand the drain over as it is.
	isLeftAlone bool

	// round is nil unless the drain has begun, and the pods have been read.
	round *drain.Round
	// waitsFor is status.replacement.waitingFor.
	waitsFor string
}

// A drainJob is the drain of one pool.
type drainJob struct {
	// to is the pool that takes the pods. It is nil for a deletion.
	from, to *gke.Pool
	purpose  gate.Purpose
	// deletion is the step that the drain prepares. The gate weighs the drain's own steps as it would that one.
	deletion candidate
}

// whyGKEDrains returns "" if we drain the object's pools ourselves.
func (p *Plan) whyGKEDrains() string {
	in := &p.Input
	mayDrain := in.Sight.MayDrain
	if view := in.Drain.View; view != nil {
		mayDrain = view.MayDrain
	}
	switch {
	case in.whyChecksAreOff() != "":
		return in.whyChecksAreOff()
	case !in.Policy.Update:
		return "managementPolicies lack Update"
	case mayDrain, in.assumesDrain():
		return ""
	case p.Journal.Drain != nil:
		// Whoever has seen that we drain is counting on it. So losing the rights holds the drain, and does not hand it to GKE.
		return ""
	case in.Sight.Answered:
		return "the provider may not patch Nodes and evict pods"
	}
	return "the provider cannot read the cluster"
}

// assumesDrain is true in a forecast, whose drains are over at once.
func (in *Input) assumesDrain() bool { return in.Workloads != nil && in.Workloads.AssumesDrain }

// noteDrainByGKE says how GKE will drain a pool that has nodes.
func (p *Plan) noteDrainByGKE(pool *gke.Pool, why string) {
	if !p.Input.areEmpty([]*gke.Pool{pool}) && p.Find(DrainedByGKE).Reason == "" {
		p.report(Finding{Severity: Note, Reason: DrainedByGKE, Message: fmt.Sprintf(
			"GKE drains pool %s, as %s. It cordons every node at once, and waits for PodDisruptionBudgets for one hour at most", pool.Name, why)})
	}
}

// newDrainJob returns the job, with its deletion made one that follows our own drain.
func (p poolPlan) newDrainJob(from, to *gke.Pool, purpose gate.Purpose, deletion candidate) drainJob {
	p.openDrain()
	deletion.DrainsAtOnce = p.nodesAtOnce(from, deletion.Reasons)
	deletion.move.isDrained = true
	if p.Journal.Drain.IsOf(from.Name) {
		// The move was judged before the drain began. Its own cordons would confuse a second judgement.
		deletion.move = &move{}
	}
	return drainJob{from: from, to: to, purpose: purpose, deletion: deletion}
}

// nodesAtOnce returns how many of a pool's nodes a drain takes out together. It is at least 1, which a closed budget then holds.
func (p poolPlan) nodesAtOnce(pool *gke.Pool, reasons []fields.Reason) int64 {
	in := p.in
	nodes := max(in.RunningNodes(pool), 1)
	reasons = append(slices.Clone(reasons), fields.ReasonReplacement)
	if verdict := budget.Allowance(in.Disruption.Budgets, reasons, in.SizeOf(pool).Total(), in.Now); verdict.Limited {
		nodes = min(nodes, max(verdict.Allowed, 1))
	}
	if in.RolloutDecision != nil && !in.Deleting {
		// A member does not know what its policies would allow. But whoever wrote those has made room for its rolls.
		live, _ := pool.Doc() // It has been decoded before.
		nodes = min(nodes, surgePace(live, 0).AtOnce)
	}
	return nodes
}

// isDrained reports whether a job is over, so that its pool may be deleted. It also brings the job's progress up to date.
func (p poolPlan) isDrained(job drainJob) bool {
	if !p.in.Drain.WasAsked() && p.in.assumesDrain() {
		return len(p.stopAutoscaler(job.from, job.purpose)) == 0
	}
	record, view := p.Journal.Drain, p.in.Drain.View
	if !record.IsOf(job.from.Name) {
		return false
	}
	if view != nil && view.Pods != nil && view.Pods.Pool() == job.from.Name {
		options := drain.Options{NodesAtOnce: int(job.deletion.DrainsAtOnce), HasSuccessor: job.to != nil}
		if job.purpose == gate.DrainBack {
			// No budget slows the way back.
			options.NodesAtOnce = len(view.Nodes)
		}
		p.drain.round = new(drain.Next(view, record.Progress, options))
		record.Progress = p.drain.round.Progress
	}
	// A plan that waits sends nothing, so the last read will do for status.
	isKnown := p.waiting || (p.drain.round != nil && len(drain.Closings(view.Nodes, job.from.Name)) == 0)
	return isKnown && record.Progress.IsOver && (job.purpose != gate.Replace || !p.isSuccessorOnTrial())
}

// isSuccessorOnTrial reports whether the pods on the successor have yet to get through their grace.
// Once GKE has begun to delete the old pool there is no way back, and so no trial.
func (p *Plan) isSuccessorOnTrial() bool {
	if p.Journal.Draining != "" {
		return false
	}
	watch := p.Journal.Watch
	return watch != nil && watch.Successor != "" && watch.Phase != journal.WatchSoaking && watch.Phase != journal.WatchAccepted
}

// holdDrain keeps the marks of a job as they are, or as they will be needed. to may be nil.
func (p poolPlan) holdDrain(from, to *gke.Pool) {
	if p.Journal.Drain.IsOf(from.Name) {
		p.drain.from = from.Name
	}
	if to != nil {
		p.drain.to = to.Name
	}
}

// proposeDrain returns the next step of a job that is not over.
func (p poolPlan) proposeDrain(job drainJob) []candidate {
	p.holdDrain(job.from, job.to)
	if p.stoppedPool != nil && p.stoppedPool != job.from {
		// The other pool must be able to grow before the pods come to it.
		return p.restoreAutoscaler()
	}
	view := p.in.Drain.View
	switch {
	case !p.in.Drain.WasAsked() && p.in.assumesDrain():
		return p.afterClearance(job, p.stopAutoscaler(job.from, job.purpose))
	case view == nil || !view.MayDrain:
		return p.awaitAccess()
	case slices.ContainsFunc(view.Nodes, func(n drain.Node) bool { return n.Pool != job.from.Name && n.Marks.IsOut() }):
		p.awaitDrain("the Nodes of the other pool to be uncordoned")
		return nil
	case p.drain.from == "":
		return p.beginDrain(job, view)
	}

	if stop := p.stopAutoscaler(job.from, job.purpose); len(stop) > 0 {
		return stop
	}
	if late := drain.Closings(view.Nodes, job.from.Name); len(late) > 0 {
		return []candidate{p.cordon(job, late)}
	}
	return p.proposeRound(job)
}

// beginDrain proposes to stop the pool's autoscaler, and then to close its Nodes. That step is the one which is judged and watched.
func (p poolPlan) beginDrain(job drainJob, view *drain.View) []candidate {
	if job.purpose == gate.Replace {
		ready := int64(len(slices.DeleteFunc(slices.Clone(view.Nodes), func(n drain.Node) bool { return n.Pool != job.to.Name || !n.Ready })))
		if needed := min(p.in.RunningNodes(job.to), p.in.RunningNodes(job.from)); ready < needed {
			p.awaitDrain(fmt.Sprintf("the Nodes of successor %s, of which %d of %d are Ready", job.to.Name, ready, needed))
			return p.restoreAutoscaler()
		}
	}
	if stop := p.stopAutoscaler(job.from, job.purpose); len(stop) > 0 {
		return p.afterClearance(job, stop)
	}
	return p.afterClearance(job, []candidate{p.firstCordon(job, drain.Closings(view.Nodes, job.from.Name))})
}

// afterClearance returns some steps, unless the gate would hold the drain that they lead to. It then returns the drain's first step, for choose to report.
func (p poolPlan) afterClearance(job drainJob, steps []candidate) []candidate {
	first := p.firstCordon(job, nil)
	if _, hold := p.admit(first); hold != nil {
		return append([]candidate{first}, p.restoreAutoscaler()...)
	}
	return steps
}

func (p poolPlan) firstCordon(job drainJob, patches []drain.Patch) candidate {
	c := p.cordon(job, patches)
	c.move = job.deletion.move
	return c
}

// proposeRound returns the cordons or the evictions that are due, or says what the drain waits for.
func (p poolPlan) proposeRound(job drainJob) []candidate {
	round := p.drain.round
	switch {
	case round == nil:
		p.retrySoon()
		return nil
	case len(round.Cordons) > 0:
		return []candidate{p.cordon(job, round.Cordons)}
	case len(round.Evictions) > 0:
		c := p.drainStep(job, callEvict, "evict pods from pool "+job.from.Name, fields.EvictPods)
		c.Evictions = round.Evictions
		return []candidate{c}
	case len(round.Waits) > 0:
		p.awaitDrain(collect(round.Waits, func(w drain.Wait) string { return w.What })...)
	case round.Progress.IsOver:
		p.mentionWait("the workloads to get through their startupGrace on the successor; see status.workloads.health")
	}
	return nil
}

func (p poolPlan) cordon(job drainJob, patches []drain.Patch) candidate {
	c := p.drainStep(job, callCordon, "drain pool "+job.from.Name, fields.CordonNodes)
	c.Patches = patches
	return c
}

func (p poolPlan) drainStep(job drainJob, name, verb string, method fields.Method) candidate {
	c := call(name, verb, job.purpose, gke.Request{Method: method, Target: p.in.PoolName(job.from)})
	c.DrainsAtOnce, c.Reasons, c.Changes, c.move = job.deletion.DrainsAtOnce, job.deletion.Reasons, job.deletion.Changes, &move{}
	return c
}

// maxNamedWaits is how many waits the message of a blocked drain names.
const maxNamedWaits = 5

// awaitDrain reports what the drain waits for, the most stubborn first. It has no time limit, but tells a person once it has stood for long.
func (p poolPlan) awaitDrain(waits ...string) (isOverdue bool) {
	in := p.in
	p.drain.waitsFor = waits[0]
	progress := &p.Journal.Drain.Progress
	progress.AdvancedAt = cmp.Or(progress.AdvancedAt, in.Now.UTC())
	standstill := in.Now.Sub(progress.AdvancedAt)

	// The next look comes soon while pods are moving. A slow cluster is not kept busy with our reads.
	pause := in.Retry.Poll
	if standstill < in.Disruption.StartupGrace(in.Retry.Poll) {
		pause = in.Retry.Follow()
	}
	if view := in.Drain.View; view != nil {
		pause = max(pause, 3*view.Took)
	}
	p.retryBy(in.Now.Add(pause))

	if standstill < patientPolls*in.Retry.Poll {
		p.mentionWait(waits[0] + p.describeDrainSoFar())
		return false
	}
	p.report(Stall(DrainBlocked, "The drain has made no progress since %s%s. It forces nothing, and waits for %s",
		Timestamp(progress.AdvancedAt), p.describeDrainSoFar(), joinFirst(waits, maxNamedWaits)))
	return true
}

// awaitAccess holds a drain whose cluster cannot be read or written to. Once that needs a person, the pool gets its autoscaler back.
func (p poolPlan) awaitAccess() []candidate {
	sight := p.in.Drain
	if !sight.WasAsked() {
		p.retrySoon()
		return nil
	}
	const wayOut = "or set spec.disruption.workloads.checks to Never, which leaves the drain to GKE"
	if sight.View == nil && !sight.IsDenied {
		if isOverdue := p.awaitDrain(fmt.Sprintf("the cluster (%s); restore access, %s", sight.Problem, wayOut)); !isOverdue {
			return nil
		}
		return p.restoreAutoscaler()
	}
	p.drain.waitsFor = "the rights to drain"
	p.report(Stall(DrainBlocked, "The drain cannot go on%s: %s. Restore the rights, %s", p.describeDrainSoFar(), p.in.whyCannotPatch(), wayOut))
	return p.restoreAutoscaler()
}

// describeDrainSoFar returns a remark in parentheses, or "" before the drain has begun.
func (p poolPlan) describeDrainSoFar() string {
	record := p.Journal.Drain
	switch {
	case p.drain.from == "":
		return ""
	case record.Progress.PodsLeft == nil:
		return fmt.Sprintf(" (Nodes of %s tainted or cordoned: %d)", record.Pool, record.Out[record.Pool])
	}
	return fmt.Sprintf(" (Nodes of %s tainted or cordoned: %d, pods left: %d)", record.Pool, record.Out[record.Pool], *record.Progress.PodsLeft)
}

func joinFirst(parts []string, most int) string {
	text := parts[0]
	for _, part := range parts[1:min(len(parts), most)] {
		text += "; and for " + part
	}
	if len(parts) > most {
		text += "; and for more"
	}
	return text
}

// recordDrainStep stores what the next step is about to do, if it is one of a drain's. So no crash can lose a cordon, or the wait for a pod.
func (p poolPlan) recordDrainStep(next *gate.Step) {
	record, pool := p.Journal.Drain, next.Request.Target.PoolID()
	switch {
	case next.Request.Method == fields.EvictPods:
		record.Progress = p.drain.round.AfterEvictions
	case next.Request.Method != fields.CordonNodes:
	case !record.IsOf(pool):
		now := p.in.Now.UTC().Truncate(time.Second)
		record.Pool, record.Progress = pool, drain.Progress{StartedAt: now, AdvancedAt: now, Stranded: p.strandedWorkloads()}
	case p.drain.round != nil:
		record.Progress = p.drain.round.AfterCordons
	}
	p.countComingMarks(next.Patches)
}

// strandedWorkloads names those that the plan's step leaves without a node, which a person must have accepted.
func (p *Plan) strandedWorkloads() []string {
	var names []string
	for _, impact := range p.Impacts() {
		if impact.Effect == workload.Stranded {
			names = append(names, collect(impact.Workloads(), workload.Workload.String)...)
		}
	}
	return names[:min(len(names), drain.MaxStranded)]
}
