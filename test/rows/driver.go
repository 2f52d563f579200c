package rows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/oauth2"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// Where the driver's resources live.
const (
	Project  = "example-project"
	Location = "us-central1-a"
)

// maxPasses is far more than any spec needs; reaching it means a loop.
const maxPasses = 60

// A World is a simulator of its own, with a client.
type World struct {
	Sim *gkesim.Sim

	client *gkeclient.Client
}

// NewWorld starts a simulator that ends with the test.
func NewWorld(t *testing.T) *World {
	t.Helper()
	sim, err := gkesim.Start("", gkesim.Options{})
	must(t, err)
	t.Cleanup(sim.Close)
	client, err := gkeclient.NewClient(t.Context(), gkeclient.Config{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: sim.Token("rows@example.com")}),
		Shared: gkeclient.NewShared(gkeclient.Options{
			Endpoints:       gkeclient.Endpoints{Container: sim.ContainerEndpoint(), Compute: sim.ComputeEndpoint()},
			WritesPerMinute: 1 << 30,
		}),
	})
	must(t, err)
	return &World{Sim: sim, client: client}
}

// A Resource stands for one NodePool or Cluster object, and keeps what the
// controller would keep in its annotations.
type Resource struct {
	Ref gkesim.Ref
	// Init is its initProvider.
	Init fields.Doc
	// Disruption is its spec.disruption.
	Disruption shared.Disruption

	world       *World
	table       *fields.Table
	annotations map[string]string
	generation  int64
	clock       *testingclock.FakeClock
}

// Resource names a pool or a cluster that does not exist yet. A pool gets a
// cluster of the same name, with Workload Identity and one other pool.
func (w *World) Resource(t *testing.T, table *fields.Table, name string) *Resource {
	t.Helper()
	ref := gkesim.Ref{Project: Project, Location: Location, Cluster: name}
	if table == fields.NodePool() {
		must(t, w.Sim.AddCluster(ref, gkesim.Doc{"workloadIdentityConfig": gkesim.Doc{"workloadPool": Project + ".svc.id.goog"}}))
		must(t, w.Sim.AddPool(ref.WithPool("system"), nil))
		ref = ref.WithPool(name)
	}
	return &Resource{Ref: ref, world: w, table: table, annotations: map[string]string{}, clock: testingclock.NewFakeClock(time.Now())}
}

// Adopted returns a new object for the same resource, with nothing on record.
func (r *Resource) Adopted() *Resource {
	return &Resource{Ref: r.Ref, world: r.world, table: r.table, annotations: map[string]string{}, clock: r.clock}
}

// Live returns the resource as GKE holds it, or nil.
func (r *Resource) Live() fields.Doc {
	doc, _ := r.world.Sim.Get(r.Ref)
	return doc
}

// An Outcome is where a spec came to rest.
type Outcome struct {
	// Requests are the writes that it took.
	Requests []gke.Request
	// Observed is status.atProvider, with each Block as an object.
	Observed fields.Doc
	// Problem is why the object would not be synced: the plan's, or GKE's refusal.
	Problem string
	// Drifted is that condition's message, which has the notes.
	Drifted string
	// DriftedReason is that condition's reason.
	DriftedReason string
	// Irreversible are the tokens of the changes that are held because they cannot be undone.
	Irreversible []string
	// Differing are the paths that still differ.
	Differing []string
	// Released are the paths that any pass found to have left the spec and kept their value.
	Released []string
}

// Records returns the annotations that the object would have by now.
func (r *Resource) Records() map[string]string { return maps.Clone(r.annotations) }

// Generation counts the specs that the resource has been given.
func (r *Resource) Generation() int64 { return r.generation }

// edit returns the object with a new spec, and an engine to make its passes.
func (r *Resource) edit(forProvider fields.Doc) (*engine.Engine, object.Object) {
	forProvider = forProvider.Clone()
	forProvider["location"] = r.Ref.Location
	if r.Ref.Pool != "" {
		forProvider["cluster"] = r.Ref.Cluster
	}
	r.generation++
	e := &engine.Engine{GKE: r.world.client, Host: engine.Alone{}, Clock: r.clock, Retry: journal.RetryPolicy{Poll: time.Minute}, Project: r.Ref.Project}
	return e, object.Object{
		Table: r.table, ExternalName: cmp.Or(r.Ref.Pool, r.Ref.Cluster), Generation: r.generation, Annotations: r.annotations,
		Spec: manifest.NewSpec(r.table, forProvider, r.Init), Policy: gate.Policy{Create: true, Update: true, Delete: true},
		Disruption: r.Disruption,
	}
}

