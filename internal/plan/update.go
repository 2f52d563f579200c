package plan

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// An updater proposes the updates of one pool or cluster.
type updater struct {
	plan       *Plan
	comparison *manifest.Comparison
	changes    Changes
	roller     *roller

	// route returns the target of a method, and the target's etag.
	route func(fields.Method) (gke.Name, string)
	// weigh fills in how many nodes a step takes out with its changes.
	weigh func(*gate.Step, Changes)
	// move says what some changes do to the cluster's pods.
	move func(Changes) *move

	// rollback holds the roll's rollback if that is due. It goes before any update.
	rollback []candidate
}

// classify gives each change its first state, from the spec and from the history of its call.
// An obstacle stops only its own field.
func (u updater) classify() {
	faults := u.comparison.Faults(u.changes.plain())
	for _, c := range u.changes {
		if fault := faults[c.Row]; fault != "" {
			c.State, c.why = Invalid, Stall(InvalidSpec, "%s", fault)
			continue
		}
		if c.Row.Call == nil {
			c.State = Immutable
			continue
		}

		history := u.plan.history(c.Row.Call.Name)
		// While the plan waits, the read may be older than the last write.
		hadNoEffect := !u.plan.waiting && history.NotConverging(c.Rolls()) && slices.Contains(history.Fields, c.Row.Path)
		switch {
		case hadNoEffect:
			c.State = Ineffective
		case history.Error != "":
			c.State, c.why = Failing, failure(history)
		}
	}
}

// propose returns one candidate for each call that has changes to send. Those that roll no nodes come first.
func (u updater) propose() []candidate {
	if !u.plan.Input.Policy.Allows(gate.Update) {
		return nil
	}
	var inPlace, rolls []candidate
	sendable := u.changes.in(Due, Failing)
	for _, call := range manifest.CallsOf(sendable.plain()) {
		changes := sendable.where(func(c *Change) bool { return c.Row.Call == call })
		switch {
		case !changes.rollNodes():
			inPlace = append(inPlace, u.candidate(changes))
		case !u.upgradeSettingsDiffer():
			rolls = append(rolls, u.candidate(changes))
		}
	}
	return slices.Concat(u.rollback, inPlace, u.keepTogether(rolls))
}

// upgradeSettingsDiffer reports whether a roll would run under upgradeSettings that the spec no
// longer wants, perhaps because they take out too many nodes.
func (u updater) upgradeSettingsDiffer() bool {
	return slices.ContainsFunc(u.changes, func(c *Change) bool {
		return manifest.Within(c.Row.Path, rowUpgradeSettings.Path) && c.State != Ineffective
	})
}

// keepTogether makes one candidate of the rolls if any would fail without the others, as a new
// machine type does without its new GPU. Otherwise choose only prefers to join them, and a budget
// or the upgrade strategy can split them.
func (u updater) keepTogether(rolls []candidate) []candidate {
	if len(rolls) < 2 {
		return rolls
	}
	var together Changes
	var apart []candidate
	failsAlone := false
	for _, c := range rolls {
		if call := c.makes[0].Row.Call; call.Alone || call.Method != fields.UpdateNodePool {
			apart = append(apart, c)
			continue
		}
		together = append(together, c.makes...)
		if len(u.comparison.Faults(c.makes.plain())) > 0 {
			failsAlone = true
		}
	}
	if !failsAlone {
		return rolls
	}
	return append([]candidate{u.candidate(together)}, apart...)
}

// candidate returns the one request that makes some changes.
func (u updater) candidate(changes Changes) candidate {
	call := changes[0].Row.Call
	target, etag := u.route(call.Method)
	request := gke.Request{Method: call.Method, Target: target, Body: u.comparison.UpdateBody(changes.plain())}
	c := candidate{makes: changes, move: u.move(changes), Step: gate.Step{
		Request: withEtag(request, etag),
		Purpose: gate.Update,
		Fields:  changes.paths(),
		Rolls:   changes.rollNodes(),
		Reasons: changes.reasons(),
		Changes: u.plan.changeIDs(changes),
		Summary: changes.summary(),
		Calls:   changes.callNames(),
		Etag:    etag,
	}}
	if slices.Contains(c.Fields, rowMinMasterVersion.Path) {
		// The control plane's upgrade takes no node out, but a RolloutPolicy's budgets match it as a change of version.
		c.Reasons = append(c.Reasons, fields.ReasonVersion)
	}
	u.weigh(&c.Step, changes)

	rollsOnePool := c.Rolls && call.Method == fields.UpdateNodePool
	if !rollsOnePool {
		return c
	}
	c.Roll = u.roller.recordOfRoll(changes)
	if !call.Alone && !u.plan.history(call.Name).Alone {
		c.blueGreen = call.FollowsStrategy && u.roller.pool.Strategy == strategyBlueGreen
		c.join = func(more Changes) candidate { return u.candidate(slices.Concat(changes, more)) }
	}
	return c
}

// withEtag adds an etag to the requests that can have one. GKE then refuses a request that was built on an old read.
func withEtag(r gke.Request, etag string) gke.Request {
	switch {
	case etag == "":
	case r.Method == fields.UpdateNodePool:
		r.Body.Set(apiEtag, etag)
	case r.Method == fields.UpdateCluster:
		r.Body.Ensure("update").Set(apiEtag, etag)
	}
	return r
}
