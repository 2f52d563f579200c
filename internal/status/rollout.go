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
	p, was := b.Plan, cmp.Or(b.Previous.Rollout, &shared.Rollout{})
	switch {
	case p == nil && b.Previous.Rollout != nil, p != nil && p.Rollout != nil && p.Input.RolloutDecision.Unknown != "" && b.Previous.Rollout != nil:
		// The soak goes on, but nothing here counts until the next read.
		unread := *was
		unread.Generation, unread.Requests = 0, nil
		b.status.Rollout = &unread
		return
	case p == nil, p.Rollout == nil, p.Input.RolloutDecision.Unknown != "":
		b.status.Rollout = nil
		return
	}
	since := func(now bool, earlier string) string {
		if !now {
			return ""
		}
		return cmp.Or(earlier, b.instant())
	}
	r := &shared.Rollout{Policies: p.Input.RolloutDecision.Policies, Generation: b.Generation, Values: b.values(was.Values), Requests: slices.Clone(p.Rollout.Requests)}
	r.Requests = slices.DeleteFunc(r.Requests, func(d shared.SlotRequest) bool {
		return slices.ContainsFunc(r.Values, func(v shared.RolloutValue) bool {
			return v.State == shared.ValueDone && slices.Contains(d.Changes, v.ID)
		})
	})
	if len(r.Requests) > 0 {
		r.Nodes = p.Rollout.Nodes
	}
	broken, hasNodes := Broken(b.status.Status), p.Pool == nil
	if p.Pool != nil {
		running := p.Pool.Capacity.RunningNodes
		if hasNodes = running != nil && *running > 0; running == nil {
			// One failed read of Compute must not restart a soak.
			hasNodes = was.HealthySince != ""
		}
	}
	r.HealthySince = since(!broken && hasNodes && (p.Status == gke.StatusRunning || p.Status == gke.StatusReconciling), was.HealthySince)
	r.BrokenSince = since(broken, was.BrokenSince)
	r.WaitingSince = since(len(r.Requests) > 0 || slices.ContainsFunc(r.Values, func(v shared.RolloutValue) bool { return v.State == shared.ValuePending }), was.WaitingSince)
	b.status.Rollout = r
}

func (b builder) instant() string { return plan.Timestamp(b.Now) }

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
	for _, was := range earlier {
		listed := slices.ContainsFunc(values, func(v shared.RolloutValue) bool { return v.Path == was.Path })
		if !listed && p.Exists() && p.Input.Policy.Update && !b.Deleting && was.ID == p.ChangeID(was.Path) && was.ID == manifest.ChangeID(was.Path, nil) {
			values = append(values, b.value(plan.Target{ID: was.ID, Path: was.Path, State: shared.ValueDone}, was))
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

func (b builder) value(t plan.Target, was shared.RolloutValue) shared.RolloutValue {
	if t.State == shared.ValuePending && t.ID == was.ID && b.justReached(was) {
		return was
	}
	v := shared.RolloutValue{ID: t.ID, Path: t.Path, State: t.State}
	done, wasDone := t.State == shared.ValueDone, was.State == shared.ValueDone
	switch {
	case was.ID == t.ID:
		// If it was done, GKE has been changed by hand, and this puts it back.
		v.Previous, v.Returning = was.Previous, was.Returning || (wasDone && !done)
	case slices.Contains(was.Previous, t.ID):
		// The value that is being left gets no such right, or a bad one could come straight back.
		v.Returning = true
	case was.ID != "" && !wasDone:
		v.Previous = was.Previous
		if was.Returning {
			v.Previous = []string{was.ID}
		}
	case !done:
		v.Previous = slices.Compact([]string{cmp.Or(was.ID, manifest.ChangeID(t.Path, nil)), t.LiveID})
		// GKE may show the new value already, if the roll began before the object was governed.
		v.Previous = slices.DeleteFunc(v.Previous, func(id string) bool { return id == t.ID })
	}
	switch {
	case !done:
		v.Value = t.Value
	case was.ID == t.ID && wasDone:
		v.Since = was.Since
	default:
		v.Since = b.instant()
	}
	return v
}
