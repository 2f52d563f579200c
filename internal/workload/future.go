package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A future is the nodes that a cluster would have after a change, and the pods that would need a place on them.
type future struct {
	*cluster

	changes []*poolChange
	slots   []*slot
	movers  []*mover
	moverOf map[moverID]*mover
	// confined is a buffer for shortageAround, which runs for each workload.
	confined []*claim
}

// A poolChange pairs a pool as it is with the pool as it would be. Either may be nil.
type poolChange struct {
	before, after *Pool
	// rebuilt is set if no node stays.
	rebuilt bool
	// loses is set if a node goes, or loses a label or gains a taint.
	loses bool
	// fresh has the slot of the new nodes in each zone.
	fresh map[string]*slot
}

// A slot is one or more like nodes that the cluster would have.
type slot struct {
	change *poolChange
	count  int64
	// options has the variants for each zone in which the node may be. There are several zones only
	// for nodes that the autoscaler may add under a total limit, where the first pod picks the zone.
	options [][]*variant
	// room is what is left beside the residents, which are the pods that do not move.
	room      span
	residents []*tenant
	// doubtful is set for a node that is not Ready, or should be there and is not.
	doubtful bool
	// onDemand is set for nodes that the autoscaler may add.
	onDemand bool
}

// A departure is the way in which a pod comes to need a node.
type departure uint8

const (
	// drained pods are evicted with their node.
	drained departure = iota
	// maybeDrained pods are in a zone that shrinks, where GKE picks the nodes at random.
	maybeDrained
	// expelled pods are evicted by a NoExecute taint, which heeds no PodDisruptionBudget.
	expelled
	// disallowed pods go on running on a node that would not take them again.
	disallowed
	// unscheduled pods have no node now.
	unscheduled
)

type moverID struct {
	*tenant

	change    *poolChange
	departure departure
	// survivors is the slot in which a pod that is maybeDrained may stay.
	survivors *slot
}

// A mover is the pods of one tenant that leave one pool in the same way.
type mover struct {
	moverID

	pods int64
	// from is one of the nodes that they leave. It is nil for pods that are unscheduled.
	from *Node
}

func (c *cluster) foresee(after []Pool) *future {
	f := &future{cluster: c, moverOf: map[moverID]*mover{}, changes: c.pair(after)}
	for _, change := range f.changes {
		f.apply(change)
	}
	for _, node := range c.all {
		if c.before[node.Pool] == nil {
			f.keep(nil, node, c.variants[node])
		}
	}
	for _, t := range c.tenants {
		if t.pending > 0 && !t.Workload.RunsOnEachNode() {
			f.movers = append(f.movers, &mover{moverID: moverID{tenant: t, departure: unscheduled}, pods: int64(t.pending)})
		}
	}
	// The search for cures keeps several futures, and none needs this index again.
	f.moverOf = nil
	return f
}

func (c *cluster) pair(after []Pool) []*poolChange {
	var changes []*poolChange
	unpaired := maps.Clone(c.before)
	for i := range after {
		pool := &after[i]
		// A successor that exists already is a pool like any other, and its predecessor is deleted.
		origin := cmp.Or(unpaired[pool.Name], unpaired[pool.Replaces])
		change := &poolChange{before: origin, after: pool, rebuilt: true, fresh: map[string]*slot{}}
		if origin != nil {
			delete(unpaired, origin.Name)
			change.rebuilt = pool.Rebuilt || origin.Name != pool.Name || origin.MachineType() != pool.MachineType() ||
				!samePaths(origin, pool, "version") || !strings.EqualFold(origin.Doc.Text("config.imageType"), pool.Doc.Text("config.imageType"))
		}
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(unpaired)) {
		changes = append(changes, &poolChange{before: unpaired[name], rebuilt: true})
	}
	return changes
}

