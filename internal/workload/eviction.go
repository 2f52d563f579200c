package workload

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// An eviction is the pods of one workload that a change evicts.
type eviction struct {
	movers []*mover
	// tenants are all of the workload's, also those that stay.
	tenants []*tenant
}

// evictionImpacts returns the Blocked and Interrupted workloads.
func (f *future) evictionImpacts() []Impact {
	evictions := map[Workload]*eviction{}
	for _, m := range f.movers {
		if m.departure == disallowed || !f.isReported(m) {
			continue
		}
		if evictions[m.Workload] == nil {
			evictions[m.Workload] = &eviction{}
		}
		evictions[m.Workload].movers = append(evictions[m.Workload].movers, m)
	}
	for _, t := range f.tenants {
		if e := evictions[t.Workload]; e != nil {
			e.tenants = append(e.tenants, t)
		}
	}

	budgetsOf := f.summary.budgetsByGroup()
	var impacts []Impact
	for _, workload := range slices.SortedFunc(maps.Keys(evictions), compareWorkloads) {
		e := evictions[workload]
		impact := Impact{Workload: workload, Pods: e.pods(), Pools: poolsLeftBy(e.movers)}
		impact.Effect = Blocked
		impact.Why, impact.Cure = e.whyBlocked(budgetsOf)
		if impact.Why == "" && !workload.BelongsToGKE() {
			impact.Effect = Interrupted
			impact.Why, impact.Cure = e.whyInterrupted(budgetsOf)
		}
		if impact.Why == "" {
			continue
		}
		if all(e.movers, func(m *mover) bool { return m.departure == maybeDrained }) {
			impact.Why += ", if its node is one that goes"
		}
		impacts = append(impacts, impact)
	}
	return impacts
}

func (e *eviction) pods() int {
	var pods int
	for _, m := range e.movers {
		pods += int(m.pods)
	}
	return pods
}

// A countedBudget is a budget with the pods that it selects.
type countedBudget struct {
	*Budget

	pods, ready int
}

func (s *Summary) budgetsByGroup() map[*PodGroup][]*countedBudget {
	inNamespace := map[string][]*countedBudget{}
	for i := range s.Budgets {
		budget := &s.Budgets[i]
		inNamespace[budget.Namespace] = append(inNamespace[budget.Namespace], &countedBudget{Budget: budget})
	}
	result := map[*PodGroup][]*countedBudget{}
	for _, group := range s.Groups {
		for _, budget := range inNamespace[group.Workload.Namespace] {
			if !budget.Selector.Matches(labels.Set(group.Labels)) {
				continue
			}
			result[group] = append(result[group], budget)
			budget.pods += len(group.Pods)
			for _, pod := range group.Pods {
				if pod.Ready {
					budget.ready++
				}
			}
		}
	}
	return result
}

func (b *countedBudget) expected() int { return max(b.pods, b.ExpectedPods) }

// mustStay returns how many pods the budget keeps available. Kubernetes rounds both kinds of percentage up.
func (b *countedBudget) mustStay() int {
	// The API server has refused any value that cannot be scaled.
	if b.MaxUnavailable != nil {
		mayGo, _ := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, b.expected(), true)
		return b.expected() - mayGo
	}
	stay, _ := intstr.GetScaledValueFromIntOrPercent(b.MinAvailable, b.expected(), true)
	return stay
}

func (b *countedBudget) String() string { return b.Namespace + "/" + b.Name }

// budgetsInTheWay returns the budgets that the evictions of a mover must pass.
func budgetsInTheWay(m *mover, budgetsOf map[*PodGroup][]*countedBudget) []*countedBudget {
	if m.departure == expelled {
		return nil
	}
	return budgetsOf[m.PodGroup]
}

func (e *eviction) whyBlocked(budgetsOf map[*PodGroup][]*countedBudget) (why, cure string) {
	for _, m := range e.movers {
		budgets := budgetsInTheWay(m, budgetsOf)
		if len(budgets) > 1 {
			return fmt.Sprintf("has two PodDisruptionBudgets, %s and %s, so Kubernetes refuses its eviction", budgets[0], budgets[1]),
				"let only one of them select its pods"
		}
		if len(budgets) == 0 || budgets[0].mustStay() < budgets[0].expected() {
			continue
		}
		budget := budgets[0]
		switch {
		case budget.MinAvailable == nil:
			cure = "set maxUnavailable: 1"
		case budget.MinAvailable.Type == intstr.Int:
			cure = fmt.Sprintf("run %d replicas, or replace minAvailable with maxUnavailable: 1", budget.mustStay()+1)
		default:
			cure = "replace minAvailable with maxUnavailable: 1"
		}
		return fmt.Sprintf("its PodDisruptionBudget %s never allows an eviction%s", budget, gkesPatience), cure
	}
	return "", ""
}

func (e *eviction) whyInterrupted(budgetsOf map[*PodGroup][]*countedBudget) (why, cure string) {
	replicas := 0
	nodes := map[string]bool{}
	for _, t := range e.tenants {
		for _, pod := range t.Pods {
			if pod.Node != "" {
				replicas++
				nodes[pod.Node] = true
			}
		}
	}
	allGo := e.pods() == replicas
	isUnguarded := all(e.movers, func(m *mover) bool { return len(budgetsInTheWay(m, budgetsOf)) == 0 })
	first := e.movers[0]
	switch {
	case first.Workload.Kind == KindPod:
		return "has no controller, so nothing creates it again", "run it under a controller"
	case first.Workload.Kind == KindJob:
		return "is a running Job, and starts over", "wait until it has finished"
	case replicas == 1:
		return "has one replica, and is down while that moves", "run two replicas"
	case allGo && all(e.movers, func(m *mover) bool { return m.departure == expelled }):
		return "loses all its pods at once to a NoExecute taint", "taint with NO_SCHEDULE, and drain the nodes first"
	case allGo && isUnguarded && len(nodes) == 1:
		return allOnOneNode, "add a PodDisruptionBudget"
	}
	for _, m := range e.movers {
		for _, budget := range budgetsInTheWay(m, budgetsOf) {
			if budget.ready <= budget.mustStay() {
				why = fmt.Sprintf("has %d of %d pods Ready, so its PodDisruptionBudget %s allows no eviction now%s",
					budget.ready, budget.expected(), budget, gkesPatience)
				return why, "mend the pods that are not Ready first"
			}
		}
	}
	if slices.ContainsFunc(e.movers, func(m *mover) bool { return m.Shape.LocalData }) {
		return "loses the data in its emptyDir volumes", ""
	}
	return "", ""
}
