package forecast_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/workload"
	"github.com/providergke/provider-gke/test/kubeapi"
	"github.com/providergke/provider-gke/test/rows"
)

func TestStoredStatusSaysWhoDrains(t *testing.T) {
	w := newTwin(t, fields.NodePool())
	w.Disruption.RollBy = shared.RollByReplacement
	w.Converge(t, threeNodesOf(t, "e2-standard-4"))
	for name, tc := range map[string]struct {
		status         *shared.WorkloadsStatus
		providerDrains bool
		want           shared.Drainer
	}{
		"MayDrain":            {status: &shared.WorkloadsStatus{Access: shared.AccessOk, CanDrain: new(true)}, want: shared.DrainedByProvider},
		"MayNotDespiteFlag":   {status: &shared.WorkloadsStatus{Access: shared.AccessOk, CanDrain: new(false)}, providerDrains: true, want: shared.DrainedByGKE},
		"CannotSeeTheCluster": {status: &shared.WorkloadsStatus{Access: shared.AccessForbidden}, want: shared.DrainedByGKE},
		"NoStatus":            {want: forecast.DrainerUnknown},
		"NoStatusButFlag":     {providerDrains: true, want: shared.DrainedByProvider},
	} {
		stored := w.stored(t, threeNodesOf(t, "e2-standard-4"))
		stored.SharedStatus().Workloads = tc.status
		o := forecastOn(t, w.sim, forecast.Input{
			Objects: []shared.Managed{w.manifest(t, threeNodesOf(t, "e2-standard-8"))}, Before: []shared.Managed{stored},
			Source: forecast.ControlPlane, Project: w.Ref.Project, ProviderDrains: tc.providerDrains,
		}).Objects[0]
		if o.Action != forecast.Replace || len(o.Drains) != 1 || o.Drains[0].By != tc.want {
			t.Errorf("%s: got %s with %+v and %v, want a replacement that %s drains", name, o.Action, o.Drains, o.Err, tc.want)
		}
	}
}

func TestPlannedCallsAreThoseSentForARollByReplacement(t *testing.T) {
	w := newTwin(t, fields.NodePool())
	w.Disruption.RollBy = shared.RollByReplacement
	w.edit(t, "creation", threeNodesOf(t, "e2-standard-4"))
	if o := w.edit(t, "replacement", threeNodesOf(t, "e2-standard-8")); o.Action != forecast.Replace || o.NodesRolled != 3 {
		t.Errorf("got %s, which rolls %d nodes", o.Action, o.NodesRolled)
	}
}

func TestAWayBackCountsOnTheNodesThatTheDrainHasClosed(t *testing.T) {
	w := newTwin(t, fields.NodePool())
	w.Disruption.RollBy = shared.RollByReplacement
	before, after := threeNodesOf(t, "e2-standard-4"), threeNodesOf(t, "e2-standard-8")
	w.Converge(t, before)
	w.Disruption.Budgets = []shared.Budget{{Nodes: "0"}}
	w.Apply(t, after)
	w.Disruption.Budgets = nil
	var successor string
	for _, write := range w.sim.Writes(gkesim.Ref{}) {
		if strings.HasPrefix(write.Pool, w.Ref.Pool+"-") {
			successor = write.Pool
		}
	}

	api, _ := w.serveNodes(t, 4, 4, 4)
	api.EditNodes(func(n *corev1.Node) {
		n.Annotations, n.Spec.Unschedulable = map[string]string{workload.KeyDrain: "cordoned"}, true
		n.Spec.Taints = []corev1.Taint{{Key: workload.KeyDrain, Effect: corev1.TaintEffectNoSchedule}}
	})
	api.Run("checkout", 3, nil, api.AddNodes(2, kubeapi.Machine{Pool: successor, Zone: rows.Location, CPUs: 8})...)
	stored := w.stored(t, after)
	stored.SharedStatus().Workloads = &shared.WorkloadsStatus{Access: shared.AccessOk, CanDrain: new(true)}

	o := w.forecastEdit(t, stored, w.manifest(t, before)).Objects[0]
	if len(o.Drains) != 1 || o.Drains[0].For != forecast.ForWayBack || o.Drains[0].Estimate.Pods != 2 || len(o.Workloads)+len(o.Blockers) > 0 {
		t.Errorf("got the drains %+v, the impacts %+v and the blockers %q; want two pods that go back unharmed", o.Drains, o.Workloads, o.Blockers)
	}
}
