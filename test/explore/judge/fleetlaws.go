package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// An objection is a reason for which a member must not start now. The zero value is none.
type objection struct {
	rule Rule
	how  string
}

func objectTo(rule Rule, format string, args ...any) objection {
	return objection{rule, fmt.Sprintf(format, args...)}
}

// mayGovern reports whether a policy may have a say in a member's change. A Cluster that drops a zone takes nodes from its pools.
func (j *Fleet) mayGovern(r *governor, h *history, c Change) bool {
	return r.Governs(h.Member) || (c.Field == ZonesField && slices.ContainsFunc(j.poolsOf(h), func(pool *history) bool { return r.Governs(pool.Member) }))
}

// surelyGoverns reports whether a policy must have a say in a member's change.
func (j *Fleet) surelyGoverns(r *governor, h *history, c Change) bool {
	isManaged := func(pool *history) bool {
		return r.Governs(pool.Member) && !pool.pruned && pool.surelyHas(pool.wanted(SizeField))
	}
	return !r.mayBeGone && (r.Governs(h.Member) || (c.Field == ZonesField && slices.ContainsFunc(j.poolsOf(h), isManaged)))
}

// blame returns an objection under the rule that is most particular to how the policy governs the member.
func (r *governor) blame(h *history, o objection) objection {
	switch {
	case o.rule == "":
	case !r.Governs(h.Member):
		o.rule = ClustersObeyPools
	case r.deleted:
		o.rule = DeletedPolicyGoverns
	}
	return o
}

// judgeStart judges a disruptive write under every policy.
func (j *Fleet) judgeStart(d *disruption) {
	h := d.by
	for _, r := range j.policies {
		var first Change
		if len(d.changes) > 0 {
			first = d.changes[0]
		}
		if !j.surelyGoverns(r, h, first) {
			continue
		}
		if r.hasBudgets() {
			j.applies(BudgetsHold)
		}
		o := cmp.Or(r.objectToPause(), j.objectToBudget(r, d))
		for _, c := range d.changes {
			o = cmp.Or(o, j.objectToWorkloads(r, h, c), j.objectToChange(r, h, c))
			if r.stageOf(h.Member) > 0 {
				j.appliesUnless(StagesHold, h.hasRun(c) || h.tried[c])
			}
		}
		o = r.blame(h, o)
		j.check(o.rule, o.rule == "", "%s started on %v under %s, although %s", h.Name, d.changes, r.Name, o.how)
	}
}

// countWaits notes the rules that keep a member from a change that it asks for.
func (j *Fleet) countWaits() {
	if time.Since(j.waitsCountedAt) < Poll/12 {
		return
	}
	j.waitsCountedAt = time.Now()
	for _, h := range j.members {
		for _, f := range h.behind() {
			c := h.wanted(f)
			for _, r := range j.policies {
				if h.observes || h.blurs > 0 || h.grows(c) || j.IsBusy(h.Member) || !j.surelyGoverns(r, h, c) {
					continue
				}
				o := cmp.Or(r.objectToPause(), j.objectToChange(r, h, c), j.objectToBudget(r, &disruption{by: h, nodes: 1}))
				if o.rule != "" {
					j.applies(r.blame(h, o).rule)
				}
				if o := j.objectToWorkloads(r, h, c); o.rule != "" {
					j.applies(o.rule)
				}
			}
		}
	}
}

func (r *governor) objectToPause() objection {
	if r.pauseHolds() {
		return objectTo(PausesHold, "the policy was paused")
	}
	return objection{}
}

// objectToChange lets whoever has failed at a value try it again, and lets a member go back past the stages.
func (j *Fleet) objectToChange(r *governor, h *history, c Change) objection {
	if h.tried[c] {
		return objection{}
	}
	if o := j.objectToHalt(r, h, c); o.rule != "" || h.hasRun(c) {
		return o
	}
	return j.objectToStages(r, h, c)
}

func (j *Fleet) objectToHalt(r *governor, h *history, c Change) objection {
	for _, f := range r.halts[c] {
		// Whoever gives out the slot that a failure has freed must know of the failure.
		sameSlot := r.Rolls == 1 || (r.PerCluster == 1 && f.by.Ref.Cluster == h.Ref.Cluster)
		mustKnow := f.known || (f.freesSlot && sameSlot && !f.unrecorded)
		switch {
		case !mustKnow || f.by == h:
		case f.by.wants(f.of):
			return objectTo(FailuresHalt, "%s had failed at %v", f.by.Name, f.of)
		default:
			return objectTo(HaltsOutlastReports, "%s had failed at %v, and others have asked for that ever since", f.by.Name, f.of)
		}
	}
	return objection{}
}

