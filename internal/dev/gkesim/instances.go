package gkesim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

// DrainLimit is how long GKE waits for a node's pods before it goes on without them.
const DrainLimit = time.Hour

// A Drain is how pods are taken off a node.
type Drain string

// The kinds of drain. The zero value is none.
const (
	// Evict respects PodDisruptionBudgets.
	Evict Drain = "evict"
	// DeletePods ignores them.
	DeletePods Drain = "delete"
)

// An instance is one machine of a group. Only a cluster with a Tracker has instances; any other only counts its machines.
type instance struct {
	name  string
	group *group
	// built is the pool's settings when the machine was made, and builtIn the cluster's.
	built, builtIn Doc
	// predecessor must be gone before this machine starts, in a roll without a surge.
	predecessor *instance

	cordoned bool
	drain    Drain
	// mayDrain delays the drain until it returns true. It may be nil.
	mayDrain   func() bool
	drainStart time.Time
	// A leaving instance no longer counts towards its group's size, and stops when its drain is over.
	leaving, stopped bool

	node  NodeReport
	shown shownInstance
}

func (in *instance) draining() bool { return !in.drainStart.IsZero() }

func (in *instance) drainOver(now time.Time) bool {
	return in.draining() && (in.node.Drained || now.Sub(in.drainStart) >= DrainLimit)
}

func (in *instance) gone() bool { return in.stopped && !in.node.Registered }

func (in *instance) up() bool {
	return !in.stopped && (in.predecessor == nil || in.predecessor.gone())
}

// joined reports whether a roll has no more reason to wait for a new machine. GKE
// does not wait for a Spot machine's Node at all, so it drains the old node even if the new one never comes.
func (in *instance) joined() bool {
	return in.node.Ready || in.stopped || isTrue(in.built, "config.spot") && in.up()
}

// leave drains the instance, and then stops it.
func (in *instance) leave(drain Drain) { in.leaving, in.drain, in.mayDrain = true, drain, nil }

func (in *instance) stopDrain() {
	in.drain, in.mayDrain, in.drainStart, in.node.Drained = "", nil, time.Time{}, false
}

// outdated reports whether the machine must be rebuilt to have these settings.
func (in *instance) outdated(target Doc) bool {
	for _, field := range poolFields {
		if field.effect != inPlace && !reflect.DeepEqual(get(in.built, field.path), get(target, field.path)) {
			return true
		}
	}
	return false
}

// members are the instances that count towards the sizes of these groups, group by group.
func (p *pool) members(groups ...*group) []*instance {
	var out []*instance
	for _, g := range groups {
		for _, in := range p.instances {
			if in.group == g && !in.leaving {
				out = append(out, in)
			}
		}
	}
	return out
}

// surplus picks the instances that a shrink to size takes. GKE favours drained nodes, and otherwise picks at random, as names are.
func (p *pool) surplus(g *group, size int64) []*instance {
	members := p.members(g)
	slices.SortFunc(members, func(a, b *instance) int {
		return cmp.Or(cmp.Compare(min(a.node.Pods, 1), min(b.node.Pods, 1)), strings.Compare(a.name, b.name))
	})
	return members[:max(int64(len(members))-size, 0)]
}

// settingsFor returns what a machine that is added to a group now is built from.
func (p *pool) settingsFor(g *group) Doc {
	blue := len(p.green) > 0 && !slices.Contains(p.green, g)
	if p.target == nil || blue {
		return p.doc
	}
	return p.target
}

func (s *Sim) addInstance(g *group, settings Doc) *instance {
	in := &instance{name: strings.TrimSuffix(g.name, "grp") + digest(6, g.name, s.nextSerial()), group: g, built: cloneDoc(settings)}
	in.builtIn = g.pool.cluster.doc
	if target := g.pool.cluster.target; target != nil {
		in.builtIn = target
	}
	g.pool.instances = append(g.pool.instances, in)
	return in
}

// syncInstances makes a pool's instances follow the sizes of its groups, and moves their drains on.
func (s *Sim) syncInstances(p *pool) {
	if !p.cluster.tracked {
		return
	}
	groups := p.allGroups()
	for _, g := range groups {
		for _, in := range p.surplus(g, g.size) {
			in.leave(Evict)
		}
		// These were preempted, which waits for no pod.
		for _, in := range p.surplus(g, g.started) {
			in.leaving, in.stopped = true, true
		}
		for !g.shrinking && int64(len(p.members(g))) < g.started {
			s.addInstance(g, p.settingsFor(g))
		}
	}
	now := s.options.Now()
	for _, in := range p.instances {
		if !in.leaving && !slices.Contains(groups, in.group) {
			in.leave(Evict)
		}
		if in.drain != "" && !in.draining() && (in.mayDrain == nil || in.mayDrain()) {
			in.cordoned, in.drainStart = true, now
		}
		if in.leaving && in.drainOver(now) {
			in.stopped = true
		}
	}
	p.instances = slices.DeleteFunc(p.instances, (*instance).gone)
}

// AgeDrains makes the drains under way in a scope older, as if that much time had
// passed for them alone, and returns how many. At DrainLimit GKE stops waiting.
func (s *Sim) AgeDrains(scope Ref, by time.Duration) (aged int) {
	defer s.lock()()
	for _, p := range s.poolsIn(scope) {
		for _, in := range p.instances {
			if in.draining() && !in.drainOver(s.options.Now()) {
				in.drainStart = in.drainStart.Add(-by)
				aged++
			}
		}
	}
	return aged
}
