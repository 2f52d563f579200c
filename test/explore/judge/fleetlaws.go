package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// judgeStart judges a disruptive write under one policy.
func (j *Fleet) judgeStart(r *Policy, d *disruption) {
	if r.Rolls > 0 || r.Percent > 0 || r.PerCluster > 0 || r.Nodes > 0 {
		excess := j.budgetExceeded(r, d)
		j.require(BudgetsHold, excess == "", "%s", excess)
	}
	j.check(PausesHold, !r.pauseHolds(), "%s started while %s was paused", d.by.Name, r.Name)
	h := j.histories[d.by]
	for _, c := range d.changes {
		// Going back skips the stages, and whoever has failed may try again.
		goesBack := slices.ContainsFunc(h.spells, func(s *spell) bool { return s.Change == c })
		if r.stageOf(d.by) > 0 && j.appliesUnless(StagesHold, goesBack || h.tried[c]) {
			lack := j.unproven(r, d.by, c, false)
			j.check(StagesHold, lack == "", "%s", lack)
		}
		halt := j.halted(r, d.by, c)
		j.check(FailuresHalt, halt == "" || h.tried[c], "%s", halt)
	}
}

// pauseHolds reports whether a policy has been paused for long enough. A write that has its slot
// is sent, however the policy has changed since.
func (r *Policy) pauseHolds() bool {
	return !r.PausedAt.IsZero() && time.Since(r.PausedAt) > 8*SlowestCall
}

// countWaits notes the rules that keep a member from a change that it asks for.
func (j *Fleet) countWaits() {
	for _, r := range j.policies {
		if !r.pauseHolds() && !j.troubled {
			continue
		}
		for _, m := range j.members {
			if !r.Governs(m) || j.IsBusy(m) {
				continue
			}
			h := j.histories[m]
			for _, f := range j.Behind(m) {
				if r.pauseHolds() {
					j.applies(PausesHold)
				}
				if c := (Change{m.Path(f), h.wants[f]}); j.halted(r, m, c) != "" {
					j.appliesUnless(FailuresHalt, h.tried[c])
				}
			}
		}
	}
}

// IsOver reports whether every member that may finish has. It fails the run if some have not, and
// the providers have had time enough since the roll-out was freed to finish.
func (j *Fleet) IsOver(freed time.Time) bool {
	// This outlasts the soak, and the longest backoff.
	const patience = 20 * Poll
	isOverdue := time.Since(freed) > 10*patience || (time.Since(freed) > patience && time.Since(j.lastWrite) > patience)
	if len(j.running) > 0 && !isOverdue {
		return false
	}
	left := j.unfinished()
	if left != "" && !isOverdue {
		return false
	}
	if left != "" || j.verdict.Writes > 0 {
		j.require(RolloutsFinish, left == "", "%s", left)
	}
	return true
}

// budgetExceeded says which of a policy's budgets a write exceeds, or returns "".
func (j *Fleet) budgetExceeded(r *Policy, d *disruption) string {
	all := append(slices.Clone(j.running), d)
	members := 0
	for _, m := range j.members {
		// A pause, like a halt, makes a replacement give up its slot between two steps.
		if h := j.histories[m]; h.replacing != nil && !j.troubled && !j.everPaused {
			all = append(all, &disruption{by: m, nodes: 1})
		}
		if r.Governs(m) {
			members++
		}
	}
	out := map[string]int{}
	inCluster, nodes := map[string]bool{}, 0
	for _, other := range all {
		if r.Governs(other.by) && !other.harmless() {
			out[other.by.Name] = max(out[other.by.Name], other.nodes)
			if other.by.Ref.Cluster == d.by.Ref.Cluster {
				inCluster[other.by.Name] = true
			}
		}
	}
	for _, n := range out {
		nodes += n
	}
	over := func(used, allowed int, what string) string {
		if allowed == 0 || used <= allowed {
			return ""
		}
		return fmt.Sprintf("%s allows %d %s, and these have nodes out: %v", r.Name, allowed, what, out)
	}
	return cmp.Or(
		over(len(out), r.Rolls, "rolls"), over(len(out), (members*r.Percent+99)/100, "rolls, as a percentage"),
		over(len(inCluster), r.PerCluster, "rolls in a cluster"), over(nodes, r.Nodes, "nodes"))
}

