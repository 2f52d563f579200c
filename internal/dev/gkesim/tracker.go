package gkesim

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	container "google.golang.org/api/container/v1"
)

// A Tracker joins a cluster's machines to whatever plays its Nodes. While a
// cluster has one, operations wait for new Nodes and for drains, as GKE's do.
type Tracker struct {
	sim     *Sim
	cluster *cluster
}

// An Instance is a machine that should be a Node.
type Instance struct {
	Name, Zone string
	Ref        Ref
	// Shape is replaced when the pool changes, and never changed in place.
	*Shape

	// BuiltIn is the cluster as it was when the machine was made. The caller must not change it.
	BuiltIn Doc

	// Cordoned is true if GKE has cordoned the Node.
	Cordoned bool
	// Drain is how GKE is taking pods off the Node now, if it is.
	Drain Drain
}

// A Shape is what a Node is made from.
type Shape struct {
	// Pool has the settings that the machine was built with, and the pool's present labels and taints.
	Pool *container.NodePool
	// PoolCreatedAt is the version that the pool was created on.
	PoolCreatedAt string

	CPUs, MemoryMiB int64
	SharedCore, Arm bool
	// GPU and GPUs are the type and number of built-in GPUs.
	GPU        string
	GPUs, TPUs int64
}

// A shownInstance keeps an instance's Shape for as long as its pool does not change.
type shownInstance struct {
	shape *Shape
	of    *shownPool
}

// A NodeReport is the state of an instance's Node. The zero value is no Node.
type NodeReport struct {
	Registered, Ready bool
	// Pods counts those that a drain would move.
	Pods int
	// Drained is true once the present drain has no pod left.
	Drained bool
}

// Track starts to follow a cluster's machines one by one.
func (s *Sim) Track(ref Ref) (*Tracker, error) {
	defer s.lock()()
	cl, err := s.findCluster(ref)
	if err != nil {
		return nil, err
	}
	if cl.tracked || len(cl.running) > 0 {
		return nil, errors.New("cannot track a cluster that is already tracked, or is running an operation")
	}
	cl.tracked = true
	for _, p := range cl.pools {
		s.syncInstances(p)
	}
	return &Tracker{s, cl}, nil
}

// Close lets the cluster's operations run without Nodes again.
func (t *Tracker) Close() {
	defer t.sim.lock()()
	t.cluster.tracked = false
	for _, p := range t.cluster.pools {
		p.instances = nil
	}
	t.sim.operations.due = time.Time{}
}

func (t *Tracker) pools() []*pool {
	if t.sim.clusters[t.cluster.ref] != t.cluster {
		return nil
	}
	return t.cluster.pools
}

// Instances returns the machines that are up. A deleted cluster has none.
func (t *Tracker) Instances() []Instance {
	defer t.sim.lock()()
	var out []Instance
	for _, p := range t.pools() {
		t.sim.syncInstances(p)
		for _, in := range p.instances {
			if in.up() {
				out = append(out, t.sim.show(in))
			}
		}
	}
	return out
}

func (s *Sim) show(in *instance) Instance {
	p := in.group.pool
	if in.shown.of != p.shown {
		in.shown = shownInstance{s.shapeOf(p, in.built), p.shown}
	}
	shown := Instance{Name: in.name, Zone: in.group.zone, Ref: p.ref, Shape: in.shown.shape, BuiltIn: in.builtIn, Cordoned: in.cordoned}
	if in.draining() && !in.drainOver(s.options.Now()) {
		shown.Drain = in.drain
	}
	return shown
}

func (s *Sim) shapeOf(p *pool, built Doc) *Shape {
	settings, present, d := s.settings(p.ref), cloneDoc(p.doc), cloneDoc(built)
	p.disown(present, settings)
	for _, path := range []string{"config.labels", "config.taints", "config.taintConfig"} {
		set(d, path, get(present, path))
	}
	p.own(d, settings)
	m, _ := findMachine(text(d, "config.machineType"))
	shape := &Shape{
		Pool: &container.NodePool{Config: &container.NodeConfig{}}, PoolCreatedAt: p.createdAt,
		CPUs: m.cpus, MemoryMiB: m.memoryMiB, SharedCore: m.shared, Arm: m.arm, GPU: m.gpu, GPUs: m.gpus, TPUs: m.tpus,
	}
	_ = json.Unmarshal(encode(d), shape.Pool) // Only Edit can give a field the wrong type, and that field is then left out.
	return shape
}

