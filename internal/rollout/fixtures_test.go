package rollout_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/rollout"
)

type (
	spec    = v1alpha1.RolloutPolicySpec
	status  = v1alpha1.RolloutPolicyStatus
	budget  = v1alpha1.Budget
	members = []*rollout.Member
)

// now is noon on a Monday.
var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

const poll = time.Minute

// watched is a moment at which every member has been read all along.
var watched = rollout.Moment{Now: now, Poll: poll, Sighting: rollout.AssumeWatched(now)}

func ago(d time.Duration) string { return now.Add(-d).Format(time.RFC3339) }

// An object holds the inputs of Member.Observe while a test builds a member.
type object struct {
	rollout.Member
	report  shared.Rollout
	journal journal.Journal
	nodes   int64
}

// A memberOption modifies the member that pool builds.
type memberOption func(*object)

// pool returns a healthy pool of ten nodes in the cluster "east". Its UID is its name,
// and its label "env" is its name without the trailing digits.
func pool(name string, options ...memberOption) *rollout.Member {
	o := object{
		Member: rollout.Member{
			Holder:     holder(name),
			Labels:     map[string]string{"env": strings.TrimRight(name, "0123456789")},
			Generation: 1,
			Cluster:    "east",
			Resource:   name,
			PoolNames:  []string{name},
		},
		report: shared.Rollout{Generation: 1, Health: shared.Healthy, HealthySince: ago(100 * time.Hour)},
		nodes:  10,
	}
	for _, option := range options {
		option(&o)
	}
	return o.Observe(shared.PoolStatus{Status: shared.Status{Rollout: &o.report}, Capacity: &shared.Capacity{Nodes: &o.nodes}}, o.journal)
}

func holder(name string) v1alpha1.Holder {
	return v1alpha1.Holder{Kind: "NodePool", Name: name, UID: name}
}

func slotRequest(id string, nodes int64) shared.SlotRequest {
	return shared.SlotRequest{Changes: []string{id}, Nodes: nodes, Reasons: []string{"MachineType"}}
}

// hasValue reports a target value in a state.
func hasValue(id string, state shared.ValueState) memberOption {
	return func(o *object) {
		o.report.Values = append(o.report.Values, shared.RolloutValue{ID: id, Path: "path", Value: "value", State: state, Previous: []string{"old"}})
	}
}

// requests reports a pending target value, and requests a slot for it.
func requests(id string, nodes int64) memberOption {
	return func(o *object) {
		hasValue(id, shared.ValuePending)(o)
		o.report.Requests = append(o.report.Requests, slotRequest(id, nodes))
		o.report.WaitingSince = ago(0)
	}
}

// rolling reports a rolling target value, and puts its write in the journal.
func rolling(id string, nodes int64) memberOption {
	return func(o *object) {
		hasValue(id, shared.ValueRolling)(o)
		o.journal.Write = &journal.Write{Slot: new(slotRequest(id, nodes))}
	}
}

// hasRun reports a target value that has been done for some time.
func hasRun(id string, d time.Duration) memberOption {
	return func(o *object) {
		hasValue(id, shared.ValueDone)(o)
		o.report.Values[len(o.report.Values)-1].Since = ago(d)
	}
}

func waitingFor(d time.Duration) memberOption {
	return func(o *object) { o.report.WaitingSince = ago(d) }
}

func healthyFor(d time.Duration) memberOption {
	return func(o *object) { o.report.HealthySince = ago(d) }
}

func brokenFor(d time.Duration) memberOption {
	return func(o *object) {
		o.report.Health, o.report.HealthySince = shared.Unhealthy, ""
		o.report.BrokenSince = ago(d)
	}
}

func inCluster(name string) memberOption   { return func(o *object) { o.Cluster = name } }
func inNamespace(name string) memberOption { return func(o *object) { o.Namespace = name } }

// failedAt puts a failure of some time ago in the journal.
func failedAt(id string, d time.Duration, cause shared.FailureCause) memberOption {
	return func(o *object) { o.journal = o.journal.Fail(id, now.Add(-d), cause, "") }
}

// atPath gives the member's last target value a path.
func atPath(path string) memberOption {
	return func(o *object) { o.report.Values[len(o.report.Values)-1].Path = path }
}

// These options apply to the member's first target value.
func failedInJournal(o *object) { failedAt(o.report.Values[0].ID, 0, shared.CauseFailed)(o) }
func replacing(o *object)       { o.journal.Replacing = new(slotRequest(o.report.Values[0].ID, 1)) }
func returning(o *object)       { o.report.Values[0].Returning = true }

func outdatedReport(o *object) { o.Generation++ }
func unreadable(o *object)     { o.report.Generation, o.report.Requests = 0, nil }
func paused(o *object)         { o.Paused = true }
func deleting(o *object)       { o.Deleting = true }
func ofKindCluster(o *object)  { o.Kind = "Cluster" }

func withoutNodes(o *object) {
	o.nodes = 0
	o.report.Health, o.report.HealthySince = shared.Empty, ""
}

func selectEnv(value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"env": value}}
}

// budgets returns a spec that has budgets and no stages.
func budgets(all ...budget) spec { return spec{Budgets: all} }

// A specOption modifies the spec that canaryThenProd builds.
type specOption func(*spec)

// canaryThenProd returns a spec with two stages: canary, whose stage soak is an hour, and prod.
func canaryThenProd(options ...specOption) spec {
	s := spec{Stages: []v1alpha1.Stage{{Name: "canary", Selector: selectEnv("canary"), Soak: "1h"}, {Name: "prod"}}}
	for _, option := range options {
		option(&s)
	}
	return s
}

func approved(stage, id string, skip ...string) specOption {
	return func(s *spec) {
		s.Approved = append(s.Approved, v1alpha1.Approval{Stage: stage, Change: id, Skip: skip})
	}
}

func withBudget(b budget) specOption { return func(s *spec) { s.Budgets = append(s.Budgets, b) } }

func prodAlwaysNeedsApproval(s *spec) { s.Stages[1].Approval = "always" }
func policyPaused(s *spec)            { s.Paused = true }

func policy(name string, s spec, stored status) *v1alpha1.RolloutPolicy {
	return &v1alpha1.RolloutPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}, Spec: s, Status: stored}
}

// storedSlot returns a status in which one pool holds a slot.
func storedSlot(name string, state v1alpha1.SlotState, request shared.SlotRequest) status {
	return status{ObservedGeneration: 1, Slots: []v1alpha1.Slot{{Holder: holder(name), Cluster: "east", State: state, SlotRequest: request}}}
}

// decide runs Decide for a single policy, which is named "p".
func decide(s spec, stored status, all members) rollout.Decision {
	return rollout.Decide([]*rollout.Policy{rollout.Compile(policy("p", s, stored))}, all, watched)
}

// nextStatus returns the status that decide gives the policy.
func nextStatus(s spec, stored status, all members) status {
	return decide(s, stored, all).Statuses["p"]
}

// grantees lists the members that have a grant, as in "a b".
func grantees(d rollout.Decision) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(d.RolloutDecisions)) {
		if d.RolloutDecisions[name].Grant != nil {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// slots lists the slots of a status, as in "a:Running b:Granted".
func slots(s status) string {
	var all []string
	for _, slot := range s.Slots {
		all = append(all, slot.Name+":"+string(slot.State))
	}
	return strings.Join(all, " ")
}
