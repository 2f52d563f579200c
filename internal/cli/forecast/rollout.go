package forecast

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A Rollout is what one RolloutPolicy makes of the change. What it holds is told with each object.
type Rollout struct {
	Policy string `json:"policy"`
	// Deleted is set for a policy that only the base has.
	Deleted bool `json:"deleted,omitempty"`
	Paused  bool `json:"paused,omitempty"`
	// Problem says why the policy cannot be applied.
	Problem string `json:"problem,omitempty"`
	// Loosened are the limits that the change relaxes.
	Loosened []Loosening `json:"loosened,omitempty"`
	// Edited is false only if the policy is known to be as it was before the change.
	Edited bool `json:"-"`
	// Stages are in their order. A policy without any has one with no name.
	Stages    []Stage    `json:"stages,omitempty"`
	Changes   []*Change  `json:"changes,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
}

// A Stage counts a stage's members, and those of them that have a disruptive change ahead.
type Stage struct {
	Name     string `json:"name"`
	Soak     string `json:"soak,omitempty"`
	Members  int    `json:"members"`
	Changing int    `json:"changing"`
}

// A Change is a value that some member has yet to take.
type Change struct {
	ID    string `json:"id"`
	Path  string `json:"path"`
	Value string `json:"value"`
	// Members counts those that have yet to, in each stage.
	Members []int `json:"members"`
	// Halted says why it is halted, if it is.
	Halted string `json:"halted,omitempty"`
}

// An Approval is one that a change would wait for.
type Approval struct {
	fleet.Approval
	Command string `json:"command"`
}

func (r *Rollout) change(id string) *Change {
	if at := slices.IndexFunc(r.Changes, func(c *Change) bool { return c.ID == id }); at >= 0 {
		return r.Changes[at]
	}
	return nil
}

func (r *Rollout) needs(a fleet.Approval) {
	r.Approvals = append(r.Approvals, Approval{a, approval.Command(r.Policy, a)})
}

// rollOut adds what the policies say, once every object has had its passes.
func (f *forecaster) rollOut(out *Forecast, subjects []*subject) {
	if len(f.policies) > 0 {
		s := &schedule{policies: f.policies, now: f.Now}
		for _, subject := range subjects {
			if subject.member != nil {
				subject.member.start()
			}
			if !subject.object.Deleting {
				s.subjects = append(s.subjects, subject)
			}
		}
		for _, p := range f.policies {
			r := outline(p, s.subjects)
			r.Edited = true
			if was := policyNamed(f.PoliciesBefore, p.Name); was != nil {
				now := cmp.Or(policyNamed(f.Policies, p.Name), was)
				r.Edited = !equality.Semantic.DeepEqual(was.Spec, now.Spec)
				r.Loosened = f.loosenedPolicy(was.Spec, now.Spec)
			}
			s.rollouts = append(s.rollouts, r)
		}
		s.run()
		out.Rollouts = slices.DeleteFunc(s.rollouts, func(r *Rollout) bool { return !f.concerns(r, s.subjects) })
	}
	if slices.ContainsFunc(out.Rollouts, func(r *Rollout) bool { return len(r.Changes) > 0 }) {
		out.Unknown = append(out.Unknown, "A roll-out's times are the earliest, as the plan takes each roll to end at once.")
		if f.Source != ControlPlane {
			out.Unknown = append(out.Unknown, "RolloutPolicies see only the members in the files, with no past soak, halt or earlier value. Give --control-plane to see those.")
		}
	}
	if f.PoliciesForbidden {
		out.Unknown = append(out.Unknown, "The control plane's RolloutPolicies are unknown, as you may not list them. They may hold these changes.")
	}
	for _, p := range f.PoliciesBefore {
		if f.Source == Manifests && !hasPolicy(f.Policies, p.Name) {
			out.Rollouts = append(out.Rollouts, &Rollout{Policy: p.Name, Deleted: true})
		}
		if f.Source == ControlPlane && !hasPolicy(f.Policies, p.Name) && governsTheFiles(p.Name, subjects) {
			out.Unknown = append(out.Unknown, "RolloutPolicy "+p.Name+" is not in the files, and is taken to stay. If the change deletes it, give --base to see that.")
		}
	}
	slices.SortFunc(out.Rollouts, func(a, b *Rollout) int { return cmp.Compare(a.Policy, b.Policy) })
}

// concerns reports whether a policy has something to say of the files.
func (f *forecaster) concerns(r *Rollout, subjects []*subject) bool {
	if hasPolicy(f.Policies, r.Policy) {
		return len(r.Changes)+len(r.Warnings)+len(r.Loosened) > 0
	}
	return len(r.Changes) > 0 && governsTheFiles(r.Policy, subjects)
}

func governsTheFiles(policy string, subjects []*subject) bool {
	return slices.ContainsFunc(subjects, func(s *subject) bool {
		return !s.staying && s.member != nil && slices.Contains(s.object.RolloutDecision.Policies, policy)
	})
}

// outline counts what each stage has ahead of it.
func outline(p *rollout.Policy, subjects []*subject) *Rollout {
	r := &Rollout{Policy: p.Name, Paused: p.Spec.Paused, Stages: make([]Stage, max(len(p.Spec.Stages), 1))}
	if p.Problem != nil {
		r.Problem = p.Problem.Error()
	}
	for i, stage := range p.Spec.Stages {
		r.Stages[i] = Stage{Name: stage.Name, Soak: stage.Soak}
	}
	for _, s := range subjects {
		if s.member == nil || !slices.Contains(s.object.RolloutDecision.Policies, p.Name) {
			continue
		}
		stage, changing := p.StageOf(s.Managed.GetLabels()), 0
		for _, v := range s.member.shown.Rollout.Values {
			if v.State == shared.ValueDone {
				continue
			}
			if r.change(v.ID) == nil {
				r.Changes = append(r.Changes, &Change{ID: v.ID, Path: v.Path, Value: v.Value, Members: make([]int, len(r.Stages))})
			}
			r.change(v.ID).Members[stage]++
			changing = 1
		}
		r.Stages[stage].Members++
		r.Stages[stage].Changing += changing
	}
	slices.SortFunc(r.Changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Value, b.Value), cmp.Compare(a.ID, b.ID))
	})
	return r
}
