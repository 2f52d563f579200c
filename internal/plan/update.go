package plan

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// An updater proposes the updates of one resource.
type updater struct {
	plan       *Plan
	comparison *manifest.Comparison
	changes    Changes
	// route returns where a method goes, and the etag of what it changes.
	route func(fields.Method) (gke.Name, string)
	// weigh tells a step how many nodes its changes take out.
	weigh func(*gate.Step, Changes)
	// roller records the rolls, and first is what it wants sent before any update.
	roller *roller
	first  []candidate
}

// classify gives each change its state. Each obstacle stops only its own field.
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
		switch past := u.plan.history(c.Row.Call.Name); {
		case !u.plan.waiting && past.NotConverging(c.Rolls()) && slices.Contains(past.Fields, c.Row.Path):
			c.State = Braked
		case past.Error != "":
			c.State, c.why = Failing, failure(past)
		}
	}
}

// propose returns one candidate for each call, in-place ones first.
func (u updater) propose() []candidate {
	if !u.plan.Input.Policy.Allows(gate.Update) {
		return nil
	}
	inPlace, rolls := slices.Clone(u.first), []candidate(nil)
	sendable := u.changes.in(Due, Failing)
	for _, call := range manifest.CallsOf(sendable.plain()) {
		switch changes := sendable.where(func(c *Change) bool { return c.Row.Call == call }); {
		case !changes.roll():
			inPlace = append(inPlace, u.candidate(changes))
		case !u.rollSettingsPending() && !u.plan.rollsWait:
			rolls = append(rolls, u.candidate(changes))
		}
	}
	return append(inPlace, u.keepTogether(rolls)...)
}

// keepTogether makes one candidate of the rolls if any would fail without the others,
// as a new machine type does without its new GPU. Sharing a request is otherwise
// only preferred, and a budget or the upgrade strategy can split them.
func (u updater) keepTogether(rolls []candidate) []candidate {
	if len(rolls) < 2 {
		return rolls
	}
	var together Changes
	var apart []candidate
	dependent := false
	for _, c := range rolls {
		if call := c.changes[0].Row.Call; call.Alone || call.Method != fields.UpdateNodePool {
			apart = append(apart, c)
			continue
		}
		together = append(together, c.changes...)
		dependent = dependent || len(u.comparison.Faults(c.changes.plain())) > 0
	}
	if !dependent {
		return rolls
	}
	return append([]candidate{u.candidate(together)}, apart...)
}

// rollSettingsPending reports whether a roll would run under upgradeSettings that
// the spec no longer wants, perhaps because they are too rough.
func (u updater) rollSettingsPending() bool {
	return slices.ContainsFunc(u.changes, func(c *Change) bool {
		return manifest.Within(c.Row.Path, rowUpgradeSettings.Path) && c.State != Braked
	})
}

func (u updater) candidate(changes Changes) candidate {
	call := changes[0].Row.Call
	target, etag := u.route(call.Method)
	c := candidate{changes: changes, Step: gate.Step{
		Request: signed(gke.Request{Method: call.Method, Target: target, Body: u.comparison.UpdateBody(changes.plain())}, etag),
		Purpose: gate.Update, Reasons: changes.reasons(), Changes: u.plan.changeIDs(changes),
		Calls: changes.callNames(), Fields: changes.paths(), Etag: etag, Rolls: changes.roll(), Summary: changes.summary(),
	}}
	if slices.Contains(c.Fields, rowMinMasterVersion.Path) {
		c.Reasons = append(c.Reasons, fields.ReasonVersion)
	}
	if u.weigh(&c.Step, changes); !c.Rolls || call.Method != fields.UpdateNodePool {
		return c
	}
	if c.Roll = u.roller.record(changes); !call.Alone && !u.plan.history(call.Name).Alone {
		// GKE does not say which way it would roll a mixture.
		c.blueGreen = call.FollowsStrategy && u.roller.pool.Strategy == strategyBlueGreen
		c.join = func(more Changes) candidate { return u.candidate(slices.Concat(changes, more)) }
	}
	return c
}

// signed adds the etag, so that GKE refuses a request built on an old read.
func signed(r gke.Request, etag string) gke.Request {
	switch {
	case etag == "":
	case r.Method == fields.UpdateNodePool:
		r.Body.Set(apiEtag, etag)
	case r.Method == fields.UpdateCluster:
		r.Body.Ensure("update").Set(apiEtag, etag)
	}
	return r
}
