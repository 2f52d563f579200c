package pods

import (
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// joinTime is how long a new Node takes to turn Ready.
const joinTime = 10 * time.Second

// A node is a Node. All but the spare one stand for a machine.
type node struct {
	name, pool, zone, machine string
	// shape is nil for the spare node.
	shape    *gkesim.Shape
	created  time.Time
	cordoned bool
	// drainedAt is when the drain that is under way ends, or zero.
	drainedAt time.Time
}

func (n *node) readyFrom() time.Time { return n.created.Add(joinTime) }

func (n *node) isReady() bool { return !time.Now().Before(n.readyFrom()) }

// A cluster plays the kubelets, the scheduler and the controllers of one cluster.
type cluster struct {
	ref      gkesim.Ref
	settings Settings
	// tracker is nil until the cluster exists.
	tracker *gkesim.Tracker

	nodes []*node
	// spare is in no pool, and has room for all pods. So no change strands a pod, and none is held for that.
	spare     *node
	workloads []*workload
	pods      []*pod
	podsEver  int

	blindness    Blindness
	sightChanged time.Time
}

func newCluster(ref gkesim.Ref, settings Settings) *cluster {
	return &cluster{ref: ref, settings: settings, spare: &node{name: "spare", created: time.Now().Add(-time.Hour)}}
}

func (c *cluster) step() {
	c.followMachines()
	for _, w := range c.workloads {
		c.schedule(w)
	}

	reports := make(map[string]gkesim.NodeReport, len(c.nodes))
	for _, n := range c.nodes {
		isDrained := !n.drainedAt.IsZero() && !time.Now().Before(n.drainedAt)
		reports[n.name] = gkesim.NodeReport{Registered: true, Ready: n.isReady(), Drained: isDrained}
	}
	c.tracker.Report(reports)
}

// followMachines gives each machine a Node, and deletes the pods of Nodes that are drained or gone.
func (c *cluster) followMachines() {
	var nodes []*node
	for _, machine := range c.tracker.Instances() {
		n := &node{name: machine.Name, pool: machine.Ref.Pool, zone: machine.Zone, machine: machine.Pool.Config.MachineType, created: time.Now()}
		if i := slices.IndexFunc(c.nodes, func(known *node) bool { return known.name == machine.Name }); i >= 0 {
			n = c.nodes[i]
		}
		n.shape, n.cordoned = machine.Shape, machine.Cordoned
		switch {
		case machine.Drain == "":
			n.drainedAt = time.Time{}
		case n.drainedAt.IsZero():
			n.drainedAt = time.Now().Add(c.settings.Drain)
		}
		nodes = append(nodes, n)
	}
	c.nodes = nodes

	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool {
		isEvicted := !p.node.drainedAt.IsZero() && !p.of.isDaemonSet
		return isEvicted || (p.node != c.spare && !slices.Contains(c.nodes, p.node))
	})
}

// schedule starts the pods that a workload lacks.
func (c *cluster) schedule(w *workload) {
	if w.isDaemonSet {
		for _, n := range c.nodes {
			if w.belongsTo(n.pool) && n.isReady() && c.count(w, n) == 0 {
				c.start(w, n)
			}
		}
		return
	}

	if w.staysOnSpare && c.count(w, c.spare) == 0 {
		c.start(w, c.spare).isPinned = true
	}
	if c.bestNode(w) != c.spare {
		// The spare node only stands in while the pool has no room.
		c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.of == w && p.node == c.spare && !p.isPinned })
	}
	running := 0
	for _, p := range c.pods {
		if p.of == w && !p.isPinned {
			running++
		}
	}
	for range w.replicas - running {
		c.start(w, c.bestNode(w))
	}
}

// bestNode returns the node of a workload's pool that has the fewest of its pods, and the newest of those.
func (c *cluster) bestNode(w *workload) *node {
	best := c.spare
	for _, n := range c.nodes {
		if !w.belongsTo(n.pool) || !n.isReady() || n.cordoned {
			continue
		}
		more := c.count(w, n) - c.count(w, best)
		if best == c.spare || more < 0 || (more == 0 && n.created.After(best.created)) {
			best = n
		}
	}
	return best
}

func (c *cluster) count(w *workload, n *node) (pods int) {
	for _, p := range c.pods {
		if p.of == w && p.node == n {
			pods++
		}
	}
	return pods
}

func (c *cluster) start(w *workload, n *node) *pod {
	c.podsEver++
	p := &pod{name: fmt.Sprint(w.name, "-", c.podsEver), of: w, node: n, started: time.Now()}
	if harm := c.settings.Harm; w.isVictim && harm.Machine != "" && n.machine == harm.Machine {
		p.isHarmed, p.harm = true, harm
	}
	c.pods = append(c.pods, p)
	return p
}

// release begins a rolling update that never gets past its first pod.
func (c *cluster) release(old *workload) {
	released := *old
	released.revision, released.replicas, released.crashesFrom = fmt.Sprint("v", len(c.workloads)), 1, time.Now()
	c.workloads = append(c.workloads, &released)
}
