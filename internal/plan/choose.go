package plan

import (
	"fmt"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A candidate is a step that a proposer puts forward.
type candidate struct {
	gate.Step
	// verb completes "cannot ..." for a step that no row asks for.
	verb string
	// changes are those that an update makes.
	changes Changes
	// join is set if the update may share a request with others that have it, and the same blueGreen.
	join      func(Changes) candidate
	blueGreen bool
}

// call proposes a step that no row asks for.
func call(name, verb string, purpose gate.Purpose, request gke.Request) candidate {
	return candidate{Step: gate.Step{Request: request, Purpose: purpose, Calls: []string{name}}, verb: verb}
}

// choose sets Next to the first candidate that passes the gate and whose backoff
// is over. Later ones share its request where they can, so that nodes roll once.
func (p *Plan) choose(candidates ...candidate) {
	var first candidate
	var next gate.Admitted
	for _, c := range candidates {
		p.outstanding = append(p.outstanding, c.Calls...)
		admitted, hold := gate.Admit(c.Step, p.rules)
		switch {
		case hold != nil && hold.Law != gate.ByRollout:
			p.noteHold(c, hold)
			continue
		case !p.due(c):
			continue
		case hold != nil:
			p.request(&hold.SlotRequest)
			p.noteRolloutHold(c, hold)
			continue
		}
		switch p.request(admitted.Step().Slot); {
		case next.Step() == nil:
			first, next = c, admitted
		case first.join != nil && c.join != nil && first.blueGreen == c.blueGreen:
			joined := first.join(c.changes)
			if admitted, hold := gate.Admit(joined.Step, p.rules); hold == nil {
				first, next = joined, admitted
			}
		}
	}
	if !p.waiting {
		p.Next = next
	}
}

// interrupt sets Next to a call that acts on the running operation, and so does not wait for it.
func (p *Plan) interrupt(c candidate) {
	if admitted, hold := gate.Admit(c.Step, p.rules); hold == nil && p.due(c) {
		p.Next = admitted
	}
}

// noteHold says why a candidate did not pass.
func (p *Plan) noteHold(c candidate, hold *gate.Hold) {
	why := Finding{Severity: Stalled, Reason: BudgetBlocked, Message: hold.String(), Until: hold.Until}
	switch {
	case hold.Law == gate.ByProtection:
		// Whoever reads this in a hurry tries the first way, so that is the harmless one.
		again := "apply the manifest again"
		if p.Journal.Roll != nil {
			again += " with this object's provider-gke/ annotations, which alone remember its unfinished roll"
		}
		p.report(Stall(DeletionProtected, "cannot %s while deletionProtection is on%s. To keep it, set spec.managementPolicies to [Observe], which lets this object go, and then %s. To destroy it, %s", c.verb, p.protectedBy, again, p.protection))
		return
	case hold.Law != gate.ByBudget:
		p.report(Stall(WriteRefused, "cannot send %s: %s", c.Request.Method, hold))
		return
	case !hold.Until.IsZero():
		why.Severity = Waiting
	}
	if p.hold == nil || (!hold.Until.IsZero() && (p.hold.Until.IsZero() || hold.Until.Before(p.hold.Until))) {
		p.hold = hold
	}
	if c.changes.set(Held, why); len(c.changes) == 0 {
		why.Message = fmt.Sprintf("The call to %s is %s", c.verb, hold)
		p.report(why)
	}
}

// history returns a call's. An edit to the spec wipes it, which is what releases
// the brake and retries a corrected spec at once.
func (p *Plan) history(call string) journal.CallHistory {
	if h := p.Journal.Calls[call]; h.Generation == p.Input.Generation {
		return h
	}
	return journal.CallHistory{}
}

// due reports whether a candidate's backoff is over. A deferred call at first keeps
// the others back too, as they would meet the same obstacle.
func (p *Plan) due(c candidate) bool {
	h := p.history(c.Calls[0])
	if h.Error != "" && c.verb != "" {
		f := failure(h)
		f.Message = fmt.Sprintf("cannot %s: %s", c.verb, f.Message)
		p.report(f)
	}
	if !p.Input.Now.Before(h.RetryAt) {
		return true
	}
	if h.Result == journal.Deferred {
		p.waiting = p.waiting || !h.Yields
		p.mentionWait(h.Obstacle)
	}
	p.retryBy(h.RetryAt)
	return false
}
