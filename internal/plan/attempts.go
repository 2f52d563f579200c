package plan

import (
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/roll"
)

// defaultRollAttempts allows for a passing fault. Each attempt at a bad value costs nodes.
const defaultRollAttempts = 3

// maxAttempts returns how often a roll may fail before it halts. 0 is no limit.
func (p *Plan) maxAttempts() int64 {
	return ptr.Deref(p.Input.Disruption.MaxRollAttempts, defaultRollAttempts)
}

// countedAttempts returns how many attempts of a stopped roll count towards the limit. An
// attempt that got no machine and took no node out has cost nothing, and the shortage may pass.
func (r *roller) countedAttempts(record *journal.Roll) int64 {
	counted := record.Attempts - record.Uncounted
	live, _ := r.pool.Doc() // It has been decoded before.
	// With maxUnavailable, a surge roll gives a node up before it asks for the new one.
	takesNodesFirst := !r.isBlueGreen(record) && live.Number(rowMaxUnavailable.APIPath) > 0
	if record.Cause.IsShortage() && record.NodesDone == 0 && !takesNodesFirst {
		counted--
	}
	return counted
}

// countAsRetry gives the record of a new attempt the counts of the attempts before it.
func (r *roller) countAsRetry(next, last *journal.Roll) {
	next.Attempts = last.Attempts + 1
	next.Uncounted = last.Attempts - r.countedAttempts(last)
}

// applyAttemptLimit halts a failed roll that has used its attempts, and lifts that halt if the limit has been raised.
func (r *roller) applyAttemptLimit() {
	limit := r.maxAttempts()
	// If the spec was edited while the roll ran, the next attempt is the first at the new values.
	nextIsTheSame := r.record.Phase.IsRollback() || r.stillAsksFor(r.record, r.record.Fields)
	if limit > 0 && r.countedAttempts(r.record) >= limit && nextIsTheSame {
		r.move(roll.AttemptsUsedUp)
		return
	}
	r.move(roll.AttemptsLeft)
}

// haltFailingRebuilds applies the limit to a Cluster's settings that rebuild the nodes of
// every pool. GKE makes those in an operation on the cluster, which has no roll on record.
func (p clusterPlan) haltFailingRebuilds() {
	most := p.maxAttempts()
	for _, c := range p.Changes.in(Failing) {
		h := p.history(c.Row.Call.Name)
		if !c.Rolls() || c.Row.Call.Method == fields.UpdateNodePool || most == 0 || h.Failures < most || !p.in.Policy.Update {
			continue
		}
		why := Stall(RollHalted, "%s has used its %d attempts, and is halted. To go on, raise spec.disruption.maxRollAttempts or make any other edit; or revert the field. The last failure: %s",
			RollOf([]string{c.Row.Path}), h.Failures, c.why.Message)
		why.Field = c.Row.Path
		c.State, c.why = Halted, why
		p.report(why)
	}
}
