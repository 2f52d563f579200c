package rollout

import (
	"slices"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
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
	// Resource is the full name of its pool or cluster, which a renamed or restored object keeps.
	Resource string
	// PoolNames are the names in GKE of a NodePool's backing pools.
	PoolNames []string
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
	// failures are those in the object's journal.
	failures []journal.Failure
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
	m.failures = j.Failures
	return &m
}

// WithSizeOf returns a copy of the member that has the other member's number of
// nodes. It lets a caller tell a resize from every other difference.
func (m Member) WithSizeOf(other *Member) *Member {
	m.nodes = other.nodes
	return &m
}

func (m *Member) isCluster() bool { return m.Kind == fields.Cluster().Kind }

// reportIsCurrent reports whether the member's report describes its present spec.
func (m *Member) reportIsCurrent() bool { return m.report.Generation == m.Generation }

// requestsSlot reports whether the member would start a call now if it had a slot.
// A grant to any other member would go unused, and keep the queue waiting.
func (m *Member) requestsSlot() bool {
	hasRequest := len(m.report.Requests) > 0 && m.reportIsCurrent()
	canStart := !m.Paused && !m.Deleting && m.disrupting == nil
	return hasRequest && canStart
}

// IsDisrupting reports whether the member's journal has a disruptive write.
func (m *Member) IsDisrupting() bool { return m.disrupting != nil }

// usesSlot reports whether the member's journal shows work that occupies a slot.
func (m *Member) usesSlot() bool { return m.disrupting != nil || m.replacing != nil }

// isWaiting reports whether the member has a disruptive call ahead.
func (m *Member) isWaiting() bool {
	unfinished := func(v shared.RolloutValue) bool { return v.State.IsUnfinished() }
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

// valueWhere returns the first reported target value that matches, or else the zero value.
func (m *Member) valueWhere(match func(shared.RolloutValue) bool) shared.RolloutValue {
	if at := slices.IndexFunc(m.report.Values, match); at >= 0 {
		return m.report.Values[at]
	}
	return shared.RolloutValue{}
}

func (m *Member) value(id string) shared.RolloutValue {
	return m.valueWhere(func(v shared.RolloutValue) bool { return v.ID == id })
}

func (m *Member) valueAt(path string) shared.RolloutValue {
	return m.valueWhere(func(v shared.RolloutValue) bool { return v.Path == path })
}

// failureAt returns the member's failure at a change ID, if its journal has one.
func (m *Member) failureAt(id string) (journal.Failure, bool) {
	return journal.FailureAt(m.failures, id)
}

// isBroken reports whether GKE, when last read, called the resource broken.
func (m *Member) isBroken() bool { return m.report.BrokenSince != "" }
