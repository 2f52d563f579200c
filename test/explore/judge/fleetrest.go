package judge

import (
	"slices"
	"time"
)

// patience outlasts every soak, and the longest backoff.
const patience = 25 * Poll

// IsOver reports whether every member that may finish has. It fails the run if some have not, and the
// providers have had time enough. Since the time freed, nothing has been paused, hidden or left broken.
// If allowsAll is set, people also approve every change, skip every stage and resume every halt.
func (j *Fleet) IsOver(freed time.Time, allowsAll bool) bool {
	quietFor := min(time.Since(freed), time.Since(j.lastWrite))
	isOverdue := time.Since(freed) > 10*patience || quietFor > patience
	if len(j.running) > 0 && !isOverdue {
		return false
	}
	someWait := false
	for _, h := range j.members {
		if j.isFinished(h) {
			continue
		}
		if slices.ContainsFunc(h.behind(), func(f Field) bool { return j.mayWait(h, h.wanted(f), allowsAll) }) {
			someWait = true
			continue
		}
		rule := RolloutsFinish
		if !allowsAll && slices.ContainsFunc(h.behind(), h.surelyReturns) {
			rule = ReturnsSkipStages
		}
		j.check(rule, !isOverdue, "%s asks for %v, and runs %v in %v", h.Name, j.Wants(h.Member), h.runs, j.Resources(h.Member))
		return isOverdue
	}
	// A provider that lets a member go which should wait needs time to do so.
	if someWait && !allowsAll && (quietFor < j.staleness() || j.mayStillWatch()) {
		return false
	}
	j.countFinished()
	return true
}

func (j *Fleet) countFinished() {
	if j.verdict.Writes > 0 {
		j.applies(RolloutsFinish)
	}
	for _, h := range j.members {
		isStaged := slices.ContainsFunc(j.policies, func(r *governor) bool { return r.Governs(h.Member) && r.stageOf(h.Member) > 0 })
		for f := range h.asks {
			if isStaged && h.surelyReturns(Field(f)) && h.spell(Field(f)).before != "" {
				j.applies(ReturnsSkipStages)
			}
		}
	}
}

func (j *Fleet) isFinished(h *history) bool {
	if h.pruned {
		return true
	}
	if len(h.behind()) > 0 {
		return false
	}
	all := j.Resources(h.Member)
	return len(all) == 1 && (h.IsCluster() || !j.sim.Mixed(all[0]))
}

// surelyReturns reports whether a field was edited once, and then put back.
func (h *history) surelyReturns(f Field) bool {
	return h.asks[f].edits == 2 && h.asks[f].value == h.First()[f] && f != VersionField && !h.everObserved
}

// mayWait reports whether a member at rest may have a cause not to take a value.
func (j *Fleet) mayWait(h *history, c Change, allowsAll bool) bool {
	if c.Path == poolVersionPath {
		controlPlane := j.look(h.Ref.WithPool("")).values[VersionField]
		if slices.Index(FleetVersions, c.Value) > slices.Index(FleetVersions, controlPlane) {
			return true
		}
	}
	if !allowsAll && j.mayWaitForHarm(h, c) {
		return true
	}
	if allowsAll || h.grows(c) || (h.asks[c.Field].isRetry && !h.everObserved) {
		return false
	}
	return slices.ContainsFunc(j.policies, func(r *governor) bool {
		return j.mayGovern(r, h, c) && (j.mayBeHalted(r, c) || (!h.surelyReturns(c.Field) && j.mayBeUnproven(r, h, c)))
	})
}

// mayBeHalted reports whether a member that may have failed at a change has not since come to run it.
func (j *Fleet) mayBeHalted(r *governor, c Change) bool {
	for h := range j.track(c).suspects {
		own := h.Change(c.Field, c.Value)
		if j.mayGovern(r, h, c) && (!h.wants(own) || !j.isFinished(h)) {
			return true
		}
	}
	return false
}

func (j *Fleet) mayBeUnproven(r *governor, h *history, c Change) bool {
	approval, isApproved := r.approval(h.Member, c)
	if r.Stages > 0 && r.needsConsent(h.Member) && !isApproved {
		return true
	}
	for earlier := approval.Skips; earlier < r.stageOf(h.Member); earlier++ {
		hasValue := false
		for _, other := range j.stage(r, earlier, c) {
			if !other.wants(c) {
				continue
			}
			followerLags := func(pool *history) bool { return c.Path == controlPlanePath && pool.Follows && !j.isFinished(pool) }
			if !j.isFinished(other) || slices.ContainsFunc(j.poolsOf(other), followerLags) {
				return true
			}
			hasValue = hasValue || r.Governs(other.Member)
		}
		isWaived := isApproved && !r.needsConsent(h.Member)
		if !hasValue && !isWaived {
			return true
		}
	}
	return false
}
