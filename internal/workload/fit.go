package workload

import (
	"cmp"
	"slices"
)

// Fit returns what going from some pools to others would do to the workloads
// of a cluster, gravest first. A workload that it does not name is safe: the
// scheduler finds a node for each of its pods, in whatever order they come.
//
// Pools are paired by name, or by Replaces. A pool that is only in before is
// deleted, and one that is only in after is new. Pass the pools that do not
// change in both, so that their autoscalers count; the nodes of a pool that is
// in neither stay as they are. The only error is ErrTooLarge.
func Fit(summary *Summary, before, after []Pool, options Options) ([]Impact, error) {
	c := newCluster(summary, before, options)
	judged, err := c.judgePlacement(after)
	if err != nil {
		return nil, err
	}
	impacts, err := c.addLingeringImpacts(slices.Concat(judged.impacts, judged.evictionImpacts()), before, after)
	if err != nil {
		return nil, err
	}

	// That a workload is interrupted says nothing more once it is held for something worse.
	held := map[Workload]bool{}
	for _, impact := range impacts {
		held[impact.Workload] = held[impact.Workload] || impact.Effect.Holds()
	}
	impacts = slices.DeleteFunc(impacts, func(i Impact) bool { return i.Effect == Interrupted && held[i.Workload] })
	slices.SortStableFunc(impacts, CompareImpacts)
	return impacts, nil
}

// CompareImpacts orders impacts by effect, gravest first, then by falling number of pods, then by workload.
func CompareImpacts(a, b Impact) int {
	return cmp.Or(
		cmp.Compare(slices.Index(Effects(), a.Effect), slices.Index(Effects(), b.Effect)),
		cmp.Compare(b.Pods, a.Pods),
		compareWorkloads(a.Workload, b.Workload),
	)
}

// A placement is a future with its demands.
type placement struct {
	*future

	demands []*demand
	// merged has one demand for all that differ only in the pool that they leave, which makes contests smaller.
	merged      []*demand
	mergedInto  map[*demand]*demand
	likeForLike map[*poolChange]bool
	// contested has the merged demands whose hasRoom has been worked out.
	contested map[*demand]bool
}

func (c *cluster) place(after []Pool) (*placement, error) {
	f := c.foresee(after)
	demands, err := f.demands()
	if err != nil {
		return nil, err
	}
	p := &placement{future: f, demands: demands, mergedInto: map[*demand]*demand{}, likeForLike: map[*poolChange]bool{}, contested: map[*demand]bool{}}
	for _, change := range f.changes {
		p.likeForLike[change] = f.isLikeForLike(change, demands)
	}

	type likeness struct {
		rules     *rules
		needs     string
		rank      int64
		survivors *slot
	}
	known := map[likeness]*demand{}
	for _, d := range demands {
		id := likeness{d.first.rules, string(key{}.resources(d.needs)), d.rank(), d.first.survivors}
		if known[id] == nil {
			known[id] = new(*d)
			p.merged = append(p.merged, known[id])
		} else {
			known[id].pods += d.pods
		}
		p.mergedInto[d] = known[id]
	}
	return p, nil
}

// A judgedPlacement is a placement with its Stranded and Uncertain workloads.
type judgedPlacement struct {
	*placement

	impacts []Impact
}

func (c *cluster) judgePlacement(after []Pool) (judgedPlacement, error) {
	p, err := c.place(after)
	if err != nil {
		return judgedPlacement{}, err
	}
	for _, d := range p.demands {
		d.hasRoom = p.findsRoom(d)
	}
	return judgedPlacement{p, p.placementImpacts(newDoctor(p, after))}, nil
}

// findsRoom reports whether a demand's pods find room in whatever order they and their competitors are placed.
func (p *placement) findsRoom(d *demand) bool {
	if p.likeForLike[d.first.change] {
		return true
	}
	merged := p.mergedInto[d]
	if !p.contested[merged] {
		merged.hasRoom = p.hasRoom(merged, p.merged)
		p.contested[merged] = true
	}
	return merged.hasRoom
}