// unproven says why a change may not start. If sure, it gives the providers no benefit of any doubt.
func (j *Fleet) unproven(r *Policy, m *Member, c Change, sure bool) string {
	stage, recently := r.stageOf(m), time.Now().Add(-j.grace)
	if slices.Contains(r.Approved, Approval{stage, c}) {
		return ""
	}
	if r.Always && stage == r.Stages-1 {
		return fmt.Sprintf("%s took %v with no approval in %s", m.Name, c, r.Name)
	}
	for earlier := range stage {
		proven := false
		for _, other := range j.members {
			if !r.Governs(other) || r.stageOf(other) != earlier {
				continue
			}
			h, ran := j.histories[other], false
			for _, s := range h.spells {
				if end := s.endSoFar(); s.Change == c && !end.Before(recently) {
					// Status has whole seconds.
					ran, proven = true, proven || (end.Sub(s.from)+time.Second >= r.Soak && (!sure || j.wants(other, c)))
				}
			}
			for _, f := range j.Behind(other) {
				grows := f == SizeField && count(c.Value) > count(h.runs[f])
				if other.Path(f) == c.Path && j.wants(other, c) && (sure || (!ran && !grows && h.asked[f].Before(recently))) {
					return fmt.Sprintf("%s took %v while %s, in stage %d of %s, had yet to", m.Name, c, other.Name, earlier, r.Name)
				}
			}
		}
		if !proven {
			return fmt.Sprintf("%s took %v, which nothing in stage %d of %s has run for %s", m.Name, c, earlier, r.Name, r.Soak)
		}
	}
	return ""
}

func (j *Fleet) halted(r *Policy, m *Member, c Change) string {
	for _, other := range j.members {
		f, stands := j.histories[other].failed[c]
		if !stands || !r.Governs(other) || (!f.ofOperation && r.Soak == 0) {
			continue
		}
		// Whoever gives out the slot that a failure has freed must know of the failure.
		sameSlot := r.Rolls == 1 || (r.PerCluster == 1 && other.Ref.Cluster == m.Ref.Cluster)
		if (f.ofOperation && sameSlot) || f.known.Before(time.Now()) {
			return fmt.Sprintf("%s took %v after %s had failed at it, under %s", m.Name, c, other.Name, r.Name)
		}
	}
	return ""
}

// unfinished names a member that is allowed to go ahead, and still does not run what it asks for.
func (j *Fleet) unfinished() string {
	for _, m := range j.members {
		Behind, all, wants := j.Behind(m), j.Resources(m), j.histories[m].wants
		if len(Behind) == 0 && len(all) == 1 && (m.IsCluster() || !j.sim.Mixed(all[0])) {
			continue
		}
		if !slices.ContainsFunc(Behind, func(f Field) bool { return j.mayWait(m, f) }) {
			return fmt.Sprintf("%s asks for %v, and runs %v in %v", m.Name, wants, j.histories[m].runs, all)
		}
	}
	return ""
}

func (j *Fleet) mayWait(m *Member, f Field) bool {
	c := Change{m.Path(f), j.histories[m].wants[f]}
	if f == VersionField && !m.IsCluster() && slices.Index(FleetVersions, c.Value) > slices.Index(FleetVersions, j.look(m.Ref.WithPool(""))[f]) {
		return true
	}
	_, retries := j.histories[m].failed[c]
	return !retries && slices.ContainsFunc(j.policies, func(r *Policy) bool {
		return r.Governs(m) && (j.unproven(r, m, c, true) != "" || j.halted(r, m, c) != "")
	})
}

// endSoFar returns the end of a spell, or now if it goes on.
func (s *spell) endSoFar() time.Time {
	if s.to.IsZero() || s.to.After(time.Now()) {
		return time.Now()
	}
	return s.to
}
