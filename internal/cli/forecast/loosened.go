package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
)

// A Loosening is one way in which a change allows disruption that was not allowed before.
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

// findLoosened compares each object's budgets and place in the policies with those that it had.
func (f *forecaster) findLoosened(subjects []*subject) {
	for _, s := range subjects {
		if s.before == nil {
			continue
		}
		// The loss of the last budget counts as a protection that is turned off.
		if budgets := s.object.Disruption.Budgets; len(budgets) > 0 {
			for _, was := range s.before.object.Disruption.Budgets {
				if !f.keepsBudget(budgets, was) {
					s.Loosened = append(s.Loosened, loosening(LimitBudget, "the budgets allow more than this one did: %s", budget.Describe(was)))
				}
			}
		}
		s.Loosened = append(s.Loosened, f.leftPolicies(s.before.Managed, s.Managed)...)
	}
}

// leftPolicies finds the policies that an object escapes by its new labels or namespace.
func (f *forecaster) leftPolicies(was, now shared.Managed) (found []Loosening) {
	if was.GetNamespace() == now.GetNamespace() && maps.Equal(was.GetLabels(), now.GetLabels()) {
		return nil
	}
	for _, p := range f.policies {
		if !p.Governs(was.GetNamespace(), was.GetLabels()) {
			continue
		}
		from, to := p.StageOf(was.GetLabels()), p.StageOf(now.GetLabels())
		switch {
		case !p.Governs(now.GetNamespace(), now.GetLabels()):
			found = append(found, loosening(LimitMembers, "it leaves RolloutPolicy %s", p.Name))
		case to < from:
			found = append(found, loosening(LimitStages, "it moves up from stage %s to stage %s of RolloutPolicy %s", p.Spec.Stages[from].Name, p.Spec.Stages[to].Name, p.Name))
		}
	}
	return found
}

// loosenedPolicy compares two versions of a policy. An approval is consent, and loosens nothing.
func (f *forecaster) loosenedPolicy(was, now fleet.RolloutPolicySpec) []Loosening {
	found := slices.Concat(f.loosenedPolicyBudgets(was.Budgets, now.Budgets), loosenedStages(was.Stages, now.Stages))
	if !selectsAllOf(&now.Selector, &was.Selector) {
		found = append(found, loosening(LimitMembers, "the selector may leave out objects that it took before"))
	}
	for _, namespace := range was.Namespaces {
		if !slices.Contains(now.Namespaces, namespace) {
			found = append(found, loosening(LimitMembers, "the namespace %s is no longer governed", namespace))
		}
	}
	if was.Paused && !now.Paused {
		found = append(found, loosening(LimitPause, "the pause is lifted"))
	}
	return found
}

func (f *forecaster) loosenedPolicyBudgets(was, now []fleet.Budget) (found []Loosening) {
	counts := []struct {
		name string
		of   func(fleet.Budget) string
	}{
		{"rolls", func(b fleet.Budget) string { return b.Rolls }},
		{"nodes", func(b fleet.Budget) string { return b.Nodes }},
	}
	for _, old := range was {
		for _, count := range counts {
			if count.of(old) == "" {
				continue
			}
			var successors []shared.Budget
			for _, b := range now {
				switch {
				case allowsNothing(b.Rolls), allowsNothing(b.Nodes):
					// A freeze is a freeze, whatever it counts and wherever.
					successors = append(successors, asBudget(b, "0"))
				case count.of(b) != "" && (perCluster(old) || !perCluster(b)):
					successors = append(successors, asBudget(b, count.of(b)))
				}
			}
			if limit := asBudget(old, count.of(old)); !f.keepsBudget(successors, limit) {
				described := count.name + strings.TrimPrefix(budget.Describe(limit), "nodes")
				found = append(found, loosening(LimitBudget, "the budgets allow more than this one did: %s", described))
			}
		}
	}
	return found
}

func allowsNothing(count string) bool {
	return strings.TrimSuffix(strings.TrimSpace(count), "%") == "0"
}

func perCluster(b fleet.Budget) bool { return strings.EqualFold(b.Per, fleet.PerCluster) }

// asBudget gives one count of a policy's budget the form that package budget works on.
func asBudget(b fleet.Budget, count string) shared.Budget {
	return shared.Budget{Nodes: count, Reasons: b.Reasons, Schedule: b.Schedule, Duration: b.Duration, TimeZone: b.TimeZone}
}

func loosenedStages(was, now []fleet.Stage) (found []Loosening) {
	add := func(format string, args ...any) { found = append(found, loosening(LimitStages, format, args...)) }
	previous := -1
	for i, old := range was {
		at := slices.IndexFunc(now, func(s fleet.Stage) bool { return s.Name == old.Name })
		if at < 0 {
			add("stage %s is gone", old.Name)
			continue
		}
		stage := now[at]
		if at < previous {
			add("stage %s now comes before stage %s", old.Name, now[previous].Name)
		}
		previous = at
		if strings.EqualFold(old.Approval, fleet.ApprovalAlways) && !strings.EqualFold(stage.Approval, fleet.ApprovalAlways) {
			add("stage %s no longer always needs an approval", old.Name)
		}
		// The last stage takes all members that are left, and no other waits for its soak.
		if i == len(was)-1 {
			continue
		}
		if soakOf(stage) < soakOf(old) {
			add("stage %s soaks for %s, not %s", old.Name, cmp.Or(stage.Soak, "no time"), old.Soak)
		}
		// A wider selector moves members up, and a narrower one leaves less proof for the next stage.
		if !selectsAllOf(stage.Selector, old.Selector) || !selectsAllOf(old.Selector, stage.Selector) {
			add("stage %s selects other members", old.Name)
		}
	}
	return found
}

func soakOf(s fleet.Stage) time.Duration {
	soak, _ := time.ParseDuration(s.Soak) // No soak, or an unusable one, is zero.
	return soak
}

// selectsAllOf reports whether a selector is sure to take every object that another takes.
// That is so if each of its requirements follows from one of the other's. A nil selector takes all.
func selectsAllOf(wide, narrow *metav1.LabelSelector) bool {
	if equality.Semantic.DeepEqual(wide, narrow) {
		return true
	}
	wanted, wideErr := requirementsOf(wide)
	given, narrowErr := requirementsOf(narrow)
	if wideErr != nil || narrowErr != nil {
		return false
	}
	for _, requirement := range wanted {
		if !slices.ContainsFunc(given, func(g labels.Requirement) bool { return implies(g, requirement) }) {
			return false
		}
	}
	return true
}

func requirementsOf(s *metav1.LabelSelector) (labels.Requirements, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(s, &metav1.LabelSelector{}))
	if err != nil {
		return nil, err
	}
	requirements, _ := selector.Requirements()
	return requirements, nil
}

// implies reports whether every object that meets one requirement meets another. The two can
// tell apart only the values that they name, any other value, and the lack of the label.
func implies(given, wanted labels.Requirement) bool {
	if given.Key() != wanted.Key() {
		return false
	}
	const unnamed = "?" // No label can have this value.
	samples := []labels.Set{{}, {given.Key(): unnamed}}
	for _, value := range slices.Concat(given.ValuesUnsorted(), wanted.ValuesUnsorted()) {
		samples = append(samples, labels.Set{given.Key(): value})
	}
	return !slices.ContainsFunc(samples, func(set labels.Set) bool { return given.Matches(set) && !wanted.Matches(set) })
}
