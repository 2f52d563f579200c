package lifecycle

import (
	"context"
	"fmt"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxDetached bounds the memory of the passes that wait for Google. It is twice what
// one credential may keep waiting.
const maxDetached = 1024

// A detacher is the controller's Reconciler. It runs each pass on a goroutine of its own. If the
// pass has to wait long for Google, the detacher gives the worker back to the controller and lets
// the pass go on without it. A slow cluster thus delays no other, and its own passes need not start over.
type detacher struct {
	// pass calls slow, on any goroutine, once it has waited long.
	pass  func(ctx context.Context, req reconcile.Request, slow func()) (reconcile.Result, error)
	queue priorityqueue.PriorityQueue[reconcile.Request]
	// started, if set, is called once there is a queue.
	started func()

	mu sync.Mutex
	// detached has a key for each pass that runs without a worker. The value is true if another
	// pass of the same object has been asked for meanwhile.
	detached map[reconcile.Request]bool
}

// Start implements source.Source, which is the one way to get the controller's queue.
func (d *detacher) Start(_ context.Context, q workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	queue, hasPriorities := q.(priorityqueue.PriorityQueue[reconcile.Request])
	if !hasPriorities {
		return fmt.Errorf("a %T has no priorities", q)
	}
	d.queue = queue
	if d.started != nil {
		d.started()
	}
	return nil
}

// An ending is what a pass has returned.
type ending struct {
	reconcile.Result
	err error
}

// Reconcile returns when the pass ends, or has been detached.
func (d *detacher) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if isRunning := d.putOff(req); isRunning {
		return reconcile.Result{}, nil
	}
	slow, ended := make(chan struct{}), make(chan ending, 1)
	go func() {
		var e ending
		// The controller recovers from a panic only on its own goroutines.
		defer func() {
			if r := recover(); r != nil {
				for _, handle := range utilruntime.PanicHandlers {
					handle(ctx, r)
				}
				e.err = fmt.Errorf("panic: %v [recovered]", r)
			}
			ended <- e
		}()
		e.Result, e.err = d.pass(ctx, req, sync.OnceFunc(func() { close(slow) }))
	}()
	select {
	case e := <-ended:
		return e.Result, e.err
	case <-slow:
	}
	if hasRoom := d.detach(req); !hasRoom {
		e := <-ended
		return e.Result, e.err
	}
	go func() { d.finish(ctx, req, <-ended) }()
	return reconcile.Result{}, nil
}

// putOff reports whether a detached pass of the object is still running, and if so has another
// follow it. The controller itself only keeps apart the passes that have a worker.
func (d *detacher) putOff(req reconcile.Request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, running := d.detached[req]
	if running {
		d.detached[req] = true
	}
	return running
}

// detach notes that a pass goes on without its worker, unless too many do so already.
func (d *detacher) detach(req reconcile.Request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.detached) >= maxDetached {
		return false
	}
	d.detached[req] = false
	return true
}

// finish does for a detached pass what the controller does for others: it logs the error, and queues the next pass.
func (d *detacher) finish(ctx context.Context, req reconcile.Request, e ending) {
	d.mu.Lock()
	again := d.detached[req]
	delete(d.detached, req)
	d.mu.Unlock()
	if e.err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(e.err, "Reconciler error")
	}
	switch {
	case again:
		d.queue.Add(req)
	case e.err != nil:
		d.queue.AddRateLimited(req)
	case e.RequeueAfter > 0:
		d.queue.AddWithOpts(priorityqueue.AddOpts{After: e.RequeueAfter, Priority: e.Priority}, req)
	}
}