// Report tells the simulator of all the cluster's Nodes, by name.
func (t *Tracker) Report(nodes map[string]NodeReport) {
	defer t.sim.lock()()
	for _, p := range t.pools() {
		for _, in := range p.instances {
			report := nodes[in.name]
			report.Drained = in.draining() && (report.Drained || in.node.Drained)
			in.node = report
		}
		t.sim.syncInstances(p)
	}
}

// Preempt stops a machine at once, whatever its pods. Its instance group then makes another.
func (t *Tracker) Preempt(name string) {
	defer t.sim.lock()()
	for _, p := range t.pools() {
		for _, in := range p.instances {
			if in.name == name {
				in.leaving, in.stopped = true, true
			}
		}
	}
}

// Busy reports whether the cluster runs an operation, or has a machine that is yet to leave.
func (t *Tracker) Busy() bool {
	defer t.sim.lock()()
	return len(t.cluster.running) > 0 || slices.ContainsFunc(t.pools(), func(p *pool) bool {
		return !every(p.instances, func(in *instance) bool { return !in.leaving })
	})
}

// Growth returns the machines, without names, that the autoscaler is allowed
// to add next: one for each pool and zone with room, a pool's smallest zone first.
func (t *Tracker) Growth() []Instance {
	defer t.sim.lock()()
	var out []Instance
	for _, p := range t.pools() {
		groups := p.growable()
		if len(groups) == 0 {
			continue
		}
		if p.nextShape.of != p.shown || p.target != nil {
			p.nextShape = shownInstance{t.sim.shapeOf(p, p.settingsFor(groups[0])), p.shown}
		}
		for _, g := range groups {
			out = append(out, Instance{Zone: g.zone, Ref: p.ref, Shape: p.nextShape.shape})
		}
	}
	return out
}

func (p *pool) growable() []*group {
	if !isTrue(p.doc, "autoscaling.enabled") || p.activity == provisioning || p.activity == stopping {
		return nil
	}
	groups := slices.Clone(p.groups)
	if len(p.green) > 0 {
		groups = slices.Clone(p.green)
	}
	total, totalLimit := totalSize(groups), number(p.doc, "autoscaling.totalMaxNodeCount")
	groups = slices.DeleteFunc(groups, func(g *group) bool {
		full := g.size >= number(p.doc, "autoscaling.maxNodeCount")
		if totalLimit > 0 {
			full = total >= totalLimit
		}
		// The autoscaler backs off from a group that has not got its last machine.
		return full || g.shrinking || g.started < g.size
	})
	slices.SortStableFunc(groups, func(a, b *group) int { return int(a.size - b.size) })
	return groups
}

// Grow asks for one of the machines that Growth returned. In a stock-out it does not start.
func (t *Tracker) Grow(machine Instance) {
	defer t.sim.lock()()
	p := t.cluster.pool(machine.Ref.Pool)
	if p == nil {
		return
	}
	for _, g := range p.growable() {
		if g.zone != machine.Zone {
			continue
		}
		if _, short := t.sim.shortageFor(g); short {
			g.aim(g.size + 1)
			t.sim.noteError(g, exhausted)
			p.starved = true
			return
		}
		g.resize(g.size + 1)
	}
}

// Shrink removes a machine as the autoscaler would, and reports whether its pool's settings allow that.
func (t *Tracker) Shrink(name string) bool {
	defer t.sim.lock()()
	for _, p := range t.pools() {
		for _, in := range p.instances {
			if in.name == name && !in.leaving && p.mayShrink(in.group) {
				in.leave(Evict)
				in.group.resize(in.group.size - 1)
				return true
			}
		}
	}
	return false
}

func (p *pool) mayShrink(g *group) bool {
	if !isTrue(p.doc, "autoscaling.enabled") || p.activity == provisioning || p.activity == stopping || g.started < g.size {
		return false
	}
	return g.size > number(p.doc, "autoscaling.minNodeCount") && totalSize(p.groups) > number(p.doc, "autoscaling.totalMinNodeCount")
}
