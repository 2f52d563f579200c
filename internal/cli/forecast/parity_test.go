package forecast_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/test/rows"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// forecastOn also fails the test if the forecast wrote anything.
func forecastOn(t *testing.T, sim *gkesim.Sim, in forecast.Input) *forecast.Forecast {
	t.Helper()
	env := map[string]string{"CLOUDSDK_CONFIG": t.TempDir()}
	for _, pair := range sim.Env() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	c, err := cloud.Connect(t.Context(), func(name string) string { return env[name] })
	must(t, err)
	writes := sim.Count(gkesim.Match{Writes: true})
	f, err := forecast.Of(t.Context(), c, in)
	must(t, err)
	if sent := sim.Count(gkesim.Match{Writes: true}) - writes; sent > 0 {
		t.Fatalf("the forecast sent %d writes", sent)
	}
	return f
}

// A twin is one resource, each of whose edits is first forecast and then made by the real engine.
type twin struct {
	*rows.Resource
	sim   *gkesim.Sim
	table *fields.Table
	last  []shared.Managed
}

func newTwin(t *testing.T, table *fields.Table) *twin {
	t.Helper()
	world := rows.NewWorld(t)
	return &twin{Resource: world.Resource(t, table, "twin"), sim: world.Sim, table: table}
}

func (w *twin) manifest(t *testing.T, spec fields.Doc) shared.Managed {
	t.Helper()
	forProvider := rows.Manifest(w.table.Fields, spec, false)
	forProvider["location"] = w.Ref.Location
	var mg shared.Managed = &v1beta2.Cluster{}
	if w.Ref.Pool != "" {
		mg, forProvider["cluster"] = &v1beta2.NodePool{}, w.Ref.Cluster
	}
	text, err := json.Marshal(fields.Doc{
		"metadata": fields.Doc{"name": cmp.Or(w.Ref.Pool, w.Ref.Cluster)},
		"spec":     fields.Doc{"forProvider": forProvider, "disruption": w.Disruption, "managementPolicies": []string{"*"}, "deletionPolicy": "Delete"},
	})
	must(t, err)
	must(t, json.Unmarshal(text, mg))
	return mg
}

// edit forecasts a spec and then applies it. It fails the test if the forecast differs from what happened.
func (w *twin) edit(t *testing.T, step string, spec fields.Doc) *forecast.Object {
	t.Helper()
	next := []shared.Managed{w.manifest(t, spec)}
	o := forecastOn(t, w.sim, forecast.Input{Objects: next, Before: w.last, Source: forecast.Manifests, Project: w.Ref.Project}).Objects[0]
	must(t, o.Err)
	var planned []gke.Request
	var plannedCalls, received []string
	for _, c := range o.Calls {
		planned, plannedCalls = append(planned, c.Request), append(plannedCalls, string(c.Request.Method)+" "+c.Request.Target.PoolID())
	}

	earlier, rolls := len(w.sim.Writes(gkesim.Ref{})), w.sim.Facts(gkesim.Ref{}).Rolled
	out := w.Apply(t, spec)
	for _, r := range w.sim.Writes(gkesim.Ref{})[earlier:] {
		received = append(received, string(r.Method)+" "+r.Pool)
	}
	if strings.HasPrefix(out.Problem, "GKE refused") {
		t.Fatalf("%s: %s", step, out.Problem)
	}
	if diff := gocmp.Diff(received, plannedCalls); diff != "" {
		t.Errorf("%s: the calls differ (-received +planned):\n%s", step, diff)
	}
	if got, want := rows.Describe(planned), rows.Describe(out.Requests); got != want {
		t.Errorf("%s: planned %q, but the provider sent %q", step, got, want)
	}
	if (o.Action == forecast.Blocked) != (out.Problem != "") {
		t.Errorf("%s: the action is %s %q, and the provider ends with %q", step, o.Action, o.Blockers, out.Problem)
	}
	if w.sim.Facts(gkesim.Ref{}).Rolled > rolls && !slices.ContainsFunc(o.Calls, func(c forecast.Call) bool { return c.Rolls }) {
		t.Errorf("%s: GKE rolled nodes, which the plan did not say", step)
	}
	if nodes := w.sim.Nodes(w.Ref.WithPool("")) - w.sim.Nodes(w.Ref.WithPool("system")); o.After != nil && o.After.Nodes != nodes {
		t.Errorf("%s: planned %d nodes, and GKE has %d", step, o.After.Nodes, nodes)
	}
	w.last = next
	return o
}

