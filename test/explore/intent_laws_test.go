package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	managed "github.com/providergke/provider-gke/internal/object"
)

// A rule is one part of law 4. A run notes each rule that it has given a chance to fail.
type rule string

const (
	namesakeIsNotChanged   rule = "a namesake is not changed"
	namesakeIsNotDeleted   rule = "a namesake is not deleted"
	renameDeletesNothing   rule = "a rename in time deletes nothing"
	uninstallKeepsAll      rule = "an uninstall deletes nothing"
	doubtDeletesNothing    rule = "nothing is deleted while the CRD cannot be read"
	quietMoveWritesNothing rule = "a rename or a reinstall at rest makes no write"
	noUnaskedDowngrade     rule = "nodes are not downgraded unasked"
	noRepeatedUpgrade      rule = "a control plane that was taken back is not upgraded unasked"
	noShrinkToStart        rule = "a pool is not shrunk to its starting size unasked"
	tokenWorksOnce         rule = "a token works once"
	deletionDeletes        rule = "an ordinary deletion deletes"
	askedVersionIsMade     rule = "a change of version that an edit asks for is made"
	askedMachineIsMade     rule = "an object's own resource gets its machine type"
	askedShrinkIsMade      rule = "a shrink that comes with the removal of autoscaling is made"
	acceptedChangesAreMade rule = "an accepted change is made"
)

var intentRules = []rule{
	namesakeIsNotChanged, namesakeIsNotDeleted, renameDeletesNothing, uninstallKeepsAll, doubtDeletesNothing, quietMoveWritesNothing,
	noUnaskedDowngrade, noRepeatedUpgrade, noShrinkToStart, tokenWorksOnce,
	deletionDeletes, askedVersionIsMade, askedMachineIsMade, askedShrinkIsMade, acceptedChangesAreMade,
}

// law names the rule in a breach, so that a script is shrunk to one that breaks the same rule.
func (r rule) law() string { return fmt.Sprintf("%s (%s)", onlyOurOwn, r) }

// require fails the run unless a rule holds. The format says what happened instead.
func (j *judge) require(r rule, holds bool, format string, args ...any) {
	j.broke(r.law(), complain(!holds, format, args...))
}

// checkIntent judges a write that GKE has accepted.
func (j *judge) checkIntent(wr write) {
	j.checkNamesake(wr)
	j.checkDeletion(wr)
	j.checkHeldSteps(wr)
	j.require(quietMoveWritesNothing, !j.untouched, "%s sent %s", wr.by.uid, wr.Method)
}

func (j *judge) checkNamesake(wr write) {
	name, _ := wr.answersTo()
	owns := slices.ContainsFunc(wr.by.past.owns, func(own gkesim.Ref) bool { return j.sameResource(own, name) })
	isFirst := wr.creates() && !wr.sibling.exists
	broken := namesakeIsNotChanged
	if wr.by.deleting {
		broken = namesakeIsNotDeleted
	}
	j.require(broken, owns || isFirst, "%s sent %s for %s", wr.by.uid, wr.Method, name.Path())
}

func (j *judge) checkDeletion(wr write) {
	o := wr.by
	// Giving an autoscaler back is the one write of a deleted object that destroys nothing.
	if !o.deleting || wr.switches(true) {
		return
	}
	name, _ := wr.answersTo()
	j.require(renameDeletesNothing, time.Since(o.deletedAt) >= poll/2, "%s sent %s before an heir's time was up", o.uid, wr.Method)
	j.require(renameDeletesNothing, j.heirInTime(o, name) == nil, "%s has an heir and sent %s", o.uid, wr.Method)
	j.require(uninstallKeepsAll, j.w.crd != managed.CRDGoes, "%s sent %s", o.uid, wr.Method)
	j.require(doubtDeletesNothing, j.w.crd != managed.CRDUnknown, "%s sent %s", o.uid, wr.Method)
}

// countDeletionRules notes the rule that keeps a deleted object from deleting its resource, if no policy does.
func (j *judge) countDeletionRules(o *object) {
	if !o.delete || o.protected || o.account != admin || len(j.members(o.names())) == 0 {
		return
	}
	switch {
	case j.w.crd == managed.CRDGoes:
		j.applied[uninstallKeepsAll] = true
	case j.heirInTime(o, o.names()) != nil:
		j.applied[renameDeletesNothing] = true
	case !j.isAlone(o, o.names()):
	case !slices.Contains(o.past.owns, o.names()):
		j.applied[namesakeIsNotDeleted] = true
	case j.w.crd == managed.CRDUnknown && time.Since(o.deletedAt) >= poll/2:
		j.applied[doubtDeletesNothing] = true
	}
}

// movesUnedited takes in that an object is about to be renamed or reinstalled as it is.
func (j *judge) movesUnedited(o *object) {
	wasAtRest := o.past.seenEvents == j.events && !o.deleting && !j.unsure && !j.hindered && !j.anyOperation(hasFailed)
	// A new object has used no token yet.
	if wasAtRest && len(j.w.objects) == 1 && o.accept == "" {
		j.untouched, j.applied[quietMoveWritesNothing] = true, true
	}
}

// A heldStep is one that is right only if someone meant it.
type heldStep struct {
	rule   rule
	reason string
	// isDue reports whether a manifest calls for the step, and isMadeBy whether a write is the step.
	isDue    func(wish, view) bool
	isMadeBy func(write) bool
	// isUnasked reports whether the step needs a token.
	isUnasked func(*object) bool
	// value is the part of a manifest that a token for the step is tied to.
	value func(wish) string
}