func (j *Fleet) objectToStages(r *governor, h *history, c Change) objection {
	approval, isApproved := r.approval(h.Member, c)
	if r.Stages > 0 && r.needsConsent(h.Member) && !isApproved {
		return objectTo(StagesHold, "it had no approval")
	}
	for earlier := approval.Skips; earlier < r.stageOf(h.Member); earlier++ {
		hasValue := slices.ContainsFunc(j.stage(r, earlier, c), func(other *history) bool {
			return r.Governs(other.Member) && other.surelyHas(c) && !other.grows(c)
		})
		if isApproved && !r.needsConsent(h.Member) && !hasValue {
			continue
		}
		o := j.objectToStage(r, earlier, c)
		if o.rule == StagesHold && isApproved {
			o.rule = ApprovalIsConsent
		}
		if o = cmp.Or(o, j.objectToFollowers(r, earlier, c)); o.rule != "" {
			return o
		}
	}
	return objection{}
}

// objectToStage says why a stage has not proven a change.
func (j *Fleet) objectToStage(r *governor, stage int, c Change) objection {
	s := j.soak(r, stage, c)
	for _, h := range j.stage(r, stage, c) {
		switch {
		case !r.Governs(h.Member):
		case h.emulating && h.wants(c) && c.Field == VersionField && (!s.proven || h.owes(c)):
			return objectTo(EmulationProvesNothing, "%s, in stage %d, still emulated its old version", h.Name, stage)
		case h.owes(c):
			return objectTo(StagesHold, "%s, in stage %d, had yet to take %v", h.Name, stage, c)
		case h.surelyHas(c) && h.isRunning(c) && h.broken.isKnown():
			return objectTo(SoaksAreWatched, "%s, in stage %d, was broken", h.Name, stage)
		}
	}
	switch {
	case s.proven:
		return objection{}
	case s.interrupted:
		return objectTo(SoaksAreWatched, "nobody had seen stage %d run %v in good health for %s", stage, c, r.Soak)
	}
	return objectTo(StagesHold, "stage %d had not run %v for %s", stage, c, r.Soak)
}

// objectToFollowers says why the following pools of a stage keep the next stage's control planes waiting.
func (j *Fleet) objectToFollowers(r *governor, stage int, c Change) objection {
	if c.Path != controlPlanePath {
		return objection{}
	}
	version := Change{VersionField, poolVersionPath, c.Value}
	for _, cluster := range j.stage(r, stage, c) {
		for _, pool := range j.poolsOf(cluster) {
			mustFollow := pool.Follows && r.Governs(pool.Member) && cluster.surelyHas(c) && pool.surelyHas(pool.wanted(SizeField))
			switch {
			case !mustFollow:
			case !pool.hasRun(version):
				return objectTo(FollowersGoFirst, "%s, in stage %d, had yet to follow", pool.Name, stage)
			case !j.soak(r, stage, version).proven:
				return objectTo(FollowersGoFirst, "the pools of stage %d had not been seen to run %s for %s", stage, c.Value, r.Soak)
			}
		}
	}
	return objection{}
}

func (r *Policy) hasBudgets() bool {
	return r.Rolls > 0 || r.Percent > 0 || r.PerCluster > 0 || r.Nodes > 0
}

// objectToBudget says which of a policy's budgets a write exceeds. A rollback needs no slot, so it
// counts only once the providers must know of it.
func (j *Fleet) objectToBudget(r *governor, d *disruption) objection {
	all := []*disruption{d}
	var rollbacks []*disruption
	for _, other := range j.running {
		switch {
		case other.by.pruned || other.harmless() || !r.Governs(other.by.Member):
		case !other.isRollback:
			all = append(all, other)
		case other.by.wasWatched(other.began, j.grace):
			rollbacks = append(rollbacks, other)
		}
	}
	for _, h := range j.members {
		if h.replacing != nil && !j.troubled && r.Governs(h.Member) {
			all = append(all, &disruption{by: h, nodes: 1})
		}
	}
	if excess := j.excess(r, all, d.by.Ref.Cluster); excess != "" {
		return objection{BudgetsHold, excess}
	}
	if excess := j.excess(r, slices.Concat(all, rollbacks), d.by.Ref.Cluster); excess != "" {
		return objection{RollbacksCount, excess}
	}
	return objection{}
}

// excess says which budget some disruptions exceed, over the fleet or in one cluster, or returns "".
func (j *Fleet) excess(r *governor, all []*disruption, cluster string) string {
	out, inCluster := map[string]int{}, map[string]bool{}
	for _, d := range all {
		out[d.by.Name] = max(out[d.by.Name], d.nodes)
		if d.by.Ref.Cluster == cluster {
			inCluster[d.by.Name] = true
		}
	}
	members, nodes := 0, 0
	for _, h := range j.members {
		nodes += out[h.Name]
		if j.mayGovern(r, h, Change{Field: ZonesField}) {
			members++
		}
	}
	over := func(used, allowed int, what string) string {
		if allowed == 0 || used <= allowed {
			return ""
		}
		return fmt.Sprintf("the policy allows %d %s, and these have nodes out: %v", allowed, what, out)
	}
	return cmp.Or(
		over(len(out), r.Rolls, "rolls"), over(len(out), (members*r.Percent+99)/100, "rolls, as a percentage"),
		over(len(inCluster), r.PerCluster, "rolls in a cluster"), over(nodes, r.Nodes, "nodes"))
}
