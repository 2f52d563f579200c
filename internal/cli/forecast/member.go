package forecast

import (
	"cmp"
	"slices"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/rollout"
	"github.com/providergke/provider-gke/internal/status"
)

// A member is what an object would tell its policies. Its passes get every slot
// that they ask for, and a schedule then finds out when the policies would give them.
type member struct {
	// read is false while nothing is known of its values.
	read bool
	// shown is its status after the newest pass.
	shown shared.PoolStatus
	// nodes is its size before the change, of which budgets take their percentages.
	nodes    int64
	requests []request
	// asked holds each value of the requests as it was before its slot.
	asked []shared.RolloutValue
}

// A request is a demand, with the time from which the object's own budgets let it ask.
type request struct {
	shared.SlotRequest
	from time.Time
}

// enrol compiles the policies that are in force after the change, and finds their members.
func (f *forecaster) enrol(subjects []*subject) {
	all := slices.Clone(f.Policies)
	for _, stored := range f.PoliciesBefore {
		// Policies are often kept apart from the pools, so one that the files lack stays.
		if f.Source == ControlPlane && !hasPolicy(f.Policies, stored.Name) {
			all = append(all, stored)
		}
	}
	slices.SortFunc(all, func(a, b *fleet.RolloutPolicy) int { return cmp.Compare(a.Name, b.Name) })
	for _, p := range all {
		f.policies = append(f.policies, rollout.Compile(&fleet.RolloutPolicy{ObjectMeta: p.ObjectMeta, Spec: *p.Spec.DeepCopy()}))
	}
	for _, s := range subjects {
		var names []string
		for _, p := range f.policies {
			if p.Governs(s.Managed.GetNamespace(), s.Managed.GetLabels()) {
				names = append(names, p.Name)
			}
		}
		if names == nil || s.object.Deleting {
			continue
		}
		s.object.RolloutDecision, s.member = &gate.RolloutDecision{Policies: names}, &member{shown: s.object.Status}
		if r := s.object.Status.Rollout; s.staying && r != nil && r.Generation == s.object.Generation {
			s.member.recall(f.Now, s.object.Policy.Paused)
		}
	}
}

func hasPolicy(policies []*fleet.RolloutPolicy, name string) bool {
	return policyNamed(policies, name) != nil
}

func policyNamed(policies []*fleet.RolloutPolicy, name string) *fleet.RolloutPolicy {
	if at := slices.IndexFunc(policies, func(p *fleet.RolloutPolicy) bool { return p.Name == name }); at >= 0 {
		return policies[at]
	}
	return nil
}

// recall goes by the stored status, and takes a roll that is under way as done.
func (m *member) recall(now time.Time, paused bool) {
	m.shown.Rollout = m.shown.Rollout.DeepCopy()
	m.take(m.shown)
	for _, d := range m.shown.Rollout.Requests {
		m.ask(d, now)
	}
	for i, v := range m.shown.Rollout.Values {
		if v.State == shared.ValueRolling && !paused {
			m.shown.Rollout.Values[i] = done(v, now)
		}
	}
}

func (m *member) take(s shared.PoolStatus) {
	if m.shown, m.read = s, s.Rollout != nil; m.read {
		m.nodes = cmp.Or(m.nodes, s.Rollout.Nodes)
	}
	if s.Capacity != nil && s.Capacity.Nodes != nil {
		m.nodes = cmp.Or(m.nodes, *s.Capacity.Nodes)
	}
}

func (m *member) ask(d shared.SlotRequest, from time.Time) {
	m.requests = append(m.requests, request{d, from})
	for _, v := range m.shown.Rollout.Values {
		if slices.Contains(d.Changes, v.ID) && indexOf(m.asked, v.ID) < 0 {
			m.asked = append(m.asked, v)
		}
	}
}

func indexOf(values []shared.RolloutValue, id string) int {
	return slices.IndexFunc(values, func(v shared.RolloutValue) bool { return v.ID == id })
}

