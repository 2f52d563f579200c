// Package budget works out what disruption budgets allow. It is pure, and it
// fails closed: a budget that cannot be understood allows nothing.
package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/lru"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

// UnknownSize stands for the live node count when it could not be read.
const UnknownSize = -1

const (
	maxBudgets = 50
	// Opens gives up on windows that follow each other for longer, or in
	// greater number, than this.
	searchHorizon = 2 * 366 * 24 * time.Hour
	searchWindows = 1500
)

var knownReasons = fields.Reasons()

// A Verdict is what the budgets allow one change at one instant.
type Verdict struct {
	// Limited reports whether any budget applies. If not, the rest is zero.
	Limited bool
	// Allowed is how many nodes the change may take out at once.
	Allowed int64
	// Budget is the index of the budget that allows least.
	Budget int
	// Problem says why that budget is unusable, and so allows nothing.
	Problem string
}

// Allowance returns the minimum over every budget that is active at now and
// matches any of reasons. Without reasons, every budget matches.
func Allowance(budgets []shared.Budget, reasons []fields.Reason, liveNodes int64, now time.Time) Verdict {
	rules := slices.DeleteFunc(matching(budgets, reasons, liveNodes), func(r rule) bool {
		return r.period != nil && !r.period.contains(now)
	})
	if len(rules) == 0 {
		return Verdict{}
	}
	binding := slices.MinFunc(rules, func(a, b rule) int {
		if c := cmp.Or(cmp.Compare(a.allowed, b.allowed), cmp.Compare(a.rank(), b.rank())); c != 0 {
			return c
		}
		// Content breaks a tie, so that order does not even change the message.
		return cmp.Compare(Describe(budgets[a.index]), Describe(budgets[b.index]))
	})
	return Verdict{Limited: true, Allowed: binding.allowed, Budget: binding.index, Problem: binding.problem}
}

// Opens returns the first instant, from now on, at which needed nodes may be
// taken out. It returns false if waiting will not help, as far as it looks.
func Opens(budgets []shared.Budget, reasons []fields.Reason, liveNodes, needed int64, now time.Time) (time.Time, bool) {
	blockers := slices.DeleteFunc(matching(budgets, reasons, liveNodes), func(r rule) bool { return r.allowed >= needed })
	if slices.ContainsFunc(blockers, func(r rule) bool { return r.period == nil }) {
		return time.Time{}, false
	}
	// Many pools wait on one schedule, on many passes.
	key := searchKey(blockers)
	found, _ := searches.Get(key)
	s, known := found.(search)
	if !known || now.Before(s.from) || now.After(s.goodUntil) {
		s = newSearch(blockers, now)
		searches.Add(key, s)
	}
	return s.opens, !s.opens.IsZero()
}

// A search is the answer of Opens for any instant from from to goodUntil.
type search struct{ from, goodUntil, opens time.Time }

var searches = lru.New(256)

func searchKey(rules []rule) string {
	var keys []string
	for _, r := range rules {
		keys = append(keys, r.period.key())
	}
	return strings.Join(keys, "\n")
}

func newSearch(blockers []rule, now time.Time) search {
	at := now
	for looked := 0; looked < searchWindows && at.Sub(now) < searchHorizon; looked += len(blockers) {
		until := at
		for _, r := range blockers {
			end, active := r.period.lastEnd(at)
			if active && end.IsZero() {
				return search{from: now, goodUntil: now.Add(searchHorizon)}
			}
			if active && end.After(until) {
				until = end
			}
		}
		if until.Equal(at) {
			return search{now, at, at.UTC()}
		}
		at = until
	}
	// The end may come into sight as time passes.
	return search{from: now, goodUntil: now.Add(min(at.Sub(now)/2, 24*time.Hour))}
}

// NextChange returns the first instant after now at which a budget may start
// or stop applying. It returns false if none ever will.
func NextChange(budgets []shared.Budget, now time.Time) (time.Time, bool) {
	var changes []time.Time
	for _, r := range matching(budgets, nil, 0) {
		if r.period == nil {
			continue
		}
		end, active := r.period.lastEnd(now)
		if active {
			if !end.IsZero() {
				changes = append(changes, end)
			}
			continue
		}
		if start, found := r.period.nextStart(now); found {
			changes = append(changes, start)
		}
	}
	if len(changes) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(changes, time.Time.Compare).UTC(), true
}

