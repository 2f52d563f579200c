package forecast_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/workload"
	"github.com/providergke/provider-gke/test/kubeapi"
	"github.com/providergke/provider-gke/test/rows"
)

func threeNodesOf(t *testing.T, machineType string) fields.Doc {
	t.Helper()
	return rows.Parse(t, `{nodeCount: 3, nodeConfig: {machineType: `+machineType+`}}`)
}

// serveNodes makes the twin's cluster readable, with one Node for each number of CPUs. It returns the Nodes' names.
func (w *twin) serveNodes(t *testing.T, cpus ...int64) (api *kubeapi.API, nodes []string) {
	t.Helper()
	api = &kubeapi.API{}
	_, err := w.sim.ServeAPI(w.Ref.WithPool(""), api)
	must(t, err)
	zone := fields.AsStrings(w.Live()["locations"])[0]
	for _, each := range cpus {
		nodes = append(nodes, api.AddNodes(1, kubeapi.Machine{Pool: w.Ref.Pool, Zone: zone, CPUs: each})...)
	}
	return api, nodes
}

// forecastEdit forecasts the edit of an object that the control plane has.
func (w *twin) forecastEdit(t *testing.T, stored, edited shared.Managed) *forecast.Forecast {
	t.Helper()
	f := forecastOn(t, w.sim, forecast.Input{
		Objects: []shared.Managed{edited}, Before: []shared.Managed{stored}, Source: forecast.ControlPlane, Project: w.Ref.Project,
	})
	must(t, f.Objects[0].Err)
	return f
}

func saysItIsBlind(f *forecast.Forecast) bool {
	return slices.ContainsFunc(f.Unknown, func(line string) bool { return strings.HasPrefix(line, "The plan is blind to the workloads of") })
}

func TestAPlanNamesWhatARollbackStrandsAndHoldsNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		// podCPUs is the request of a pod on the one new Node. Without it, the cluster cannot be read.
		podCPUs                 int64
		checks                  string
		wantStranded, wantBlind bool
	}{
		"APodThatFitsOnlyNewNodes": {podCPUs: 6, wantStranded: true},
		"APodThatFitsOldNodes":     {podCPUs: 2},
		"ChecksAreOff":             {podCPUs: 6, checks: "Never"},
		"AnUnreadableCluster":      {wantBlind: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTwin(t, fields.NodePool())
			w.Converge(t, threeNodesOf(t, "e2-standard-4"))
			w.sim.Hold(w.Ref)
			w.Start(t, threeNodesOf(t, "e2-standard-8"))
			w.sim.Advance(w.Ref, 1)
			if tc.podCPUs > 0 {
				api, nodes := w.serveNodes(t, 8, 4, 4)
				api.Run("big", tc.podCPUs, nil, nodes[0])
			}
			reverted := w.manifest(t, threeNodesOf(t, "e2-standard-4"))
			if tc.checks != "" {
				must(t, yaml.Unmarshal([]byte(`{spec: {disruption: {workloads: {checks: `+tc.checks+`}}}}`), reverted))
			}

			f := w.forecastEdit(t, w.stored(t, threeNodesOf(t, "e2-standard-8")), reverted)
			o := f.Objects[0]
			if !slices.Contains(methodsOf(o), fields.RollbackNodePool) || len(o.Tokens()) > 0 {
				t.Fatalf("planned %v with the tokens %v, want a rollback and no token", methodsOf(o), o.Tokens())
			}
			strands := slices.ContainsFunc(o.Workloads, func(i workload.Impact) bool { return i.Effect == workload.Stranded })
			if strands != tc.wantStranded || saysItIsBlind(f) != tc.wantBlind {
				t.Errorf("got the impacts %+v and the unknowns %q", o.Workloads, f.Unknown)
			}
		})
	}
}

