package status_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

var (
	web   = gke.ClusterName{Project: "p", Location: "us-central1-a", Cluster: "c"}.Pool("web")
	epoch = time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)
	retry = journal.RetryPolicy{Poll: time.Minute}
)

type arrange func(*plan.Input)

func edit(path string, value any) arrange {
	return func(in *plan.Input) { in.Spec.For.Set(path, value) }
}

func budget(b shared.Budget) arrange {
	return func(in *plan.Input) { in.Disruption.Budgets = []shared.Budget{b} }
}

func callHistory(h journal.CallHistory) arrange {
	h.Generation, h.RetryAt = 1, epoch.Add(30*time.Second)
	return func(in *plan.Input) {
		in.Journal.Calls = map[string]journal.CallHistory{fields.NodePool().Row("nodeConfig.machineType").Call.Name: h}
	}
}

func broken(cause gke.Cause) arrange {
	return func(in *plan.Input) { in.BackingPools[0].Status, in.BackingPools[0].Cause = "ERROR", cause }
}

// successor adds a pool that was built for a spec which has since been reverted.
func successor(state string) arrange {
	return func(in *plan.Input) {
		labels := map[string]string{shared.LabelLineage: "web", shared.LabelGeneration: "1"}
		in.BackingPools = append(in.BackingPools, &gke.Pool{Name: "web-4b5e5-1", Status: state, OwnLabels: labels, JSON: []byte(`{}`)})
	}
}

var (
	roll         = edit("nodeConfig.machineType", "e2-small")
	onlyObserves = arrange(func(in *plan.Input) { in.Policy = gate.Policy{} })
	absent       = arrange(func(in *plan.Input) { in.BackingPools = nil })
	freeze       = budget(shared.Budget{Nodes: "0"})
	anHour       = budget(shared.Budget{Nodes: "0", Schedule: "0 10 * * *", Duration: "1h"})
	deleting     = arrange(func(in *plan.Input) { in.Deleting, in.Deletion.CRD = true, object.CRDStays })
)

// pass plans for a running pool of two nodes that matches its spec, until it is arranged otherwise.
func pass(t *testing.T, arranged ...arrange) status.Input {
	t.Helper()
	group := gke.GroupName{Project: "p", Zone: "us-central1-a", Name: "g"}
	in := plan.Input{
		Object: object.Object{
			Table: fields.NodePool(), Spec: manifest.NewSpec(fields.NodePool(), nil, nil), Generation: 1, Policy: gate.Policy{Create: true, Update: true, Delete: true},
		},
		Snapshot: observe.Snapshot{
			Target: web, Sizes: map[gke.GroupName]gke.GroupSize{group: {Target: 2, Running: 2}},
			BackingPools: []*gke.Pool{{Name: "web", Status: "RUNNING", Groups: []gke.GroupName{group}, JSON: []byte(`{"config":{"machineType":"e2-medium"}}`)}},
		},
		Now: epoch, Retry: retry,
	}
	for _, a := range arranged {
		a(&in)
	}
	p, err := plan.For(in)
	if err != nil {
		t.Fatal(err)
	}
	return status.Input{Outcome: engine.Outcome{Target: web, Plan: p}, Generation: 1, Now: epoch, Deleting: in.Deleting}
}

