package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

// This file judges each step by what it would do to the cluster's pods. moves.go describes the steps.

const (
	// maxNamedWorkloads is how many workloads the message of a hold names.
	maxNamedWorkloads = 3
	// pollsOfImpact is how long the impact of a change that something else holds is shown before it is worked out again.
	pollsOfImpact = 10
)

// A verdict is the judgement of one move.
type verdict struct {
	// clearance is zero if the pods have yet to be read.
	clearance gate.Clearance
	impacts   []workload.Impact
	// why is the problem for WorkloadsUnseen, and completes "Waiting for" for RoomUnsettled.
	why string
}

// judgements are what one plan has found out about workloads.
type judgements struct {
	// verdicts has the verdict on each move, by its action and subject. Working one out can take a second.
	verdicts map[string]verdict
	// needsWorkloads is set if a step could not be judged, since the snapshot has no Workloads.
	needsWorkloads bool
	// holdsStep is set if a step is held, or waits, for the sake of workloads.
	holdsStep bool
}

// NeedsWorkloads reports whether the plan must be made again, on a snapshot that has Workloads. Until then the gate refuses the steps that move pods.
func (p *Plan) NeedsWorkloads() bool { return p.judged.needsWorkloads }

// CountsOnRoom reports whether the next step may have been cleared because other pools have room for its pods.
func (p *Plan) CountsOnRoom() bool {
	return p.Next.Step() != nil && len(p.judged.verdicts) > 0 && p.Input.Workloads != nil && p.Input.Workloads.Summary != nil
}

// Impacts returns what the steps that were put to the gate would do to workloads, gravest first.
func (p *Plan) Impacts() []workload.Impact {
	var all []workload.Impact
	for _, key := range slices.Sorted(maps.Keys(p.judged.verdicts)) {
		all = append(all, p.judged.verdicts[key].impacts...)
	}
	slices.SortStableFunc(all, workload.CompareImpacts)

	// Several steps can do the same to one workload.
	type effectOn struct {
		workload workload.Workload
		effect   workload.Effect
	}
	listed := map[effectOn]bool{}
	var distinct []workload.Impact
	for _, impact := range all {
		if key := (effectOn{impact.Workload, impact.Effect}); !listed[key] {
			listed[key] = true
			distinct = append(distinct, impact)
		}
	}
	return distinct
}

// NextChangeAt returns when an idle plan of a pool goes out of date by itself, or the zero time if it does not.
func (p *Plan) NextChangeAt() time.Time {
	at := p.Pool.BudgetsChangeAt
	if p.Input.Workloads == nil || p.Input.Workloads.Summary == nil {
		return at
	}
	// The time is rounded, so that the pools of a cluster come back together and share one read.
	period := pollsOfImpact * p.Input.Retry.Poll
	stale := p.Input.Now.Truncate(period).Add(period)
	if at.IsZero() || stale.Before(at) {
		return stale
	}
	return at
}

// rememberSight stores that the cluster has been seen. From then on, losing sight of it holds changes.
func (p *Plan) rememberSight() {
	if p.Input.Sight.Answered {
		p.Memory.SeenCluster = true
	}
}

// mustSee reports whether a step that takes nodes waits while the cluster cannot be read.
func (p *Plan) mustSee() bool {
	return p.Memory.SeenCluster || p.Input.Disruption.WorkloadChecks() == shared.ChecksAlways
}

// whyChecksAreOff returns "" if the object's steps are checked.
func (in *Input) whyChecksAreOff() string {
	switch {
	case in.Disruption.WorkloadChecks() == shared.ChecksNever:
		return "spec.disruption.workloads.checks is Never"
	case in.Cluster != nil && in.Cluster.Autopilot:
		return "GKE manages the nodes of an Autopilot cluster"
	}
	return ""
}

