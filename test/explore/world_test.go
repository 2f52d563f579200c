package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/status"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// An object is what the API server and the controller keep of one.
type object struct {
	judge.Manifest
	uid                          string
	generation                   int64
	born                         time.Time
	annotations                  map[string]string
	status                       status.Status
	finalizer, created, deleting bool

	// before is the manifest before the last edit, or nil.
	before *judge.Manifest

	wake      time.Time
	failures  int
	search    journal.Search
	deletedAt time.Time
	// deletionSeen is when this process first saw the object deleted, and heir whom it has woken since.
	deletionSeen time.Time
	heir         *object
	// idle is set while the object is left to the poller.
	idle *idleInputs
	// claims are what the last pass has said of the object.
	claims judge.Claims
}

// A crashPoint is where in a pass the provider dies.
type crashPoint int

const (
	beforeSave crashPoint = iota + 1
	afterSave
	afterSend
	beforeStatus
)

var errCrashed = errors.New("the provider has died")

// A world stands in for Kubernetes and the controllers around the engine.
type world struct {
	engine.Alone
	judge *judge.Judge
	trace judge.Tracer
	ctx   context.Context
	sim   *gkesim.Sim
	// pods is nil unless the script models them.
	pods    *pods.Model
	objects []*object
	serial  int
	// crd is what a read of the objects' CRD shows.
	crd judge.CRD
	// usesPoller leaves idle pools to the poller, and shortcuts notes what that has done.
	usesPoller bool
	shortcuts  map[shortcut]bool

	// These are the provider's memory.
	clients      map[string]*gkeclient.Client
	clusterAPI   *workloadclient.Client
	reservations claims.Reservations
	// acting is the object of the running pass, and crash applies to the next pass that writes.
	acting *object
	crash  crashPoint
	passes int
}

func newSim(settings gkesim.Settings) *gkesim.Sim {
	sim := gkesim.New(gkesim.Options{TokenLifetime: 1000 * time.Hour, LogLimit: 1})
	sim.Configure(judge.Project, settings)
	return sim
}

func newClient(ctx context.Context, sim *gkesim.Sim, account string) (*gkeclient.Client, error) {
	return gkeclient.NewClient(ctx, gkeclient.Config{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: sim.Token(account)}),
		Shared: gkeclient.NewShared(gkeclient.Options{
			Endpoints: gkeclient.Endpoints{Container: sim.ContainerEndpoint(), Compute: sim.ComputeEndpoint()}, Transport: sim, Poll: judge.Poll,
		}),
	})
}

func newWorld(ctx context.Context, settings gkesim.Settings, trace judge.Tracer) *world {
	w := &world{ctx: ctx, sim: newSim(settings), trace: trace, shortcuts: map[shortcut]bool{}}
	w.judge = judge.New(w.sim, settings, trace)
	w.restart()
	return w
}

func (w *world) restart() {
	w.clients, w.reservations = map[string]*gkeclient.Client{}, claims.Reservations{}
	if w.pods != nil {
		w.clusterAPI = newClusterAPI(w.pods)
	}
	for _, o := range w.objects {
		o.wakeNow()
		o.search, o.failures = journal.Search{}, 0
		o.deletionSeen, o.heir = time.Time{}, nil
	}
}

func (w *world) client(account string) *gkeclient.Client {
	if w.clients[account] == nil {
		c, err := newClient(w.ctx, w.sim, account)
		w.judge.Must(err)
		w.clients[account] = c
	}
	return w.clients[account]
}

func (w *world) setCRD(state judge.CRD) {
	w.crd = state
	w.judge.SetCRD(state)
}

// apply creates an object from a manifest.
func (w *world) apply(m judge.Manifest) {
	w.judge.Applied(w.create(&object{Manifest: m}).uid, m)
}

// create stores a new object, a second after the last, with the manifest and the metadata of a template.
// The caller tells the judge.
func (w *world) create(template *object) *object {
	time.Sleep(time.Second)
	w.serial++
	o := &object{
		Manifest: template.Manifest, uid: fmt.Sprint("object-", w.serial), generation: 1, born: time.Now(),
		annotations: map[string]string{}, finalizer: template.finalizer, created: template.created,
	}
	maps.Copy(o.annotations, template.annotations)
	o.annotateTokens()
	w.objects = append(w.objects, o)
	w.changed(o)
	return o
}

func (w *world) remove(o *object) {
	w.objects = slices.DeleteFunc(w.objects, func(other *object) bool { return other == o })
	delete(w.reservations, o.uid)
	w.wakeIdlersOfSamePool(o)
}

// edit applies a changed manifest.
func (w *world) edit(o *object, change func(*judge.Manifest)) {
	before := o.Manifest
	change(&o.Manifest)
	o.annotateTokens()
	// An annotation makes no new generation.
	before.Paused, before.ExternalName, before.Accept = o.Paused, o.ExternalName, o.Accept
	if before != o.Manifest {
		o.generation++
	}
	if !o.MayWrite() {
		delete(w.reservations, o.uid)
	}
	w.changed(o)
	w.judge.Edited(o.uid, o.Manifest)
}

// changed gives a pass to an object that a person has changed.
func (w *world) changed(o *object) {
	o.wakeNow()
	w.wakeIdlersOfSamePool(o)
}