var heldSteps = []heldStep{
	{
		rule: noUnaskedDowngrade, reason: wouldDowngrade,
		isDue: func(m wish, v view) bool { return !m.cluster && isOlder(m.version, v.version) },
		isMadeBy: func(wr write) bool {
			// A successor of a lower version is a downgrade too.
			return (!wr.by.cluster && isOlder(text(wr.body, "nodeVersion"), wr.target.version)) || isOlder(text(wr.body, "nodePool", "version"), wr.sibling.version)
		},
		isUnasked: func(o *object) bool { return !isOlder(o.version, o.past.highestVersion) },
		value:     func(m wish) string { return m.version },
	},
	{
		rule: noRepeatedUpgrade, reason: rolledBackInGKE,
		isDue:     func(m wish, v view) bool { return m.cluster && isOlder(v.version, m.version) },
		isMadeBy:  func(wr write) bool { return at(wr.body, "update", "desiredMasterVersion") != nil },
		isUnasked: func(o *object) bool { return o.past.takenBack },
		value:     func(m wish) string { return m.version },
	},
	{
		rule: noShrinkToStart, reason: staleNodeCount,
		isDue: wish.shrinks,
		isMadeBy: func(wr write) bool {
			return wr.Method == gkesim.PoolsSetSize && wr.target.exceeds(number(wr.body, "nodeCount"))
		},
		isUnasked: func(o *object) bool { return o.past.startingCount != 0 },
		value:     func(m wish) string { return fmt.Sprint(m.nodeCount) },
	},
}

func (h heldStep) token(j *judge, o *object) (string, consent) {
	return j.tokenFor(o, h.reason, func(shown wish) bool { return h.value(shown) == h.value(o.wish) })
}

func (j *judge) checkHeldSteps(wr write) {
	for _, held := range heldSteps {
		if !held.isMadeBy(wr) || !held.isUnasked(wr.by) {
			continue
		}
		token, state := held.token(j, wr.by)
		j.require(held.rule, token != "", "%s sent %s", wr.by.uid, wr.Method)
		j.require(tokenWorksOnce, state != spent, "%s sent %s under %s again", wr.by.uid, wr.Method, token)
	}
}

// countHeldSteps notes the rules that keep an object from a step that its manifest calls for.
func (j *judge) countHeldSteps(o *object, v view) {
	for _, held := range heldSteps {
		if !o.update || !held.isDue(o.wish, v) || !held.isUnasked(o) {
			continue
		}
		switch token, state := held.token(j, o); {
		case token == "":
			j.applied[held.rule] = true
		case state == spent:
			j.applied[tokenWorksOnce] = true
		}
	}
}

// departed judges an object that the provider lets go.
func (j *judge) departed(o *object) {
	if j.w.crd != managed.CRDGoes {
		j.checkDeleted(o)
	}
}

// checkDeleted fails if a deleted object that has nothing in its way has not deleted what it wrote to.
func (j *judge) checkDeleted(o *object) {
	if !o.delete || o.protected || o.paused || !j.isAlone(o, o.past.home) {
		return
	}
	for ref, holder := range j.holder {
		if holder == o.past {
			j.applied[deletionDeletes] = true
			j.require(deletionDeletes, !j.look(ref).exists, "%s has left %s", o.uid, ref.Path())
		}
	}
}

// unhindered returns an object's resource, if only a hold could keep that from matching the manifest.
func (j *judge) unhindered(o *object) (view, bool) {
	isFree := !o.deleting && !o.paused && o.update && o.account == admin && o.budget == "" && o.past.manages == o.names()
	if !isFree || j.hindered || j.anyOperation(hasFailed) || !j.isAlone(o, o.names()) {
		return view{}, false
	}
	v, isOne := j.soleMember(o.names())
	needsReplacement := !o.cluster && o.pods > 0 && v.pods != fmt.Sprint(o.pods)
	return v, isOne && !needsReplacement
}

// checkAskedIsDone judges, at rest, what needed nobody's acceptance.
func (j *judge) checkAskedIsDone() {
	for _, o := range j.w.objects {
		if o.deleting {
			j.checkDeleted(o)
			continue
		}
		v, isFree := j.unhindered(o)
		if !isFree || j.holder[v.ref] != o.past {
			continue
		}
		i := o.past.intent
		if i.plainVersion != "" {
			j.applied[askedVersionIsMade] = true
			isMade := v.version == o.version || (o.cluster && isOlder(o.version, v.version))
			j.require(askedVersionIsMade, isMade, "%s runs %s", v.ref.Path(), v.version)
		}
		if i.plainCount != 0 {
			j.applied[askedShrinkIsMade] = true
		}
		if i.plainCount != 0 || !j.hadAutoscalers {
			j.require(askedShrinkIsMade, !o.shrinks(v), "%s has %v", v.ref.Path(), v.sizes)
		}
		if o.machine != "" {
			j.applied[askedMachineIsMade] = true
			j.require(askedMachineIsMade, v.machine == o.machine, "%s has %s", v.ref.Path(), v.machine)
		}
	}
}

// checkAcceptedIsDone judges, at rest, a world in which every hold has been accepted.
func (j *judge) checkAcceptedIsDone() {
	for _, o := range j.w.objects {
		v, isFree := j.unhindered(o)
		if !isFree {
			continue
		}
		if o.accept != "" {
			j.applied[acceptedChangesAreMade] = true
		}
		left := disruptions(o.wish, v)
		j.require(acceptedChangesAreMade, len(left) == 0, "%s never got %v: %v", v.ref.Path(), left, o.status.Findings)
	}
}