// Start makes one pass with a new spec, which must send a write. It does not wait for GKE's operation.
func (r *Resource) Start(t *testing.T, forProvider fields.Doc) {
	t.Helper()
	e, o := r.edit(forProvider)
	pass := e.Pass(t.Context(), o)
	must(t, pass.Err)
	if pass.Sent == nil {
		t.Fatalf("nothing was sent for %v", forProvider)
	}
	must(t, pass.Sent.Err)
	pass.Records.Annotate(r.annotations)
}

// Apply runs the engine until there is nothing more to do, or GKE refuses.
func (r *Resource) Apply(t *testing.T, forProvider fields.Doc) Outcome {
	t.Helper()
	e, o := r.edit(forProvider)
	var out Outcome
	for range maxPasses {
		r.clock.Step(time.Hour) // Past every backoff.
		pass := e.Pass(t.Context(), o)
		must(t, pass.Err)
		pass.Records.Annotate(r.annotations)
		out.note(pass)
		if pass.Sent != nil && pass.Sent.Err != nil {
			out.Problem = "GKE refused: " + pass.Sent.Err.Error()
			return out
		}
		if pass.Plan.Journal.Write == nil && pass.Plan.RetryAt.IsZero() {
			return out
		}
	}
	t.Fatalf("still writing after %d passes: %s", maxPasses, Describe(out.Requests))
	return out
}

func (o *Outcome) note(pass engine.Outcome) {
	if pass.Sent != nil {
		o.Requests = append(o.Requests, pass.Sent.Request)
		o.noteReleased(pass.Sent.Plan)
	}
	o.Observed, o.Differing = nil, nil
	shown := status.Of(status.Input{Outcome: pass})
	o.Problem, o.Drifted = shown.Condition(xpv2.TypeSynced).Message, shown.Condition(status.TypeDrifted).Message
	o.DriftedReason, o.Irreversible = string(shown.Condition(status.TypeDrifted).Reason), nil
	for _, f := range pass.Plan.Findings {
		if f.Reason == plan.CannotBeUndone {
			o.Irreversible = append(o.Irreversible, f.Accept)
		}
	}
	if pass.Plan.Exists() {
		o.Observed = pass.Plan.Observed
		o.noteReleased(pass.Plan)
	}
	for _, c := range pass.Plan.Changes {
		o.Differing = append(o.Differing, c.Row.Path)
	}
}

func (o *Outcome) noteReleased(p *plan.Plan) {
	if !p.Exists() {
		return
	}
	for _, row := range p.Released() {
		if !slices.Contains(o.Released, row.Path) {
			o.Released = append(o.Released, row.Path)
		}
	}
}

// Converge is Apply for a spec that GKE must end up matching. It accepts the changes that cannot be undone.
func (r *Resource) Converge(t *testing.T, forProvider fields.Doc) Outcome {
	t.Helper()
	out := r.Apply(t, forProvider)
	if len(out.Irreversible) > 0 {
		r.annotations[shared.AnnotationAccept] = strings.Join(out.Irreversible, ",")
		earlier := out.Requests
		out = r.Apply(t, forProvider)
		out.Requests = append(earlier, out.Requests...)
	}
	if out.Problem != "" || len(out.Differing) > 0 {
		t.Fatalf("%v does not converge: %s\ndiffering: %v\nrequests: %v", forProvider, out.Problem, out.Differing, out.Requests)
	}
	return out
}

// Describe gives each request's method and the fields of its body, as in
// "nodePools.update labels; clusters.update update.desiredFleet", or None.
func Describe(requests []gke.Request) string {
	var calls []string
	for _, request := range requests {
		body, prefix := request.Body, ""
		if update := body.Object("update"); update != nil {
			body, prefix = update, "update."
		}
		call := string(request.Method)
		for _, name := range slices.Sorted(maps.Keys(body)) {
			if name != "etag" {
				call += fmt.Sprintf(" %s%s", prefix, name)
			}
		}
		calls = append(calls, call)
	}
	return cmp.Or(strings.Join(calls, "; "), None)
}
