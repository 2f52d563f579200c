package plan

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

// ByRollBy is the Escalation of a change that GKE could roll, and that takes a new pool only as the spec asks for one.
const ByRollBy = "spec.disruption.rollBy is Replacement"

// rollsByReplacement reports whether the changes that would roll the pool take a new one instead.
// A roll that GKE has begun is finished by GKE.
func (p *Plan) rollsByReplacement() bool {
	return p.Input.Disruption.RollBy == shared.RollByReplacement && p.Journal.Roll == nil
}

// applyRollBy makes each of some changes that would rebuild the nodes one that takes a new pool. A
// change of zones rebuilds none. Call it once the changes have been checked as rolls.
func (p *Plan) applyRollBy(changes Changes) {
	if !p.rollsByReplacement() {
		return
	}
	for _, c := range changes.where(func(c *Change) bool { return Changes{c}.paced() }) {
		c.Change = c.ByReplacement(ByRollBy)
		if c.State == Due || c.State == Failing {
			c.State, c.why = Immutable, Finding{}
		}
	}
}

// mayReplace reports whether the spec allows a new pool for all the changes that take one.
// rollBy covers the fields that GKE can usually roll, and no other.
func (p *Plan) mayReplace() bool {
	isNeverRolled := func(c *Change) bool { return c.Escalation == "" }
	return p.Input.replacesPool() || (p.rollsByReplacement() && !slices.ContainsFunc(p.Changes.with(fields.Replace), isNeverRolled))
}