// Access returns status.workloads, or nil if this plan has learnt nothing of it.
func (p *Plan) Access() *shared.WorkloadsStatus {
	in := &p.Input
	access, problem := in.Sight.Access, in.Sight.Problem
	switch {
	case in.whyChecksAreOff() != "":
		return &shared.WorkloadsStatus{Access: shared.AccessOff, Message: in.whyChecksAreOff()}
	case in.Workloads != nil:
		access, problem = in.Workloads.Access, in.Workloads.Problem
	case access == "", in.Sight.Pending:
		return nil
	}
	switch {
	case access == shared.AccessOk:
		status := &shared.WorkloadsStatus{Access: access}
		if in.IsPool() && in.Sight.Answered {
			status.CanDrain = new(in.Sight.MayDrain)
		}
		return status
	case p.mustSee():
		return &shared.WorkloadsStatus{Access: access, Message: problem + ". Disruptive changes are held meanwhile"}
	}
	return &shared.WorkloadsStatus{Access: access, Message: problem + ". The cluster has never been seen, so changes go ahead with no check of its workloads"}
}

// clearance is what the gate is told of a candidate. It is unknown if the candidate has no move.
func (p *Plan) clearance(c candidate) gate.Fact[gate.Clearance] {
	if c.move == nil {
		return gate.Fact[gate.Clearance]{}
	}
	return gate.Known(p.verdictOn(c.move).clearance)
}

func (p *Plan) verdictOn(m *move) verdict {
	// A plan that waits sends nothing, and the step is judged once the wait is over. Judging it
	// now would read the pods all through a roll, and weigh nodes that are half rebuilt.
	if (m.loss == takesNothing && m.reach == "") || p.waiting || p.Input.whyChecksAreOff() != "" {
		return verdict{clearance: gate.Cleared}
	}
	key := m.action + strings.Join(m.subject, " ")
	if _, isJudged := p.judged.verdicts[key]; !isJudged {
		if p.judged.verdicts == nil {
			p.judged.verdicts = map[string]verdict{}
		}
		p.judged.verdicts[key] = p.judge(m)
	}
	return p.judged.verdicts[key]
}

func (p *Plan) judge(m *move) verdict {
	in := &p.Input
	takesPods := m.loss == takesNodes && !in.areEmpty(m.pools)
	canAsk := in.Sight.Access != "" || in.Sight.Pending
	switch {
	case !takesPods && in.Sight.Access != shared.AccessOk:
		return verdict{clearance: gate.Cleared}
	case in.Workloads == nil && canAsk:
		p.judged.needsWorkloads = true
		return verdict{}
	case m.loss == takesNothing:
		// The pods were read only for the baseline of a watch.
		return verdict{clearance: gate.Cleared}
	}

	problem := "the cluster's API was not asked"
	if in.Workloads != nil {
		problem = in.Workloads.Problem
	}
	if in.Workloads != nil && in.Workloads.Summary != nil {
		seen, err := p.judgeFit(m)
		if err == nil {
			return seen
		}
		problem = err.Error()
	}
	if !takesPods || !p.mustSee() || p.accepts(WorkloadsUnseen, m) {
		return verdict{clearance: gate.Cleared}
	}
	return verdict{clearance: gate.WorkloadsUnseen, why: problem}
}

// areEmpty reports whether some pools are known to have no machines.
func (in *Input) areEmpty(pools []*gke.Pool) bool {
	return !slices.ContainsFunc(pools, func(pool *gke.Pool) bool { return in.SizeOf(pool).Total() != 0 || in.RunningNodes(pool) > 0 })
}

