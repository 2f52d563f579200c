package gate_test

import (
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

var (
	cluster    = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}
	web, other = cluster.Pool("web"), cluster.Pool("other")
	everything = gate.Policy{Create: true, Update: true, Delete: true}
)

func step(purpose gate.Purpose, method fields.Method, target gke.Name, nodes int64) gate.Step {
	return gate.Step{Purpose: purpose, Request: gke.Request{Method: method, Target: target}, Nodes: nodes, Reasons: []fields.Reason{fields.ReasonVersion}}
}

func TestAdmit(t *testing.T) {
	budget := func(nodes string, reasons ...string) func(*gate.Rules) {
		return func(r *gate.Rules) { r.Budgets = []shared.Budget{{Nodes: nodes, Reasons: reasons}} }
	}
	roll, resize := step(gate.Update, fields.UpdateNodePool, web, 2), step(gate.Update, fields.SetNodePoolSize, web, 0)
	replace, remove := step(gate.Replace, fields.DeleteNodePool, web, 0), step(gate.Delete, fields.DeleteNodePool, web, 0)
	deleted := func(r *gate.Rules) { r.Deleting = true }
	cases := map[string]struct {
		step  gate.Step
		rules []func(*gate.Rules)
		want  gate.Law
	}{
		"ARoll":                       {step: roll},
		"WithoutItsPolicy":            {roll, with(func(r *gate.Rules) { r.Policy.Update = false }), gate.ByPolicy},
		"Paused":                      {roll, with(func(r *gate.Rules) { r.Policy.Paused = true }), gate.ByPolicy},
		"ForADeletedObject":           {roll, with(deleted), gate.ByPolicy},
		"ADeletionForALiveObject":     {remove, nil, gate.ByPolicy},
		"ADeletionCalledAnUpdate":     {step(gate.Update, fields.DeleteNodePool, web, 0), nil, gate.ByPolicy},
		"ACreationCalledAnUpdate":     {step(gate.Update, fields.CreateNodePool, web, 0), nil, gate.ByPolicy},
		"AClusterIsNeverReplaced":     {step(gate.Replace, fields.DeleteCluster, cluster, 0), nil, gate.ByPolicy},
		"AReplacementUnderOrphan":     {replace, with(func(r *gate.Rules) { r.Policy.Orphan = true }), gate.ByPolicy},
		"AResize":                     {step: resize},
		"AResizeWhileAutoscaled":      {resize, with(func(r *gate.Rules) { r.Autoscaled = true }), gate.ByAutoscaler},
		"DeletingANamesake":           {step(gate.Delete, fields.DeleteNodePool, other, 0), with(deleted), gate.ByOwnership},
		"DeletingWhatIsProtected":     {remove, with(deleted, func(r *gate.Rules) { r.Protected = true }), gate.ByProtection},
		"ReplacingWhatIsProtected":    {step: replace, rules: with(func(r *gate.Rules) { r.Protected = true })},
		"DeletingTheObjectUnderZero":  {step: remove, rules: with(deleted, budget("0"))},
		"ARollWithinBudget":           {step: roll, rules: with(budget("2"))},
		"ARollBeyondBudget":           {roll, with(budget("1")), gate.ByBudget},
		"ABudgetForAnotherReason":     {step: roll, rules: with(budget("0", "Image"))},
		"ADeletionCountsItsOwnNodes":  {replace, with(budget("19", "Replacement")), gate.ByBudget},
		"AndPassesIfTheyFit":          {step: replace, rules: with(budget("20"))},
		"AnEmptyPoolTakesNothingOut":  {step: replace, rules: with(budget("0"), func(r *gate.Rules) { r.Nodes["web"] = 0 })},
		"AnUnknownSizeFitsNoBudget":   {replace, with(budget("1000"), func(r *gate.Rules) { r.Nodes = nil }), gate.ByBudget},
		"AnUnknownSizeWithoutBudgets": {step: replace, rules: with(func(r *gate.Rules) { r.Nodes = nil })},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			rules := gate.Rules{Policy: everything, Own: []gke.Name{web, cluster}, Nodes: map[string]int64{"web": 20}, Now: time.Unix(0, 0)}
			for _, edit := range tc.rules {
				edit(&rules)
			}
			admitted, hold := gate.Admit(tc.step, rules)
			var got gate.Law
			if hold != nil {
				got = hold.Law
			}
			if got != tc.want || (admitted.Step() == nil) != (tc.want != 0) {
				t.Errorf("got law %d (%v) and step %v, want law %d", got, hold, admitted.Step(), tc.want)
			}
		})
	}
}

func with(edits ...func(*gate.Rules)) []func(*gate.Rules) { return edits }
