package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// An unplaced is the judged pods of one workload that are not safe.
type unplaced struct {
	workload Workload
	demands  []*demand
	movers   []*mover
}

// placementImpacts returns the Stranded and Uncertain workloads.
func (p *placement) placementImpacts(doctor *doctor) []Impact {
	var impacts []Impact
	named := map[Workload]bool{}
	add := func(impact Impact) {
		impacts = append(impacts, impact)
		for _, workload := range impact.Workloads() {
			named[workload] = true
		}
	}

	workloads := p.unplaced()
	var safe []claim
	for _, d := range p.demands {
		if d.isSafe() {
			safe = append(safe, claimOf(d, nil))
		}
	}
	for _, u := range workloads {
		if impact, isStranded := p.strandedAlone(u, safe, doctor); isStranded {
			add(impact)
		}
	}

	// Workloads that are named already are left out, since a shortage with them in it may be theirs alone.
	openClaims := func() (claims []claim) {
		for _, d := range p.demands {
			claims = append(claims, claimOf(d, func(m *mover) bool { return p.isJudged(m) && !named[m.Workload] }))
		}
		return claims
	}
	open := openClaims()
	searched := map[*demand]bool{}
	for i, d := range p.demands {
		if d.hasRoom || open[i].count == 0 || searched[p.mergedInto[d]] {
			continue
		}
		searched[p.mergedInto[d]] = true
		if short := p.shortageAround(d, open); short.pods > 0 {
			add(p.stranded(d, short, doctor))
			open = openClaims()
		}
	}
	for _, u := range workloads {
		if !named[u.workload] {
			add(p.uncertain(u, doctor))
		}
	}
	return append(impacts, p.mayBePreempted(named)...)
}