func reasons(s status.Status) string {
	var all []string
	for _, c := range s.Conditions {
		// UpToDate has a test of its own.
		if c.Type != xpv2.TypeUpToDate {
			all = append(all, fmt.Sprintf("%s:%s", c.Type, c.Reason))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestConditions(t *testing.T) {
	const ready, synced, failed = " Ready:Available", " Synced:ReconcileSuccess", " Synced:ReconcileError"
	failing := func(err error) status.Input { return status.Input{Outcome: engine.Outcome{Err: err}} }
	cases := map[string]struct {
		in   status.Input
		want string
	}{
		"Quiet":             {pass(t), "Drifted:InSync" + ready + synced},
		"New":               {pass(t, absent), "Ready:Creating Reconciling:Creating" + synced},
		"Edited":            {pass(t, roll), "Drifted:Updating" + ready + " Reconciling:Updating" + synced},
		"HeldForAnHour":     {pass(t, roll, anHour), "Drifted:BudgetBlocked" + ready + " Reconciling:BudgetBlocked" + synced},
		"HeldForEver":       {pass(t, roll, freeze), "Drifted:BudgetBlocked" + ready + " Stalled:BudgetBlocked" + synced},
		"Immutable":         {pass(t, edit("nodeConfig.spot", true)), "Drifted:ReplacementRequired" + ready + " Stalled:ReplacementRequired" + failed},
		"Invalid":           {pass(t, edit("nodeCount", 1.5)), "Drifted:NotConverging" + ready + " Stalled:InvalidSpec" + failed},
		"Observed":          {pass(t, roll, onlyObserves), "Drifted:UpdatesNotAllowed" + ready + synced},
		"NothingToImport":   {pass(t, absent, onlyObserves), "Ready:Unavailable Stalled:NotFound" + failed},
		"Broken":            {pass(t, broken(gke.Other)), "Drifted:InSync Ready:Unavailable Stalled:Broken" + synced},
		"OutOfMachines":     {pass(t, broken(gke.StockOut)), "Drifted:InSync Ready:Unavailable Reconciling:Broken" + synced},
		"Deleted":           {pass(t, deleting), "Ready:Deleting Reconciling:Deleting" + synced},
		"Refused":           {pass(t, roll, callHistory(journal.CallHistory{Result: journal.Refused, Error: "no"})), "Drifted:NotConverging" + ready + " Stalled:WriteRefused" + failed},
		"SuccessorUnwanted": {pass(t, successor(gke.StatusRunning)), "Drifted:Updating" + ready + " Reconciling:Replacing" + synced},
		"SuccessorGoing":    {pass(t, successor(gke.StatusStopping)), "Drifted:Updating" + ready + " Reconciling:Replacing" + synced},
		"Ineffective": {
			pass(t, roll, callHistory(journal.CallHistory{Result: journal.Succeeded, Successes: 1, Fields: []string{"nodeConfig.machineType"}})),
			"Drifted:NotConverging" + ready + " Stalled:NotConverging" + failed,
		},
		"GKEIsDown":          {failing(errors.New("down")), "Reconciling:CannotObserve" + failed},
		"Denied":             {failing(&gke.Error{Kind: gke.Denied}), "Stalled:AccessDenied" + failed},
		"PausedFromItsBirth": {status.Input{Paused: true}, "Stalled:ReconcilePaused Synced:ReconcilePaused"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			first := status.Of(tc.in)
			if got := reasons(first); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
			// The same again, later, must cause no write and no event.
			tc.in.Previous, tc.in.Now = first, epoch.Add(time.Hour)
			second := status.Of(tc.in)
			if diff := cmp.Diff(first, second); diff != "" || len(status.Transitions(tc.in, second, "")) > 0 {
				t.Errorf("a second pass gave the events %v, and:\n%s", status.Transitions(tc.in, second, ""), diff)
			}
		})
	}
}

func TestUpToDateFollowsDrifted(t *testing.T) {
	inSync := status.Of(pass(t))
	for name, tc := range map[string]struct {
		in   status.Input
		want string
	}{
		"Quiet":     {pass(t), "True ObserveMatched"},
		"New":       {pass(t, absent), " "},
		"Edited":    {pass(t, roll), "False UpdateRequested"},
		"Held":      {pass(t, roll, freeze), "False UpdateRestricted"},
		"Observed":  {pass(t, roll, onlyObserves), "False UpdateRestricted"},
		"Refused":   {pass(t, roll, callHistory(journal.CallHistory{Result: journal.Refused, Error: "no"})), "False UpdateFailed"},
		"Paused":    {status.Input{Paused: true, Previous: inSync}, "Unknown ReconcilePaused"},
		"GKEIsDown": {status.Input{Outcome: engine.Outcome{Err: errors.New("down")}, Previous: inSync}, "True ObserveMatched"},
	} {
		c := status.Of(tc.in).Condition(xpv2.TypeUpToDate)
		if got := fmt.Sprint(c.Status, " ", c.Reason); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestEventsMarkTransitions(t *testing.T) {
	var previous status.Status
	for i, step := range []struct {
		in   status.Input
		want []string
	}{
		{pass(t), nil},
		{pass(t, roll, freeze), []string{"DriftDetected", "DisruptionHeld"}},
		{status.Input{Outcome: engine.Outcome{Err: errors.New("down")}}, []string{"CannotObserveExternalResource"}},
		{pass(t, roll, freeze), nil},
		{pass(t, edit("nodeConfig.spot", true)), []string{"NotSynced"}},
		{pass(t), []string{"DriftCleared"}},
	} {
		step.in.Previous = previous
		previous = status.Of(step.in)
		var got []string
		for _, e := range status.Transitions(step.in, previous, "") {
			got = append(got, e.Reason)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func TestNextPass(t *testing.T) {
	const day = 24 * time.Hour
	cases := map[string]struct {
		outcome     engine.Outcome
		failures    int
		least, most time.Duration
		urgent      bool
	}{
		"AQuietPoolPolls":        {outcome: pass(t).Outcome, least: time.Hour, most: day},
		"AWriteIsFollowed":       {outcome: pass(t, roll).Outcome, least: 5 * time.Second, most: 5 * time.Second, urgent: true},
		"AHoldEndsOnTime":        {outcome: pass(t, roll, anHour).Outcome, least: time.Hour, most: time.Hour, urgent: true},
		"AnEndlessHoldPolls":     {outcome: pass(t, roll, freeze).Outcome, least: time.Hour, most: day},
		"ARetryComesWhenDue":     {outcome: pass(t, roll, callHistory(journal.CallHistory{Result: journal.Failed, Error: "no"})).Outcome, least: 30 * time.Second, most: 30 * time.Second, urgent: true},
		"AFailedReadBacksOff":    {outcome: engine.Outcome{Err: errors.New("down")}, failures: 3, least: 15 * time.Second, most: 20 * time.Second},
		"UpToAPoll":              {outcome: engine.Outcome{Err: errors.New("down")}, failures: 99, least: 45 * time.Second, most: time.Minute},
		"RetryAfterIsObeyed":     {outcome: engine.Outcome{Err: &gke.Error{Kind: gke.Throttled, RetryAfter: time.Hour}}, failures: 1, least: time.Hour, most: time.Hour},
		"AForeignFinalizerPolls": {outcome: pass(t, deleting, func(in *plan.Input) { in.Finalizers = []string{"x"} }).Outcome, least: time.Hour, most: day},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			// With a poll of a day, every other reason comes first.
			wait, urgent := status.Schedule{Now: epoch, Retry: retry, Poll: day, Failures: tc.failures}.Next(tc.outcome)
			if wait < tc.least || wait > tc.most || urgent != tc.urgent {
				t.Errorf("got %s, urgent %v; want %s to %s, urgent %v", wait, urgent, tc.least, tc.most, tc.urgent)
			}
		})
	}
}
