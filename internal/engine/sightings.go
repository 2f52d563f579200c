package engine

import (
	"context"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

const resourceIsGone = "the resource is gone"

// An activity is what an object was doing when its pass began. It says which of the changes that the pass finds may be its own.
type activity int

const (
	atRest activity = iota
	// betweenWrites has work left, such as a halted roll or replacement, and no write in flight. That can last for days.
	betweenWrites
	writing
)

func activityOf(j journal.Journal) activity {
	switch {
	case j.Write != nil, j.Draining != "":
		return writing
	case !j.Settled(), j.Drain != nil:
		return betweenWrites
	}
	return atRest
}

// noteSightings enters in the history what the pass's plan has found or decided. Call it once, before the plan's records are taken.
func (p *pass) noteSightings(ctx context.Context) {
	made := p.out.Plan
	// While an entry of our own is unshown, the stored status is from before our own doing, and is nothing to compare with.
	isOurs := func(e history.Entry) bool { return e.Action != shared.ActionChangeInGKE }
	if p.was != writing && !slices.ContainsFunc(p.history.Unshown(), isOurs) {
		p.noteChangesInGKE(made)
	}
	if p.out.Adopted {
		p.note(p.Host.Author(ctx, history.InSpec("forProvider")).Sign(history.Entry{Action: shared.ActionAdopt, Outcome: shared.OutcomeSucceeded}))
	}
	if watch := made.Journal.Watch; watch.HasRegressed() && !made.Input.Journal.Watch.HasRegressed() {
		p.note(history.Entry{Action: shared.ActionRegression, Outcome: shared.OutcomeSeen, Message: health.Describe(watch.Regressions)})
	}
	if tokens := p.newTokens(made.Input.Memory, made.Memory); len(tokens) > 0 {
		author := p.Host.Author(ctx, history.InAnnotation(shared.AnnotationAccept))
		p.note(author.Sign(history.Entry{Action: shared.ActionAccept, Outcome: shared.OutcomeSucceeded, Message: strings.Join(tokens, ", ")}))
	}
	drainWas, drainIs := ptr.Deref(made.Input.Journal.Drain, journal.Drain{}), ptr.Deref(made.Journal.Drain, journal.Drain{})
	p.noteOrderToDrain(ctx, drainWas, drainIs)
	p.noteDrain(drainWas, drainIs)
}

func (p *pass) note(e history.Entry) { p.history.Add(e, p.Clock.Now()) }

// newTokens returns the tokens that have begun to overrule a hold. The memory has them in lower case, so they are taken from the annotation.
func (p *pass) newTokens(was, is journal.Memory) []string {
	has := func(m journal.Memory, token string) bool {
		return slices.Contains(slices.Concat(m.Accepted, m.Spent), strings.ToLower(token))
	}
	given := plan.Tokens(p.in.Annotations[shared.AnnotationAccept])
	return slices.DeleteFunc(given, func(token string) bool { return has(was, token) || !has(is, token) })
}

// noteOrderToDrain enters an order that has been obeyed, which the drain's new ID shows.
func (p *pass) noteOrderToDrain(ctx context.Context, was, is journal.Drain) {
	if was.ID == is.ID {
		return
	}
	for _, action := range []shared.HistoryAction{shared.ActionCancel, shared.ActionRollback, shared.ActionResume} {
		if p.orderNames(action, was.ID) {
			author := p.Host.Author(ctx, history.InAnnotation(orders[action]))
			p.note(author.Sign(history.Entry{Action: action, Outcome: shared.OutcomeRequested, Message: "of the replacement for " + strings.Join(was.Fields, ", ")}))
			return
		}
	}
}

func (p *pass) noteDrain(was, is journal.Drain) {
	if was.Pool != "" && was.Pool != is.Pool && !was.Progress.IsOver {
		p.note(history.Entry{Action: shared.ActionDrain, Outcome: shared.OutcomeCancelled, Pool: was.Pool})
	}
	if is.Pool != "" && is.Pool != was.Pool {
		p.note(history.Entry{Action: shared.ActionDrain, Outcome: shared.OutcomeStarted, Pool: is.Pool})
	}
	if is.Progress.IsOver && (!was.Progress.IsOver || is.Pool != was.Pool) {
		p.note(history.Entry{Action: shared.ActionDrain, Outcome: shared.OutcomeSucceeded, Pool: is.Pool})
	}
}

// noteChangesInGKE enters what has happened to the resource since the stored status. If no new status
// gets stored, the next pass finds the same things, and finds them entered.
func (p *pass) noteChangesInGKE(made *plan.Plan) {
	noteOnce := func(e history.Entry) {
		e.Action, e.Outcome = shared.ActionChangeInGKE, shared.OutcomeSeen
		if !slices.ContainsFunc(p.history.Unshown(), func(unshown history.Entry) bool { return history.SayTheSame(unshown, e) }) {
			p.history.Add(e, p.Clock.Now())
		}
	}
	if p.in.ObservedID != p.out.Target.String() {
		return
	}
	if !made.Exists() {
		if p.was == atRest && !p.in.Deleting {
			noteOnce(history.Entry{Message: resourceIsGone})
		}
		return
	}
	if op := p.in.Running; op != nil && !p.history.Has(func(e history.Entry) bool { return e.Operation == op.Name }) {
		noteOnce(history.Entry{Pool: op.Pool, Operation: op.Name, Message: "an operation " + op.Type + " is running"})
	}

	var changed []shared.HistoryField
	switch {
	case p.was == atRest:
		changed = made.ChangedInGKE()
	case !p.hasJustWritten():
		changed = made.ChangedVersion()
	}
	if len(changed) > 0 {
		noteOnce(history.Entry{Fields: changed})
	}
}

// hasJustWritten reports whether a write has ended so lately that a shared read may show its effect only now.
func (p *pass) hasJustWritten() bool {
	since := history.FormatTime(p.Clock.Now().Add(-2 * p.Retry.Poll))
	return p.history.Has(func(e history.Entry) bool {
		return e.Action != shared.ActionChangeInGKE && e.Operation != "" && e.Time >= since
	})
}
