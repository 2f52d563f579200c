package plan

import (
	"fmt"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A candidate is a step that the updater, the roller or the replacer puts forward, with what choose needs to explain or combine it.
type candidate struct {
	gate.Step
	// verb says what the step does, as in "cannot <verb>". It is "" for an update, which its changes describe.
	verb string
	// makes are the changes that the step makes. They are marked as Held if the gate refuses it.
	makes Changes
	// move is what the step does to the cluster's pods. The gate refuses a step that may move pods and has none.
	move *move

	// join returns a candidate that makes further changes in the same request. It is nil if this
	// candidate must be sent alone.
	join func(Changes) candidate
	// blueGreen is set if GKE would roll the changes blue-green, and not by surge.
	blueGreen bool
}

// call proposes a step that is no update of fields, such as a creation or a cancel.
func call(name, verb string, purpose gate.Purpose, request gke.Request) candidate {
	return candidate{Step: gate.Step{Request: request, Purpose: purpose, Calls: []string{name}}, verb: verb}
}

// canJoin reports whether two candidates may share one request. GKE does not say which way it
// would roll a mixture of blue-green and surge changes, so those stay apart.
func (c candidate) canJoin(other candidate) bool {
	return c.join != nil && other.join != nil && c.blueGreen == other.blueGreen
}

// choose sets Next to the first candidate that may start now. Later candidates share its request
// where they can, so that the nodes roll only once.
//
// Every candidate is put to the gate, even after one has been chosen or while the plan waits.
// Status then shows all that is held, and the RolloutPolicies hear of every slot that is needed.
func (p *Plan) choose(candidates ...candidate) {
	var chosen candidate
	var next gate.Admitted
	for _, c := range candidates {
		// The journal keeps a call's history only for as long as the call is proposed.
		p.outstanding = append(p.outstanding, c.Calls...)
		admitted, mayStart := p.consider(c)
		if !mayStart {
			continue
		}
		if next.Step() == nil {
			chosen, next = c, admitted
			continue
		}
		if !chosen.canJoin(c) {
			continue
		}
		joined := chosen.join(c.makes)
		if admitted, hold := p.admit(joined); hold == nil {
			chosen, next = joined, admitted
		}
	}
	// A candidate that met a busy cluster may have set this just now, and keeps the chosen one back too.
	if !p.waiting {
		p.Next, p.NextWatch = next, p.watchFor(chosen)
		p.NextValues, p.NextVerb = chosen.makes.values(), chosen.verb
		p.NextPlaces = chosen.makes.placesIn(p.Input.Spec)
	}
}

// consider puts a candidate to the gate, and reports whatever keeps it from starting now.
func (p *Plan) consider(c candidate) (_ gate.Admitted, mayStart bool) {
	admitted, hold := p.admit(c)
	if hold != nil && hold.Law != gate.ByRollout {
		p.noteHold(c, hold)
		return gate.Admitted{}, false
	}
	// A call that is backing off asks for no slot, which another policy member can use meanwhile.
	if backingOff := p.applyBackoff(c); backingOff {
		return gate.Admitted{}, false
	}
	if hold != nil {
		p.slots.request(&hold.SlotRequest)
		p.noteRolloutHold(c, hold)
		return gate.Admitted{}, false
	}
	// The slot has been granted, and would be taken back if it were no longer asked for.
	p.slots.request(admitted.Step().Slot)
	return admitted, true
}

// chooseDuringOperation sets Next to a call that acts on the running operation, and so does not wait for its end.
func (p *Plan) chooseDuringOperation(c candidate) {
	admitted, hold := p.admit(c)
	if hold != nil && hold.Law == gate.ByProtection {
		// The cancel was for a deletion, whose own refusal says how to lift the protection.
		return
	}
	if hold != nil {
		p.noteHold(c, hold)
		return
	}
	if backingOff := p.applyBackoff(c); !backingOff {
		p.Next = admitted
	}
}

// noteHold says why the gate has refused a candidate. noteRolloutHold does that for a RolloutPolicy.
func (p *Plan) noteHold(c candidate, hold *gate.Hold) {
	switch hold.Law {
	case gate.ByHalt, gate.ByAcceptance:
		// The halt, or the token, has been reported by the check that found it.
	case gate.ByProtection:
		p.noteProtection(c)
	case gate.ByWorkloads:
		p.noteWorkloadHold(c)
	case gate.ByBudget:
		p.noteBudgetHold(c, hold)
	default:
		// No proposer should get here. The gate has caught a mistake.
		p.report(Stall(WriteRefused, "cannot send %s: %s", c.Request.Method, hold))
	}
}

func (p *Plan) noteProtection(c candidate) {
	applyAgain := "apply the manifest again"
	if p.Journal.Roll != nil {
		applyAgain += " with this object's provider-gke/ annotations, which alone remember its unfinished roll"
	}
	// Whoever reads this in a hurry tries the first way out, so the harmless one comes first.
	protection := p.protection()
	p.report(Stall(DeletionProtected,
		"cannot %s while deletionProtection is on%s. To keep it, set this object's spec.managementPolicies to [Observe], which lets it go, and then %s. To destroy it, %s",
		c.verb, protection.where, applyAgain, protection.howToLift))
}

func (p *Plan) noteBudgetHold(c candidate, hold *gate.Hold) {
	if p.budgetHold == nil || endsBefore(hold, p.budgetHold) {
		p.budgetHold = hold
	}

	why := Finding{Severity: Waiting, Reason: BudgetBlocked, Message: hold.Message, Until: hold.Until}
	if hold.Until.IsZero() {
		why.Severity = Stalled
	}
	if len(c.makes) > 0 {
		// explainChanges reports these, together with other changes that the same budget holds.
		c.makes.set(Held, why)
		return
	}
	why.Message = fmt.Sprintf("The call to %s is %s", c.verb, hold)
	p.report(why)
}

// endsBefore reports whether hold a ends first. A hold with no Until never ends by itself.
func endsBefore(a, b *gate.Hold) bool {
	return !a.Until.IsZero() && (b.Until.IsZero() || a.Until.Before(b.Until))
}

// history returns what has happened to a call since the spec was last edited. An edit thus has
// a corrected spec tried at once, and gives a call that was not converging another chance.
func (p *Plan) history(callName string) journal.CallHistory {
	if h := p.Journal.Calls[callName]; h.Generation == p.Input.Generation {
		return h
	}
	return journal.CallHistory{}
}

// isBackingOff reports whether a candidate must still wait after its last try. The calls of one
// request end together, so the first call stands for them all.
func (p *Plan) isBackingOff(c candidate) bool {
	return p.Input.Now.Before(p.history(c.Calls[0]).RetryAt)
}

// applyBackoff reports a candidate's last failure, and asks for a pass at the end of its backoff.
// If the candidate met an obstacle, such as a busy cluster, the whole plan waits with it.
func (p *Plan) applyBackoff(c candidate) (backingOff bool) {
	h := p.history(c.Calls[0])
	// The failure of an update is reported with its changes.
	isUpdate := c.verb == ""
	if h.Error != "" && !isUpdate {
		f := failure(h)
		f.Message = fmt.Sprintf("cannot %s: %s", c.verb, f.Message)
		p.report(f)
	}
	if !p.isBackingOff(c) {
		return false
	}

	if h.Result == journal.Deferred {
		p.mentionWait(h.Obstacle)
		// The other calls would meet the same obstacle, such as a busy cluster.
		if !h.Yields {
			p.waiting = true
		}
	}
	p.retryBy(h.RetryAt)
	return true
}
