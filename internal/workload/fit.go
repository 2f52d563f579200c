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
	entangled := c.entangled()
	p, err := c.place(after, entangled)
	if err != nil {
		return nil, err
	}
	doctor := &doctor{placement: p, after: after, entangled: entangled, trials: map[string]map[Workload]bool{}}
	impacts := slices.Concat(p.placementImpacts(doctor), p.evictionImpacts())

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

// A placement is a future in which it is known which demands find room.
type placement struct {
	*future

	demands []*demand
}

func (c *cluster) place(after []Pool, entangled map[*tenant]bool) (*placement, error) {
	f := c.foresee(after)
	demands, err := f.demands(entangled)
	if err != nil {
		return nil, err
	}
	likeForLike := map[*poolChange]bool{}
	for _, change := range f.changes {
		likeForLike[change] = f.isLikeForLike(change, demands)
		change.loses = change.loses && !likeForLike[change]
	}
	steps := maxStepsPerFuture
	for _, d := range demands {
		d.hasRoom = likeForLike[d.first.change] || f.hasRoom(d, demands, &steps)
	}
	return &placement{future: f, demands: demands}, nil
}
