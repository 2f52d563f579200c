package harness

import (
	"context"
	"fmt"
	"strconv"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	// quietPasses is how many passes Quiet watches.
	quietPasses = 10
	// passAnnotation means nothing to the provider. Unlike crossplane.io/reconcile-requested-at,
	// changing it ends no backoff and asks for no fresh read.
	passAnnotation = "example.com/pass"
)

// Passes counts how often the provider has begun to reconcile the object.
func (o *Object) Passes() int { return o.activity().passes }

// Polls counts how often the provider has looked at the object. For a pool
// with nothing to do, a poll is a comparison by the poller, and no pass.
func (o *Object) Polls() int { return o.activity().polls }

func (o *Object) activity() activity {
	return o.env.suite.log.activityOf(passKey{managed.ControllerName(o.Kind.GroupKind().String()), o.Namespace, o.Name})
}

// WaitPolls waits until the object has been polled n more times, from start to end.
func (o *Object) WaitPolls(n int) {
	o.env.t.Helper()
	want := o.Polls() + n + 1 // The start of one poll shows that the one before has ended.
	o.env.WaitUntil(fmt.Sprintf("%s has had %d more polls", o, n), func() bool { return o.Polls() >= want })
}

// ForcePasses takes the object through the engine n times, from start to end.
// Its resource must exist, and be readable.
func (o *Object) ForcePasses(n int) {
	o.env.t.Helper()
	for i := range n {
		o.forcePass(strconv.Quote(strconv.Itoa(i)))
	}
	// The pass that follows the annotation's removal shows that the one before has ended.
	o.forcePass("null")
}

// forcePass sets passAnnotation to a JSON value, and waits until the engine has seen the result.
// The provider takes no shortcut for a resourceVersion that it has not yet planned for.
func (o *Object) forcePass(value string) {
	o.env.t.Helper()
	patched := o.stored().blank()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, passAnnotation, value)
	o.env.Must(o.env.Client.Patch(context.Background(), patched, client.RawPatch(types.MergePatchType, patch)))

	version := patched.GetResourceVersion()
	o.env.WaitUntil(fmt.Sprintf("%s has been through the engine at resourceVersion %s", o, version), func() bool {
		order, err := resourceversion.CompareResourceVersion(o.activity().plannedVersion, version)
		return err == nil && order >= 0
	})
}

// Quiet checks that ten passes of the object through the engine cause no GKE
// write in the test's project, and leave it Ready and Synced.
func (o *Object) Quiet() {
	o.env.t.Helper()
	o.QuietFor(quietPasses)
}

// QuietFor is Quiet for n passes.
func (o *Object) QuietFor(n int) {
	o.env.t.Helper()
	o.env.noWritesDuring(func() {
		o.env.t.Helper()
		// Passes that were all fed from an earlier shared read would see nothing new.
		reading := gkesim.Match{Ref: o.env.Scope(), Reads: true}
		reads := o.env.Sim.Count(reading)
		o.WaitPolls(2)
		o.env.WaitUntil("GKE is read again", func() bool { return o.env.Sim.Count(reading) > reads })

		o.ForcePasses(n)
	})
	if err := o.Get().Meets(Ready, Synced); err != nil {
		o.env.t.Fatalf("%s is not quiet: %v", o, err)
	}
}

// WaitPolls waits until the provider has polled n times. It counts the polls
// of a healthy pool in another project, so it also measures time for an
// object that is paused, failing or gone.
func (e *Env) WaitPolls(n int) {
	e.t.Helper()
	e.metronome().WaitPolls(n)
}

// Polls returns the count that WaitPolls waits on.
func (e *Env) Polls() int {
	e.t.Helper()
	return e.metronome().Polls()
}

// NoWrites checks that n polls bring no GKE write in the test's project,
// whatever state its objects are in.
func (e *Env) NoWrites(n int) {
	e.t.Helper()
	e.noWritesDuring(func() {
		e.t.Helper()
		e.WaitPolls(n)
	})
}

func (e *Env) noWritesDuring(wait func()) {
	e.t.Helper()
	before := len(e.Writes())
	wait()
	if writes := e.Writes()[before:]; len(writes) > 0 {
		e.t.Fatalf("want no GKE write, got:\n%s", writes)
	}
}
