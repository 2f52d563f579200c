package observe_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
)

// A world has one cluster with at most one pool, and logs the reads that not every poll makes.
type world struct {
	observe.GKE
	pools    []*gke.Pool
	managers map[string][]object.Manager
	log      []string
}

func (w *world) Pools(context.Context, gke.ClusterName, time.Duration) ([]*gke.Pool, error) {
	return w.pools, nil
}

func (w *world) Cluster(context.Context, gke.ClusterName, time.Duration) (*gke.Cluster, error) {
	w.log = append(w.log, "cluster")
	return &gke.Cluster{Status: gke.StatusRunning, JSON: []byte(`{}`), Pools: w.pools, ControlPlane: gke.ControlPlane{Version: "1.34.3-gke.1"}}, nil
}

func (w *world) GroupSizes(context.Context, []gke.GroupName, time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	w.log = append(w.log, "sizes")
	return nil, nil
}

func (*world) UpgradeInfo(context.Context, gke.Name, string) gke.UpgradeInfo {
	return gke.UpgradeInfo{}
}

func (w *world) Managers(context.Context, gke.ClusterName, []string) (map[string][]object.Manager, error) {
	return w.managers, nil
}

func (w *world) ClusterObject(context.Context, gke.ClusterName) (object.ClusterObject, error) {
	w.log = append(w.log, "Cluster object")
	return object.ClusterObject{}, nil
}

func TestWhatIsReadBesideTheResource(t *testing.T) {
	const (
		plain      = `{"name":"web","status":"RUNNING","version":"1.33.5-gke.1"}`
		autoscaled = `{"name":"web","status":"RUNNING","version":"1.33.5-gke.1",
			"upgradeSettings":{"strategy":"BLUE_GREEN","blueGreenSettings":{"autoscaledRolloutPolicy":{}}}}`
	)
	type change = func(*observe.Request, *world)
	var (
		observes = func(r *observe.Request, _ *world) { r.Object.Policy = gate.Policy{} }
		follows  = func(r *observe.Request, _ *world) { r.Object.Disruption.FollowControlPlane = true }
		deleted  = func(r *observe.Request, _ *world) { r.Object.Deleting = true }
		rolls    = func(r *observe.Request, _ *world) { r.Journal.Roll = &journal.Roll{Fields: []string{"version"}} }
		budgeted = func(r *observe.Request, _ *world) { r.Object.Disruption.Budgets = []shared.Budget{{Nodes: "1"}} }
		governed = func(r *observe.Request, _ *world) { r.Object.RolloutDecision = &gate.RolloutDecision{} }
		cluster  = func(r *observe.Request, _ *world) { r.Object.Table, r.Target = fields.Cluster(), web.ClusterName }
		managed  = func(_ *observe.Request, w *world) {
			w.managers = map[string][]object.Manager{"web": {{Budgets: []shared.Budget{{Nodes: "1"}}}}}
		}
	)
	for name, tc := range map[string]struct {
		spec, pool string
		changes    []change
		want       string
	}{
		"APoolAtItsVersion":             {spec: `{version: "1.33"}`, pool: plain, want: "sizes"},
		"APoolPastItsVersion":           {spec: `{version: "1.32"}`, pool: plain, want: "sizes"},
		"APoolBehindItsVersion":         {spec: `{version: "1.34"}`, pool: plain, want: "sizes, cluster"},
		"APoolBehindThatOnlyObserves":   {spec: `{version: "1.34"}`, pool: plain, changes: []change{observes}, want: "sizes"},
		"AnUnfinishedRollOfTheVersion":  {spec: `{version: "1.33"}`, pool: plain, changes: []change{rolls}, want: "sizes, cluster"},
		"APoolThatFollowsAndIsBehind":   {pool: plain, changes: []change{follows}, want: "sizes, cluster, Cluster object"},
		"AnOldAutoscaledBlueGreenPool":  {pool: autoscaled, want: "sizes, cluster"},
		"ADeletedPool":                  {spec: `{version: "1.34"}`, pool: plain, changes: []change{deleted}, want: "sizes, Cluster object"},
		"ANewPool":                      {spec: `{nodeCount: 1}`},
		"ANewPoolWithAVersion":          {spec: `{version: "1.34"}`, want: "cluster"},
		"ANewPoolWithATotalMinimum":     {spec: `{autoscaling: {totalMinNodeCount: 4}}`, want: "cluster"},
		"ACluster":                      {pool: plain, changes: []change{cluster}, want: "cluster"},
		"AClusterWithABudget":           {pool: plain, changes: []change{cluster, budgeted}, want: "cluster, sizes"},
		"AClusterUnderAPolicy":          {pool: plain, changes: []change{cluster, governed}, want: "cluster, sizes"},
		"AClusterWhosePoolHasABudget":   {pool: plain, changes: []change{cluster, managed}, want: "cluster, sizes"},
		"ADeletedClusterThatHasABudget": {pool: plain, changes: []change{cluster, budgeted, deleted}, want: "cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			w, spec := &world{}, fields.Doc{}
			if err := yaml.Unmarshal([]byte(tc.spec), &spec); err != nil {
				t.Fatal(err)
			}
			if tc.pool != "" {
				pool, err := gke.DecodePool([]byte(tc.pool))
				if err != nil {
					t.Fatal(err)
				}
				w.pools = append(w.pools, pool)
			}
			request := observe.Request{Target: web, MaxAge: time.Minute, Object: object.Object{
				Table: fields.NodePool(), Spec: manifest.NewSpec(fields.NodePool(), spec, nil), Policy: gate.Policy{Create: true, Update: true},
			}}
			for _, change := range tc.changes {
				change(&request, w)
			}

			if _, err := (observe.Reader{GKE: w, Objects: w, SharedAge: time.Minute}).Read(t.Context(), request); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(slices.Compact(w.log), ", "); got != tc.want {
				t.Errorf("read %q, want %q", got, tc.want)
			}
		})
	}
}
