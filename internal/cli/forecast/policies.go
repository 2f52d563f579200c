package forecast

import (
	"cmp"
	"slices"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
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
		// The scheduler edits the spec, so it gets a copy. It gets no stored slot, so that none starts as taken.
		clone := &fleet.RolloutPolicy{ObjectMeta: policy.ObjectMeta, Spec: *policy.Spec.DeepCopy()}
		if stored := findPolicy(f.PoliciesBefore, policy.Name); stored != nil && f.Source == ControlPlane {
			clone.Status = fleet.RolloutPolicyStatus{Halts: stored.Status.Halts, Proofs: stored.Status.Proofs}
		}
		f.policiesInForce = append(f.policiesInForce, rollout.Compile(clone))
	}
}

// findPolicyMembers makes each live object that a policy in force governs a policy member. That includes a Cluster whose pools it governs.
func (f *forecaster) findPolicyMembers(objects []*trackedObject) {
	poolsByCluster := map[string][]shared.Managed{}
	for _, o := range objects {
		if cluster := o.clusterName(); o.isPool() && cluster != "" && !o.state.Deleting {
			poolsByCluster[cluster] = append(poolsByCluster[cluster], o.result.Managed)
		}
	}
	hasFreeze := slices.ContainsFunc(f.policiesInForce, func(policy *rollout.Policy) bool { return policy.HasFreeze(f.Now) })

	for _, o := range objects {
		governed := []shared.Managed{o.result.Managed}
		if !o.isPool() {
			governed = append(governed, poolsByCluster[o.clusterName()]...)
		}
		governing := rollout.Governing(f.policiesInForce, governed...)
		if len(governing) == 0 || o.state.Deleting {
			continue
		}
		// With a decision that grants nothing, the object's passes ask for slots.
		o.state.RolloutDecision = &gate.RolloutDecision{Policies: governing, ReportsMaintenance: hasFreeze}
		o.member = &policyMember{status: o.state.Status}

		// An object outside the edit needs no dry run for its target values if its status has them.
		report := o.state.Status.Rollout
		isReportCurrent := report != nil && report.Generation == o.state.Generation
		if o.outsideEdit && isReportCurrent {
			o.member.useStoredStatus(f.Now, o.state.Policy.Paused)
		}
	}
}

// clusterName returns the full name of the object's cluster, or "" if the spec names none.
func (o *trackedObject) clusterName() string {
	if o.canonicalName == nil {
		return ""
	}
	return o.canonicalName.InCluster().String()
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
