package forecast

import (
	"cmp"
	"slices"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A policyMember is what an object would report to its RolloutPolicies. It is used in two phases.
// First the object's dry run grants every slot at once, and records each request here. Then the
// member is rewound to before its first slot, and the scheduler finds out when each request is granted.
type policyMember struct {
	// hasReported is false while the member's target values are unknown.
	hasReported bool
	// isUnseen is set if the provider cannot read the member's cluster, or is not to.
	isUnseen bool
	// status is the object's status after its newest pass. The target values are in status.Rollout.
	status shared.PoolStatus
	// nodesBefore is the object's size before the edit, of which budgets take their percentages.
	nodesBefore int64
	// requests are the slots that the member asks for. The scheduler removes those that it finishes.
	requests []timedRequest
	// failures are those in the object's journal before the edit. The scheduler removes those whose retry it finishes.
	failures []journal.Failure
	// requestedValues are the target values of the requests, each as it was before its slot was granted.
	requestedValues []shared.RolloutValue
}

// A timedRequest is a request for a slot, with the time from which the object's own budgets let it ask.
type timedRequest struct {
	shared.SlotRequest
	notBefore time.Time
}

// setStatus keeps the status that a pass leaves. The first size that is not zero becomes nodesBefore.
func (m *policyMember) setStatus(newest shared.PoolStatus) {
	m.status = newest
	m.hasReported = newest.Rollout != nil
	m.isUnseen = newest.Workloads != nil && newest.Workloads.Access != shared.AccessOk
	if m.hasReported {
		m.nodesBefore = cmp.Or(m.nodesBefore, newest.Rollout.Nodes)
	}
	if newest.Capacity != nil && newest.Capacity.Nodes != nil {
		m.nodesBefore = cmp.Or(m.nodesBefore, *newest.Capacity.Nodes)
	}
}

// addRequest records a request, and its target values as the member's status has them now.
func (m *policyMember) addRequest(request shared.SlotRequest, notBefore time.Time) {
	m.requests = append(m.requests, timedRequest{SlotRequest: request, notBefore: notBefore})
	for _, value := range m.status.Rollout.Values {
		if slices.Contains(request.Changes, value.ID) && !m.hasRequested(value) {
			m.requestedValues = append(m.requestedValues, value)
		}
	}
}

func (m *policyMember) hasRequested(value shared.RolloutValue) bool {
	return indexOfValue(m.requestedValues, value.ID) >= 0
}

// useStoredStatus takes the member's requests from the status that it has in the control plane, in
// the place of a dry run. A roll that is under way is taken as done, unless the object is paused.
func (m *policyMember) useStoredStatus(now time.Time, paused bool) {
	m.status.Rollout = m.status.Rollout.DeepCopy()
	m.setStatus(m.status)
	for _, request := range m.status.Rollout.Requests {
		m.addRequest(request, now)
	}
	for i, value := range m.status.Rollout.Values {
		if value.State == shared.ValueRolling && !paused {
			m.status.Rollout.Values[i] = m.asDone(value, now)
		}
	}
}

// rewind takes the member back to before its first slot: the target values that the dry run
// has reached are outstanding again. From here on, status.Rollout is never nil.
func (m *policyMember) rewind(failures []journal.Failure) {
	m.failures = failures
	report := cmp.Or(m.status.Rollout.DeepCopy(), &shared.Rollout{})
	report.Values = slices.DeleteFunc(report.Values, m.hasRequested)
	report.Values = append(report.Values, m.requestedValues...)
	for i, value := range report.Values {
		// The workloads are taken to get through their grace.
		if value.Workloads == shared.EvidencePending && !m.isUnseen {
			report.Values[i].Workloads = shared.EvidenceWell
		}
	}
	m.status = shared.PoolStatus{Status: shared.Status{Rollout: report}}
}

// finishRequest takes the calls of a request to have succeeded, and to have left the resource healthy.
func (m *policyMember) finishRequest(request shared.SlotRequest, now time.Time) {
	report := m.status.Rollout
	m.failures = slices.DeleteFunc(m.failures, func(f journal.Failure) bool { return slices.Contains(request.Changes, f.Change) })
	for _, changeID := range request.Changes {
		if at := indexOfValue(report.Values, changeID); at >= 0 {
			report.Values[at] = m.asDone(report.Values[at], now)
		}
	}
	if report.Health == shared.Unhealthy {
		report.Health, report.HealthySince, report.BrokenSince = shared.Healthy, plan.Timestamp(now), ""
	}
}

// asRolloutMember returns the object as rollout.Decide would see it at a time. An object
// that no policy governs gives an empty report.
func (o *trackedObject) asRolloutMember(now time.Time) *rollout.Member {
	member := rollout.Member{
		Holder:     fleet.Holder{Kind: o.result.Kind, Namespace: o.namespace(), Name: o.name(), UID: o.rolloutUID()},
		Labels:     o.labels(),
		Generation: 1,
		Paused:     o.state.Policy.Paused,
	}
	if resource := o.result.Resource; resource != nil {
		member.Cluster, member.Resource = o.clusterName(), resource.String()
		member.PoolNames = []string{resource.PoolID(), o.state.Status.PoolName}
	}
	var stored journal.Journal
	if o.member != nil {
		stored.Failures = o.member.failures
	}
	var report shared.Rollout
	if o.member != nil {
		report = o.member.reportAt(now, member.Generation)
	}
	return member.Observe(shared.PoolStatus{Status: shared.Status{Rollout: &report}}, stored)
}

// reportAt returns the member's status.rollout, with the requests that it can make by a time.
func (m *policyMember) reportAt(now time.Time, generation int64) shared.Rollout {
	report := *m.status.Rollout
	report.Nodes = m.nodesBefore
	// A policy trusts a report only if it is of the object's generation.
	report.Generation = 0
	if m.hasReported {
		report.Generation = generation
	}
	// Each pool is taken to know of its control plane's upgrade at once, whatever version GKE will choose.
	if report.ControlPlane != "" {
		report.ControlPlane = "upgraded"
	}
	report.Requests = nil
	for _, request := range m.requests {
		if !request.notBefore.After(now) {
			report.Requests = append(report.Requests, request.SlotRequest)
		}
	}
	return report
}

// rolloutUID identifies the object to rollout.Decide. A manifest has no real UID.
func (o *trackedObject) rolloutUID() string {
	return o.result.Kind + "/" + objectindex.RefOf(o.result.Managed).Path()
}

func indexOfValue(values []shared.RolloutValue, changeID string) int {
	return slices.IndexFunc(values, func(value shared.RolloutValue) bool { return value.ID == changeID })
}

// asDone takes the workloads to have stayed well, if the provider can see them.
func (m *policyMember) asDone(value shared.RolloutValue, at time.Time) shared.RolloutValue {
	value.State, value.Since, value.Workloads = shared.ValueDone, plan.Timestamp(at), shared.EvidenceWell
	if m.isUnseen {
		value.Workloads = shared.EvidenceUnseen
	}
	return value
}
