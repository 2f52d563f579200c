package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	syncEvery      = 40 * time.Millisecond
	autoscaleEvery = 300 * time.Millisecond
)

// A Cluster is a simulated cluster with a lab behind it.
type Cluster struct {
	*Lab

	Ref gkesim.Ref

	tracker *gkesim.Tracker
	stop    func()
	access  access

	interference interference

	// syncMu guards the fields after it, and lets one pass run at a time.
	syncMu     sync.Mutex
	registered map[string]*registration
	// idleLimit is 0 while the autoscaler removes no Node.
	idleLimit time.Duration
}

// Attach puts the lab behind a simulated cluster: the cluster's endpoints lead
// to the lab's API server, and its machines become Nodes.
//
// Several clusters can share a lab. They then see each other's Nodes and pods,
// so give each cluster's pools a label, and its pods a selector for that label.
// ShowOnly hides the others from the cluster's callers.
func (l *Lab) Attach(sim *gkesim.Sim, ref gkesim.Ref) (*Cluster, error) {
	c := &Cluster{Lab: l, Ref: ref, registered: map[string]*registration{}}
	handler, err := c.apiHandler()
	if err != nil {
		return nil, err
	}
	if c.tracker, err = sim.Track(ref); err != nil {
		return nil, fmt.Errorf("cannot attach the lab: %w", err)
	}
	stopServing, err := sim.ServeAPI(ref, c.interference.around(handler))
	if err != nil {
		c.tracker.Close()
		return nil, fmt.Errorf("cannot attach the lab: %w", err)
	}
	ctx, cancel := context.WithCancel(l.ctx)
	var following sync.WaitGroup
	following.Go(func() { c.follow(ctx) })
	c.stop = sync.OnceFunc(func() {
		cancel()
		following.Wait()
		stopServing()
		c.tracker.Close()
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clusters = append(l.clusters, c)
	return c, nil
}

// follow keeps the Nodes in step until ctx ends. What fails is tried again in the next pass, and WaitSettled reports it.
func (c *Cluster) follow(ctx context.Context) {
	syncs, autoscales := time.NewTicker(syncEvery), time.NewTicker(autoscaleEvery)
	defer syncs.Stop()
	defer autoscales.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-syncs.C:
			_ = c.syncNodes(ctx)
		case <-autoscales.C:
			c.autoscale()
			c.scaleDown()
		}
	}
}

// Settled returns nil if the cluster runs no operation, its Nodes match its
// machines, and the autoscaler wants no more. Otherwise it says what is under way.
func (c *Cluster) Settled(ctx context.Context) error {
	if c.tracker.Busy() {
		return errors.New("an operation or a drain is under way")
	}
	if c.autoscale() {
		return errors.New("the autoscaler is adding a node")
	}
	if err := c.syncNodes(ctx); err != nil {
		return err
	}
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	for name, r := range c.registered {
		if node, err := c.nodes.Get(name); err != nil || !r.shownBy(node) {
			return fmt.Errorf("node %s has just changed", name)
		}
	}
	return nil
}

// WaitSettled waits until Settled returns nil.
func (c *Cluster) WaitSettled(ctx context.Context) error { return eventually(ctx, c.Settled) }

// Detach takes the lab away from the cluster, and deletes the cluster's Nodes with their pods.
func (c *Cluster) Detach(ctx context.Context) error {
	c.stop()
	c.mu.Lock()
	c.clusters = slices.DeleteFunc(c.clusters, func(other *Cluster) bool { return other == c })
	c.mu.Unlock()
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	var errs []error
	for name := range c.registered {
		errs = append(errs, c.removeNode(ctx, name))
	}
	return errors.Join(errs...)
}

func (l *Lab) detachAll() {
	l.mu.Lock()
	clusters := l.clusters
	l.clusters = nil
	l.mu.Unlock()
	for _, c := range clusters {
		c.stop()
	}
}