func done(v shared.RolloutValue, at time.Time) shared.RolloutValue {
	v.State, v.Since = shared.ValueDone, plan.Timestamp(at)
	return v
}

// grant gives the object the slots that a pass has asked for, and reports whether any is new.
func (r *run) grant(out engine.Outcome) (granted bool) {
	m, decision := r.member, *r.object.RolloutDecision
	in := status.Input{Outcome: out, Previous: status.Status{PoolStatus: m.shown}, Generation: r.object.Generation, Now: r.clock.now}
	if m.take(status.Of(in).PoolStatus); !m.read {
		return false
	}
	for _, d := range m.shown.Rollout.Requests {
		if r.object.RolloutDecision.Grant.Covers(d) {
			continue
		}
		decision.Grant, granted = new(cmp.Or(decision.Grant, &shared.SlotRequest{}).And(d)), true
		if d, known := r.known(d, out.Plan); known {
			m.ask(d, r.clock.now)
		}
	}
	r.object.RolloutDecision = &decision
	return granted
}

// known leaves out of a demand the version that a pool follows its control plane to,
// if GKE has yet to choose it. The ID of that would not be the provider's.
func (r *run) known(d shared.SlotRequest, p *plan.Plan) (_ shared.SlotRequest, left bool) {
	id := p.ChangeID("version")
	if !r.isPool() || !r.object.Disruption.FollowControlPlane || !r.world.versionOpen || !slices.Contains(d.Changes, id) {
		return d, true
	}
	r.Unknown = appendNew(r.Unknown, "GKE has yet to choose the version that the pool follows its control plane to, so the plan has no ID and no holds for that change. Its RolloutPolicies govern it all the same.")
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(other string) bool { return other == id })
	return d, len(d.Changes) > 0
}

// start takes the member back to before its first slot.
func (m *member) start() {
	m.shown = shared.PoolStatus{Status: shared.Status{Rollout: cmp.Or(m.shown.Rollout.DeepCopy(), &shared.Rollout{})}}
	r := m.shown.Rollout
	r.Values = append(slices.DeleteFunc(r.Values, func(v shared.RolloutValue) bool { return indexOf(m.asked, v.ID) >= 0 }), m.asked...)
}

// finish takes a request's calls to have worked.
func (m *member) finish(d shared.SlotRequest, now time.Time) {
	r := m.shown.Rollout
	for _, id := range d.Changes {
		if at := indexOf(r.Values, id); at >= 0 {
			r.Values[at] = done(r.Values[at], now)
		}
	}
	if r.BrokenSince != "" {
		r.BrokenSince, r.HealthySince = "", plan.Timestamp(now)
	}
}

// memberAt returns the object as its policies would see it.
func (s *subject) memberAt(now time.Time) *rollout.Member {
	m := rollout.Member{
		Holder: fleet.Holder{Kind: s.Kind, Namespace: s.Managed.GetNamespace(), Name: s.Managed.GetName(), UID: s.uid()},
		Labels: s.Managed.GetLabels(), Generation: 1, Paused: s.object.Policy.Paused,
	}
	if s.Resource != nil {
		m.Cluster = s.Resource.InCluster().String()
	}
	var report shared.Rollout
	if s.member != nil {
		report = *s.member.shown.Rollout
		report.Generation, report.Requests, report.Nodes = 0, nil, s.member.nodes
		for _, r := range s.member.requests {
			if !r.from.After(now) {
				report.Requests = append(report.Requests, r.SlotRequest)
			}
		}
		if s.member.read {
			report.Generation = m.Generation
		}
	}
	return m.Observe(shared.PoolStatus{Status: shared.Status{Rollout: &report}}, journal.Journal{})
}

// uid stands in for the one that a new object lacks.
func (s *subject) uid() string { return s.Kind + "/" + objectindex.RefOf(s.Managed).Path() }