func TestPlannedCallsAreThoseSentForEveryRow(t *testing.T) {
	if testing.Short() {
		t.Skip("left to make test, as it goes through every sample")
	}
	for _, table := range fields.Tables() {
		for _, s := range rows.Samples(t, table) {
			t.Run(table.Kind+"/"+s.Row.Path, func(t *testing.T) {
				t.Parallel()
				w := newTwin(t, table)
				w.edit(t, "creation", s.Spec(s.First))
				if s.Call == rows.Refused {
					return
				}
				w.edit(t, "the edit", s.Spec(s.Second))
				if s.Call == rows.Blocked && s.Row.Removal == fields.Reset {
					// A manifest alone cannot show that the switch was on before a blocked edit.
					w.edit(t, "the revert", s.Spec(s.First))
				}
				if !s.Required {
					w.edit(t, "removal", s.Spec(nil))
				}
			})
		}
	}
}

func TestPlannedCallsAreThoseSentForManyRowsAtOnce(t *testing.T) {
	for _, table := range fields.Tables() {
		samples := slices.DeleteFunc(rows.Samples(t, table), func(s rows.Sample) bool {
			// These contradict other samples.
			apart := strings.Contains(s.Row.Path, "swapConfig") || strings.HasSuffix(s.Row.Path, "ingService") || s.Spec(nil).Flag("enableAutopilot")
			return apart || s.Call == rows.Refused || s.Call == rows.Blocked || s.Call == rows.None
		})
		var bundles []*rows.Bundle
		for some := range slices.Chunk(samples, 50) {
			bundles = append(bundles, rows.Pack(some, func(_, _ rows.Sample) bool { return true })...)
		}
		for _, b := range bundles {
			t.Run(table.Kind+"/"+b.Samples[0].Row.Path, func(t *testing.T) {
				t.Parallel()
				w := newTwin(t, table)
				w.edit(t, "creation", b.First)
				w.edit(t, "the edit", b.Second)
			})
		}
	}
}

func TestPlannedCallsAreThoseSentForAMoveBetweenZones(t *testing.T) {
	w := newTwin(t, fields.Cluster())
	w.edit(t, "creation", rows.Parse(t, `{nodeLocations: [us-central1-b]}`))
	o := w.edit(t, "the move", rows.Parse(t, `{nodeLocations: [us-central1-c]}`))
	if len(o.Calls) != 2 || o.NodesRemoved != 1 {
		t.Errorf("planned %d calls that remove %d nodes, want 2 that remove 1", len(o.Calls), o.NodesRemoved)
	}
}

func TestPlannedCallsAreThoseSentForAReplacement(t *testing.T) {
	settings := map[string]string{
		"Fixed":      "{nodeCount: 2}",
		"Autoscaled": "{initialNodeCount: 2, autoscaling: {minNodeCount: 0, maxNodeCount: 9}}",
	}
	for _, s := range rows.Samples(t, fields.NodePool()) {
		for name, setting := range settings {
			if s.Call != rows.Blocked {
				continue
			}
			t.Run(name+"/"+s.Row.Path, func(t *testing.T) {
				t.Parallel()
				spec := func(value any, label string) fields.Doc {
					doc := s.Spec(value)
					for key, v := range rows.Parse(t, setting) {
						if doc[key] == nil {
							doc[key] = v
						}
					}
					doc.Set("nodeConfig.labels.step", label)
					return doc
				}
				w := newTwin(t, fields.NodePool())
				w.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
				w.edit(t, "creation", spec(s.First, "one"))
				o := w.edit(t, "replacement", spec(s.Second, "two"))
				if o.Action != forecast.Replace {
					t.Errorf("the action is %s %q", o.Action, o.Blockers)
				}
				w.edit(t, "a second look", spec(s.Second, "two"))
			})
		}
	}
}
