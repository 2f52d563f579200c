package rollout_test

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/rollout"
)

// now is a Monday.
var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) string { return now.Add(-d).Format(time.RFC3339) }

// An object is a member before it is observed.
type object struct {
	rollout.Member
	report  shared.Rollout
	journal journal.Journal
	nodes   int64
}

type trait func(*object)

// pool returns a healthy pool of ten nodes. Its env label is its name without the digits.
func pool(name string, traits ...trait) *rollout.Member {
	o := object{nodes: 10, report: shared.Rollout{Generation: 1, HealthySince: ago(100 * time.Hour)}, Member: rollout.Member{
		Holder: v1alpha1.Holder{Kind: "NodePool", Name: name, UID: name}, Generation: 1, Cluster: "east",
		Labels: map[string]string{"env": strings.TrimRight(name, "0123456789")},
	}}
	for _, t := range traits {
		t(&o)
	}
	return o.Observe(shared.PoolStatus{Status: shared.Status{Rollout: &o.report}, Capacity: &shared.Capacity{Nodes: &o.nodes}}, o.journal)
}

func demand(id string, nodes int64) shared.SlotRequest {
	return shared.SlotRequest{Changes: []string{id}, Nodes: nodes, Reasons: []string{"MachineType"}}
}

func has(id string, state shared.ValueState) trait {
	return func(o *object) {
		o.report.Values = append(o.report.Values, shared.RolloutValue{ID: id, Path: "path", Value: "value", State: state, Previous: []string{"old"}})
	}
}

func asks(id string, nodes int64) trait {
	return func(o *object) {
		has(id, shared.ValuePending)(o)
		o.report.Requests, o.report.WaitingSince = append(o.report.Requests, demand(id, nodes)), ago(0)
	}
}

func rolls(id string, nodes int64) trait {
	return func(o *object) {
		has(id, shared.ValueRolling)(o)
		o.journal.Write = &journal.Write{Slot: new(demand(id, nodes))}
	}
}

func ran(id string, d time.Duration) trait {
	return func(o *object) {
		has(id, shared.ValueDone)(o)
		o.report.Values[len(o.report.Values)-1].Since = ago(d)
	}
}

func waited(d time.Duration) trait     { return func(o *object) { o.report.WaitingSince = ago(d) } }
func healthyFor(d time.Duration) trait { return func(o *object) { o.report.HealthySince = ago(d) } }
func in(cluster string) trait          { return func(o *object) { o.Cluster = cluster } }
func from(namespace string) trait      { return func(o *object) { o.Namespace = namespace } }

func brokenFor(d time.Duration) trait {
	return func(o *object) { o.report.HealthySince, o.report.BrokenSince = "", ago(d) }
}

func failed(o *object)    { o.journal.FailedChanges = []string{o.report.Values[0].ID} }
func replacing(o *object) { o.journal.Replacing = new(demand(o.report.Values[0].ID, 1)) }
func returning(o *object) { o.report.Values[0].Returning = true }
func empty(o *object)     { o.nodes, o.report.HealthySince = 0, "" }
func edited(o *object)    { o.Generation++ }
func paused(o *object)    { o.Paused = true }
func deleting(o *object)  { o.Deleting = true }
func cluster(o *object)   { o.Kind = "Cluster" }

type (
	spec    = v1alpha1.RolloutPolicySpec
	budget  = v1alpha1.Budget
	members = []*rollout.Member
)

func env(value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"env": value}}
}

func budgets(all ...budget) spec { return spec{Budgets: all} }

// staged has a canary that soaks for an hour, and then prod.
func staged(edits ...func(*spec)) spec {
	s := spec{Stages: []v1alpha1.Stage{{Name: "canary", Selector: env("canary"), Soak: "1h"}, {Name: "prod"}}}
	for _, edit := range edits {
		edit(&s)
	}
	return s
}

func approved(stage, id string) func(*spec) {
	return func(s *spec) { s.Approved = append(s.Approved, v1alpha1.Approval{Stage: stage, Change: id}) }
}

func always(s *spec) { s.Stages[1].Approval = "always" }
func pause(s *spec)  { s.Paused = true }

func policy(name string, s spec, status v1alpha1.RolloutPolicyStatus) *v1alpha1.RolloutPolicy {
	return &v1alpha1.RolloutPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}, Spec: s, Status: status}
}

// decide is for one policy, which is called p.
func decide(s spec, stored v1alpha1.RolloutPolicyStatus, all members) rollout.Decision {
	return rollout.Decide([]*rollout.Policy{rollout.Compile(policy("p", s, stored))}, all, now)
}

// slots lists them as name:state.
func slots(s v1alpha1.RolloutPolicyStatus) string {
	var all []string
	for _, slot := range s.Slots {
		all = append(all, slot.Name+":"+string(slot.State))
	}
	return strings.Join(all, " ")
}

func holding(name string, state v1alpha1.SlotState, d shared.SlotRequest) v1alpha1.RolloutPolicyStatus {
	return v1alpha1.RolloutPolicyStatus{ObservedGeneration: 1, Slots: []v1alpha1.Slot{
		{Holder: v1alpha1.Holder{Kind: "NodePool", Name: name, UID: name}, Cluster: "east", State: state, SlotRequest: d},
	}}
}

var none v1alpha1.RolloutPolicyStatus
