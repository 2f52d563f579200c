package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	managed "github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/status"
)

const (
	poll = time.Minute
	// admin may do anything in GKE, and outsider nothing.
	admin, outsider = "admin@example.com", "outsider@example.com"
)

var (
	project     = gkesim.Ref{Project: "p"}
	hostCluster = gkesim.Ref{Project: "p", Location: "us-central1", Cluster: "c"}
)

// An object is what the API server and the controller keep of one.
type object struct {
	wish
	uid                          string
	generation                   int64
	born                         time.Time
	annotations                  map[string]string
	status                       status.Status
	finalizer, created, deleting bool

	// deletedAt is when a person deleted it, and wantsSince since when it has named its resource and may write.
	deletedAt, wantsSince time.Time
	// shown is the manifest that status was worked out for.
	shown wish

	wake     time.Time
	failures int
	search   journal.Search
	// deletionSeen is when this process first saw the object deleted, and heir whom it has woken since.
	deletionSeen time.Time
	heir         *object
	// resting is set if the last pass left nothing to wait for.
	resting bool
	// past is the judge's, and outlives a restore.
	past *past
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
	*judge
	ctx     context.Context
	sim     *gkesim.Sim
	objects []*object
	serial  int
	// crd is what a read of the objects' CRD shows.
	crd managed.CRDState

	// These are the provider's memory.
	clients      map[string]*gkeclient.Client
	reservations claims.Reservations
	// acting is the object of the running pass, and crash applies to the next pass that writes.
	acting *object
	crash  crashPoint
	passes int
}

func newSim(settings gkesim.Settings) *gkesim.Sim {
	sim := gkesim.New(gkesim.Options{TokenLifetime: 1000 * time.Hour, LogLimit: 1})
	sim.Configure(project, settings)
	return sim
}

func newClient(ctx context.Context, sim *gkesim.Sim, account string) (*gkeclient.Client, error) {
	return gkeclient.NewClient(ctx, gkeclient.Config{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: sim.Token(account)}),
		Shared: gkeclient.NewShared(gkeclient.Options{
			Endpoints: gkeclient.Endpoints{Container: sim.ContainerEndpoint(), Compute: sim.ComputeEndpoint()}, Transport: sim, Poll: poll,
		}),
	})
}

func newWorld(ctx context.Context, settings gkesim.Settings, trace func(string, ...any)) *world {
	w := &world{ctx: ctx, sim: newSim(settings), crd: managed.CRDStays}
	w.judge = newJudge(w, trace)
	w.restart()
	return w
}

func (w *world) restart() {
	w.clients, w.reservations = map[string]*gkeclient.Client{}, claims.Reservations{}
	for _, o := range w.objects {
		o.search, o.failures, o.wake = journal.Search{}, 0, time.Now()
		o.deletionSeen, o.heir = time.Time{}, nil
	}
}

func (w *world) client(account string) *gkeclient.Client {
	if w.clients[account] == nil {
		c, err := newClient(w.ctx, w.sim, account)
		w.must(err)
		w.clients[account] = c
	}
	return w.clients[account]
}

// add creates an object, a second after the last.
func (w *world) add(o object) *object {
	time.Sleep(time.Second)
	w.serial++
	next := &object{
		wish: o.wish, uid: fmt.Sprint("object-", w.serial), generation: 1, born: time.Now(), wake: time.Now(), wantsSince: time.Now(),
		annotations: map[string]string{}, finalizer: o.finalizer, created: o.created, past: o.past,
	}
	maps.Copy(next.annotations, o.annotations)
	next.annotateTokens()
	if next.past == nil {
		next.past = &past{}
	}
	w.objects = append(w.objects, next)
	w.noteWish(next)
	return next
}

func (w *world) remove(o *object) {
	w.objects = slices.DeleteFunc(w.objects, func(other *object) bool { return other == o })
	delete(w.reservations, o.uid)
}

// edit applies a changed manifest.
func (w *world) edit(o *object, change func(*wish)) {
	before := o.wish
	change(&o.wish)
	o.annotateTokens()
	if before.names() != o.names() || !before.mayInherit() {
		o.wantsSince = time.Now()
	}
	// An annotation makes no new generation.
	before.paused, before.externalName, before.accept = o.paused, o.externalName, o.accept
	if before != o.wish {
		o.generation++
	}
	if o.wake = time.Now(); !o.mayWrite() {
		delete(w.reservations, o.uid)
	}
	w.noteWish(o)
}

func (o *object) annotateTokens() {
	delete(o.annotations, shared.AnnotationAccept)
	if o.accept != "" {
		o.annotations[shared.AnnotationAccept] = o.accept
	}
}

// run makes the passes that are due until a time, or until done.
func (w *world) run(until time.Time, done func() bool) {
	for w.breach == nil && len(w.objects) > 0 && !done() {
		o := slices.MinFunc(w.objects, func(a, b *object) int { return a.wake.Compare(b.wake) })
		if !o.wake.Before(until) {
			break
		}
		time.Sleep(time.Until(o.wake))
		w.pass(o)
	}
	if !done() {
		time.Sleep(time.Until(until))
	}
}

func (w *world) pass(o *object) {
	w.acting, w.passes = o, w.passes+1
	in := status.Input{Previous: o.status, Generation: o.generation, Deleting: o.deleting, Paused: o.paused}
	retry := journal.RetryPolicy{Poll: poll, Seed: o.uid}
	if !o.paused {
		w.beforePass(o)
		in.Outcome = w.reconcile(o, retry)
	}
	dies := func(at crashPoint) bool {
		if !errors.Is(in.Err, errCrashed) && (w.crash != at || in.Sent == nil) {
			return false
		}
		w.trace("the provider dies")
		w.crash, w.unsure, o.past.refused = 0, true, false
		w.upset()
		w.restart()
		return true
	}
	if in.Gone {
		o.past.told = o.past.told || o.leavesUnfinished(in.Outcome)
		w.trace("%s is gone: %s", o.uid, in.Disposal)
		w.departed(o)
		w.remove(o)
		return
	}
	if dies(afterSend) {
		return
	}
	if in.Plan != nil {
		in.Records.Annotate(o.annotations)
		o.finalizer = o.finalizer || in.Plan.Exists()
	}
	if in.Plan != nil && in.Err == nil {
		w.tookCharge(o)
	}
	if dies(beforeStatus) {
		return
	}
	w.conclude(o, in, retry)
	if in.Plan != nil && in.Err == nil {
		o.shown = o.wish
		w.afterPass(o)
	}
}

func (w *world) conclude(o *object, in status.Input, retry journal.RetryPolicy) {
	if in.Now = time.Now(); gke.KindOf(in.Err) != gke.Pending {
		next := status.Of(in)
		if next.AtProvider == nil {
			next.AtProvider = o.status.AtProvider
		}
		o.status = next
		w.passed(o, slices.Collect(maps.Keys(in.LateInitialized())))
	}
	if o.failures++; in.Err == nil {
		o.failures = 0
	}
	wait, _ := status.Schedule{Now: in.Now, Retry: retry, Poll: poll, Failures: o.failures}.Next(in.Outcome)
	o.wake = in.Now.Add(wait)
	o.resting = o.paused || (o.reason(status.TypeReconciling) == "" && (in.Plan == nil || (!in.Plan.UnderWay() && in.Plan.RetryAt.IsZero())))
}

func (o *object) reason(t xpv2.ConditionType) string { return string(o.status.Condition(t).Reason) }
