package gate_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

var (
	cluster    = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}
	web, other = cluster.Pool("web"), cluster.Pool("other")
	everything = gate.Policy{Create: true, Update: true, Delete: true}
)

func step(purpose gate.Purpose, method fields.Method, target gke.Name, nodes int64) gate.Step {
	return gate.Step{Purpose: purpose, Request: gke.Request{Method: method, Target: target}, Nodes: nodes, Reasons: []fields.Reason{fields.ReasonVersion}}
}

type edit = func(*gate.Facts)

// factsWith returns the facts of a live object that may do anything to a pool of 20 nodes, after some edits.
func factsWith(edits ...edit) gate.Facts {
	facts := gate.Facts{
		Policy: gate.Known(everything), Deleting: gate.Known(false), Autoscaled: gate.Known(false),
		Stranger: gate.Known(false), Own: gate.Known([]gke.Name{web, cluster}), Protected: gate.Known(false),
		Halt: gate.Known(gate.Halt{}), Unaccepted: gate.Known[[]string](nil), Clearance: gate.Known(gate.Cleared),
		Sizes: gate.Known(gate.Sizes{"web": 20}), Budgets: gate.Known[[]shared.Budget](nil), Managers: gate.Known[[]gate.Manager](nil),
		Now: gate.Known(time.Unix(0, 0)), RolloutDecision: gate.Known[*gate.RolloutDecision](nil),
	}
	for _, edit := range edits {
		edit(&facts)
	}
	return facts
}

func with(edits ...edit) []edit { return edits }

func deleted(f *gate.Facts) { f.Deleting = gate.Known(true) }

func budget(nodes string, reasons ...string) edit {
	return func(f *gate.Facts) { f.Budgets = gate.Known([]shared.Budget{{Nodes: nodes, Reasons: reasons}}) }
}

func sized(sizes gate.Sizes) edit { return func(f *gate.Facts) { f.Sizes = gate.Known(sizes) } }

func TestEachLawHoldsItsSteps(t *testing.T) {
	policy := func(p gate.Policy) edit { return func(f *gate.Facts) { f.Policy = gate.Known(p) } }
	halt := func(h gate.Halt) edit { return func(f *gate.Facts) { f.Halt = gate.Known(h) } }
	unaccepted := func(f *gate.Facts) { f.Unaccepted = gate.Known([]string{"version"}) }
	protected := func(f *gate.Facts) { f.Protected = gate.Known(true) }
	frozenNodePool := func(f *gate.Facts) {
		f.Managers = gate.Known([]gate.Manager{{Name: "NodePool web", Pool: "web", Budgets: []shared.Budget{{Nodes: "0"}}}})
	}

	roll := step(gate.Update, fields.UpdateNodePool, web, 2)
	roll.Rolls, roll.Fields = true, []string{"version"}
	relabel := step(gate.Update, fields.UpdateNodePool, web, 0)
	relabel.Fields = []string{"nodeConfig.labels"}
	resize := step(gate.Update, fields.SetNodePoolSize, web, 0)
	resize.Fields = []string{"nodeCount"}
	successor := step(gate.Replace, fields.CreateNodePool, other, 0)
	successor.Replaces, successor.Brings = "web", []string{"version"}
	rollback := step(gate.Steer, fields.RollbackNodePool, web, 2)
	rollback.Fields = roll.Fields
	rebuildAll := step(gate.Update, fields.UpdateCluster, cluster, 2)
	rebuildAll.Touches = map[string]int64{"web": 2}
	replace, remove := step(gate.Replace, fields.DeleteNodePool, web, 0), step(gate.Delete, fields.DeleteNodePool, web, 0)

	cases := map[string]struct {
		step  gate.Step
		facts []edit
		want  gate.Law
	}{
		"ARoll":                                {step: roll},
		"WithoutItsPolicy":                     {roll, with(policy(gate.Policy{Create: true, Delete: true})), gate.ByPolicy},
		"Paused":                               {roll, with(policy(gate.Policy{Update: true, Paused: true})), gate.ByPolicy},
		"ForADeletedObject":                    {roll, with(deleted), gate.ByPolicy},
		"ADeletionForALiveObject":              {remove, nil, gate.ByPolicy},
		"ADeletionCalledAnUpdate":              {step(gate.Update, fields.DeleteNodePool, web, 0), nil, gate.ByPolicy},
		"ACreationCalledAnUpdate":              {step(gate.Update, fields.CreateNodePool, web, 0), nil, gate.ByPolicy},
		"PreparingAnOrphanThatMayNotBeUpdated": {step(gate.PrepareCollection, fields.UpdateNodePool, web, 0), with(policy(gate.Policy{Delete: true})), gate.ByPolicy},
		"AStepWithNoPurpose":                   {step(0, fields.UpdateNodePool, web, 0), nil, gate.ByPolicy},
		"AClusterIsNeverReplaced":              {step(gate.Replace, fields.DeleteCluster, cluster, 0), nil, gate.ByPolicy},
		"AReplacementUnderOrphan":              {replace, with(policy(gate.Policy{Create: true, Update: true, Delete: true, Orphan: true})), gate.ByPolicy},

		"AResize":                {step: resize},
		"AResizeWhileAutoscaled": {resize, with(func(f *gate.Facts) { f.Autoscaled = gate.Known(true) }), gate.ByAutoscaler},

		"AnyWriteOfAStranger": {relabel, with(func(f *gate.Facts) { f.Stranger = gate.Known(true) }), gate.ByOwnership},
		"DeletingANamesake":   {step(gate.Delete, fields.DeleteNodePool, other, 0), with(deleted), gate.ByOwnership},

		"DeletingWhatIsProtected":  {remove, with(deleted, protected), gate.ByProtection},
		"ReplacingWhatIsProtected": {step: replace, facts: with(protected)},

		"ARollDuringAHalt":          {roll, with(halt(gate.Halt{AllRolls: true})), gate.ByHalt},
		"ASuccessorDuringAHalt":     {successor, with(halt(gate.Halt{AllRolls: true})), gate.ByHalt},
		"AHaltedField":              {resize, with(halt(gate.Halt{Fields: resize.Fields})), gate.ByHalt},
		"AnInPlaceEditDuringAHalt":  {step: relabel, facts: with(halt(gate.Halt{AllRolls: true, Fields: roll.Fields}))},
		"ARollbackDuringAHalt":      {step: rollback, facts: with(halt(gate.Halt{AllRolls: true, Fields: roll.Fields}))},
		"AnUnacceptedChange":        {roll, with(unaccepted), gate.ByAcceptance},
		"ASuccessorThatWouldHaveIt": {successor, with(unaccepted), gate.ByAcceptance},
		"AnotherChangeBesideIt":     {step: relabel, facts: with(unaccepted)},

		"DeletingTheObjectUnderAFreeze": {step: remove, facts: with(deleted, budget("0"))},
		"ARollbackUnderAFreeze":         {step: rollback, facts: with(budget("0"))},
		"ARollWithinBudget":             {step: roll, facts: with(budget("2"))},
		"ARollBeyondBudget":             {roll, with(budget("1")), gate.ByBudget},
		"ABudgetForAnotherReason":       {step: roll, facts: with(budget("0", "Image"))},
		"ADeletionCountsItsOwnNodes":    {replace, with(budget("19", "Replacement")), gate.ByBudget},
		"ADeletionWhoseNodesFit":        {step: replace, facts: with(budget("20"))},
		"AnEmptyPoolTakesNothingOut":    {step: replace, facts: with(budget("0"), sized(gate.Sizes{"web": 0}))},
		"AnUnknownSizeFitsNoBudget":     {replace, with(budget("1000"), sized(nil)), gate.ByBudget},
		"AnUnknownSizeWithoutBudgets":   {step: replace, facts: with(sized(nil))},
		"AClusterObeysItsNodePools":     {rebuildAll, with(frozenNodePool), gate.ByBudget},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			admitted, hold := gate.Admit(tc.step, factsWith(tc.facts...))
			var got gate.Law
			if hold != nil {
				got = hold.Law
			}
			if got != tc.want || (admitted.Step() == nil) != (tc.want != "") {
				t.Errorf("got the hold %v and the step %v, want the law %q", hold, admitted.Step(), tc.want)
			}
		})
	}
}

