package forecast

import (
	"cmp"
	"slices"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/rollout"
)

// compilePolicies sets f.policiesInForce.
func (f *forecaster) compilePolicies() {
	policies := slices.Clone(f.Policies)
	if f.Source == ControlPlane {
		// Policies are often kept apart from the pools, so a stored policy that the files lack is taken to stay.
		policies = append(policies, f.policiesOnlyInBase()...)
	}
	slices.SortFunc(policies, func(a, b *fleet.RolloutPolicy) int { return cmp.Compare(a.Name, b.Name) })
	for _, policy := range policies {
		// The scheduler edits the spec, so it gets a copy. The stored status is left out, so that no slot starts as taken.
		clone := &fleet.RolloutPolicy{ObjectMeta: policy.ObjectMeta, Spec: *policy.Spec.DeepCopy()}
		f.policiesInForce = append(f.policiesInForce, rollout.Compile(clone))
	}
}

// findPolicyMembers makes each live object that a policy in force governs a policy member.
func (f *forecaster) findPolicyMembers(objects []*trackedObject) {
	for _, o := range objects {
		var governing []string
		for _, policy := range f.policiesInForce {
			if policy.Governs(o.namespace(), o.labels()) {
				governing = append(governing, policy.Name)
			}
		}
		if len(governing) == 0 || o.state.Deleting {
			continue
		}
		// With a decision that grants nothing, the object's passes ask for slots.
		o.state.RolloutDecision = &gate.RolloutDecision{Policies: governing}
		o.member = &policyMember{status: o.state.Status}

		// An object outside the edit needs no dry run for its target values if its status has them.
		report := o.state.Status.Rollout
		isReportCurrent := report != nil && report.Generation == o.state.Generation
		if o.outsideEdit && isReportCurrent {
			o.member.useStoredStatus(f.Now, o.state.Policy.Paused)
		}
	}
}

func (o *trackedObject) isMemberOf(policy string) bool {
	return o.member != nil && slices.Contains(o.state.RolloutDecision.Policies, policy)
}

// policiesOnlyInBase returns the RolloutPolicies that the base has and the files lack.
func (f *forecaster) policiesOnlyInBase() []*fleet.RolloutPolicy {
	return slices.DeleteFunc(slices.Clone(f.PoliciesBefore), func(policy *fleet.RolloutPolicy) bool {
		return findPolicy(f.Policies, policy.Name) != nil
	})
}

// findPolicy returns the policy with a name, or nil.
func findPolicy(policies []*fleet.RolloutPolicy, name string) *fleet.RolloutPolicy {
	for _, policy := range policies {
		if policy.Name == name {
			return policy
		}
	}
	return nil
}
