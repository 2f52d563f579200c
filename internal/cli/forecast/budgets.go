package forecast

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	// budgetHorizon is how far ahead schedules are compared. It covers a yearly freeze.
	budgetHorizon = 366 * 24 * time.Hour
	// maxBoundaries bounds the starts and ends of windows that one comparison looks at.
	// Budgets with more of them within the horizon count as loosened, which errs towards a warning.
	maxBoundaries = 4000
)

// sampleSizes are the pool sizes at which budgets are compared. A count and a percentage
// rank differently in a small pool and in a large pool.
var sampleSizes = []int64{2, 10, 1_000_000}

// keepsBudget reports whether some budgets together never allow more than an old budget did: at any
// time, for any reason, and whatever the size. It goes by what they allow, and not by how they are written.
func (f *forecaster) keepsBudget(budgets []shared.Budget, old shared.Budget) bool {
	if slices.ContainsFunc(budgets, func(b shared.Budget) bool { return reflect.DeepEqual(b, old) }) {
		return true
	}
	cacheKey := fmt.Sprintf("%q %q", budgets, old)
	kept, cached := f.keptBudgets[cacheKey]
	if !cached {
		kept = neverAllowsMore(budgets, old, f.Now)
		f.keptBudgets[cacheKey] = kept
	}
	return kept
}

// neverAllowsMore compares budgets at each instant at which a window starts or ends.
// What they allow cannot change in between.
func neverAllowsMore(budgets []shared.Budget, old shared.Budget, from time.Time) bool {
	all := append(slices.Clone(budgets), old)
	at := from
	for range maxBoundaries {
		if allowsMoreAt(budgets, old, at) {
			return false
		}
		next, hasNext := budget.NextChange(all, at)
		if !hasNext || next.Sub(from) > budgetHorizon {
			return true
		}
		at = next
	}
	return false
}

func allowsMoreAt(budgets []shared.Budget, old shared.Budget, at time.Time) bool {
	for _, reason := range fields.Reasons() {
		for _, size := range sampleSizes {
			allowedBefore := allowedNodes([]shared.Budget{old}, reason, size, at)
			wasLimited := allowedBefore < size
			if wasLimited && allowedNodes(budgets, reason, size, at) > allowedBefore {
				return true
			}
		}
	}
	return false
}

// allowedNodes returns how many of a pool's nodes may be out of service at once.
func allowedNodes(budgets []shared.Budget, reason fields.Reason, size int64, at time.Time) int64 {
	if verdict := budget.Allowance(budgets, []fields.Reason{reason}, size, at); verdict.Limited {
		return min(verdict.Allowed, size)
	}
	return size
}

// A budgetUnit is something that a RolloutPolicy's budget counts.
type budgetUnit struct {
	name string
	// countIn returns a budget's limit in this unit, or "" if it has none.
	countIn func(fleet.Budget) string
}

var budgetUnits = []budgetUnit{
	{"rolls", func(b fleet.Budget) string { return b.Rolls }},
	{"nodes", func(b fleet.Budget) string { return b.Nodes }},
}

// comparableBudgets returns those of a policy's budgets that can keep an old budget's limit in one unit.
func comparableBudgets(budgets []fleet.Budget, old fleet.Budget, unit budgetUnit) []shared.Budget {
	var found []shared.Budget
	for _, b := range budgets {
		// A limit for the whole fleet holds in each cluster too, but not the other way round.
		coversOldScope := isPerCluster(old) || !isPerCluster(b)
		switch {
		case isZeroCount(b.Rolls), isZeroCount(b.Nodes):
			// A count of zero stops everything, whatever its unit and scope.
			found = append(found, b.WithCount("0"))
		case unit.countIn(b) != "" && coversOldScope:
			found = append(found, b.WithCount(unit.countIn(b)))
		}
	}
	return found
}

func isZeroCount(count string) bool { return strings.TrimSuffix(strings.TrimSpace(count), "%") == "0" }

func isPerCluster(b fleet.Budget) bool { return strings.EqualFold(b.Per, fleet.PerCluster) }