// This covers any fact that is added later, too.
func TestAForgottenFactStopsAStep(t *testing.T) {
	samples := []struct {
		step  gate.Step
		facts []edit
	}{
		{step: step(gate.Update, fields.SetNodePoolSize, web, 1)},
		{step: step(gate.Delete, fields.DeleteNodePool, web, 0), facts: with(deleted)},
	}
	for field := range reflect.TypeFor[gate.Facts]().Fields() {
		stopped := false
		for _, sample := range samples {
			facts := factsWith(sample.facts...)
			if _, hold := gate.Admit(sample.step, facts); hold != nil {
				t.Fatalf("%s is held with every fact known: %v", sample.step.Request.Method, hold)
			}
			reflect.ValueOf(&facts).Elem().FieldByIndex(field.Index).SetZero()
			if _, hold := gate.Admit(sample.step, facts); hold != nil && hold.Law == gate.ByMissingFact {
				stopped = true
			}
		}
		if !stopped {
			t.Errorf("no step is held for want of %s", field.Name)
		}
	}
}

func TestAnAdmittedStepCannotBeChanged(t *testing.T) {
	proposal := func() gate.Step {
		s := step(gate.Update, fields.UpdateNodePool, web, 2)
		s.Request.Body, s.Fields = fields.Doc{"config": map[string]any{"machineType": "small"}}, []string{"machineType"}
		s.Roll = &journal.Roll{Fields: []string{"machineType"}}
		return s
	}
	tamper := func(s *gate.Step) {
		s.Request.Method, s.Fields[0], s.Roll.Fields[0] = fields.DeleteNodePool, "other", "other"
		s.Request.Body.Set("config.machineType", "large")
	}
	proposed := proposal()
	admitted, _ := gate.Admit(proposed, factsWith())
	tamper(&proposed)
	tamper(admitted.Step())
	if got := *admitted.Step(); !reflect.DeepEqual(got, proposal()) {
		t.Errorf("the step has become %+v", got)
	}
}

func TestOnlyANewPoolGetsTheOwnerStamp(t *testing.T) {
	for method, purpose := range map[fields.Method]gate.Purpose{fields.CreateNodePool: gate.Create, fields.UpdateNodePool: gate.Update} {
		s := step(purpose, method, web, 0)
		s.Request.Body = fields.Doc{}
		admitted, _ := gate.Admit(s, factsWith())
		labels := admitted.WithOwnerStamp("stamp").Step().Request.Body.Object("nodePool.config.resourceLabels")
		if got, want := labels[shared.LabelOwner] == "stamp", method == fields.CreateNodePool; got != want {
			t.Errorf("%s: got the labels %v", method, labels)
		}
	}
}
