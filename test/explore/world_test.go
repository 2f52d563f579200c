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
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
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

	wake     time.Time
	failures int
	search   engine.Search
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
	*judge
	ctx     context.Context
	sim     *gkesim.Sim
	objects []*object
	serial  int

	// These are the provider's memory.
	clients map[string]*gkeclient.Client
	grants  claims.Grants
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
	w := &world{ctx: ctx, sim: newSim(settings)}
	w.judge = newJudge(w, trace)
	w.restart()
	return w
}

func (w *world) restart() {
	w.clients, w.grants = map[string]*gkeclient.Client{}, claims.Grants{}
	for _, o := range w.objects {
		o.search, o.failures, o.wake = engine.Search{}, 0, time.Now()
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
		wish: o.wish, uid: fmt.Sprint("object-", w.serial), generation: 1, born: time.Now(), wake: time.Now(),
		annotations: map[string]string{}, finalizer: o.finalizer, created: o.created, past: o.past,
	}
	maps.Copy(next.annotations, o.annotations)
	if next.past == nil {
		next.past = &past{}
	}
	w.objects = append(w.objects, next)
	w.noteWish(next)
	return next
}

func (w *world) remove(o *object) {
	w.objects = slices.DeleteFunc(w.objects, func(other *object) bool { return other == o })
	delete(w.grants, o.uid)
}

// edit applies a changed manifest.
func (w *world) edit(o *object, change func(*wish)) {
	before := o.wish
	change(&o.wish)
	if before.paused, before.externalName = o.paused, o.externalName; before != o.wish {
		o.generation++
	}
	if o.wake = time.Now(); !o.mayWrite() {
		delete(w.grants, o.uid)
	}
	w.noteWish(o)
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
	switch {
	case o.paused:
	case o.deleting && o.cluster && !o.delete:
		in.Gone = true
	default:
		e := engine.Engine{
			GKE: w.client(o.account), Host: w, Clock: clock.RealClock{}, Retry: retry, SharedAge: poll * 9 / 10, Project: project.Project, Credentials: o.account,
		}
		in.Outcome = e.Pass(w.ctx, o.stored())
		o.search = in.Search
	}
	dies := func(at crashPoint) bool {
		if !errors.Is(in.Err, errCrashed) && (w.crash != at || in.Sent == nil) {
			return false
		}
		w.trace("the provider dies")
		w.crash, w.unsure, o.past.refused = 0, true, false
		w.restart()
		return true
	}
	if in.Gone {
		o.past.told = o.past.told || (in.Plan != nil && in.Plan.Find(plan.LeftBehind).Reason != "")
		w.trace("%s is gone", o.uid)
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
	if dies(beforeStatus) {
		return
	}
	w.conclude(o, in, retry)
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

func (o *object) stored() engine.Object {
	stored := o.object()
	stored.UID, stored.Generation, stored.Deleting, stored.Created = o.uid, o.generation, o.deleting, o.created
	stored.Annotations, stored.Status, stored.ObservedID, stored.Search = o.annotations, o.status.PoolStatus, o.status.AtProvider.Text("id"), o.search
	stored.Deletion.CRD = plan.CRDStays
	stored.KnownAbsent = o.status.Drift == nil && o.reason(xpv2.TypeReady) != ""
	return stored
}

func (o *object) contender() claims.Contender {
	return claims.Contender{
		UID: o.uid, Name: o.uid, Created: o.born, Config: o.account, Annotations: o.annotations,
		Status: o.status.Status, ObservedID: o.status.AtProvider.Text("id"), Tried: o.reason(xpv2.TypeSynced) != "",
	}
}

// keys are the names that the controllers' index files an object under.
func (w *world) keys(o *object) []string {
	var keys []string
	for _, name := range w.grants[o.uid].Names {
		keys = append(keys, name.String())
	}
	records, own := journal.Own(o.uid, o.annotations, o.status.Status, o.status.AtProvider.Text("id"))
	pin := records[shared.AnnotationPool] + records[shared.AnnotationCluster]
	if !own || pin == "" {
		return append(keys, o.names().Path())
	}
	if o.status.Replacement != nil {
		keys = append(keys, hostCluster.WithPool(o.status.Replacement.Successor).Path())
	}
	if o.status.PoolName != "" {
		keys = append(keys, hostCluster.WithPool(o.status.PoolName).Path())
	}
	return append(keys, pin)
}

func (w *world) Rival(_ context.Context, names ...gke.Name) (string, error) {
	var others []claims.Contender
	for _, o := range w.objects {
		if o != w.acting && o.mayWrite() && slices.ContainsFunc(names, func(name gke.Name) bool { return slices.Contains(w.keys(o), name.String()) }) {
			others = append(others, o.contender())
		}
	}
	if first, found := w.grants.Rival(w.acting.contender(), names[0], others); found && w.acting.mayWrite() {
		return first.Name, nil
	}
	return "", nil
}

func (w *world) Claim(ctx context.Context, names ...gke.Name) (rival, claim string, err error) {
	if rival, err = w.Rival(ctx, names...); rival == "" && w.acting.mayWrite() {
		claim = w.grants.Grant(w.acting.contender(), names, time.Now())
	}
	return rival, claim, err
}

func (*world) Managers(context.Context, gke.PoolName) ([]plan.Manager, error) { return nil, nil }

func (*world) Heir(context.Context, gke.Name) (plan.Heir, error) { return plan.Heir{}, nil }

func (*world) Bequest(context.Context, ...gke.Name) (*engine.Bequest, error) { return nil, nil }

func (*world) ClusterObject(context.Context, gke.ClusterName) (plan.ClusterObject, error) {
	return plan.ClusterObject{}, nil
}

func (*world) BeforeCreate(context.Context, journal.Records, gke.PoolName) (string, error) {
	return "", nil
}

func (w *world) Save(_ context.Context, records journal.Records, step *gate.Step) error {
	if w.crash == beforeSave {
		return errCrashed
	}
	o := w.acting
	records.Annotate(o.annotations)
	if o.finalizer, o.created = true, o.created || step.Purpose == gate.Create; w.crash == afterSave {
		return errCrashed
	}
	return nil
}