// Freeze returns the dates of a budget that allows no upgrade of nodes at any time between
// them. It returns false for any other budget, and for a freeze that is over.
func Freeze(b shared.Budget, now time.Time) (Dates, bool) {
	rules := matching([]shared.Budget{b}, []fields.Reason{fields.ReasonVersion}, 1)
	if len(rules) == 0 {
		return Dates{}, false
	}
	r := rules[0]
	if r.allowed > 0 || r.period == nil || r.period.windows != nil {
		return Dates{}, false
	}
	return r.period.Dates, r.period.endAfter(now)
}

// Describe renders a budget on one line, for a message.
func Describe(b shared.Budget) string {
	text := fmt.Sprintf("nodes %q", b.Nodes)
	if len(b.Reasons) > 0 {
		text += ", reasons " + strings.Join(b.Reasons, "/")
	}
	if b.Schedule != "" {
		text += fmt.Sprintf(", schedule %q", b.Schedule)
	}
	if b.Duration != "" {
		text += " for " + b.Duration
	}
	if b.From != "" {
		text += ", from " + b.From
	}
	if b.Until != "" {
		text += ", until " + b.Until
	}
	if b.TimeZone != "" {
		text += " in " + b.TimeZone
	}
	return text
}

// A rule is a budget worked out for one pool size.
type rule struct {
	index   int
	allowed int64
	problem string
	// period is nil if the rule always applies.
	period *period
}

// rank puts first, among equal rules, the one that waiting helps least with.
func (r rule) rank() int {
	switch {
	case r.problem != "":
		return 0
	case r.period == nil:
		return 1
	}
	return 2
}

func matching(budgets []shared.Budget, reasons []fields.Reason, liveNodes int64) []rule {
	if len(budgets) > maxBudgets {
		return []rule{{index: maxBudgets, problem: fmt.Sprintf("there are %d budgets; keep at most %d", len(budgets), maxBudgets)}}
	}
	var rules []rule
	for i, b := range budgets {
		limited, err := parseReasons(b.Reasons)
		if err != nil {
			// A misspelt reason could have been meant as any.
			rules = append(rules, rule{index: i, problem: err.Error()})
			continue
		}
		if !matches(limited, reasons) {
			continue
		}
		r, err := newRule(b, liveNodes)
		if err != nil {
			r = rule{problem: err.Error()}
		}
		r.index = i
		rules = append(rules, r)
	}
	return rules
}

func newRule(b shared.Budget, liveNodes int64) (rule, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(b.Nodes), "%")
	parsed, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || percent && parsed > 100 {
		return rule{}, fmt.Errorf("nodes %q is neither a count nor a percentage up to 100%%", b.Nodes)
	}
	p, err := periodOf(b)
	if err != nil {
		return rule{}, err
	}
	n := int64(parsed) // It was parsed as 63 bits.
	switch {
	case !percent || n == 0:
		return rule{allowed: n, period: p}, nil
	case liveNodes < 0:
		return rule{period: p, problem: fmt.Sprintf(
			"nodes %q is a percentage and the pool's size is unknown; see status.capacity.message, or use a count", b.Nodes)}, nil
	}
	return rule{allowed: (liveNodes*n + 99) / 100, period: p}, nil
}

func parseReasons(names []string) ([]fields.Reason, error) {
	reasons := make([]fields.Reason, 0, len(names))
	for _, name := range names {
		i := slices.IndexFunc(knownReasons, func(r fields.Reason) bool { return strings.EqualFold(string(r), strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("reason %q is not one of %v", name, knownReasons)
		}
		reasons = append(reasons, knownReasons[i])
	}
	return reasons, nil
}

func matches(limited, change []fields.Reason) bool {
	if len(limited) == 0 || len(change) == 0 {
		return true
	}
	return slices.ContainsFunc(change, func(r fields.Reason) bool {
		return slices.Contains(limited, r) || r != fields.ReasonResize && slices.Contains(limited, fields.ReasonDrifted)
	})
}
