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
	shared.ActionResume:   shared.AnnotationResume,
}

// describe returns what the history will say of a step that is about to be sent: what it does, why, and where that was asked for.
// What the provider does of its own accord has no author.
func (p *pass) describe(step *gate.Step) history.Write {
	w := history.Write{Entry: history.Entry{
		Action: cmp.Or(actions[step.Request.Method], shared.ActionUpdate), Pool: step.Request.Target.PoolID(),
		Fields: p.out.Plan.NextValues, Operation: step.Request.Operation,
	}}
	byOrder := func(action shared.HistoryAction) {
		w.Message, w.AskedIn = "as the annotation "+orders[action]+" asks", []history.Place{history.InAnnotation(orders[action])}
	}
	bySpec := func(why string, places ...history.Place) {
		w.Message, w.AskedIn, w.Revision = why, places, p.in.Revision
	}
	hasRegressed, decision := p.in.Journal.Watch.HasRegressed(), p.in.RolloutDecision
	stopsRoll := w.Action == shared.ActionCancel || w.Action == shared.ActionRollback

	switch {
	case w.Action == shared.ActionCancel && decision != nil && decision.Stopped && !hasRegressed:
		w.Message = "while the fleet is stopped"
	case p.isOrdered(w.Action):
		byOrder(w.Action)
	case stopsRoll && hasRegressed:
		w.Message = "as workloads have got worse"
	case stopsRoll && p.in.Deleting:
		w.Message = "as the object is deleted"
	case stopsRoll:
		bySpec("as the spec no longer asks for the roll's values")
	case step.Rolls && p.isOrdered(shared.ActionResume):
		byOrder(shared.ActionResume)

	case step.Replaces != "":
		bySpec("to replace pool "+step.Replaces, p.out.Plan.NextPlaces...)
	case w.Action == shared.ActionDelete && step.Purpose == gate.Replace:
		w.Message = "to end a replacement, whose other pool stays"
	case w.Action == shared.ActionCreate && p.hasVanished():
		w.Message = "as it has gone from GKE"
	case w.Action == shared.ActionCreate:
		bySpec("", history.InSpec("forProvider"))

	case history.PutsBack(p.history.All(), w.Fields):
		bySpec("to undo a change in GKE", p.out.Plan.NextPlaces...)
	case len(w.Fields) > 0:
		bySpec("", p.out.Plan.NextPlaces...)
	case w.Action == shared.ActionUpdate:
		w.Message = "to " + p.out.Plan.NextVerb
	}
	return w
}

// hasVanished reports whether the resource was seen to be gone after it was last built.
func (p *pass) hasVanished() bool {
	for _, e := range slices.Backward(p.history.All()) {
		if e.Message == resourceIsGone || e.Outcome == shared.OutcomeSucceeded {
			return e.Message == resourceIsGone
		}
	}
	return false
}

// isOrdered reports whether an annotation asks for an action on the journal's roll.
func (p *pass) isOrdered(action shared.HistoryAction) bool {
	return p.in.Journal.Roll != nil && p.orderNames(action, p.in.Journal.Roll.Operation)
}

// orderNames reports whether the annotation that asks for an action names an operation or a drain.
func (p *pass) orderNames(action shared.HistoryAction, id string) bool {
	order := p.in.Annotations[orders[action]]
	return order != "" && strings.EqualFold(strings.TrimSpace(order), id)
}

// authorOf may take a request to the API server, so call it only once the write has been sent.
func (p *pass) authorOf(ctx context.Context, w history.Write) history.Author {
	if len(w.AskedIn) == 0 {
		return history.Author{Revision: w.Revision}
	}
	return p.Host.Author(ctx, w.AskedIn...)
}

// writeInFlight returns what is known of the journal's write. An earlier release kept nothing, and the write itself tells less.
func (p *pass) writeInFlight(w *journal.Write) history.Write {
	if kept := p.history.Write; kept != nil {
		return *kept
	}
	return history.Write{Entry: history.Entry{Action: cmp.Or(actions[w.Method], shared.ActionUpdate), Pool: w.Pool}}
}

// noteStart enters a write that GKE has taken.
func (p *pass) noteStart(ctx context.Context, w *journal.Write, operation string) {
	known := p.writeInFlight(w)
	e := p.authorOf(ctx, known).Sign(known.Entry)
	e.Outcome, e.Operation = shared.OutcomeStarted, operation
	p.history.SetWrite(&history.Write{Entry: e})
	p.history.Add(e, w.At)
}

// noteEnd enters the end of a write.
func (p *pass) noteEnd(ended *Ended, outcome shared.HistoryOutcome) {
	e := p.writeInFlight(ended.Write).Entry
	e.Outcome, e.Operation, e.Message = outcome, ended.Operation, cmp.Or(ended.Failure, e.Message)
	p.history.SetWrite(nil)
	p.history.Add(e, p.Clock.Now())
}

// refusals are the answers that say no to the request itself. The others only mean that it must be sent later.
var refusals = []gke.Kind{gke.Invalid, gke.Denied, gke.NotFound, gke.Unauthenticated}

func (p *pass) noteRefusal(ctx context.Context, w history.Write, refusal *gke.Error) {
	if refusal != nil && slices.Contains(refusals, refusal.Kind) {
		e := p.authorOf(ctx, w).Sign(w.Entry)
		e.Outcome, e.Message = shared.OutcomeRefused, refusal.Message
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
