package validate

import (
	"errors"
	"fmt"

	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/rollout"
)

// policy adds what would make a RolloutPolicy hold its members, and approvals and resumptions that can never count.
func (c *check) policy() {
	p, err := c.object.Policy()
	if unreadable, ok := errors.AsType[*input.Error](err); ok && len(c.problems) == 0 {
		c.report("", unreadable.Message)
	}
	if p == nil {
		return
	}
	// Compile stops at its first problem, and of one that admission has refused it would only say the same.
	if problem, ok := errors.AsType[*rollout.FieldError](rollout.Compile(p).Problem); ok && !c.refused(problem.Path) {
		c.reportWithin(problem.Path, problem.Err.Error())
	}
	for i, a := range p.Spec.Approved {
		c.reportIf(fmt.Sprintf("spec.approved[%d].change", i), approval.CheckChange(a.Change))
		if err := approval.CheckStage(p, a.Stage); err != nil {
			c.reportIf(fmt.Sprintf("spec.approved[%d].stage", i), err)
			continue
		}
		for j, skipped := range a.Skip {
			c.reportIf(fmt.Sprintf("spec.approved[%d].skip[%d]", i, j), approval.CheckSkip(p, a.Stage, skipped))
		}
	}
	// Admission checks the format of haltedAt.
	for i, r := range p.Spec.Resumed {
		c.reportIf(fmt.Sprintf("spec.resumed[%d].change", i), approval.CheckChange(r.Change))
	}
}
