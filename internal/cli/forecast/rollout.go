package forecast

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A Rollout is what one RolloutPolicy makes of the edit. The policy's holds are listed with the objects that they hold.
type Rollout struct {
	Policy string `json:"policy"`
	// Deleted is set for a policy that only the base has.
	Deleted bool `json:"deleted,omitempty"`
	Paused  bool `json:"paused,omitempty"`
	// Problem says why the policy cannot be applied.
	Problem string `json:"problem,omitempty"`
	// Loosened are the policy's limits that the edit relaxes.
	Loosened []Loosening `json:"loosened,omitempty"`
	// Edited is false only if the policy is known to be as it was before the edit.
	Edited bool `json:"-"`
	// Stages are in their order. A policy without stages has one stage with no name.
	Stages []Stage `json:"stages,omitempty"`
	// Changes are the target values to roll out. A RolloutPolicy's status lists them under the same name.
	Changes   []*TargetValue `json:"changes,omitempty"`
	Approvals []Approval     `json:"approvals,omitempty"`
	Warnings  []string       `json:"warnings,omitempty"`
}

// A Stage is one stage of a policy.
type Stage struct {
	Name string `json:"name"`
	Soak string `json:"soak,omitempty"`
	// Members counts the stage's policy members, and Changing counts those that have yet to reach a target value.
	Members  int `json:"members"`
	Changing int `json:"changing"`
}

// A TargetValue is a disruptive field with a value that some policy member has yet to reach.
type TargetValue struct {
	// ID is the change ID.
	ID    string `json:"id"`
	Path  string `json:"path"`
	Value string `json:"value"`
	// Members counts, for each stage, the policy members that have yet to reach the value.
	Members []int `json:"members"`
	// Skips are the stages that approvals let the value go past.
	Skips []Skip `json:"skips,omitempty"`
	// Halted says why the value's roll-out is halted, if it is.
	Halted string `json:"halted,omitempty"`
}

// A Skip lets a target value start in a stage without waiting for some earlier ones.
type Skip struct {
	Stage   string   `json:"stage"`
	Skipped []string `json:"skipped"`
}

// An Approval is one that a target value would wait for, with the command that gives it.
type Approval struct {
	fleet.Approval
	Command string `json:"command"`
}

// SkipsStages reports whether an approval lets a target value go past an earlier stage.
func (r *Rollout) SkipsStages() bool {
	return slices.ContainsFunc(r.Changes, func(target *TargetValue) bool { return len(target.Skips) > 0 })
}

// findTargetValue returns the target value with a change ID, or nil.
func (r *Rollout) findTargetValue(changeID string) *TargetValue {
	for _, target := range r.Changes {
		if target.ID == changeID {
			return target
		}
	}
	return nil
}

// forecastRollouts returns the reports of the policies that matter to the edit, and adds the
// policies' holds to the objects' results. Every object must have had its dry run.
func (f *forecaster) forecastRollouts(objects []*trackedObject) []*Rollout {
	var reports []*Rollout
	if len(f.policiesInForce) > 0 {
		reports = f.schedulePoliciesInForce(objects)
	}
	// Only a base of manifests can show that a policy is deleted.
	if f.Source == Manifests {
		for _, policy := range f.policiesOnlyInBase() {
			reports = append(reports, &Rollout{Policy: policy.Name, Deleted: true})
		}
	}
	slices.SortFunc(reports, func(a, b *Rollout) int { return cmp.Compare(a.Policy, b.Policy) })
	return reports
}

func (f *forecaster) schedulePoliciesInForce(objects []*trackedObject) []*Rollout {
	var undeleted []*trackedObject
	for _, o := range objects {
		// The dry runs were granted every slot. The scheduler starts from before the first of them.
		if o.member != nil {
			stored, _ := journal.Parse(o.state.Annotations[shared.AnnotationJournal]) // A damaged journal counts as none.
			o.member.rewind(stored.Failures)
		}
		if !o.state.Deleting {
			undeleted = append(undeleted, o)
		}
	}
	var reports []*Rollout
	for _, policy := range f.policiesInForce {
		report := newRollout(policy, undeleted)
		f.compareWithBase(report)
		reports = append(reports, report)
	}

	s := &scheduler{policies: f.policiesInForce, reports: reports, objects: undeleted, now: f.Now}
	s.run()
	return slices.DeleteFunc(reports, func(report *Rollout) bool { return !f.isWorthShowing(report, undeleted) })
}