func (o *object) wakeNow() { o.wake, o.idle = time.Now(), nil }

func (o *object) annotateTokens() {
	delete(o.annotations, shared.AnnotationAccept)
	if o.Accept != "" {
		o.annotations[shared.AnnotationAccept] = o.Accept
	}
}

// run makes the passes that are due until a time, or until done.
func (w *world) run(until time.Time, done func() bool) {
	for w.judge.Verdict().Breach == nil && len(w.objects) > 0 && !done() {
		o := slices.MinFunc(w.objects, func(a, b *object) int { return a.wake.Compare(b.wake) })
		if !o.wake.Before(until) {
			break
		}
		w.sleep(o.wake)
		w.pass(o)
	}
	if !done() {
		w.sleep(until)
	}
}

func (w *world) pass(o *object) {
	w.acting = o
	w.judge.BeginPass(o.uid)
	if w.staysIdle(o) {
		// The judge knows of no shortcut, and holds the old claims against what GKE has now.
		w.judge.EndPass(o.claims)
		return
	}

	w.passes++
	annotations, previous := maps.Clone(o.annotations), o.status
	in := status.Input{Previous: o.status, Generation: o.generation, Deleting: o.deleting, Paused: o.Paused}
	retry := journal.RetryPolicy{Poll: judge.Poll, Seed: o.uid}
	if !o.Paused {
		in.Outcome = w.reconcile(o, retry)
	}
	if in.Gone {
		w.trace("%s is gone: %s", o.uid, in.Disposal)
		w.judge.Departed(o.leavesUnfinished(in.Outcome))
		w.remove(o)
		return
	}
	if w.dies(afterSend, in.Outcome) {
		return
	}
	if in.Plan != nil {
		in.Records.Annotate(o.annotations)
		o.finalizer = o.finalizer || in.Plan.Exists()
	}
	if in.Plan != nil && in.Err == nil {
		w.judge.ClaimsCharge()
	}
	if w.dies(beforeStatus, in.Outcome) {
		return
	}
	w.conclude(o, in, retry)
	w.judge.EndPass(o.claims)
	if w.usesPoller {
		w.leaveToPoller(o, in.Outcome)
		if !maps.Equal(annotations, o.annotations) || !reflect.DeepEqual(previous, o.status) {
			w.wakeIdlersOfSamePool(o)
		}
	}
}

// dies restarts the provider if it has crashed in a pass, or is to crash at this point.
func (w *world) dies(at crashPoint, outcome engine.Outcome) bool {
	isDue := w.crash == at && outcome.Sent != nil
	if !isDue && !errors.Is(outcome.Err, errCrashed) {
		return false
	}
	w.trace("the provider dies")
	w.crash = 0
	w.judge.Died()
	w.restart()
	return true
}

// conclude stores an object's status, and schedules its next pass.
func (w *world) conclude(o *object, in status.Input, retry journal.RetryPolicy) {
	in.Now = time.Now()
	if gke.KindOf(in.Err) != gke.Pending {
		next := status.Of(in)
		if next.AtProvider == nil {
			next.AtProvider = o.status.AtProvider
		}
		if summary := summarize(next); summary != summarize(o.status) {
			w.trace("%s shows %s", o.uid, summary)
		}
		o.status = next
	}
	o.failures++
	if in.Err == nil {
		o.failures = 0
	}
	wait, _ := status.Schedule{Now: in.Now, Retry: retry, Poll: judge.Poll, Failures: o.failures}.Next(in.Outcome)
	o.wake = in.Now.Add(wait)
	o.claims = o.claimsAfter(in)
}

// summarize lists the reasons of a status's conditions, for the story of a run.
func summarize(s status.Status) string {
	var reasons []string
	for _, c := range s.Conditions {
		reasons = append(reasons, string(c.Type)+":"+string(c.Reason))
	}
	return strings.Join(reasons, " ")
}

// claimsAfter reduces an object's status to the plain claims that the judge checks.
func (o *object) claimsAfter(in status.Input) judge.Claims {
	hasWork := in.Plan != nil && (in.Plan.UnderWay() || !in.Plan.RetryAt.IsZero())
	claims := judge.Claims{
		AtRest:          o.Paused || (o.reason(status.TypeReconciling) == "" && !hasWork),
		Synced:          o.reason(xpv2.TypeSynced) == string(xpv2.ReasonReconcileSuccess),
		NeedsPerson:     o.reason(status.TypeStalled) != "",
		Pool:            o.status.PoolName,
		Regressed:       regressedWorkloads(o.status.Workloads),
		LateInitialized: slices.Collect(maps.Keys(in.LateInitialized())),
	}
	claims.InSync = claims.Synced && o.reason(status.TypeDrifted) == status.ReasonInSync
	if capacity := o.status.Capacity; capacity != nil {
		claims.Nodes = capacity.Nodes
	}
	// A pass that made no plan keeps the tokens of an earlier manifest in status.
	if in.Plan != nil && in.Err == nil {
		claims.Tokens = o.shownTokens()
	}
	return claims
}

func (o *object) shownTokens() (tokens []string) {
	for _, f := range o.status.Findings {
		if f.Accept != "" {
			tokens = append(tokens, f.Accept)
		}
	}
	return tokens
}

func (o *object) reason(t xpv2.ConditionType) string { return string(o.status.Condition(t).Reason) }
