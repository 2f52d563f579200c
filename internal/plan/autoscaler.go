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

// recallAutoscaler finds out whether the serving member's autoscaler is off because
// we stopped it, and forgets a stop that is over.
func (p *poolPlan) recallAutoscaler(live fields.Doc) error {
	j, in := &p.Journal, p.in
	// An object that takes over a replacement, as from Git, has only the successor to go by.
	inherited := !j.AutoscalerStopped && in.NewClaim && len(in.Members) > 1 && p.serving == in.Members[0] && !autoscaled(live)
	if !j.AutoscalerStopped && !inherited {
		return nil
	}
	if j.Autoscaler == nil {
		// So has one that an earlier release stored.
		last, err := in.Members[len(in.Members)-1].Doc()
		if err != nil {
			return err
		}
		if inherited && !autoscaled(last) {
			return nil
		}
		j.AutoscalerStopped, j.Autoscaler = true, &journal.Autoscaler{Pool: in.Members[0].Name, Limits: last.Object(rowAutoscaling.APIPath)}
	}
	switch serves := j.Autoscaler.Pool == p.serving.Name; {
	case !slices.ContainsFunc(in.Members, func(m *gke.Pool) bool { return m.Name == j.Autoscaler.Pool }),
		in.autoscalingRemoved() && in.Stop.Reason == "", serves && autoscaled(live) && !p.waiting:
		j.AutoscalerStopped, j.Autoscaler = false, nil
	case serves && !autoscaled(live) && j.Autoscaler.Limits.Flag(rowAutoscaling.Switch):
		p.stopped = j.Autoscaler.Limits
	}
	return nil
}

// giveBack undoes our own stop of the autoscaler.
func (p poolPlan) giveBack() []candidate {
	if p.stopped == nil || !p.in.Policy.Allows(gate.GiveBack) {
		return nil
	}
	if p.history(callRestoreAutoscaler).NotConverging(false) {
		p.outstanding = append(p.outstanding, callRestoreAutoscaler)
		p.report(Stall(NotConverging, "GKE accepts the request to turn the autoscaler back on, to no effect; edit the spec to try again"))
		return nil
	}
	return []candidate{p.setAutoscaling(callRestoreAutoscaler, gate.GiveBack, p.stopped)}
}

func (p poolPlan) setAutoscaling(name string, purpose gate.Purpose, autoscaling fields.Doc) candidate {
	c := call(name, "change the old pool's autoscaler", purpose, gke.Request{
		Method: fields.SetNodePoolAutoscaling, Target: p.in.nameOf(p.serving), Body: fields.Doc{rowAutoscaling.APIPath: map[string]any(autoscaling)},
	})
	c.Etag = p.serving.Etag
	return c
}

// explainAutoscaler tells of a stop for as long as it lasts.
func (p *poolPlan) explainAutoscaler() {
	a := p.Journal.Autoscaler
	if !p.Journal.AutoscalerStopped || (!p.Input.Journal.AutoscalerStopped && p.stopped == nil) {
		return
	}
	f := Finding{Severity: Note, Reason: AutoscalerStopped, Field: rowAutoscaling.Path, Message: stopped(p.Journal)}
	switch {
	case !a.Limits.Flag(rowAutoscaling.Switch):
		f.Severity, f.Message = Stalled, f.Message+"; turn it on in GKE or in the spec, or remove the annotation "+shared.AnnotationJournal
	case !p.in.Policy.Update:
		f.Severity, f.Message = Stalled, f.Message+"; add Update to managementPolicies, or turn it on in GKE"
	default:
		f.Message += "; it is turned back on if the pool stays"
	}
	p.report(f)
}

// stopped says which autoscaler a journal has on record as stopped, and its limits.
func stopped(j journal.Journal) string {
	if j.Autoscaler == nil || !j.Autoscaler.Limits.Flag(rowAutoscaling.Switch) {
		return "the provider stopped the old pool's autoscaler for a replacement, and its limits are not on record"
	}
	pool := fields.Doc{rowAutoscaling.APIPath: map[string]any(j.Autoscaler.Limits)}
	least, most, where := rowMinNodes, rowMaxNodes, "in each zone"
	if pool.Number(rowTotalMaxNodes.APIPath) > 0 {
		least, most, where = rowTotalMinNodes, rowTotalMaxNodes, "in all"
	}
	return fmt.Sprintf("the provider stopped the autoscaler of %s (%v to %v nodes %s) for a replacement", j.Autoscaler.Pool, pool.Number(least.APIPath), pool.Number(most.APIPath), where)
}
