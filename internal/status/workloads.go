package status

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// These bound status.impact.
const (
	maxImpacts   = 20
	maxWhyLength = 512
)

// workloads sets status.workloads and status.impact.
func (b builder) workloads() {
	p, s := b.Plan, b.status
	if access := p.Access(); access != nil || !p.Exists() {
		s.Workloads = access
	}
	if s.Workloads != nil {
		s.Workloads = &shared.WorkloadsStatus{Access: s.Workloads.Access, Message: s.Workloads.Message, CanDrain: s.Workloads.CanDrain}
		if p.Health != nil {
			s.Workloads.Health = &p.Health.WorkloadHealth
		}
	}

	// A step is not judged again while it runs, so the impact that it started with stays until it ends.
	judged := p
	switch {
	case p.Journal.Write == nil && !isDraining(p.Journal):
	case b.Sent != nil && (b.Sent.Operation != nil || len(b.Sent.Plan.Impacts()) > 0) && !isDraining(b.Sent.Plan.Input.Journal):
		judged = b.Sent.Plan
	default:
		return
	}
	s.Impact = nil
	impacts := judged.Impacts()
	for _, impact := range impacts[:min(len(impacts), maxImpacts)] {
		s.Impact = append(s.Impact, shared.Impact{
			Workload: impact.Workload.String(), Pods: int64(impact.Pods), Effect: string(impact.Effect),
			Why: manifest.Clip(plan.ExplainImpact(impact), maxWhyLength),
		})
	}
}

func isDraining(j journal.Journal) bool { return j.Drain != nil && j.Drain.Pool != "" }

// HeldForWorkloads reports whether a status says that a step is held as WorkloadsAtRisk or WorkloadsUnseen.
func HeldForWorkloads(s shared.Status) bool {
	return slices.ContainsFunc(s.Findings, func(f shared.Finding) bool {
		return f.Reason == string(plan.WorkloadsAtRisk) || f.Reason == string(plan.WorkloadsUnseen)
	})
}

// Regressions returns what a status says that a change has made worse. It leaves out what a person has accepted.
func Regressions(s shared.Status) []shared.Regression {
	if state := healthOf(s); state != shared.WorkloadsRegressed && state != shared.WorkloadsMending {
		return nil
	}
	return s.Workloads.Health.Regressions
}

// DrainIsStalled reports whether a status says that our own drain needs a person.
func DrainIsStalled(s shared.Status) bool {
	return slices.ContainsFunc(s.Findings, func(f shared.Finding) bool {
		return f.Severity == string(plan.Stalled) && (f.Reason == string(plan.DrainBlocked) || f.Reason == string(plan.NodesNotReleased))
	})
}

// healthOf returns "" if no change is being watched.
func healthOf(s shared.Status) shared.HealthState {
	if s.Workloads == nil || s.Workloads.Health == nil {
		return ""
	}
	return s.Workloads.Health.State
}