func (p *placement) unplaced() []*unplaced {
	byWorkload := map[Workload]*unplaced{}
	for _, d := range p.demands {
		for _, m := range d.movers {
			if d.isSafe() || !p.isJudged(m) {
				continue
			}
			if byWorkload[m.Workload] == nil {
				byWorkload[m.Workload] = &unplaced{workload: m.Workload}
			}
			u := byWorkload[m.Workload]
			u.movers = append(u.movers, m)
			if !slices.Contains(u.demands, d) {
				u.demands = append(u.demands, d)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byWorkload), func(a, b *unplaced) int { return compareWorkloads(a.workload, b.workload) })
}

// strandedAlone finds the pods of a workload that have no node even if all other workloads give way.
func (p *placement) strandedAlone(u *unplaced, safe []claim, doctor *doctor) (Impact, bool) {
	var own []claim
	for _, d := range u.demands {
		own = append(own, claimOf(d, func(m *mover) bool { return m.Workload == u.workload && p.isJudged(m) }))
	}
	var total shortage
	var cause *demand
	// Shortages on separate slots add up. One on slots that are counted already may be the same pods again.
	counted := newSlotSet(len(p.slots))
	for _, d := range u.demands {
		if d.hasRoom || d.possible.overlaps(counted) {
			continue
		}
		short := p.shortageAround(d, own, safe)
		if short.pods <= 0 {
			continue
		}
		for i := range d.possible.each {
			counted.add(i)
		}
		if cause == nil {
			cause, total = d, short
			continue
		}
		total.pods += short.pods
		total.among = append(total.among, short.among...)
	}
	if cause == nil {
		return Impact{}, false
	}
	return p.stranded(cause, total, doctor), true
}

func (p *placement) stranded(d *demand, short shortage, doctor *doctor) Impact {
	workloads := workloadsBySize(short.among)
	impact := Impact{
		Workload: workloads[0], Pods: int(short.pods), Effect: Stranded,
		Latent: areLatent(short.among), Pools: p.causes(short.among),
	}
	if len(workloads) > 1 {
		impact.Rivals = workloads[1:]
	}
	if d.possible.isEmpty() {
		impact.Why, impact.Cure = p.whyNowhere(d, short.among[0])
	} else {
		impact.Why = whyShort(d, short, impact.Rivals)
	}
	if impact.Cure == "" {
		impact.Cure = doctor.cure(d, workloads)
	}
	for _, change := range p.changes {
		if change.after != nil && change.after.LacksMachines {
			impact.Why += "; Compute cannot start machines for pool " + change.after.Name
		}
	}
	if impact.Latent {
		impact.Why += "; its pods run on until they are next created"
	}
	if p.mayGetNewPool(d) {
		impact.Effect = Uncertain
		impact.Why += "; auto-provisioning may add a pool for it"
	}
	return impact
}

// mayGetNewPool reports whether GKE may create a pool for pods, which helps none that name their pool or node.
func (p *placement) mayGetNewPool(d *demand) bool {
	rules := d.first.rules
	class := p.summary.ComputeClasses[rules.shape.NodeSelector[labelComputeClass]]
	if len(class.Pools) > 0 || rules.byName || rules.mentions(LabelPool) {
		return false
	}
	return p.options.AutoProvisioning || class.CreatesPools
}

func (p *placement) uncertain(u *unplaced, doctor *doctor) Impact {
	impact := Impact{Workload: u.workload, Effect: Uncertain, Latent: areLatent(u.movers), Pools: p.causes(u.movers), Why: u.demands[0].doubt}
	for _, m := range u.movers {
		impact.Pods += int(m.pods)
	}
	if i := slices.IndexFunc(u.demands, func(d *demand) bool { return !d.hasRoom }); i >= 0 {
		impact.Why = p.whyUnsure(u.demands[i])
		impact.Cure = doctor.cure(u.demands[i], []Workload{u.workload})
	}
	return impact
}

// mayBePreempted returns the workloads that do not move, but may lose their room to pods that do.
func (p *placement) mayBePreempted(named map[Workload]bool) []Impact {
	// preemptor has, for each slot, the demand with the highest priority that may come to it short of room.
	preemptor := make([]*demand, len(p.slots))
	for _, d := range p.demands {
		if d.hasRoom || d.first.departure == unscheduled {
			continue
		}
		for i := range d.possible.each {
			if preemptor[i] == nil || d.rank() > preemptor[i].rank() {
				preemptor[i] = d
			}
		}
	}
	var impacts []Impact
	indexOf := map[Workload]int{}
	for i, d := range preemptor {
		if d == nil {
			continue
		}
		for _, resident := range p.slots[i].residents {
			workload := resident.Workload
			isExempt := named[workload] || workload.RunsOnEachNode() || p.options.Ignores(resident.PodGroup)
			if isExempt || int64(resident.Shape.Priority) >= d.rank() {
				continue
			}
			if _, isListed := indexOf[workload]; !isListed {
				indexOf[workload] = len(impacts)
				why := fmt.Sprintf("may be preempted by %s, which has a higher priority", d.first.Workload)
				impacts = append(impacts, Impact{Workload: workload, Effect: Uncertain, Why: why, Pools: poolsLeftBy(d.movers)})
			}
			impacts[indexOf[workload]].Pods++
		}
	}
	return impacts
}

// workloadsBySize returns the workloads of some movers, those that ask for the most CPU first.
func workloadsBySize(movers []*mover) []Workload {
	size := map[Workload]int64{}
	for _, m := range movers {
		size[m.Workload] += m.pods * m.needs.Of(corev1.ResourceCPU)
	}
	return slices.SortedFunc(maps.Keys(size), func(a, b Workload) int {
		return cmp.Or(cmp.Compare(size[b], size[a]), compareWorkloads(a, b))
	})
}

func areLatent(movers []*mover) bool {
	return all(movers, func(m *mover) bool { return m.departure == disallowed })
}

func poolsLeftBy(movers []*mover) []string {
	var pools []string
	for _, m := range movers {
		pools = append(pools, m.change.before.Name)
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

// causes returns the pools that the pods leave, and those that could have taken them but for their own change.
func (p *placement) causes(movers []*mover) []string {
	pools := poolsLeftBy(movers)
	for _, change := range p.changes {
		if !change.loses || p.likeForLike[change] || slices.Contains(pools, change.before.Name) {
			continue
		}
		couldTake := func(node *Node) bool {
			return slices.ContainsFunc(movers, func(m *mover) bool {
				return m.rules.judge(p.variants[node]) == admitted && node.Allocatable.covers(m.needs)
			})
		}
		if slices.ContainsFunc(p.samplesOf[change.before.Name], couldTake) {
			pools = append(pools, change.before.Name)
		}
	}
	slices.Sort(pools)
	return pools
}
