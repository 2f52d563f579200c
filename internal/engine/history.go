package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
)

// This file enters the object's own writes in its history. sightings.go enters what a plan has found.
// Each entry goes into the same records as the change of the journal that it tells of.

// actions has the methods that are no plain update.
var actions = map[fields.Method]shared.HistoryAction{
	fields.CreateNodePool:   shared.ActionCreate,
	fields.CreateCluster:    shared.ActionCreate,
	fields.DeleteNodePool:   shared.ActionDelete,
	fields.DeleteCluster:    shared.ActionDelete,
	fields.RollbackNodePool: shared.ActionRollback,
	fields.CancelOperation:  shared.ActionCancel,
	fields.CompleteUpgrade:  shared.ActionEndSoak,
}

// orders has the annotation by which a person asks for an action.
var orders = map[shared.HistoryAction]string{
	shared.ActionCancel:   shared.AnnotationCancel,
	shared.ActionRollback: shared.AnnotationRollback,
	shared.ActionEndSoak:  shared.AnnotationComplete,
}

// entryOf returns an entry for a step that is about to be sent. It has no outcome yet, and no manager.
func (p *pass) entryOf(step *gate.Step) history.Entry {
	e := history.Entry{
		Action: cmp.Or(actions[step.Request.Method], shared.ActionUpdate), Pool: step.Request.Target.PoolID(),
		Fields: p.out.Plan.NextValues, Operation: step.Request.Operation, Revision: p.in.Revision,
	}
	switch {
	case step.Replaces != "":
		e.Message = "to replace pool " + step.Replaces
	case e.Action == shared.ActionCancel || e.Action == shared.ActionRollback:
		e.Message = p.whyRollIsStopped(e.Action)
	case e.Action == shared.ActionUpdate && len(e.Fields) == 0:
		e.Message = "to " + p.out.Plan.NextVerb
	}
	return e
}

func (p *pass) whyRollIsStopped(action shared.HistoryAction) string {
	j, decision := p.in.Journal, p.in.RolloutDecision
	switch {
	case action == shared.ActionCancel && decision != nil && decision.Stopped && !j.Watch.HasRegressed():
		return "while the fleet is stopped"
	case p.isOrdered(action):
		return "as the annotation " + orders[action] + " asks"
	case j.Watch.HasRegressed():
		return "as workloads have got worse"
	case p.in.Deleting:
		return "as the object is deleted"
	}
	return "as the spec no longer asks for the roll's values"
}

// isOrdered reports whether an annotation asks for an action on the journal's roll.
func (p *pass) isOrdered(action shared.HistoryAction) bool {
	order, unfinished := p.in.Annotations[orders[action]], p.in.Journal.Roll
	return order != "" && unfinished != nil && strings.EqualFold(strings.TrimSpace(order), unfinished.Operation)
}

// managerOf returns who asked for a write. Call it before the journal has the write's answer.
func (p *pass) managerOf(ctx context.Context, e history.Entry) string {
	var places []history.Place
	for _, f := range e.Fields {
		places = append(places, history.InSpec("forProvider."+f.Path))
	}
	switch {
	case p.isOrdered(e.Action):
		places = []history.Place{history.InAnnotation(orders[e.Action])}
	case e.Action == shared.ActionCreate && len(places) == 0:
		places = []history.Place{history.InSpec("forProvider")}
	case len(places) == 0:
		return ""
	}
	return p.Host.Manager(ctx, places...)
}

// writeInFlight returns the entry of the journal's write. An earlier release kept none, and the write itself tells less.
func (p *pass) writeInFlight(w *journal.Write) history.Entry {
	if kept := p.history.Write; kept != nil {
		return *kept
	}
	return history.Entry{Action: cmp.Or(actions[w.Method], shared.ActionUpdate), Pool: w.Pool}
}

// noteStart enters a write that GKE has taken.
func (p *pass) noteStart(ctx context.Context, w *journal.Write, operation string) {
	e := p.writeInFlight(w)
	e.Outcome, e.Operation, e.Manager = shared.OutcomeStarted, operation, p.managerOf(ctx, e)
	p.history.SetWrite(&e)
	p.history.Add(e, w.At)
}

// noteEnd enters the end of a write.
func (p *pass) noteEnd(ended *Ended, outcome shared.HistoryOutcome) {
	e := p.writeInFlight(ended.Write)
	e.Outcome, e.Operation, e.Message = outcome, ended.Operation, ended.Failure
	p.history.SetWrite(nil)
	p.history.Add(e, p.Clock.Now())
}

// refusals are the answers that say no to the request itself. The others only mean that it must be sent later.
var refusals = []gke.Kind{gke.Invalid, gke.Denied, gke.NotFound, gke.Unauthenticated}

func (p *pass) noteRefusal(ctx context.Context, e history.Entry, refusal *gke.Error) {
	if refusal != nil && slices.Contains(refusals, refusal.Kind) {
		e.Outcome, e.Message, e.Manager = shared.OutcomeRefused, refusal.Message, p.managerOf(ctx, e)
		p.history.AddOnce(e, p.Clock.Now())
	}
}

// noteSteering enters a request that acts on the running operation, and reports whether that was news.
// Such a request leaves no trace to search for after a crash, so it is entered before it is sent.
func (p *pass) noteSteering(e history.Entry) (isNews bool) {
	e.Outcome = shared.OutcomeRequested
	if p.history.Has(func(old history.Entry) bool { return old.Action == e.Action && old.Operation == e.Operation }) {
		return false
	}
	p.history.Add(e, p.Clock.Now())
	return true
}