// judgeFit judges a move in a cluster that has been read.
func (p *Plan) judgeFit(m *move) (verdict, error) {
	seen := p.Input.Workloads
	before, after := p.poolsAround(m)
	fit := seen.Fit
	if fit == nil {
		fit = func(before, after []workload.Pool, options workload.Options) ([]workload.Impact, error) {
			return workload.Fit(seen.Summary, before, after, options)
		}
	}
	impacts, err := fit(before, after, p.fitOptions())
	if err != nil {
		return verdict{}, err
	}
	if m.isDrained {
		impacts = workload.UnderOwnDrain(impacts)
	}
	busy := p.otherBusyPools(m)
	atRisk := slices.ContainsFunc(impacts, func(i workload.Impact) bool { return i.Effect.Holds() })

	if atRisk && !p.accepts(WorkloadsAtRisk, m) {
		isComing := func(pool string) bool {
			return seen.Busy[pool] == gke.StatusProvisioning || seen.Busy[pool] == "CREATE_NODE_POOL"
		}
		if at := slices.IndexFunc(busy, isComing); at >= 0 && strandedPods(impacts) > 0 {
			return verdict{clearance: gate.RoomUnsettled, impacts: impacts, why: "pool " + busy[at] + ", which is being created, and may have room for this pool's pods"}, nil
		}
		return verdict{clearance: gate.WorkloadsAtRisk, impacts: impacts}, nil
	}

	competes, err := p.competesWith(busy, before, after, impacts)
	if competes {
		why := "GKE to finish with " + strings.Join(busy, ", ") + ", since the pods of both changes may need the same room"
		return verdict{clearance: gate.RoomUnsettled, impacts: impacts, why: why}, err
	}
	return verdict{clearance: gate.Cleared, impacts: impacts}, err
}

// poolsAround returns the cluster's pools before and after a move.
func (p *Plan) poolsAround(m *move) (before, after []workload.Pool) {
	in := &p.Input
	changed := map[string]*gke.Pool{}
	for _, pool := range m.pools {
		changed[pool.Name] = pool
	}
	for _, pool := range in.Workloads.Pools {
		if changed[pool.Name] == nil {
			pool.LacksMachines = in.Workloads.ScaleUpErrors[pool.Name].IsRecent(in.Now)
			before, after = append(before, pool), append(after, pool)
		}
	}
	// These come from the object's own read, on which the step was built.
	for _, pool := range m.pools {
		doc, _ := pool.Doc() // It has been decoded before.
		described := workload.DescribePool(doc, in.sizeOrNodesOf(pool), in.Workloads.Machines[strings.ToLower(pool.MachineType)])
		before, after = append(before, described), append(after, m.apply(described)...)
	}
	return before, after
}

// sizeOrNodesOf returns a pool's size in each zone. If Compute has not told that, the Nodes are
// counted, since a zone that the pool gains gets as many nodes as the others have.
func (in *Input) sizeOrNodesOf(pool *gke.Pool) map[string]int64 {
	if size := in.SizeOf(pool); size != nil {
		return size
	}
	counted := map[string]int64{}
	for _, node := range in.Workloads.Summary.Nodes {
		if node.Pool == pool.Name {
			counted[node.Zone]++
		}
	}
	return counted
}

// otherBusyPools returns the names of the pools that GKE is at work on, and that a move leaves alone.
func (p *Plan) otherBusyPools(m *move) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Input.Workloads.Busy)), func(name string) bool {
		return slices.ContainsFunc(m.pools, func(pool *gke.Pool) bool { return pool.Name == name })
	})
}

// competesWith reports whether a move could strand pods because of the work on some other pools.
//
// GKE does not say what an operation will leave of its pool, so the worst is assumed: the pool
// offers no room, and all its pods need some. The move competes if, on top of that, it strands more pods than by itself.
func (p *Plan) competesWith(busy []string, before, after []workload.Pool, alone []workload.Impact) (bool, error) {
	if len(busy) == 0 {
		return false, nil
	}
	withoutBusy := func(pools []workload.Pool) []workload.Pool {
		return slices.DeleteFunc(slices.Clone(pools), func(pool workload.Pool) bool { return slices.Contains(busy, pool.Name) })
	}
	summary, options := p.Input.Workloads.Summary, p.fitOptions()
	together, err := workload.Fit(summary, before, withoutBusy(after), options)
	if err != nil || strandedPods(together) <= strandedPods(alone) {
		return false, err
	}
	ofOthers, err := workload.Fit(summary, before, withoutBusy(before), options)
	return strandedPods(together) > strandedPods(alone)+strandedPods(ofOthers), err
}