func (f *future) apply(change *poolChange) {
	inZone := map[string][]*Node{}
	if change.before != nil {
		for _, node := range f.nodesOf[change.before.Name] {
			inZone[node.Zone] = append(inZone[node.Zone], node)
		}
	}
	var zones []string
	if change.after != nil {
		zones = change.after.Zones
		if len(zones) == 0 {
			zones = slices.Sorted(maps.Keys(inZone))
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(inZone)) {
		if change.rebuilt || !slices.Contains(zones, zone) {
			f.drain(change, inZone[zone], nil)
		}
	}
	if len(zones) == 0 {
		return
	}

	predicted := f.predict(change.before, change.after)
	var total int64
	for _, zone := range zones {
		size := f.applyInZone(change, &predicted, zone, inZone[zone])
		f.addOnDemand(change, &predicted, change.after.MaxPerZone-size, zone)
		total += size
	}
	f.addOnDemand(change, &predicted, change.after.MaxTotal-total, zones...)
}

func sizeIn(pool *Pool, zone string, nodes []*Node) int64 {
	if pool != nil {
		if size, isKnown := pool.Sizes[zone]; isKnown {
			return size
		}
	}
	return int64(len(nodes))
}

// applyInZone adds the slots of the nodes that a pool would have in a zone, and returns how many nodes that is.
func (f *future) applyInZone(change *poolChange, predicted *prediction, zone string, nodes []*Node) int64 {
	was, size, live := sizeIn(change.before, zone, nodes), sizeIn(change.after, zone, nodes), int64(len(nodes))
	switch {
	case change.rebuilt:
		change.fresh[zone] = f.addNew(change, predicted, size, zone)
		return size
	case size < was && size < live:
		f.shrink(change, nodes, size)
		return size
	}
	for _, node := range nodes {
		f.keep(change, node, f.edited(change, node))
	}
	awaited := max(min(was, size)-live, 0)
	f.addNew(change, predicted, awaited, zone).doubtful = true
	f.addNew(change, predicted, size-live-awaited, zone)
	return max(size, live)
}

func (f *future) addOnDemand(change *poolChange, predicted *prediction, count int64, zones ...string) {
	if count > 0 && !change.after.LacksMachines {
		f.addNew(change, predicted, count, zones...).onDemand = true
	}
}

// addNew adds a slot of new nodes, unless there are none.
func (f *future) addNew(change *poolChange, predicted *prediction, count int64, zones ...string) *slot {
	if count <= 0 {
		return &slot{}
	}
	s := f.newSlot(change, predicted, zones...)
	s.count = count
	f.slots = append(f.slots, s)
	return s
}

func (f *future) newSlot(change *poolChange, predicted *prediction, zones ...string) *slot {
	s := &slot{change: change, room: predicted.allocatable}
	for _, zone := range zones {
		var variants []*variant
		for _, labels := range predicted.labelsIn(zone) {
			variants = append(variants, f.newVariant(newNodeName, labels, predicted.taints))
		}
		s.options = append(s.options, variants)
	}
	// Static pods come with the image, so a live node shows them.
	models := f.all
	if change.before != nil && len(f.nodesOf[change.before.Name]) > 0 {
		models = f.nodesOf[change.before.Name]
	}
	if len(models) > 0 {
		f.settleNodePods(s, models[0])
	}
	return s
}

// settleNodePods gives a slot the static pods of a model node, and the DaemonSets that choose the slot.
func (f *future) settleNodePods(s *slot, model *Node) {
	for _, t := range f.tenantsOn[model.Name] {
		if t.Workload.Kind == KindStaticPod {
			s.room = span{s.room.least.minus(t.needs), s.room.most.minus(t.needs)}
		}
	}
	variants := slices.Concat(s.options...)
	for _, daemon := range f.daemons {
		chooses := func(v *variant) bool { return daemon.rules.judge(v) == admitted }
		// A DaemonSet's pod that does not fit stays Pending, and takes no room.
		if !slices.ContainsFunc(variants, chooses) || !s.room.most.covers(daemon.needs) {
			continue
		}
		if all(variants, chooses) && s.room.least.covers(daemon.needs) {
			s.room.most = s.room.most.minus(daemon.needs)
			s.residents = append(s.residents, daemon)
		}
		s.room.least = s.room.least.minus(daemon.needs)
	}
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// edited returns a node that stays, with the labels and taints that GKE would change in place.
func (f *future) edited(change *poolChange, node *Node) *variant {
	current := f.variants[node]
	if samePaths(change.before, change.after, "config.labels", "config.taints") {
		return current
	}
	labels := maps.Clone(node.Labels)
	for name := range change.before.Labels() {
		delete(labels, name)
	}
	maps.Copy(labels, change.after.Labels())
	// The taints that GKE adds are in no request, and stay.
	former := slices.DeleteFunc(change.before.Taints(), func(t corev1.Taint) bool { return hasTaint(builtInTaints(change.after), t) })
	taints := slices.DeleteFunc(slices.Clone(current.node.Spec.Taints), func(t corev1.Taint) bool { return hasTaint(former, t) })
	return f.newVariant(node.Name, labels, append(taints, change.after.Taints()...))
}

// displacement returns how an edit of its node's labels and taints displaces a pod, if it does.
func displacement(t *tenant, current, edited *variant) (departure, bool) {
	if current == edited {
		return 0, false
	}
	if t.rules.evictedBy(edited.node.Spec.Taints) && !t.rules.evictedBy(current.node.Spec.Taints) {
		return expelled, true
	}
	return disallowed, t.rules.judge(current) == admitted && t.rules.judge(edited) != admitted
}

// keep adds the slot of a node that stays.
func (f *future) keep(change *poolChange, node *Node, edited *variant) {
	s := &slot{change: change, count: 1, options: [][]*variant{{edited}}, doubtful: !node.Ready}
	s.room = span{node.Allocatable, node.Allocatable}
	current := f.variants[node]
	if edited != current {
		f.settleNodePods(s, node)
	}
	var used, lingering Resources
	for _, t := range f.tenantsOn[node.Name] {
		if edited != current && t.Workload.RunsOnEachNode() {
			continue
		}
		how, isDisplaced := displacement(t, current, edited)
		goesOnLingering := f.movesLingering && change != nil && f.lingers(t, node) && t.rules.judge(edited) != admitted
		if !isDisplaced && goesOnLingering {
			how, isDisplaced = disallowed, true
		}
		if !isDisplaced {
			used.add(t.needs)
			s.residents = append(s.residents, t)
			continue
		}
		f.move(moverID{tenant: t, change: change, departure: how}, node)
		if how == disallowed {
			lingering.add(t.needs)
		}
	}
	s.room = span{s.room.least.minus(used).minus(lingering), s.room.most.minus(used)}
	f.slots = append(f.slots, s)
}

// shrink lets any of a zone's nodes be among those that stay. All their pods
// count as moving, since wherever they end up is one way to place them.
func (f *future) shrink(change *poolChange, nodes []*Node, size int64) {
	// GKE takes drained nodes first.
	inUse := slices.DeleteFunc(slices.Clone(nodes), func(node *Node) bool {
		return node.Cordoned && all(f.tenantsOn[node.Name], func(t *tenant) bool { return t.Workload.RunsOnEachNode() })
	})
	switch {
	case size == 0:
		f.drain(change, nodes, nil)
		return
	case int64(len(inUse)) <= size:
		for _, node := range inUse {
			f.keep(change, node, f.edited(change, node))
		}
		return
	}
	s := &slot{change: change, count: size, options: make([][]*variant, 1), room: span{inUse[0].Allocatable, inUse[0].Allocatable}}
	for _, node := range inUse {
		s.options[0] = append(s.options[0], f.edited(change, node))
		s.room = s.room.widen(span{node.Allocatable, node.Allocatable})
		s.doubtful = s.doubtful || !node.Ready
	}
	f.settleNodePods(s, inUse[0])
	f.slots = append(f.slots, s)
	f.drain(change, inUse, s)
}

// drain moves the pods of some nodes. With survivors, the nodes are the variants of that slot, and some of them stay.
func (f *future) drain(change *poolChange, nodes []*Node, survivors *slot) {
	change.loses = true
	for i, node := range nodes {
		for _, t := range f.tenantsOn[node.Name] {
			if t.Workload.RunsOnEachNode() {
				continue
			}
			id := moverID{tenant: t, change: change, departure: drained}
			if survivors != nil {
				id.departure = maybeDrained
				if _, isDisplaced := displacement(t, f.variants[node], survivors.options[0][i]); !isDisplaced {
					id.survivors = survivors
				}
			}
			f.move(id, node)
		}
	}
}

func (f *future) move(id moverID, from *Node) {
	id.change.loses = true
	if f.cannotStart(id.tenant, from) {
		// The pod does not run now, so the change takes nothing from it. It still competes for room.
		id, from = moverID{tenant: id.tenant, departure: unscheduled}, nil
	}
	m := f.moverOf[id]
	if m == nil {
		m = &mover{moverID: id, from: from}
		f.moverOf[id] = m
		f.movers = append(f.movers, m)
	}
	m.pods++
}

// cannotStart reports whether a tenant was placed on a machine that cannot attach its disk, which the scheduler does not check.
func (f *future) cannotStart(t *tenant, node *Node) bool {
	return t.rules.judge(f.variants[node]) == refusedByDisk && all(t.Pods, func(pod Pod) bool { return !pod.Ready })
}

// isJudged reports whether Fit answers for where the pods go. The others only compete for room.
func (f *future) isJudged(m *mover) bool {
	return m.Workload.Kind != KindPod && f.isReported(m)
}

// isReported reports whether Fit says anything about the pods.
func (f *future) isReported(m *mover) bool {
	if m.departure == unscheduled || f.options.Ignores(m.PodGroup) {
		return false
	}
	// GKE's own pods would otherwise keep the last pool of a cluster from ever going.
	return m.change.after != nil || !m.Workload.BelongsToGKE()
}
