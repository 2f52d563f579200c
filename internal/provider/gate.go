package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// discoveryInterval is how often the API server is asked about the kinds that it does not serve yet.
const discoveryInterval = 2 * time.Second

// A crdGate holds each controller back until the API server serves the kinds that the
// controller needs. It finds out by polling discovery, which is open to every account.
//
// crossplane-runtime has a gate too. Its reconciler lists every CRD in the cluster, which can
// be hundreds of megabytes of schemas, and its callbacks run in goroutines that nobody can wait for.
type crdGate struct {
	log    logr.Logger
	mapper meta.RESTMapper

	// running counts the callbacks that have been released and have not returned.
	running sync.WaitGroup

	mu sync.Mutex
	// served has an entry for every kind that has been looked up.
	served  map[schema.GroupVersionKind]bool
	waiting []callback
	// closed means that the provider is stopping, so no callback is released any more.
	closed bool
}

// A callback is a function to call once, when all of its kinds are served.
type callback struct {
	call  func()
	kinds []schema.GroupVersionKind
}

// newCRDGate fails if the API server does not answer, which would otherwise look like missing CRDs.
func newCRDGate(mapper meta.RESTMapper, log logr.Logger) (*crdGate, error) {
	if _, err := mapper.RESTMapping(schema.GroupKind{Kind: "Secret"}, "v1"); err != nil {
		return nil, fmt.Errorf("cannot ask the API server which kinds it serves: %w", err)
	}
	return &crdGate{log: log, mapper: mapper, served: map[schema.GroupVersionKind]bool{}}, nil
}

// Register calls start once all the kinds are served. If they are served already, start has
// returned when Register does, so that their controllers are added before the manager starts.
func (g *crdGate) Register(start func(), kinds ...schema.GroupVersionKind) {
	for _, kind := range kinds {
		g.lookUp(kind)
	}
	g.mu.Lock()
	g.waiting = append(g.waiting, callback{call: start, kinds: kinds})
	g.mu.Unlock()
	g.release()
}

// Set records whether a kind is served, and calls the callbacks that waited only for that kind.
// It reports whether the record changed.
func (g *crdGate) Set(kind schema.GroupVersionKind, served bool) bool {
	g.mu.Lock()
	wasServed, known := g.served[kind]
	g.served[kind] = served
	g.mu.Unlock()
	g.release()
	return !known || wasServed != served
}

// runWith runs the manager until ctx ends, and meanwhile polls for the missing kinds.
//
// The manager is told to stop only after the gate has closed. Adding controllers to a
// manager that is stopping can deadlock it: its controllers then run on until the
// shutdown times out.
func (g *crdGate) runWith(ctx context.Context, mgr manager.Runnable) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	managerCtx, stopManager := context.WithCancel(context.WithoutCancel(ctx))
	defer stopManager()
	context.AfterFunc(ctx, func() {
		g.close()
		stopManager()
	})

	// A request for discovery cannot be cancelled, so the stop does not wait for the poll.
	go wait.UntilWithContext(ctx, func(context.Context) {
		for _, kind := range g.missingKinds() {
			g.lookUp(kind)
		}
	}, discoveryInterval)
	return mgr.Start(managerCtx)
}

// close waits for the callbacks that are running. No other callback is called after it.
func (g *crdGate) close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}

// lookUp asks discovery about a kind. After a failure the kind counts as missing, so the next poll asks again.
func (g *crdGate) lookUp(kind schema.GroupVersionKind) {
	_, err := g.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	changed := g.Set(kind, err == nil)
	if changed && err != nil {
		g.log.Info("Waiting for a CRD; its controller starts once it is activated", "kind", kind.String(), "cause", err.Error())
	}
}

func (g *crdGate) missingKinds() []schema.GroupVersionKind {
	g.mu.Lock()
	defer g.mu.Unlock()
	var missing []schema.GroupVersionKind
	for kind, served := range g.served {
		if !served {
			missing = append(missing, kind)
		}
	}
	return missing
}

// release calls the callbacks whose kinds are all served. It holds no lock
// during a call, so a callback may register another.
func (g *crdGate) release() {
	for _, ready := range g.takeReady() {
		ready.call()
		g.running.Done()
	}
}

// takeReady removes the callbacks whose kinds are all served, and counts them as running.
func (g *crdGate) takeReady() []callback {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil
	}
	isMissing := func(kind schema.GroupVersionKind) bool { return !g.served[kind] }
	var ready, waiting []callback
	for _, c := range g.waiting {
		if slices.ContainsFunc(c.kinds, isMissing) {
			waiting = append(waiting, c)
		} else {
			ready = append(ready, c)
		}
	}
	g.waiting = waiting
	g.running.Add(len(ready))
	return ready
}
