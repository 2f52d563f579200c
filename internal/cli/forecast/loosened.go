package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/budget"
)

// A Loosening is one way in which an edit allows disruption that was not allowed before.
type Loosening struct {
	Limit   Limit  `json:"limit"`
	Message string `json:"message"`
}

// A Limit is a kind of limit on disruption.
type Limit string

// The limits.
const (
	LimitBudget  Limit = "Budget"
	LimitStages  Limit = "Stages"
	LimitMembers Limit = "Members"
	LimitPause   Limit = "Pause"
)

func loosening(limit Limit, format string, args ...any) Loosening {
	return Loosening{Limit: limit, Message: fmt.Sprintf(format, args...)}
}

// findLoosened compares each object's own budgets, and its place in the policies, with those of its base.
func (f *forecaster) findLoosened(objects []*trackedObject) {
	for _, o := range objects {
		if o.before != nil {
			o.result.Loosened = slices.Concat(f.loosenedObjectBudgets(o), f.loosenedMembership(o.before, o))
		}
	}
}

func (f *forecaster) loosenedObjectBudgets(o *trackedObject) []Loosening {
	budgets := o.state.Disruption.Budgets
	// The loss of the last budget is reported as a protection that is turned off.
	if len(budgets) == 0 {
		return nil
	}
	var found []Loosening
	for _, old := range o.before.state.Disruption.Budgets {
		if !f.keepsBudget(budgets, old) {
			found = append(found, loosening(LimitBudget, "the budgets allow more than this one did: %s", budget.Describe(old)))
		}
	}
	return found
}

// loosenedMembership finds the policies that an object leaves, or in which it moves to an
// earlier stage, by its new labels or namespace.
func (f *forecaster) loosenedMembership(before, after *trackedObject) []Loosening {
	if before.namespace() == after.namespace() && maps.Equal(before.labels(), after.labels()) {
		return nil
	}
	var found []Loosening
	for _, policy := range f.policiesInForce {
		if !policy.Governs(before.namespace(), before.labels()) {
			continue
		}
		from, to := policy.StageOf(before.labels()), policy.StageOf(after.labels())
		switch stages := policy.Spec.Stages; {
		case !policy.Governs(after.namespace(), after.labels()):
			found = append(found, loosening(LimitMembers, "it leaves RolloutPolicy %s", policy.Name))
		case to < from:
			found = append(found, loosening(LimitStages, "it moves up from stage %s to stage %s of RolloutPolicy %s", stages[from].Name, stages[to].Name, policy.Name))
		}
	}
	return found
}

// loosenedInPolicy compares two versions of a policy. A new approval is a person's consent, and loosens nothing.
func (f *forecaster) loosenedInPolicy(before, after fleet.RolloutPolicySpec) []Loosening {
	found := slices.Concat(f.loosenedPolicyBudgets(before.Budgets, after.Budgets), loosenedStages(before.Stages, after.Stages))
	if !selectsAllOf(&after.Selector, &before.Selector) {
		found = append(found, loosening(LimitMembers, "the selector may leave out objects that it took before"))
	}
	for _, namespace := range before.Namespaces {
		if !slices.Contains(after.Namespaces, namespace) {
			found = append(found, loosening(LimitMembers, "the namespace %s is no longer governed", namespace))
		}
	}
	if before.Paused && !after.Paused {
		found = append(found, loosening(LimitPause, "the pause is lifted"))
	}
	return found
}

// loosenedPolicyBudgets checks each count of each old budget against the new budgets that limit the same thing.
func (f *forecaster) loosenedPolicyBudgets(before, after []fleet.Budget) []Loosening {
	var found []Loosening
	for _, old := range before {
		for _, unit := range budgetUnits {
			if unit.countIn(old) == "" {
				continue
			}
			oldLimit := old.WithCount(unit.countIn(old))
			if f.keepsBudget(comparableBudgets(after, old, unit), oldLimit) {
				continue
			}
			// budget.Describe knows only of nodes, and starts with that word.
			described := unit.name + strings.TrimPrefix(budget.Describe(oldLimit), "nodes")
			found = append(found, loosening(LimitBudget, "the budgets allow more than this one did: %s", described))
		}
	}
	return found
}

// loosenedStages compares each old stage with the new stage of the same name.
func loosenedStages(before, after []fleet.Stage) []Loosening {
	var found []Loosening
	add := func(format string, args ...any) { found = append(found, loosening(LimitStages, format, args...)) }
	// previousAt is the new position of the last old stage that was found.
	previousAt := -1
	for i, old := range before {
		at := slices.IndexFunc(after, func(stage fleet.Stage) bool { return stage.Name == old.Name })
		if at < 0 {
			add("stage %s is gone", old.Name)
			continue
		}
		if at < previousAt {
			add("stage %s now comes before stage %s", old.Name, after[previousAt].Name)
		}
		previousAt = at

		stage := after[at]
		if alwaysNeedsApproval(old) && !alwaysNeedsApproval(stage) {
			add("stage %s no longer always needs an approval", old.Name)
		}
		// The last stage's selector and soak limit nothing: it takes all remaining members, and no stage waits for it.
		if i == len(before)-1 {
			continue
		}
		if stageSoak(stage) < stageSoak(old) {
			add("stage %s soaks for %s, not %s", old.Name, cmp.Or(stage.Soak, "no time"), old.Soak)
		}
		// Any other selector loosens. A wider selector moves members to this earlier stage,
		// and a narrower selector leaves fewer members to prove a value for the next stage.
		selectsSameMembers := selectsAllOf(stage.Selector, old.Selector) && selectsAllOf(old.Selector, stage.Selector)
		if !selectsSameMembers {
			add("stage %s selects other members", old.Name)
		}
	}
	return found
}

func alwaysNeedsApproval(stage fleet.Stage) bool {
	return strings.EqualFold(stage.Approval, fleet.ApprovalAlways)
}

func stageSoak(stage fleet.Stage) time.Duration {
	soak, _ := time.ParseDuration(stage.Soak) // A soak that is missing or does not parse is zero.
	return soak
}
