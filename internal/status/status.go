// Package status turns the outcome of a pass into an object's status, its events
// and the time of its next pass. It does no I/O.
package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/plan"
)

// A Status is an object's. A Cluster has only the shared.Status of the PoolStatus.
type Status struct {
	shared.PoolStatus
	Conditions []xpv2.Condition
	// AtProvider is nil if the pass learnt nothing, and the stored one stays.
	AtProvider fields.Doc
}

// Input is what a status is made from.
type Input struct {
	engine.Outcome
	// Previous is the stored status. Its AtProvider is needed only if the plan has changes.
	Previous   Status
	Generation int64
	Now        time.Time

	Deleting, Paused bool
	// Created is set if GKE has taken a request of ours to create the resource.
	Created bool
	// Test is set if uptest has asked for its condition.
	Test bool
}

// Of returns the status after a pass.
func Of(in Input) Status {
	s := Status{PoolStatus: in.Previous.PoolStatus, Conditions: slices.Clone(in.Previous.Conditions)}
	s.History = history.Merge(s.History, in.History)
	b := builder{Input: in, status: &s}
	if in.Paused {
		b.paused()
		return s
	}
	findings := in.findings()
	if in.Records != nil {
		s.Records = in.Records
	}
	if in.Plan != nil {
		b.describe()
		s.Findings = nil
	}
	// Without a plan, what no event should announce again is kept.
	s.Findings = slices.DeleteFunc(slices.Clone(s.Findings), func(f shared.Finding) bool { return announced[plan.Reason(f.Reason)] == nil })
	for _, f := range findings {
		s.Findings = append(s.Findings, stored(f))
	}
	// GKE calls a broken resource RECONCILING while it tries again, which is no recovery.
	if p := in.Plan; p != nil && p.Status == gke.StatusReconciling && Broken(in.Previous.Status) {
		s.Findings = append(s.Findings, stored(plan.Finding{Severity: plan.Waiting, Reason: plan.Broken}))
	}
	b.rollout()
	b.ready()
	b.synced(findings)
	b.progress(findings)
	b.test()
	return s
}

// findings returns the plan's, after one for whatever cut the pass short.
func (in Input) findings() []plan.Finding {
	var all []plan.Finding
	if f, typed := errors.AsType[plan.Finding](in.Err); typed {
		f.Message = in.Err.Error()
		all = append(all, f)
	} else if in.Err != nil {
		f := plan.Finding{Severity: plan.Retrying, Reason: plan.CannotObserve, Message: "observe failed: " + in.Err.Error()}
		if kind := gke.KindOf(in.Err); kind == gke.Denied {
			f.Severity, f.Reason = plan.Stalled, plan.AccessDenied
		} else if kind == gke.Unauthenticated {
			f.Severity = plan.Stalled
		}
		all = append(all, f)
	}
	if in.Plan != nil {
		all = append(all, in.Plan.Findings...)
	}
	return all
}

func stored(f plan.Finding) shared.Finding {
	return shared.Finding{Severity: string(f.Severity), Reason: string(f.Reason), Field: f.Field, Until: plan.Timestamp(f.Until), Accept: f.Accept}
}

// Broken reports whether a status says that GKE has found the resource broken, and not yet well again.
func Broken(s shared.Status) bool {
	return slices.ContainsFunc(s.Findings, func(f shared.Finding) bool { return f.Reason == string(plan.Broken) })
}

// A builder fills in one status.
type builder struct {
	Input
	status *Status
}

// describe shows what the plan says of the resource.
func (b builder) describe() {
	p, s := b.Plan, b.status
	s.PoolStatus, s.AtProvider = shared.PoolStatus{Status: s.Status}, fields.Doc{}
	s.Operation, s.Roll, s.Upgrade = nil, p.Roll, nil
	if u := p.Input.Upgrade; u != (gke.UpgradeInfo{}) && p.Exists() {
		s.Upgrade = new(shared.Upgrade(u))
	}
	if op := p.Input.Running; op != nil {
		s.Operation = &shared.Operation{Name: op.Name, Type: op.Type, Progress: cmp.Or(op.Stage, nodesDone(op)), StartedAt: plan.Timestamp(op.Started)}
	}
	if pool := p.Pool; pool != nil {
		s.PoolName, s.Capacity, s.Disruption, s.Replacement = pool.Name, pool.Capacity, pool.Disruption, pool.Replacement
		s.LastObserved = pool.Observed
	} else if p.Input.Adopted {
		s.LastObserved = b.Previous.LastObserved
	}
	if p.Exists() {
		s.AtProvider = p.AtProvider()
		s.AtProvider["id"], s.AtProvider["project"], s.AtProvider["location"] = b.Target.String(), b.Target.InCluster().Project, b.Target.InCluster().Location
		if s.Operation != nil {
			s.AtProvider["operation"] = s.Operation.Name
		}
	}
	b.workloads()
	b.lastOperation()
	if !b.Deleting && p.Input.Stop.Reason == "" {
		b.drifted()
		b.upToDate()
	}
}

func nodesDone(op *gke.Operation) string {
	if op.NodesTotal == 0 {
		return ""
	}
	return fmt.Sprintf("%d / %d nodes", min(op.NodesDone, op.NodesTotal), op.NodesTotal)
}

// Unread returns the conditions of a new object whose first read is slow.
func Unread(generation int64, now time.Time) []xpv2.Condition {
	b := builder{Input: Input{Generation: generation, Now: now}, status: &Status{}}
	b.only(false, "Observing", "Waiting for Google to answer")
	return b.status.Conditions
}
