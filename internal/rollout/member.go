package rollout

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Member is what a policy needs to know about a NodePool or a Cluster. Callers
// build a Member for every object, and Decide works out which policies govern it.
type Member struct {
	v1alpha1.Holder
	Labels     map[string]string
	Generation int64
	// Cluster is the full name of the object's GKE cluster.
	Cluster string
	// Paused is set if the provider does not reconcile the object.
	Paused   bool
	Deleting bool

	// The fields below are filled in by Observe.

	// report is the object's status.rollout.
	report shared.Rollout
	// nodes is the size of the pool or the cluster.
	nodes int64
	// disrupting describes the disruptive write in the object's journal, if there is one.
	disrupting *shared.SlotRequest
	// replacing describes the slot that a replacement keeps between its steps, if there is one.
	replacing *shared.SlotRequest
	// failedChanges are the change IDs that the object's journal records as failed.
	failedChanges []string
}

// Observe returns a copy of the member that also holds what the object has stored.
// It needs the journal as well as the status, because the journal is saved first
// and so may show a write or a failure that the status does not show yet.
func (m Member) Observe(s shared.PoolStatus, j journal.Journal) *Member {
	if s.Rollout != nil {
		m.report = *s.Rollout
		m.nodes = s.Rollout.Nodes
	}
	if s.Capacity != nil && s.Capacity.Nodes != nil {
		m.nodes = *s.Capacity.Nodes
	}
	m.disrupting = j.Disrupting()
	m.replacing = j.Replacing
	m.failedChanges = j.FailedChanges
	return &m
}

// WithSizeOf returns a copy of the member that has the other member's number of
// nodes. It lets a caller tell a resize from every other difference.
func (m Member) WithSizeOf(other *Member) *Member {
	m.nodes = other.nodes
	return &m
}

// reportIsCurrent reports whether the member's report describes its present spec.
func (m *Member) reportIsCurrent() bool { return m.report.Generation == m.Generation }

// requestsSlot reports whether the member would start a call now if it had a slot.
// A grant to any other member would go unused, and keep the queue waiting.
func (m *Member) requestsSlot() bool {
	hasRequest := len(m.report.Requests) > 0 && m.reportIsCurrent()
	canStart := !m.Paused && !m.Deleting && m.disrupting == nil
	return hasRequest && canStart
}

// usesSlot reports whether the member's journal shows work that occupies a slot.
func (m *Member) usesSlot() bool { return m.disrupting != nil || m.replacing != nil }

// isWaiting reports whether the member has a disruptive call ahead.
func (m *Member) isWaiting() bool {
	unfinished := func(v shared.RolloutValue) bool { return v.State != shared.ValueDone }
	return slices.ContainsFunc(m.values(), unfinished) || m.requestsSlot()
}

// values returns the member's target values. A member that is being deleted has
// none, so that it neither proves a value nor holds back a later stage.
func (m *Member) values() []shared.RolloutValue {
	if m.Deleting {
		return nil
	}
	return m.report.Values
}

// value returns the reported target value that has a change ID, or else the zero value.
func (m *Member) value(id string) shared.RolloutValue {
	for _, v := range m.report.Values {
		if v.ID == id {
			return v
		}
	}
	return shared.RolloutValue{}
}

// failedAt reports whether the member's status or its journal says that a target value failed.
func (m *Member) failedAt(v shared.RolloutValue) bool {
	return v.State == shared.ValueFailed || slices.Contains(m.failedChanges, v.ID)
}

// brokeDuringSoak reports whether the member is broken, and broke before the stage
// soak of a target value was over. A value that the member has always had is not
// blamed, because no roll-out brought it.
func (m *Member) brokeDuringSoak(v shared.RolloutValue, soak time.Duration) bool {
	changedToValue := v.State == shared.ValueDone && len(v.Previous) > 0
	if !changedToValue || m.report.BrokenSince == "" {
		return false
	}
	soakEnd := parseTime(v.Since).Add(soak)
	return !parseTime(m.report.BrokenSince).After(soakEnd)
}

// soakingSince returns since when the member has run a target value in good health.
// It returns false if the member is no evidence for the value. That includes a paused
// member and a member with an outdated report, whose health nobody has checked.
func (m *Member) soakingSince(v shared.RolloutValue) (time.Time, bool) {
	runsInGoodHealth := v.State == shared.ValueDone && m.report.HealthySince != ""
	isWatched := m.reportIsCurrent() && !m.Paused
	if !runsInGoodHealth || !isWatched {
		return time.Time{}, false
	}
	// Both timestamps are in UTC and in the same format, so the later one sorts last as text.
	since := parseTime(max(v.Since, m.report.HealthySince))
	return since, !since.IsZero()
}