func TestAStepThatTheProviderCannotCheckCountsAsImpact(t *testing.T) {
	for name, tc := range map[string]struct {
		providerHasSeen, callerSees, accepted bool
		wantImpact, wantBlind                 bool
	}{
		"BothHaveLostSight":        {providerHasSeen: true, wantImpact: true, wantBlind: true},
		"AcceptedUnseen":           {providerHasSeen: true, accepted: true, wantImpact: true, wantBlind: true},
		"OnlyTheCallerSees":        {providerHasSeen: true, callerSees: true, wantImpact: true},
		"AcceptedAndSeenByThePlan": {providerHasSeen: true, callerSees: true, accepted: true},
		"NeverSeen":                {wantBlind: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTwin(t, fields.NodePool())
			w.Converge(t, threeNodesOf(t, "e2-standard-4"))
			if tc.callerSees {
				w.serveNodes(t, 4, 4, 4)
			}
			stored := w.stored(t, threeNodesOf(t, "e2-standard-4"))
			must(t, yaml.Unmarshal([]byte(`{status: {workloads: {access: Unreachable}}}`), stored))
			if tc.providerHasSeen {
				stored.GetAnnotations()[shared.AnnotationMemory] = journal.Memory{SeenCluster: true}.String()
			}
			edited := w.manifest(t, threeNodesOf(t, "e2-standard-2"))

			f := w.forecastEdit(t, stored, edited)
			if tc.accepted {
				edited.SetAnnotations(map[string]string{shared.AnnotationAccept: strings.Join(f.Objects[0].Tokens(), ",")})
				f = w.forecastEdit(t, stored, edited)
			}
			o := f.Objects[0]
			wantHeld := tc.providerHasSeen && !tc.accepted
			if isHeld := o.Action == forecast.Blocked; isHeld != wantHeld {
				t.Fatalf("the action is %s, with the blockers %q", o.Action, o.Blockers)
			}
			if o.MustSeeWorkloads != tc.wantImpact || saysItIsBlind(f) != tc.wantBlind {
				t.Errorf("MustSeeWorkloads is %t, and the unknowns are %q", o.MustSeeWorkloads, f.Unknown)
			}
		})
	}
}

func TestAPlanSaysWhatToDoAboutNodesThatDiffer(t *testing.T) {
	for _, path := range []string{"version", "nodeConfig.machineType"} {
		w := newTwin(t, fields.NodePool())
		spec := threeNodesOf(t, "e2-standard-4")
		w.Converge(t, spec)
		stored := w.stored(t, spec)
		must(t, yaml.Unmarshal([]byte(`{status: {workloads: {access: Ok}, drift: {nodes: 1},
			findings: [{reason: NodesNeedRebuilding, field: `+path+`}]}}`), stored))

		notes := strings.Join(w.forecastEdit(t, stored, w.manifest(t, spec)).Objects[0].Notes, "\n")
		if !strings.Contains(notes, "differed from the pool in "+path) || !strings.Contains(notes, "finish it or roll it back in GKE") {
			t.Errorf("for %s, the notes are %q", path, notes)
		}
	}
}

func TestAPlanTakesTheCapacityOfAHalfRolledPoolFromItsNodes(t *testing.T) {
	const bytesPerCPU = 4 << 30
	for name, tc := range map[string]struct {
		edit string
		// podCPUs is the request of a pod on the large Node.
		podCPUs, wantCPUsAfter int64
	}{
		"ARollMakesAllNodesAlike": {edit: `machineType: e2-standard-8`, podCPUs: 1, wantCPUsAfter: 24},
		"AHeldRollChangesNothing": {edit: `machineType: e2-standard-2`, podCPUs: 6, wantCPUsAfter: 16},
		"ATaintRebuildsNoNode":    {edit: `machineType: e2-standard-4, taint: [{key: k, value: v, effect: NO_SCHEDULE}]`, wantCPUsAfter: 16},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTwin(t, fields.NodePool())
			w.Converge(t, threeNodesOf(t, "e2-standard-4"))
			api, nodes := w.serveNodes(t, 8, 4, 4)
			if tc.podCPUs > 0 {
				api.Run("big", tc.podCPUs, nil, nodes[0])
			}
			edited := w.manifest(t, rows.Parse(t, `{nodeCount: 3, nodeConfig: {`+tc.edit+`}}`))

			o := w.forecastEdit(t, w.stored(t, threeNodesOf(t, "e2-standard-4")), edited).Objects[0]
			wantBefore := forecast.Capacity{Nodes: 3, CPUs: 16, MemoryBytes: 16 * bytesPerCPU}
			wantAfter := forecast.Capacity{Nodes: 3, CPUs: tc.wantCPUsAfter, MemoryBytes: tc.wantCPUsAfter * bytesPerCPU}
			if *o.Before != wantBefore || *o.After != wantAfter {
				t.Errorf("got %+v -> %+v, want %+v -> %+v", *o.Before, *o.After, wantBefore, wantAfter)
			}
		})
	}
}
