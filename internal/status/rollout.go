package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// rollout sets status.rollout, which is how the policies know of the object.
func (b builder) rollout() {
	p := b.Plan
	switch {
	case p != nil && p.Rollout == nil:
		b.status.Rollout = nil
	case p != nil && p.Input.RolloutDecision.Unknown == "" && p.Input.Stop.Reason == "":
		b.status.Rollout = b.report(cmp.Or(b.Previous.Rollout, &shared.Rollout{}))
	case b.Previous.Rollout != nil:
		// The values stay, but nothing here counts until the next read.
		unread := *b.Previous.Rollout
		unread.Generation, unread.Requests = 0, nil
		b.status.Rollout = &unread
	}
}

// report returns what a pass that has read its resource tells the policies. was is the report before.
func (b builder) report(was *shared.Rollout) *shared.Rollout {
	p := b.Plan
	r := &shared.Rollout{
		Policies:     p.Input.RolloutDecision.Policies,
		Generation:   b.Generation,
		Health:       b.health(was.Health),
		ControlPlane: p.Rollout.ControlPlane,
		Maintenance:  p.Rollout.Maintenance,
		Values:       b.values(was.Values),
		Watches:      p.Rollout.Watches,
	}
	r.Requests = slices.DeleteFunc(slices.Clone(p.Rollout.Requests), func(request shared.SlotRequest) bool {
		return slices.ContainsFunc(r.Values, func(v shared.RolloutValue) bool {
			return v.State == shared.ValueDone && slices.Contains(request.Changes, v.ID)
		})
	})
	if len(r.Requests) > 0 {
		r.Nodes = p.Rollout.Nodes
	}

	// One failed read of Compute must not restart a soak.
	staysHealthy := r.Health == shared.HealthUnknown && was.HealthySince != ""
	isPending := func(v shared.RolloutValue) bool { return v.State == shared.ValuePending }
	r.HealthySince = b.since(r.Health == shared.Healthy || staysHealthy, was.HealthySince)
	r.BrokenSince = b.since(Broken(b.status.Status), was.BrokenSince)
	r.WaitingSince = b.since(len(r.Requests) > 0 || slices.ContainsFunc(r.Values, isPending), was.WaitingSince)
	return r
}

// since returns since when something has been so, or "" if it is not. earlier is the last answer.
func (b builder) since(isSo bool, earlier string) string {
	if !isSo {
		return ""
	}
	return cmp.Or(earlier, plan.Timestamp(b.Now))
}

// health says what the pass's read means for a soak. was is the last answer.
func (b builder) health(was shared.Health) shared.Health {
	p := b.Plan
	runs := p.Status == gke.StatusRunning || p.Status == gke.StatusReconciling
	switch {
	case !runs, Broken(b.status.Status), p.Journal.Watch.HasRegressed():
		return shared.Unhealthy
	case p.Health != nil && p.Health.IsInDoubt:
		return shared.HealthUnknown
	case p.Pool == nil:
		return shared.Healthy
	}

	size := p.Pool.Capacity
	isGettingFirstNode := was == shared.Empty && p.Find(plan.MachinesUnavailable).Reason == ""
	switch {
	case size.RunningNodes == nil || size.Nodes == nil:
		return shared.HealthUnknown
	case *size.RunningNodes > 0:
		return shared.Healthy
	case *size.Nodes == 0, isGettingFirstNode:
		return shared.Empty
	}
	return shared.Unhealthy
}

