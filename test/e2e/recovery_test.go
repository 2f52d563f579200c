package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

func TestAskingForAReconcileEndsABackoff(t *testing.T) {
	e := harness.New(t)
	// At this poll, the first backoff outlasts the test.
	e.Provider().Restart(harness.Flags("--poll=1h"))
	e.AddPool("${id}-web", "")
	allow := e.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultDenied})
	pool := e.NodePool("web", `{forProvider: {nodeConfig: {tags: [web]}}}`)
	pool.WaitFor(harness.NotSynced.Saying("cannot update nodeConfig.tags"))
	allow()

	pool.Annotate("crossplane.io/reconcile-requested-at", "now")
	e.WaitLive(pool.Ref(), "config.tags", "[web]")
	pool.WaitValue("status.lastHandledReconcileAt", "now")
}

func TestACreateThatLandsAfterItsTimeOutIsNotLeaked(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	creates, looks := gkesim.Match{Ref: e.Scope(), Method: gkesim.PoolsCreate}, gkesim.Match{Ref: e.Scope(), Method: gkesim.OperationsList}
	// GKE sits on the create until the provider has looked for it once in vain.
	due, landed := make(chan struct{}), make(chan struct{})
	land, done := sync.OnceFunc(func() { close(due) }), sync.OnceFunc(func() { close(landed) })
	defer land()
	defer e.Sim.Hook(creates, func(phase gkesim.Phase, _ gkesim.Request) {
		if <-due; phase == gkesim.After {
			done()
		}
	})()
	defer e.Sim.Hook(looks, func(gkesim.Phase, gkesim.Request) {
		if e.Sim.Count(looks) > 1 {
			land()
			<-landed
		}
	})()

	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	e.WaitUntil("the create is sent", func() bool { return e.Sim.Count(creates) > 0 })
	pool.DeleteAndWait()
	land()
	<-landed
	wantPools(t, e)
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
}

func TestADeleteThatOverlooksTheFinalizerLeaksNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	var added atomic.Bool
	gone := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(gone) })
	defer goOn()
	e.HookKube(localstack.KubeHook{After: func(r localstack.KubeRequest) int {
		if r.Name == e.ID+"-web" && bytes.Contains(r.Body, []byte(`"finalizers":[`)) {
			added.Store(true)
			<-gone
		}
		return 0
	}})
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	e.WaitUntil("the finalizer is added", added.Load)
	// This is what a delete does that read the object just before.
	pool.Strip()
	goOn()
	e.WaitPolls(3)
	e.WantWrites()
}

func TestAStandingRefusalIsNoWaitAndStarvesNothing(t *testing.T) {
	t.Parallel()
	for status, message := range map[int]string{http.StatusBadRequest: "Operation denied by custom org policies", http.StatusInternalServerError: "Internal error encountered"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
			pool.WaitSettled()
			lift := e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsUpdate}, Status: status, Message: message})
			pool.PatchSpec(`{forProvider: {nodeCount: 3, nodeConfig: {labels: {team: a}}}}`)
			pool.WaitFor(harness.NotSynced.Saying("nodeConfig.labels", message))
			pool.WaitValue("status.capacity.nodes", "3")
			lift()
			pool.WaitSettled()
		})
	}
}

func TestAForeignFinalizerIsWaitedForQuietly(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{metadata: {finalizers: [example.com/backup]}, forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()
	pool.Delete()
	pool.WaitFor(harness.NotReady.Because("Deleting").Saying("example.com/backup"))
	fresh := len(e.Reads().Of(gkesim.PoolsGet))
	e.NoWrites(4)
	if more := len(e.Reads().Of(gkesim.PoolsGet)) - fresh; more > 0 {
		t.Errorf("waiting took %d fresh reads", more)
	}
	pool.Patch(`{metadata: {finalizers: [finalizer.managedresource.crossplane.io]}}`)
	pool.WaitGone()
	wantPools(t, e)
}

func TestARetryTimeFromASkewedClockIsNotObeyed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	lift := e.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Status: http.StatusBadRequest})
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitFor(harness.NotSynced)
	pool.Annotate("crossplane.io/paused", "true")
	pool.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
	pool.Annotate("provider-gke/journal", `{"v":1,"setbacks":{"create":{"generation":1,"outcome":"Refused","strikes":1,"retryAt":"2999-01-01T00:00:00Z","error":"no"}}}`)
	lift()
	pool.Annotate("crossplane.io/paused", "")
	pool.WaitSettled()
}