// newRollout starts a policy's report, with the work that each stage has ahead of it.
func newRollout(policy *rollout.Policy, objects []*trackedObject) *Rollout {
	report := &Rollout{Policy: policy.Name, Paused: policy.Spec.Paused}
	if policy.Problem != nil {
		report.Problem = policy.Problem.Error()
	}
	for _, stage := range policy.Spec.Stages {
		report.Stages = append(report.Stages, Stage{Name: stage.Name, Soak: stage.Soak})
	}
	if len(report.Stages) == 0 {
		report.Stages = []Stage{{}}
	}
	for _, o := range objects {
		if o.isMemberOf(policy.Name) {
			report.count(policy, o, objects)
		}
	}
	for _, target := range report.Changes {
		for stage, takers := range target.Members {
			if skipped := policy.Skipped(stage, target.ID); takers > 0 && len(skipped) > 0 {
				target.Skips = append(target.Skips, Skip{Stage: report.Stages[stage].Name, Skipped: skipped})
			}
		}
	}
	slices.SortFunc(report.Changes, func(a, b *TargetValue) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Value, b.Value), cmp.Compare(a.ID, b.ID))
	})
	return report
}

// count adds a policy member to its stage, and to each target value that it has yet to reach. A
// Cluster that only obeys the policy for its pools' sake is in no stage.
func (r *Rollout) count(policy *rollout.Policy, o *trackedObject, objects []*trackedObject) {
	var pools []rollout.Labelled
	if !o.isPool() {
		for _, pool := range objects {
			if pool.isPool() && pool.clusterName() == o.clusterName() {
				pools = append(pools, pool.result.Managed)
			}
		}
	}

	isChanging := false
	for _, value := range o.member.status.Rollout.Values {
		stage, isGoverned := policy.StageForValue(o.result.Managed, pools, value.Path)
		if !value.State.IsUnfinished() || !isGoverned {
			continue
		}
		isChanging = true
		target := r.findTargetValue(value.ID)
		if target == nil {
			target = &TargetValue{ID: value.ID, Path: value.Path, Value: value.Value, Members: make([]int, len(r.Stages))}
			r.Changes = append(r.Changes, target)
		}
		target.Members[stage]++
	}

	if !policy.Governs(o.namespace(), o.labels()) {
		return
	}
	stage := &r.Stages[policy.StageOf(o.labels())]
	stage.Members++
	if isChanging {
		stage.Changing++
	}
}

// compareWithBase sets a report's Edited and Loosened.
func (f *forecaster) compareWithBase(report *Rollout) {
	before := findPolicy(f.PoliciesBefore, report.Policy)
	if before == nil {
		report.Edited = true
		return
	}
	// A stored policy that the files lack stays as it is.
	after := cmp.Or(findPolicy(f.Policies, report.Policy), before)
	report.Edited = !equality.Semantic.DeepEqual(before.Spec, after.Spec)
	report.Loosened = f.loosenedInPolicy(before.Spec, after.Spec)
}

// isWorthShowing reports whether a policy has something to say about the files.
func (f *forecaster) isWorthShowing(report *Rollout, objects []*trackedObject) bool {
	hasWork := len(report.Changes) > 0
	isInFiles := findPolicy(f.Policies, report.Policy) != nil
	if isInFiles {
		return hasWork || report.Problem != "" || len(report.Warnings) > 0 || len(report.Loosened) > 0
	}
	return hasWork && governsEdit(report.Policy, objects)
}

// governsEdit reports whether any object of the edit is a member of a policy.
func governsEdit(policy string, objects []*trackedObject) bool {
	return slices.ContainsFunc(objects, func(o *trackedObject) bool { return !o.outsideEdit && o.isMemberOf(policy) })
}

// rolloutBlindSpots says what the reports of the policies cannot know, or have to assume.
func (f *forecaster) rolloutBlindSpots(reports []*Rollout, objects []*trackedObject) []string {
	var unknown []string
	if slices.ContainsFunc(reports, func(report *Rollout) bool { return len(report.Changes) > 0 }) {
		unknown = append(unknown, "A roll-out's times are the earliest, as the plan takes each roll to end at once.")
		if f.Source != ControlPlane {
			unknown = append(unknown, "RolloutPolicies see only the members in the files, with no past soak, halt or earlier value. Give --control-plane to see those.")
		}
	}
	if f.PoliciesForbidden {
		unknown = append(unknown, "The control plane's RolloutPolicies are unknown, as you may not list them. They may hold these changes.")
	}
	for _, policy := range f.policiesOnlyInBase() {
		if f.Source == ControlPlane && governsEdit(policy.Name, objects) {
			unknown = append(unknown, "RolloutPolicy "+policy.Name+" is not in the files, and is taken to stay. If the change deletes it, give --base to see that.")
		}
	}
	return unknown
}
