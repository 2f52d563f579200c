package plan

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A pool's autoscaler is turned off before the pool is drained, as it would add nodes for the very pods
// that are evicted. This file makes sure that it is turned on again if the pool stays after all.

// recallAutoscaler finds out whether a pool's autoscaler is off because we have stopped
// it, and forgets a stop that is over. live is the serving pool.
func (p *poolPlan) recallAutoscaler(live fields.Doc) error {
	if err := p.recoverAutoscalerRecord(live); err != nil {
		return err
	}
	j := &p.Journal
	if !j.AutoscalerStopped {
		return nil
	}

	pools := p.in.BackingPools
	at := slices.IndexFunc(pools, func(pool *gke.Pool) bool { return pool.Name == j.Autoscaler.Pool })
	noLongerWanted := p.in.autoscalingRemoved() && p.in.Stop.Reason == ""
	if at < 0 || noLongerWanted {
		j.AutoscalerStopped, j.Autoscaler = false, nil
		return nil
	}

	pool := pools[at]
	if isOnItsWayOut := pool != p.serving && p.in.isBeingDeleted(pool); isOnItsWayOut {
		return nil
	}
	doc, err := pool.Doc()
	switch {
	case err != nil:
		return err
	case autoscaled(doc) && !p.waiting: // While the plan waits, the read may be from before the stop.
		j.AutoscalerStopped, j.Autoscaler = false, nil
	case !autoscaled(doc) && j.Autoscaler.Limits.Flag(rowAutoscaling.Switch):
		p.stoppedPool = pool
	}
	if p.stoppedPool == p.serving {
		p.stoppedAutoscaling = j.Autoscaler.Limits
	}
	return nil
}

// recoverAutoscalerRecord rebuilds the record of a stop from the newest pool, which was created
// with the old pool's limits. Two kinds of object lack the record. One has taken a replacement over
// without a journal, as after a restore from Git. The other has a journal of release 48a0231, which
// noted the stop but not the limits.
func (p *poolPlan) recoverAutoscalerRecord(live fields.Doc) error {
	j, pools := &p.Journal, p.in.BackingPools
	lacksLimits := j.AutoscalerStopped && j.Autoscaler == nil
	mayHaveTakenOver := !j.AutoscalerStopped && p.in.NewClaim && len(pools) > 1 && p.serving == pools[0] && !autoscaled(live)
	if !lacksLimits && !mayHaveTakenOver {
		return nil
	}
	newest, err := pools[len(pools)-1].Doc()
	if err != nil {
		return err
	}
	if lacksLimits || autoscaled(newest) {
		j.AutoscalerStopped = true
		j.Autoscaler = &journal.Autoscaler{Pool: pools[0].Name, Limits: newest.Object(rowAutoscaling.APIPath)}
	}
	return nil
}

// stopAutoscaler proposes to turn off the autoscaler of a pool that is about to be drained, if it has one that can be.
// GKE refuses a flex-start or queued pool without an autoscaler, and may refuse any update of a broken pool.
func (p poolPlan) stopAutoscaler(pool *gke.Pool, purpose gate.Purpose) []candidate {
	live, _ := pool.Doc() // It has been decoded before.
	mayGoWithout := purpose != gate.Replace && (MayRefuseUpdates(pool) || p.history(callStopAutoscaler).NotConverging(false))
	if !autoscaled(live) || startsEmpty(live) || mayGoWithout {
		return nil
	}
	c := p.setAutoscaling(callStopAutoscaler, purpose, pool, fields.Doc{rowAutoscaling.Switch: false})
	c.move = &move{}
	return []candidate{c}
}

func (p poolPlan) recordAutoscalerStop(name string) {
	at := slices.IndexFunc(p.in.BackingPools, func(pool *gke.Pool) bool { return pool.Name == name })
	live, _ := p.in.BackingPools[at].Doc() // It has been decoded before.
	p.Journal.AutoscalerStopped = true
	p.Journal.Autoscaler = &journal.Autoscaler{Pool: name, Limits: live.Object(rowAutoscaling.APIPath)}
}

// restoreAutoscaler proposes to undo our own stop of an autoscaler.
func (p poolPlan) restoreAutoscaler() []candidate {
	if p.stoppedPool == nil || !p.in.Policy.Allows(gate.RestoreAutoscaler) || p.Memory.Stranger {
		return nil
	}
	if p.history(callRestoreAutoscaler).NotConverging(false) {
		p.outstanding = append(p.outstanding, callRestoreAutoscaler)
		p.report(Stall(NotConverging, "GKE accepts the request to turn the autoscaler back on, to no effect; edit the spec to try again"))
		return nil
	}
	return []candidate{p.setAutoscaling(callRestoreAutoscaler, gate.RestoreAutoscaler, p.stoppedPool, p.Journal.Autoscaler.Limits)}
}

func (p poolPlan) setAutoscaling(name string, purpose gate.Purpose, pool *gke.Pool, autoscaling fields.Doc) candidate {
	request := gke.Request{
		Method: fields.SetNodePoolAutoscaling,
		Target: p.in.PoolName(pool),
		Body:   fields.Doc{rowAutoscaling.APIPath: map[string]any(autoscaling)},
	}
	c := call(name, "change the autoscaler of pool "+pool.Name, purpose, request)
	c.Etag = pool.Etag
	return c
}

// explainAutoscaler reports a stopped autoscaler for as long as it is stopped.
func (p poolPlan) explainAutoscaler() {
	// The plan that first proposes the stop says nothing, since the call has yet to be sent.
	isOnlyProposed := !p.in.Journal.AutoscalerStopped && p.stoppedPool == nil
	if !p.Journal.AutoscalerStopped || isOnlyProposed {
		return
	}
	f := Finding{Severity: Note, Reason: AutoscalerStopped, Field: rowAutoscaling.Path, Message: describeStop(p.Journal)}
	switch {
	case !p.Journal.Autoscaler.Limits.Flag(rowAutoscaling.Switch):
		f.Severity = Stalled
		f.Message += "; turn it on in GKE or in the spec, or remove the annotation " + shared.AnnotationJournal
	case !p.in.Policy.Update:
		f.Severity = Stalled
		f.Message += "; add Update to managementPolicies, or turn it on in GKE"
	default:
		f.Message += "; it is turned back on if the pool stays"
	}
	p.report(f)
}

// describeStop says which autoscaler a journal has on record as stopped, and with which limits.
func describeStop(j journal.Journal) string {
	if j.Autoscaler == nil || !j.Autoscaler.Limits.Flag(rowAutoscaling.Switch) {
		return "the provider stopped the old pool's autoscaler for a replacement, and its limits are not on record"
	}
	pool := fields.Doc{rowAutoscaling.APIPath: map[string]any(j.Autoscaler.Limits)}
	least, most, where := rowMinNodes, rowMaxNodes, "in each zone"
	if pool.Number(rowTotalMaxNodes.APIPath) > 0 {
		least, most, where = rowTotalMinNodes, rowTotalMaxNodes, "in all"
	}
	purpose := "a replacement"
	if j.Drain != nil && len(j.Drain.Fields) == 0 {
		purpose = "its deletion"
	}
	return fmt.Sprintf("the provider stopped the autoscaler of %s (%v to %v nodes %s) for %s",
		j.Autoscaler.Pool, pool.Number(least.APIPath), pool.Number(most.APIPath), where, purpose)
}
