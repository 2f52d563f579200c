package provider

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

var (
	poolKind    = schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "NodePool"}
	clusterKind = schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "Cluster"}
)

// A fakeDiscovery serves the kinds that a test has given it.
type fakeDiscovery struct {
	meta.RESTMapper

	kinds sync.Map
}

func (d *fakeDiscovery) serve(kind schema.GroupVersionKind) { d.kinds.Store(kind.Kind, true) }

func (d *fakeDiscovery) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	if _, served := d.kinds.Load(kind.Kind); !served {
		return nil, &meta.NoKindMatchError{GroupKind: kind}
	}
	return &meta.RESTMapping{}, nil
}

func newTestGate(t *testing.T) (*crdGate, *fakeDiscovery) {
	t.Helper()
	discovery := &fakeDiscovery{}
	discovery.serve(schema.GroupVersionKind{Kind: "Secret"})
	gate, err := newCRDGate(discovery, logr.Discard())
	if err != nil {
		t.Fatal(err)
	}
	return gate, discovery
}

// runIdleManager runs the gate with a manager that only waits to be stopped.
// sigterm tells the provider to stop, and managerStopped is set once the manager has been told.
func runIdleManager(t *testing.T, gate *crdGate) (sigterm func(), managerStopped *atomic.Bool) {
	t.Helper()
	ctx, sigterm := context.WithCancel(t.Context())
	managerStopped = &atomic.Bool{}
	go func() {
		err := gate.runWith(ctx, manager.RunnableFunc(func(ctx context.Context) error {
			<-ctx.Done()
			managerStopped.Store(true)
			return nil
		}))
		if err != nil {
			t.Error(err)
		}
	}()
	return sigterm, managerStopped
}

// letTheGatePoll moves synctest's clock, and takes no real time.
func letTheGatePoll() {
	time.Sleep(discoveryInterval)
	synctest.Wait()
}

func TestTheGateRefusesAnAPIServerThatDoesNotAnswer(t *testing.T) {
	if _, err := newCRDGate(&fakeDiscovery{}, logr.Discard()); err == nil {
		t.Error("got no error, though discovery lacks even the core kinds")
	}
}

func TestAServedKindIsSetUpBeforeTheManagerStarts(t *testing.T) {
	gate, discovery := newTestGate(t)
	discovery.serve(poolKind)
	setUp := false
	gate.Register(func() {
		gate.Register(func() { setUp = true }, poolKind)
	}, poolKind)
	if !setUp {
		t.Error("Register returned before the controller was set up")
	}
}

func TestALateControllerIsSetUpOnceWhenAllItsKindsAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, discovery := newTestGate(t)
		var setUps atomic.Int32
		gate.Register(func() { setUps.Add(1) }, poolKind, clusterKind)
		runIdleManager(t, gate)

		discovery.serve(poolKind)
		letTheGatePoll()
		if n := setUps.Load(); n != 0 {
			t.Fatalf("set up %d times while a kind was missing", n)
		}
		discovery.serve(clusterKind)
		letTheGatePoll()
		letTheGatePoll()
		if n := setUps.Load(); n != 1 {
			t.Errorf("set up %d times, want once", n)
		}
	})
}

func TestTheManagerStopsOnlyAfterALateControllerIsSetUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, discovery := newTestGate(t)
		finishSetUp := make(chan struct{})
		gate.Register(func() { <-finishSetUp }, poolKind)
		sigterm, managerStopped := runIdleManager(t, gate)
		discovery.serve(poolKind)
		letTheGatePoll()

		sigterm()
		synctest.Wait()
		if managerStopped.Load() {
			t.Error("the manager was stopped while a controller was being added")
		}
		close(finishSetUp)
		synctest.Wait()
		if !managerStopped.Load() {
			t.Error("the manager was not stopped")
		}
	})
}

func TestNoControllerIsSetUpAfterTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := newTestGate(t)
		gate.Register(func() { t.Error("a controller was set up after the stop") }, poolKind)
		sigterm, _ := runIdleManager(t, gate)
		sigterm()
		synctest.Wait()
		// A poll that began before the stop gets its answer.
		gate.Set(poolKind, true)
	})
}

func TestTheGateEndsWithAManagerThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := newTestGate(t)
		failure := errors.New("the port is taken")
		// synctest fails the test if the poll is left running, as this context never ends.
		err := gate.runWith(context.Background(), manager.RunnableFunc(func(context.Context) error { return failure }))
		if !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	})
}
