package forecast

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	// budgetHorizon is how far ahead schedules are compared. It covers a yearly freeze.
	budgetHorizon = 366 * 24 * time.Hour
	// maxBoundaries bounds that work. Budgets that start and end more often count as loosened.
	maxBoundaries = 4000
)

// sampleSizes are the pool sizes at which a count is compared with a percentage.
var sampleSizes = []int64{2, 10, 1_000_000}

// keepsBudget reports whether budgets never allow more than an earlier one did: at any time,
// for any reason, and whatever the size. It goes by what they allow, and not by how they are written.
func (f *forecaster) keepsBudget(budgets []shared.Budget, was shared.Budget) bool {
	if slices.ContainsFunc(budgets, func(b shared.Budget) bool { return reflect.DeepEqual(b, was) }) {
		return true
	}
	question := fmt.Sprintf("%q %q", budgets, was)
	kept, known := f.keptBudgets[question]
	if !known {
		kept = neverAllowsMore(budgets, was, f.Now)
		f.keptBudgets[question] = kept
	}
	return kept
}

// neverAllowsMore looks at each instant at which one of the budgets starts or ends.
func neverAllowsMore(budgets []shared.Budget, was shared.Budget, from time.Time) bool {
	all := append(slices.Clone(budgets), was)
	at := from
	for range maxBoundaries {
		if allowsMore(budgets, was, at) {
			return false
		}
		next, changes := budget.NextChange(all, at)
		if !changes || next.Sub(from) > budgetHorizon {
			return true
		}
		at = next
	}
	return false
}

func allowsMore(budgets []shared.Budget, was shared.Budget, at time.Time) bool {
	for _, reason := range fields.Reasons() {
		for _, size := range sampleSizes {
			before := allowed([]shared.Budget{was}, reason, size, at)
			if before < size && allowed(budgets, reason, size, at) > before {
				return true
			}
		}
	}
	return false
}

// allowed returns how many of a pool's nodes may be out at once.
func allowed(budgets []shared.Budget, reason fields.Reason, size int64, at time.Time) int64 {
	if verdict := budget.Allowance(budgets, []fields.Reason{reason}, size, at); verdict.Limited {
		return min(verdict.Allowed, size)
	}
	return size
}
