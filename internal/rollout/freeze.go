package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
)

// clustersInWarning is how many clusters a warning names.
const clustersInWarning = 3

// isFrozen reports whether the budgets now allow nothing, for any reason. It also has a round made when that may change.
func (f *fleet) isFrozen() bool {
	var all []shared.Budget
	for _, l := range f.limits {
		all = append(all, l.asPoolBudget...)
		if at, changes := budget.NextChange(l.asPoolBudget, f.Now); changes {
			f.decideAgainBy(at)
		}
	}
	for _, reason := range fields.Reasons() {
		allowsNothing := func(b shared.Budget) bool {
			verdict := budget.Allowance([]shared.Budget{b}, []fields.Reason{reason}, 1, f.Now)
			return verdict.Limited && verdict.Allowed == 0
		}
		if !slices.ContainsFunc(all, allowsNothing) {
			return false
		}
	}
	return true
}

// A freeze is a budget that allows no upgrade between two dates.
type freeze struct {
	budget.Dates
	budgetIndex int
}

// freezes returns those that have yet to end.
func (p *Policy) freezes(now time.Time) []freeze {
	var found []freeze
	for _, l := range p.limits {
		if dates, isFreeze := budget.Freeze(l.asPoolBudget[0], now); isFreeze {
			found = append(found, freeze{Dates: dates, budgetIndex: l.budgetIndex})
		}
	}
	return slices.Compact(found)
}

// HasFreeze reports whether the policy has a freeze that has yet to end, and so needs to know its clusters' exclusions.
func (p *Policy) HasFreeze(now time.Time) bool { return len(p.freezes(now)) > 0 }

// maintenanceReporters returns one object in each cluster, which is to report the cluster's exclusions. A pool
// needs a read of its own for that, so a Cluster is preferred. There is none unless the policy has a freeze.
func (f *fleet) maintenanceReporters() map[string]*Member {
	if !f.HasFreeze(f.Now) {
		return nil
	}
	reporters := map[string]*Member{}
	for _, m := range f.governed() {
		isRead := m.report.Generation != 0 && !m.Paused && !m.Deleting && m.Cluster != ""
		chosen := reporters[m.Cluster]
		if isRead && (chosen == nil || (m.isCluster() && !chosen.isCluster())) {
			reporters[m.Cluster] = m.Member
		}
	}
	return reporters
}

// freezeWarnings warns of each freeze during which GKE may upgrade some cluster by itself.
func (f *fleet) freezeWarnings() []string {
	reporters := f.maintenanceReporters()
	var warnings []string
	for _, frozen := range f.freezes(f.Now) {
		var open []string
		for _, cluster := range slices.Sorted(maps.Keys(reporters)) {
			if known := reporters[cluster].report.Maintenance; known != nil && !excludes(known.Exclusions, later(frozen.From, f.Now), frozen.Until) {
				open = append(open, cluster)
			}
		}
		if len(open) == 0 {
			continue
		}
		named := strings.Join(open[:min(len(open), clustersInWarning)], ", ")
		if more := len(open) - clustersInWarning; more > 0 {
			named += fmt.Sprintf(" and %d more", more)
		}
		warnings = append(warnings, fmt.Sprintf(
			"spec.budgets[%d] is a freeze, but GKE may still upgrade nodes then. No maintenance exclusion with the scope NO_UPGRADES or NO_MINOR_OR_NODE_UPGRADES covers all of it in %s",
			frozen.budgetIndex, named))
	}
	return warnings
}

// excludes reports whether exclusions together cover a span. Of a span with no end, only the start can be covered.
func excludes(exclusions []shared.Period, from, until time.Time) bool {
	byStart := func(a, b shared.Period) int { return parseTime(a.From).Compare(parseTime(b.From)) }
	coveredUntil := from
	for _, e := range slices.SortedFunc(slices.Values(exclusions), byStart) {
		if parseTime(e.From).After(coveredUntil) {
			break
		}
		if e.Until == "" {
			return true
		}
		coveredUntil = later(coveredUntil, parseTime(e.Until))
	}
	// An exclusion that ends at 23:59 covers the day, to whoever wrote it.
	return coveredUntil.After(from) && until.Sub(coveredUntil) <= time.Minute
}
