package forecast

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/workload"
)

// A Drain is how the pods leave a pool that is to be deleted.
type Drain struct {
	Pool string
	For  DrainPurpose
	By   shared.Drainer
	// WhyGKE is set if By is GKE.
	WhyGKE string
	// GKEIgnoresBudgets is set if GKE, should it drain, would not wait for PodDisruptionBudgets at all.
	GKEIgnoresBudgets bool
	// Estimate is for the provider's drain. It is nil if By is GKE, or the pool's pods are not known.
	Estimate *drain.Estimate

	nodesAtOnce int
}

// DrainerUnknown means that the provider drains if it has the rights. The rest of the forecast is
// then for a drain by GKE, which is the harsher, so that a reviewer is never told too little.
const DrainerUnknown shared.Drainer = "Unknown"

// A DrainPurpose says why a pool is drained.
type DrainPurpose string

// The purposes.
const (
	ForReplacement DrainPurpose = "Replacement"
	ForWayBack     DrainPurpose = "WayBack"
	ForDeletion    DrainPurpose = "Deletion"
)

var drainPurposes = map[gate.Purpose]DrainPurpose{gate.Replace: ForReplacement, gate.DrainBack: ForWayBack, gate.PrepareDeletion: ForDeletion}

// EndlessWaits returns the workloads for which the provider's drains would wait until a person changes them.
func (o *Object) EndlessWaits() []workload.Workload {
	var awaited []workload.Workload
	for _, d := range o.Drains {
		if d.By != shared.DrainedByProvider || d.Estimate == nil {
			continue
		}
		for _, wait := range d.Estimate.Waits {
			if wait.IsEndless {
				awaited = append(awaited, wait.Workload)
			}
		}
	}
	return awaited
}

// A drainer is who drains an object's pools, going by the provider's rights alone.
type drainer struct {
	by shared.Drainer
	// lack says what the provider lacks for a drain, or is "".
	lack string
}

func (f *forecaster) drainerOf(o *trackedObject) drainer {
	found, status := drainer{by: DrainerUnknown}, o.state.Status.Workloads
	switch {
	case o.providerIsBlind():
		found = drainer{shared.DrainedByGKE, "the provider cannot read the cluster"}
	case status != nil && status.CanDrain != nil && !*status.CanDrain:
		found = drainer{shared.DrainedByGKE, "the provider may not patch Nodes and evict pods"}
	case status != nil && status.CanDrain != nil, f.ProviderDrains:
		found.by = shared.DrainedByProvider
	}
	if o.hasStoredDrain() {
		// The provider never hands a drain that it has begun to GKE.
		found.by = shared.DrainedByProvider
	}
	return found
}

func (o *trackedObject) hasStoredDrain() bool {
	records, areOwn := journal.Own(o.state.UID, o.state.Annotations, o.state.Status.Status, o.state.ObservedID)
	j, _ := journal.Parse(records[shared.AnnotationJournal]) // The passes report a journal that cannot be read.
	return areOwn && j.Drain != nil
}

// recordDrain adds a plan's drain to the result. A later plan's word on the same pool replaces an earlier one's.
func (r *dryRun) recordDrain(p *plan.Plan) {
	coming := p.ComingDrain
	if coming == nil || r.state.Policy.Paused {
		return
	}
	d := Drain{
		Pool: coming.Pool, For: drainPurposes[coming.Purpose], By: r.drainer.by, nodesAtOnce: int(coming.NodesAtOnce),
		GKEIgnoresBudgets: coming.Purpose == gate.PrepareDeletion && plan.WaivesPDBs(r.state.Spec),
	}
	switch {
	case coming.LeftToGKE != "":
		d.By, d.WhyGKE = shared.DrainedByGKE, coming.LeftToGKE
	case d.By == shared.DrainedByGKE:
		d.WhyGKE = r.drainer.lack
	case r.drainer.lack != "":
		r.result.Unknown = appendUnique(r.result.Unknown, "The drain stands still, as "+r.drainer.lack+". The plan takes that as mended.")
	}
	if d.For == ForWayBack {
		r.poolGoneBackTo = p.Pool.BackingPools[0]
	}
	if earlier := r.drainOf(d.Pool); earlier != nil {
		*earlier = d
	} else {
		r.result.Drains = append(r.result.Drains, d)
	}
}

