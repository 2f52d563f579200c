package forecast_test

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/test/rows"
)

// stored returns the object as the control plane has it, with a spec and the twin's records.
func (w *twin) stored(t *testing.T, spec fields.Doc) shared.Managed {
	t.Helper()
	mg := w.manifest(t, spec)
	mg.SetAnnotations(w.Records())
	mg.SetGeneration(w.Generation())
	return mg
}

func methodsOf(o *forecast.Object) []fields.Method {
	var methods []fields.Method
	for _, call := range o.Calls {
		methods = append(methods, call.Request.Method)
	}
	return methods
}

func TestAPlanDuringARollShowsOnlyWhatFollowsTheRoll(t *testing.T) {
	const blueGreen = `, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}}}`
	for name, tc := range map[string]struct {
		strategy, planned string
		want              []fields.Method
	}{
		"TheSameSpec":          {planned: "e2-standard-4"},
		"AThirdValue":          {planned: "e2-standard-8", want: []fields.Method{fields.UpdateNodePool}},
		"TheSameSpecInTheSoak": {strategy: blueGreen, planned: "e2-standard-4"},
		"AThirdValueInTheSoak": {strategy: blueGreen, planned: "e2-standard-8", want: []fields.Method{fields.UpdateNodePool}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := func(machine string) fields.Doc {
				return rows.Parse(t, `{nodeCount: 3, nodeConfig: {machineType: `+machine+`}`+tc.strategy+`}`)
			}
			w := newTwin(t, fields.NodePool())
			w.Converge(t, spec("e2-standard-2"))
			w.sim.Hold(w.Ref)
			w.Start(t, spec("e2-standard-4"))
			w.sim.Advance(w.Ref, 1)
			for tc.strategy != "" && w.Live().Text("updateInfo.blueGreenInfo.phase") != gke.PhaseSoaking {
				if w.sim.Advance(w.Ref, 1) == 0 {
					t.Fatal("the roll ended without a soak")
				}
			}

			o := forecastOn(t, w.sim, forecast.Input{
				Objects: []shared.Managed{w.manifest(t, spec(tc.planned))},
				Before:  []shared.Managed{w.stored(t, spec("e2-standard-4"))},
				Source:  forecast.ControlPlane, Project: w.Ref.Project,
			}).Objects[0]
			must(t, o.Err)
			if got := methodsOf(o); !slices.Equal(got, tc.want) || o.NodesRemoved > 0 {
				t.Errorf("planned %v, which removes %d nodes; want %v, which removes none", got, o.NodesRemoved, tc.want)
			}
		})
	}
}

func TestLiftingAPoolsFreezeShowsTheClusterEditThatItHeld(t *testing.T) {
	cluster := newTwin(t, fields.Cluster())
	cluster.Converge(t, rows.Parse(t, `{nodeLocations: [us-central1-b]}`))
	must(t, cluster.sim.AddPool(cluster.Ref.WithPool("web"), gkesim.Doc{"initialNodeCount": 1}))
	heldCluster := cluster.stored(t, rows.Parse(t, `{nodeLocations: [us-central1-c]}`))
	heldCluster.SetGeneration(cluster.Generation() + 1)

	pool := func(budget string) shared.Managed {
		mg := &v1beta2.NodePool{}
		must(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: web}, spec: {managementPolicies: ["*"], deletionPolicy: Delete,
			forProvider: {cluster: twin, location: `+rows.Location+`}, disruption: {budgets: [{nodes: "`+budget+`"}]}}}`), mg))
		return mg
	}
	for budget, wantShown := range map[string]bool{"0": false, "100%": true} {
		f := forecastOn(t, cluster.sim, forecast.Input{
			Objects: []shared.Managed{pool(budget)}, Before: []shared.Managed{pool("0"), heldCluster},
			IsOutside: func(shared.Managed) bool { return true },
			Source:    forecast.ControlPlane, Project: rows.Project,
		})
		shown := slices.ContainsFunc(f.Objects, func(o *forecast.Object) bool { return o.Outside && o.NodesRemoved > 0 })
		if shown != wantShown {
			t.Errorf("with a budget of %s, the Cluster's removal of nodes is shown: %t", budget, shown)
		}
	}
}

func TestAPlanShowsTheHoldOfAProviderThatCannotSeeTheCluster(t *testing.T) {
	w := newTwin(t, fields.NodePool())
	w.Converge(t, rows.Parse(t, `{nodeCount: 3, nodeConfig: {machineType: e2-standard-4}}`))
	withChecks := func(mg shared.Managed) shared.Managed {
		must(t, yaml.Unmarshal([]byte(`{spec: {disruption: {workloads: {checks: Always}}}}`), mg))
		return mg
	}
	for access, wantTokens := range map[shared.WorkloadAccess]int{shared.AccessOk: 0, shared.AccessForbidden: 1} {
		stored := withChecks(w.stored(t, rows.Parse(t, `{nodeCount: 3, nodeConfig: {machineType: e2-standard-4}}`)))
		must(t, yaml.Unmarshal([]byte(`{status: {workloads: {access: `+access+`}}}`), stored))
		o := forecastOn(t, w.sim, forecast.Input{
			Objects: []shared.Managed{withChecks(w.manifest(t, rows.Parse(t, `{nodeCount: 3, nodeConfig: {machineType: e2-standard-2}}`)))},
			Before:  []shared.Managed{stored}, Source: forecast.ControlPlane, Project: w.Ref.Project,
		}).Objects[0]
		if o.Err != nil || len(o.Tokens()) != wantTokens {
			t.Errorf("with the provider's access %s, got the tokens %v and the error %v; want %d", access, o.Tokens(), o.Err, wantTokens)
		}
	}
}
