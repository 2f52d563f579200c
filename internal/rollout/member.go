package rollout

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Member is a NodePool or a Cluster, as far as a policy needs it. It need not be any policy's.
type Member struct {
	v1alpha1.Holder
	Labels     map[string]string
	Generation int64
	// Cluster is the full name of its GKE cluster.
	Cluster          string
	Paused, Deleting bool

	// Observe fills in the rest.
	report                shared.Rollout
	nodes                 int64
	disrupting, replacing *shared.SlotRequest
	failed                []string
}

// Observe takes in what an object has stored. The journal is ahead of status, as it is saved first.
func (m Member) Observe(s shared.PoolStatus, j journal.Journal) *Member {
	if s.Rollout != nil {
		m.report, m.nodes = *s.Rollout, s.Rollout.Nodes
	}
	if s.Capacity != nil && s.Capacity.Nodes != nil {
		m.nodes = *s.Capacity.Nodes
	}
	m.disrupting, m.replacing, m.failed = j.Disrupting(), j.Replacing, j.FailedChanges
	return &m
}

// Resized returns the member with another's size. A decision in which nobody asks for a slot does not depend on that.
func (m Member) Resized(like *Member) *Member {
	m.nodes = like.nodes
	return &m
}

// read reports whether the report is of the present spec.
func (m *Member) read() bool { return m.report.Generation == m.Generation }

// asks reports whether the member would start now, given a slot.
func (m *Member) asks() bool {
	return len(m.report.Requests) > 0 && m.read() && !m.Paused && !m.Deleting && m.disrupting == nil
}

// values are those that count. An object that is going neither proves nor holds anything.
func (m *Member) values() []shared.RolloutValue {
	if m.Deleting {
		return nil
	}
	return m.report.Values
}

func (m *Member) value(id string) shared.RolloutValue {
	if at := slices.IndexFunc(m.report.Values, func(v shared.RolloutValue) bool { return v.ID == id }); at >= 0 {
		return m.report.Values[at]
	}
	return shared.RolloutValue{}
}

func (m *Member) hasFailed(v shared.RolloutValue) bool {
	return v.State == shared.ValueFailed || slices.Contains(m.failed, v.ID)
}

// brokeOn reports whether the member is broken since before a value that it changed to had soaked.
func (m *Member) brokeOn(v shared.RolloutValue, soak time.Duration) bool {
	return v.State == shared.ValueDone && m.report.BrokenSince != "" && len(v.Previous) > 0 && !instant(m.report.BrokenSince).After(instant(v.Since).Add(soak))
}

// provingSince returns since when the member has run a value in good health, if it does.
func (m *Member) provingSince(v shared.RolloutValue) (time.Time, bool) {
	if v.State != shared.ValueDone || m.report.HealthySince == "" || !m.read() || m.Paused {
		return time.Time{}, false
	}
	// Times in UTC and of one format sort as text.
	since := instant(max(v.Since, m.report.HealthySince))
	return since, !since.IsZero()
}

func instant(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text) // A damaged one is zero, which proves nothing.
	return at
}

func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}
