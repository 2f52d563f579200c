package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
)

func rolloutTitle(r *forecast.Rollout) string { return text.Line("> RolloutPolicy " + r.Policy) }

func rolloutDetails(r *forecast.Rollout) (lines []line) {
	add := func(grave bool, format string, args ...any) {
		lines = append(lines, line{text.Line(fmt.Sprintf(format, args...)), grave})
	}
	if r.Deleted {
		add(true, "Deleted: it stays while a change is under way or halted, and holds nothing after that")
	}
	for _, l := range r.Loosened {
		add(true, "Loosened: %s", l.Message)
	}
	if r.Problem != "" {
		add(true, "Invalid: %s", r.Problem)
	}
	if r.Paused {
		add(true, "Paused: no disruption starts until spec.paused is lifted")
	}
	if len(r.Stages) > 1 && len(r.Changes) > 0 {
		add(false, "Order: %s", order(r.Stages))
	}
	for _, c := range r.Changes {
		add(false, "Change %s: %s: %s (%s)", c.ID, c.Path, c.Value, takers(c, r.Stages))
		for _, skip := range c.Skips {
			add(true, "  Skips %s: %s", strings.Join(skip.Skipped, ", "), orderWithSkip(r.Stages, skip))
		}
		if c.Halted != "" {
			add(true, "  Halted: %s", c.Halted)
		}
	}
	for _, a := range r.Approvals {
		add(true, "Approve: %s", a.Command)
	}
	if len(r.Approvals) > 0 {
		add(false, "Or add to the policy's spec.approved:")
	}
	for _, a := range r.Approvals {
		add(false, "  %s", approval.YAML(a.Approval))
	}
	for _, warning := range r.Warnings {
		add(false, "Warning: %s", warning)
	}
	return lines
}

func order(stages []forecast.Stage) string {
	var steps []string
	for i, s := range stages {
		steps = append(steps, fmt.Sprintf("%s (%d of %d)", s.Name, s.Changing, s.Members))
		if s.Soak != "" && i < len(stages)-1 {
			steps = append(steps, "soak "+s.Soak)
		}
	}
	return strings.Join(steps, " -> ")
}

// orderWithSkip returns the order that leads up to a stage, once some are skipped.
func orderWithSkip(stages []forecast.Stage, skip forecast.Skip) string {
	last := slices.IndexFunc(stages, func(s forecast.Stage) bool { return s.Name == skip.Stage })
	awaited := slices.DeleteFunc(slices.Clone(stages[:last+1]), func(s forecast.Stage) bool { return slices.Contains(skip.Skipped, s.Name) })
	if len(awaited) == 1 {
		return order(awaited) + " starts at once, with no proof"
	}
	return order(awaited)
}

func takers(c *forecast.TargetValue, stages []forecast.Stage) string {
	if len(stages) == 1 {
		return text.Count(c.Members[0], "member")
	}
	var parts []string
	for i, n := range c.Members {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d in %s", n, stages[i].Name))
		}
	}
	return strings.Join(parts, ", ")
}