func strandedPods(impacts []workload.Impact) (pods int) {
	for _, impact := range impacts {
		if impact.Effect == workload.Stranded {
			pods += impact.Pods
		}
	}
	return pods
}

func (p *Plan) fitOptions() workload.Options {
	ignore, _ := p.Input.IgnoreRules() // noteInvalidIgnore reports the error.
	return workload.Options{Ignore: ignore, AutoProvisioning: p.Input.Workloads.AutoProvisioning}
}

func (p *Plan) noteInvalidIgnore() {
	if _, invalid := p.Input.IgnoreRules(); invalid != nil {
		p.report(Finding{Severity: Note, Reason: NoEffect, Message: invalid.Error()})
	}
}

// accepts reports whether a person has given a token for a move.
func (p *Plan) accepts(reason Reason, m *move) bool {
	return p.useToken(reason, m.subject) || slices.ContainsFunc(m.parts, func(part []string) bool { return p.useToken(reason, part) })
}

// keepWorkloadTokens keeps in use each token whose change is still pending. The risk can pass and
// come back before the change is made, and a token that had been spent meanwhile would no longer cover it.
func (p *Plan) keepWorkloadTokens() {
	if len(p.Changes) == 0 || len(p.givenTokens()) == 0 {
		return
	}
	for _, subject := range append(subjectsByCall(p.Changes), subjectOfReplacement(p.Changes)) {
		p.useToken(WorkloadsAtRisk, subject)
		p.useToken(WorkloadsUnseen, subject)
	}
}

// noteWorkloadHold says why the gate has refused a candidate for the sake of workloads.
func (p *Plan) noteWorkloadHold(c candidate) {
	p.judged.holdsStep = true
	m, in := c.move, &p.Input
	judged := p.verdictOn(m)

	switch {
	case in.Deleting && p.awaitsClusterObject():
		p.mentionWait(in.ClusterObject.Name + ", which was deleted too, to delete its cluster or hand it over")
		p.retrySoon()
	case judged.clearance == gate.RoomUnsettled:
		p.mentionWait(judged.why)
	case judged.clearance == gate.WorkloadsUnseen:
		p.applyHold(hold{
			reason: WorkloadsUnseen, changes: m.changes, subject: m.subject,
			danger:    fmt.Sprintf("%s would go ahead with no check of the workloads: %s", m.action, judged.why),
			otherwise: "restore access to the cluster, or set spec.disruption.workloads.checks to Never",
		})
	case judged.clearance == gate.WorkloadsAtRisk:
		p.applyHold(hold{
			reason: WorkloadsAtRisk, changes: m.changes, subject: m.subject,
			danger:    fmt.Sprintf("%s puts workloads at risk: %s", m.action, describeRisks(judged.impacts)),
			otherwise: "change or move those workloads, or " + m.otherwise,
		})
	}
}

// describeRisks names the first few workloads whose impact holds a step.
func describeRisks(impacts []workload.Impact) string {
	var parts []string
	for _, impact := range impacts {
		if impact.Effect.Holds() {
			parts = append(parts, fmt.Sprintf("%s would be %s (%s)", impact.Workload, impact.Effect, ExplainImpact(impact)))
		}
	}
	if more := len(parts) - maxNamedWorkloads; more > 0 {
		parts = append(parts[:maxNamedWorkloads], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

// ExplainImpact gives the cause of an impact, and its cure if one is known.
func ExplainImpact(impact workload.Impact) string {
	if impact.Cure == "" {
		return impact.Why
	}
	return impact.Why + "; " + impact.Cure
}