// drainOf returns nil if the result has no drain of the pool.
func (r *dryRun) drainOf(pool string) *Drain {
	at := slices.IndexFunc(r.result.Drains, func(d Drain) bool { return d.Pool == pool })
	if at < 0 {
		return nil
	}
	return &r.result.Drains[at]
}

// recordPoolDeletion says how long GKE waits for PodDisruptionBudgets as it deletes a pool.
func (r *dryRun) recordPoolDeletion(pool sizedPool) {
	switch d := r.drainOf(pool.Name); {
	case d != nil:
		d.GKEIgnoresBudgets = !pool.respectsPDBsOnDeletion()
	case pool.respectsPDBsOnDeletion():
		r.result.Notes = appendUnique(r.result.Notes, "GKE respects PodDisruptionBudgets for one hour as it deletes the pool, and then evicts the pods that are left.")
	}
}

// mayDrainItself reports whether the provider may be the one to drain one of the object's pools.
func (r *dryRun) mayDrainItself() bool {
	return slices.ContainsFunc(r.result.Drains, func(d Drain) bool { return d.By != shared.DrainedByGKE })
}

// nodesOutByDrain lowers a call's nodes out at once to the pace of the provider's drain, if that empties the pool first.
func (r *dryRun) nodesOutByDrain(pool string, all int64) int64 {
	if d := r.drainOf(pool); d != nil && d.By == shared.DrainedByProvider {
		return min(all, int64(d.nodesAtOnce))
	}
	return all
}

// estimateDrains gives each drain that the provider may make its Estimate. The impacts are those of the object.
func (r *dryRun) estimateDrains(summary *workload.Summary, ignore []workload.Ignore, impacts []workload.Impact) {
	var stranded []workload.Workload
	for _, impact := range impacts {
		if impact.Effect == workload.Stranded {
			stranded = append(stranded, impact.Workloads()...)
		}
	}
	for i := range r.result.Drains {
		d := &r.result.Drains[i]
		hasNodes := slices.ContainsFunc(summary.Nodes, func(n workload.Node) bool { return n.Pool == d.Pool })
		if d.By != shared.DrainedByGKE && hasNodes {
			d.Estimate = new(drain.EstimateOf(summary, drain.EstimateQuestion{Pool: d.Pool, NodesAtOnce: d.nodesAtOnce, Ignore: ignore, Stranded: stranded}))
		}
	}
}

// underOwnDrain corrects the impacts of the whole edit, which are judged as if GKE took every pod.
func (r *dryRun) underOwnDrain(impacts []workload.Impact) []workload.Impact {
	var adjusted []workload.Impact
	for _, impact := range impacts {
		isLeftToGKE := slices.ContainsFunc(impact.Pools, func(pool string) bool {
			d := r.drainOf(pool)
			return slices.Contains(r.poolsToJudge(), pool) && (d == nil || d.By != shared.DrainedByProvider)
		})
		switch {
		case isLeftToGKE:
			adjusted = append(adjusted, impact)
		case impact.Effect != workload.Interrupted || !r.awaitsEndOf(impact.Workload):
			adjusted = append(adjusted, workload.UnderOwnDrain([]workload.Impact{impact})...)
		}
	}
	return adjusted
}

// awaitsEndOf reports whether a drain lets a workload's pods end by themselves, and so does not interrupt it.
func (r *dryRun) awaitsEndOf(w workload.Workload) bool {
	return slices.ContainsFunc(r.result.Drains, func(d Drain) bool {
		return d.Estimate != nil && slices.ContainsFunc(d.Estimate.Waits, func(wait drain.ExpectedWait) bool { return wait.Workload == w && wait.IsForPodsToEnd })
	})
}
