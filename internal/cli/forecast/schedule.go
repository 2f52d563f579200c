package forecast

import (
	"reflect"
	"slices"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/rollout"
)

// maxIdleWaits is how many times in a row the scheduler skips ahead without any request going.
// It then stops, and the holds that it has found stand. Without this limit, budgets whose windows
// never overlap would keep it looking for a time at which all are open.
const maxIdleWaits = 10

// A scheduler finds out what the RolloutPolicies would hold, and until when. It puts the policy
// members' requests to rollout.Decide, round after round, until all have gone or none can.
// It takes each roll to end at once, and skips to the end of each stage soak or budget window.
type scheduler struct {
	// policies are copies. The scheduler gives approvals and lifts pauses in them, to see what follows.
	policies []*rollout.Policy
	// reports has the report of each policy, in the same order.
	reports []*Rollout
	objects []*trackedObject
	// now is the virtual time of the current round.
	now time.Time
	// nextWakeUp is the earliest end of a wait that the current round has found, or zero.
	nextWakeUp time.Time
}

func (s *scheduler) run() {
	idleWaits := 0
	for round := 0; idleWaits < maxIdleWaits; round++ {
		members := make([]*rollout.Member, len(s.objects))
		for i, o := range s.objects {
			members[i] = o.asRolloutMember(s.now)
		}
		at := rollout.Moment{Now: s.now, Poll: time.Minute, Sighting: rollout.AssumeWatched(s.now)}
		decision := rollout.Decide(s.policies, members, at)
		if round == 0 {
			s.recordWarningsAndHalts(decision)
		}
		// Rolls take no time here, so a request that only waits for another to give up its slot would
		// go at this same time, some rounds later. A second decision, without budgets, lets all such
		// requests go in this round. A round for each would take minutes in a large fleet.
		ignoringBudgets := rollout.Decide(s.policiesWithoutBudgets(), members, at)

		finishedAny := s.finishGrantedRequests(decision, ignoringBudgets)
		approvedAny := s.giveAwaitedApprovals(decision)
		switch {
		case finishedAny, approvedAny:
			idleWaits = 0
		case !s.nextWakeUp.IsZero():
			s.now = s.nextWakeUp
			idleWaits++
		case s.hasPausedPolicy():
			s.liftPauses()
		default:
			return
		}
	}
}

// recordWarningsAndHalts copies to the reports what the policies' statuses would say right after the edit.
func (s *scheduler) recordWarningsAndHalts(decision rollout.Decision) {
	for _, report := range s.reports {
		policyStatus := decision.Statuses[report.Policy]
		report.Warnings = policyStatus.Warnings
		for _, progress := range policyStatus.Changes {
			if target := report.findTargetValue(progress.ID); target != nil && progress.State == fleet.Halted {
				target.Halted = progress.Message
			}
		}
	}
}

func (s *scheduler) policiesWithoutBudgets() []*rollout.Policy {
	var policies []*rollout.Policy
	for _, policy := range s.policies {
		clone := *policy.RolloutPolicy
		// A policy's problem may lie in its budgets, and must go on holding the members.
		if policy.Problem == nil {
			clone.Spec.Budgets = nil
		}
		policies = append(policies, rollout.Compile(&clone))
	}
	return policies
}

// finishGrantedRequests finishes each request that may go in this round, and reports whether there was any.
// It adds each refusal to the object's result, and sets nextWakeUp.
func (s *scheduler) finishGrantedRequests(decision, ignoringBudgets rollout.Decision) bool {
	s.nextWakeUp = time.Time{}
	finishedAny := false
	for _, o := range s.objects {
		if o.member == nil || len(o.member.requests) == 0 {
			continue
		}
		answer := decision.RolloutDecisions[o.rolloutUID()]
		answerIgnoringBudgets := ignoringBudgets.RolloutDecisions[o.rolloutUID()]

		var waiting []timedRequest
		for _, request := range o.member.requests {
			// The object's own budgets keep it from asking before this time.
			if request.notBefore.After(s.now) {
				s.wakeUpBy(request.notBefore)
				waiting = append(waiting, request)
				continue
			}
			refusal, refused := findRefusal(answer, request.SlotRequest)
			if refused {
				o.result.addRefusal(refusal)
				s.wakeUpBy(refusal.Until)
			}
			// The decision without budgets also ignores closed windows, and budgets too small for
			// the request. Those refusals stand: the first kind has an end, and the second is stalled.
			refusalStands := refusal.Stalled || !refusal.Until.IsZero()
			granted := answer.Grant.Covers(request.SlotRequest) || answerIgnoringBudgets.Grant.Covers(request.SlotRequest)
			if refusalStands || !granted {
				waiting = append(waiting, request)
				continue
			}
			o.member.finishRequest(request.SlotRequest, s.now)
			finishedAny = true
		}
		o.member.requests = waiting
	}
	return finishedAny
}

// findRefusal returns the refusal of a request. A refusal names its request by the request's change IDs.
func findRefusal(answer *gate.RolloutDecision, request shared.SlotRequest) (gate.Refusal, bool) {
	for _, refusal := range answer.Refusals {
		if slices.Equal(refusal.Changes, request.Changes) {
			return refusal, true
		}
	}
	return gate.Refusal{}, false
}

// addRefusal lists a policy's refusal as a hold or, if waiting will not help, as a blocker.
func (o *Object) addRefusal(refusal gate.Refusal) {
	if refusal.Stalled {
		o.Action = Blocked
		o.Blockers = appendUnique(o.Blockers, refusal.Message)
		return
	}
	o.Holds = appendUnique(o.Holds, Hold{Reason: plan.RolloutBlocked, Message: refusal.Message, Until: refusal.Until})
}

// wakeUpBy brings nextWakeUp forward to a time, if that time lies ahead.
func (s *scheduler) wakeUpBy(at time.Time) {
	isEarliest := s.nextWakeUp.IsZero() || at.Before(s.nextWakeUp)
	if at.After(s.now) && isEarliest {
		s.nextWakeUp = at
	}
}

// giveAwaitedApprovals lists in the reports each approval that a stage waits for, and gives it in
// a person's place. It reports whether there was any.
func (s *scheduler) giveAwaitedApprovals(decision rollout.Decision) bool {
	approvedAny := false
	for i, policy := range s.policies {
		report := s.reports[i]
		for _, progress := range decision.Statuses[policy.Name].Changes {
			awaited := fleet.Approval{Stage: progress.Stage, Change: progress.ID, Skip: progress.NeedsSkip}
			isGiven := slices.ContainsFunc(policy.Spec.Approved, func(a fleet.Approval) bool { return reflect.DeepEqual(a, awaited) })
			if progress.State != fleet.AwaitingApproval || isGiven {
				continue
			}
			policy.Spec.Approved = append(policy.Spec.Approved, awaited)
			report.Approvals = append(report.Approvals, Approval{Approval: awaited, Command: approval.Command(report.Policy, awaited)})
			approvedAny = true
		}
	}
	return approvedAny
}

func (s *scheduler) hasPausedPolicy() bool {
	return slices.ContainsFunc(s.policies, func(policy *rollout.Policy) bool { return policy.Spec.Paused })
}

func (s *scheduler) liftPauses() {
	for _, policy := range s.policies {
		policy.Spec.Paused = false
	}
}