func (b builder) values(earlier []shared.RolloutValue) (values []shared.RolloutValue) {
	p := b.Plan
	for _, t := range p.Rollout.Targets {
		var was shared.RolloutValue
		if at := slices.IndexFunc(earlier, func(v shared.RolloutValue) bool { return v.Path == t.Path }); at >= 0 {
			was = earlier[at]
		}
		values = append(values, b.value(t, was))
	}

	// A field that has been cleared is in no spec, but proves that it can be.
	if !p.Exists() || !p.Input.Policy.Update || b.Deleting {
		return values
	}
	for _, was := range earlier {
		isListed := slices.ContainsFunc(values, func(v shared.RolloutValue) bool { return v.Path == was.Path })
		if !isListed && was.ID == p.ChangeID(was.Path) && was.ID == manifest.ChangeID(was.Path, nil) {
			values = append(values, b.value(plan.Target{ID: was.ID, Path: was.Path, State: shared.ValueDone, Workloads: p.EvidenceOn(was.ID)}, was))
		}
	}
	return values
}

// justReached reports whether a shared read may be older than the change to a value,
// as it is if another provider saw that end. Going by it would reopen a finished stage.
func (b builder) justReached(v shared.RolloutValue) bool {
	since, err := time.Parse(time.RFC3339, v.Since)
	age := b.Now.Sub(since)
	return err == nil && (len(v.Previous) > 0 || v.Returning) && age >= 0 && age < b.Plan.Input.Retry.Poll
}

// value returns the report of a target. was is the last report for the target's path, or the zero value.
func (b builder) value(t plan.Target, was shared.RolloutValue) shared.RolloutValue {
	isSame := t.ID == was.ID
	// A read that cannot tell is no news, except that the write which was under way has ended.
	learntNothing := t.State == shared.ValueUnknown && was.State != shared.ValueRolling
	if isSame && (learntNothing || (t.State == shared.ValuePending && b.justReached(was))) {
		return was
	}

	v := shared.RolloutValue{ID: t.ID, Path: t.Path, State: t.State}
	v.Previous, v.Returning = earlierValues(t, was)
	v.Workloads = b.evidence(t, was)
	switch {
	case t.State != shared.ValueDone:
		v.Value = t.Value
	case isSame && was.State == shared.ValueDone:
		v.Since = was.Since
	default:
		v.Since = plan.Timestamp(b.Now)
	}
	return v
}

// evidence returns what the workloads have shown of a target. It outlasts the watch that has found it.
func (b builder) evidence(t plan.Target, was shared.RolloutValue) shared.Evidence {
	isSame := t.ID == was.ID
	wasUndecided := was.State.IsUnfinished() || was.Workloads == shared.EvidencePending
	isUnseen := b.status.Workloads != nil && b.status.Workloads.Access != shared.AccessOk
	switch {
	case t.Workloads != "", t.State != shared.ValueDone, !isSame:
		return t.Workloads
	case !wasUndecided:
		return was.Workloads
	case isUnseen:
		return shared.EvidenceUnseen
	}
	return ""
}

// earlierValues returns the IDs of what the resource ran before a target, and whether the target is a return to that.
func earlierValues(t plan.Target, was shared.RolloutValue) (previous []string, returning bool) {
	isDone, wasDone := t.State == shared.ValueDone, was.State == shared.ValueDone
	switch {
	case was.ID == t.ID:
		// If it was done, GKE has been changed by hand, and this puts it back.
		return was.Previous, was.Returning || (wasDone && !isDone)
	case slices.Contains(was.Previous, t.ID):
		// The value that is being left gets no such right, or a bad one could come straight back.
		return nil, true
	case was.ID != "" && !wasDone && was.Returning:
		return []string{was.ID}, false
	case was.ID != "" && !wasDone:
		// The resource never ran the value in between.
		return was.Previous, false
	case isDone && wasDone:
		// The value took no disruptive call, as when a pool grows. Going back may take one.
		return []string{was.ID}, false
	case isDone, t.State == shared.ValueUnknown && was.ID == "":
		return nil, false
	}
	previous = slices.Compact([]string{cmp.Or(was.ID, manifest.ChangeID(t.Path, nil)), t.LiveID})
	// GKE may show the new value already, if the roll began before the object was governed.
	return slices.DeleteFunc(previous, func(id string) bool { return id == t.ID }), false
}
