package forecast

import (
	"slices"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/rollout"
)

// maxIdleWaits ends the search for a time at which budgets that never overlap are all open.
const maxIdleWaits = 10

// A schedule puts the members' requests to rollout.Decide until all have gone or none
// can. It takes a roll to end at once, and skips to the end of each soak or window.
type schedule struct {
	// policies are copies, in which it gives approvals and lifts pauses to see what follows.
	policies []*rollout.Policy
	// rollouts are the policies' reports, in the same order.
	rollouts []*Rollout
	subjects []*subject
	now      time.Time
	// wake is the earliest end of a hold in this round.
	wake time.Time
}

func (s *schedule) run() {
	for idle, first := 0, true; idle < maxIdleWaits; first = false {
		members := make([]*rollout.Member, len(s.subjects))
		for i, subject := range s.subjects {
			members[i] = subject.memberAt(s.now)
		}
		d := rollout.Decide(s.policies, members, s.now)
		if first {
			s.noteStart(d)
		}
		went := s.round(d, rollout.Decide(s.withoutBudgets(), members, s.now))
		switch approved := s.approve(d); {
		case went, approved:
			idle = 0
		case !s.wake.IsZero():
			s.now, idle = s.wake, idle+1
		case !s.resume():
			return
		}
	}
}

// withoutBudgets returns the policies that tell who lacks only a free slot. Those all go
// in one round, as a round for each would take minutes in a large fleet.
func (s *schedule) withoutBudgets() (all []*rollout.Policy) {
	for _, p := range s.policies {
		source := *p.RolloutPolicy
		if p.Problem == nil {
			source.Spec.Budgets = nil
		}
		all = append(all, rollout.Compile(&source))
	}
	return all
}

// round notes each refusal, and reports whether any request has gone.
func (s *schedule) round(d, unlimited rollout.Decision) (went bool) {
	s.wake = time.Time{}
	for _, subject := range s.subjects {
		m := subject.member
		if m == nil || len(m.requests) == 0 {
			continue
		}
		decision, free := d.RolloutDecisions[subject.uid()], unlimited.RolloutDecisions[subject.uid()]
		m.requests = slices.DeleteFunc(m.requests, func(r request) bool {
			if r.from.After(s.now) {
				s.wakeAt(r.from)
				return false
			}
			refusal, refused := refusalOf(decision, r.SlotRequest)
			if refused {
				subject.hold(refusal)
				s.wakeAt(refusal.Until)
			}
			if refusal.Stalled || !refusal.Until.IsZero() || (!decision.Grant.Covers(r.SlotRequest) && !free.Grant.Covers(r.SlotRequest)) {
				return false
			}
			m.finish(r.SlotRequest, s.now)
			went = true
			return true
		})
	}
	return went
}

func refusalOf(decision *gate.RolloutDecision, d shared.SlotRequest) (gate.Refusal, bool) {
	if at := slices.IndexFunc(decision.Refusals, func(r gate.Refusal) bool { return slices.Equal(r.Changes, d.Changes) }); at >= 0 {
		return decision.Refusals[at], true
	}
	return gate.Refusal{}, false
}

func (s *subject) hold(r gate.Refusal) {
	if r.Stalled {
		s.Action, s.Blockers = Blocked, appendNew(s.Blockers, r.Message)
	} else {
		s.Holds = appendNew(s.Holds, Hold{Reason: plan.RolloutBlocked, Message: r.Message, Until: r.Until})
	}
}

func (s *schedule) wakeAt(at time.Time) {
	if at.After(s.now) && (s.wake.IsZero() || at.Before(s.wake)) {
		s.wake = at
	}
}

func (s *schedule) noteStart(d rollout.Decision) {
	for _, r := range s.rollouts {
		status := d.Statuses[r.Policy]
		r.Warnings = status.Warnings
		for _, c := range status.Changes {
			if change := r.change(c.ID); change != nil && c.State == fleet.Halted {
				change.Halted = c.Message
			}
		}
	}
}

// approve notes the approvals that are awaited, and gives them.
func (s *schedule) approve(d rollout.Decision) (gave bool) {
	for i, p := range s.policies {
		for _, c := range d.Statuses[p.Name].Changes {
			if a := (fleet.Approval{Stage: c.Stage, Change: c.ID}); c.State == fleet.AwaitingApproval && !slices.Contains(p.Spec.Approved, a) {
				p.Spec.Approved, gave = append(p.Spec.Approved, a), true
				s.rollouts[i].needs(a)
			}
		}
	}
	return gave
}

// resume lifts the pauses, and reports whether there was one.
func (s *schedule) resume() (lifted bool) {
	for _, p := range s.policies {
		lifted, p.Spec.Paused = lifted || p.Spec.Paused, false
	}
	return lifted
}
