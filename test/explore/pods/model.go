// Package pods is a small model of the Nodes and pods of simulated clusters. It follows the
// simulator's machines on virtual time, and serves what it has as each cluster's Kubernetes API.
//
// Each pool runs a few workloads. One of them is the victim, which fails on the machine type of a
// [Harm] and nowhere else. The others are bystanders: they fail too, but never because of a node.
//
// The explorer's judge goes by this model, so it imports nothing of the project but the simulator.
package pods

import (
	"slices"
	"sync"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// The model takes a step this often.
const (
	busyStep = 5 * time.Second
	idleStep = 15 * time.Second
)

// A Symptom is how a pod fails.
type Symptom string

// The symptoms.
const (
	Crashes    Symptom = "crashes"
	NeverReady Symptom = "never turns Ready"
)

// A Harm is what one machine type does to each pool's victim. The zero value harms nothing.
type Harm struct {
	Machine string
	Symptom Symptom
	// After is how long a pod is well before it begins to crash.
	After time.Duration
	// ToDaemonSet makes a DaemonSet the victim, and not a Deployment.
	ToDaemonSet bool
}

// Settings are all that a script decides about the model.
type Settings struct {
	Harm Harm
	// Drain is how long GKE waits for the pods of one node.
	Drain time.Duration
	// Noisy gives each pool a workload that has always failed, and one that is slow to start.
	Noisy bool
}

// A Model holds the clusters of one run.
type Model struct {
	settings Settings
	sim      *gkesim.Sim
	clusters []*cluster

	// mu keeps RoundTrip apart from changes. All other calls come from one goroutine.
	mu       sync.Mutex
	nextStep time.Time
}

// New returns a model of the clusters that have the pools. A pool need not exist yet.
func New(sim *gkesim.Sim, settings Settings, pools ...gkesim.Ref) *Model {
	m := &Model{settings: settings, sim: sim}
	for _, pool := range pools {
		if m.cluster(pool.Cluster) == nil {
			m.clusters = append(m.clusters, newCluster(pool.WithPool(""), settings))
		}
		m.cluster(pool.Cluster).addWorkloads(pool.Pool)
	}
	m.Step()
	return m
}

// cluster returns nil for a cluster that is not in the model.
func (m *Model) cluster(name string) *cluster {
	if i := slices.IndexFunc(m.clusters, func(c *cluster) bool { return c.ref.Cluster == name }); i >= 0 {
		return m.clusters[i]
	}
	return nil
}

// NextStep returns when Step is due.
func (m *Model) NextStep() time.Time { return m.nextStep }

// Step brings the Nodes and pods up to date with the machines, and tells the simulator of them.
func (m *Model) Step() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.nextStep = time.Now().Add(idleStep)
	for _, c := range m.clusters {
		if c.tracker == nil {
			// This fails for as long as the cluster is yet to be created.
			c.tracker, _ = m.sim.Track(c.ref)
		}
		if c.tracker == nil {
			continue
		}
		c.step()
		if c.tracker.Busy() {
			m.nextStep = time.Now().Add(busyStep)
		}
	}
}

// A Blindness is a way in which a cluster's API fails.
type Blindness string

// The ways to lose sight of a cluster.
const (
	Unreachable   Blindness = "unreachable"
	PodsForbidden Blindness = "pods are forbidden"
)

// LoseSight has a cluster's API fail until RegainSight.
func (m *Model) LoseSight(cluster string, how Blindness) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.cluster(cluster)
	if c.blindness == "" {
		c.sightChanged = time.Now()
	}
	c.blindness = how
}

// RegainSight has a cluster's API answer again.
func (m *Model) RegainSight(cluster string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.cluster(cluster); c.blindness != "" {
		c.blindness, c.sightChanged = "", time.Now()
	}
}

// Sight reports whether a cluster's API answers, and since when that has been as it is.
// The time is zero if the API has always answered.
func (m *Model) Sight(cluster string) (answers bool, since time.Time) {
	c := m.cluster(cluster)
	return c.blindness == "", c.sightChanged
}

// ReleaseBadly gives a bystander of a pool a new template, whose pods crash on any node.
func (m *Model) ReleaseBadly(pool gkesim.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.cluster(pool.Cluster)
	c.release(c.workload(pool.Pool, searchName))
}

// BreakDependency has all pods of a bystander of a pool crash from now on. One of them is on a node that never rolls.
func (m *Model) BreakDependency(pool gkesim.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.cluster(pool.Cluster).workload(pool.Pool, mailName); w.crashesFrom.IsZero() {
		w.crashesFrom = time.Now()
	}
}

// Harm returns the harm of the run.
func (m *Model) Harm() Harm { return m.settings.Harm }

// Victim returns the namespace, kind and name of a pool's victim.
func (m *Model) Victim(pool gkesim.Ref) string {
	if m.settings.Harm.ToDaemonSet {
		return namespace + "/DaemonSet/" + pool.Pool + "-" + agentName
	}
	return namespace + "/Deployment/" + pool.Pool + "-" + checkoutName
}

// Onset returns when the first of the victim's pods that are on a pool's harmful nodes began to
// fail, or is going to. For a pod that never turns Ready, that is its start.
func (m *Model) Onset(pool gkesim.Ref) (onset time.Time, isHarmed bool) {
	for _, p := range m.cluster(pool.Cluster).pods {
		if p.node.pool == pool.Pool && p.isHarmed && (!isHarmed || p.failsFrom().Before(onset)) {
			onset, isHarmed = p.failsFrom(), true
		}
	}
	return onset, isHarmed
}

// IsWell reports whether a pool has no harmful node, and each pod of its victim has been Ready for some time.
func (m *Model) IsWell(pool gkesim.Ref, span time.Duration) bool {
	c := m.cluster(pool.Cluster)
	if slices.ContainsFunc(c.nodes, func(n *node) bool { return n.pool == pool.Pool && n.machine == m.settings.Harm.Machine }) {
		return false
	}
	pods := 0
	for _, p := range c.pods {
		if !p.of.isVictim || !p.of.belongsTo(pool.Pool) {
			continue
		}
		if p.isHarmed || time.Since(p.readyFrom()) < span {
			return false
		}
		pods++
	}
	return pods > 0
}

// HasNoise reports whether a bystander's pod has not been Ready for some span, on a node that has joined a pool since a time.
func (m *Model) HasNoise(pool gkesim.Ref, since time.Time, span time.Duration) bool {
	return slices.ContainsFunc(m.cluster(pool.Cluster).pods, func(p *pod) bool {
		return p.node.pool == pool.Pool && p.node.created.After(since) && !p.of.isVictim && !p.isReady() && time.Since(p.readinessChanged()) >= span
	})
}
