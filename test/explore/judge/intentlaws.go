package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// This file has the rules of law 4 that ask what people meant.

func (j *Judge) checkQuietMove(wr write) {
	j.check(QuietMoveWritesNothing, !j.untouched, "%s sent %s", wr.by.uid, wr.Method)
}

func (j *Judge) checkNamesake(wr write) {
	name, _ := wr.answersTo()
	owns := slices.ContainsFunc(wr.by.past.owns, func(own gkesim.Ref) bool { return j.sameResource(own, name) })
	isFirst := wr.creates() && !wr.sibling.Exists
	broken := NamesakeIsNotChanged
	if wr.by.deleting {
		broken = NamesakeIsNotDeleted
	}
	j.check(broken, owns || isFirst, "%s sent %s for %s", wr.by.uid, wr.Method, name.Path())
}

func (j *Judge) checkDeletion(wr write) {
	o := wr.by
	// Giving an autoscaler back is the one write of a deleted object that destroys nothing.
	if !o.deleting || wr.switches(true) {
		return
	}
	name, _ := wr.answersTo()
	j.check(RenameDeletesNothing, time.Since(o.deletedAt) >= Poll/2, "%s sent %s before an heir's time was up", o.uid, wr.Method)
	j.check(RenameDeletesNothing, j.heirInTime(o, name) == nil, "%s has an heir and sent %s", o.uid, wr.Method)
	j.check(UninstallKeepsAll, j.crd != CRDGoes, "%s sent %s", o.uid, wr.Method)
	j.check(DoubtDeletesNothing, j.crd != CRDUnknown, "%s sent %s", o.uid, wr.Method)
}

// countDeletionRules notes the rule that keeps a deleted object from deleting its resource, if no policy does.
func (j *Judge) countDeletionRules(o *object) {
	if !o.Delete || len(j.Resources(o.Names())) == 0 {
		return
	}
	switch {
	case o.Protected:
		j.applies(ProtectionHolds)
	case j.crd == CRDGoes:
		j.applies(UninstallKeepsAll)
	case j.heirInTime(o, o.Names()) != nil:
		j.applies(RenameDeletesNothing)
	case !j.isAlone(o, o.Names()):
	case !slices.Contains(o.past.owns, o.Names()):
		j.applies(NamesakeIsNotDeleted)
	case j.crd == CRDUnknown && time.Since(o.deletedAt) >= Poll/2:
		j.applies(DoubtDeletesNothing)
	}
}

// MovesUnedited takes in that an object is about to be renamed or reinstalled as it is.
func (j *Judge) MovesUnedited(uid string) {
	o := j.object(uid)
	wasAtRest := o.past.seenEvents == j.events && !o.deleting && !j.troubled && !j.hindered && !j.anyOperationFailed()
	// A new object has used no token yet, and the end of a freeze may let a change start.
	mayHaveWork := o.Accept != "" || (o.Freezes && time.Now().Before(FreezeEnds().Add(Poll)))
	if wasAtRest && len(j.objects) == 1 && !mayHaveWork {
		j.untouched = true
		j.applies(QuietMoveWritesNothing)
	}
}

// A heldStep is one that is right only if someone meant it.
type heldStep struct {
	rule   Rule
	reason string
	// isDue reports whether a manifest calls for the step, and isMadeBy whether a write is the step.
	isDue    func(Manifest, View) bool
	isMadeBy func(write) bool
	// isUnasked reports whether the step needs a token.
	isUnasked func(*object) bool
	// value is the part of a manifest that a token for the step is tied to.
	value func(Manifest) string
}

var heldSteps = []heldStep{
	{
		rule: NoUnaskedDowngrade, reason: wouldDowngrade,
		isDue: func(m Manifest, v View) bool { return !m.IsCluster && IsOlder(m.Version, v.Version) },
		isMadeBy: func(wr write) bool {
			// A successor of a lower version is a downgrade too.
			return (!wr.by.IsCluster && IsOlder(text(wr.body, "nodeVersion"), wr.target.Version)) || IsOlder(text(wr.body, "nodePool", "version"), wr.sibling.Version)
		},
		isUnasked: func(o *object) bool { return !IsOlder(o.Version, o.past.highestVersion) },
		value:     func(m Manifest) string { return m.Version },
	},
	{
		rule: NoRepeatedUpgrade, reason: rolledBackInGKE,
		isDue:     func(m Manifest, v View) bool { return m.IsCluster && IsOlder(v.Version, m.Version) },
		isMadeBy:  func(wr write) bool { return at(wr.body, "update", "desiredMasterVersion") != nil },
		isUnasked: func(o *object) bool { return o.past.takenBack },
		value:     func(m Manifest) string { return m.Version },
	},
	{
		rule: NoShrinkToStart, reason: staleNodeCount,
		isDue: Manifest.shrinks,
		isMadeBy: func(wr write) bool {
			return wr.Method == gkesim.PoolsSetSize && wr.target.exceeds(number(wr.body, "nodeCount"))
		},
		isUnasked: func(o *object) bool { return o.past.startingCount != 0 },
		value:     func(m Manifest) string { return fmt.Sprint(m.NodeCount) },
	},
}

func (h heldStep) token(j *Judge, o *object) (string, consent) {
	return j.tokenFor(o, h.reason, func(shown Manifest) bool { return h.value(shown) == h.value(o.Manifest) })
}

func (j *Judge) checkHeldSteps(wr write) {
	for _, held := range heldSteps {
		if !held.isMadeBy(wr) || !held.isUnasked(wr.by) {
			continue
		}
		token, state := held.token(j, wr.by)
		j.check(held.rule, token != "", "%s sent %s", wr.by.uid, wr.Method)
		j.check(TokenWorksOnce, state != spent, "%s sent %s under %s again", wr.by.uid, wr.Method, token)
	}
}

// countHeldSteps notes the rules that keep an object from a step that its manifest calls for.
func (j *Judge) countHeldSteps(o *object, v View) {
	for _, held := range heldSteps {
		if !o.Update || !held.isDue(o.Manifest, v) || !held.isUnasked(o) {
			continue
		}
		switch token, state := held.token(j, o); {
		case token == "":
			j.applies(held.rule)
		case state == spent:
			j.applies(TokenWorksOnce)
		}
	}
}

// checkDeleted fails if a deleted object that has nothing in its way has not deleted what it wrote to.
func (j *Judge) checkDeleted(o *object) {
	if !o.Delete || o.Protected || o.Paused || !j.isAlone(o, o.past.home) {
		return
	}
	isKeptByOthers := o.mayBeSpared || j.anyNodePool(o, func(pool *object) bool { return pool.Protected })
	for pool, isProtected := range o.protectedPools {
		isKeptByOthers = isKeptByOthers || (isProtected && len(j.Resources(pool)) > 0)
	}
	for ref, holder := range j.holder {
		if holder == o.past && j.appliesUnless(DeletionDeletes, isKeptByOthers) {
			j.check(DeletionDeletes, !j.Look(ref).Exists, "%s has left %s", o.uid, ref.Path())
		}
	}
}

// unhindered returns an object's resource, if only a hold could keep that from matching the manifest.
func (j *Judge) unhindered(o *object) (View, bool) {
	hasBudget := o.Budget != "" || j.anyNodePool(o, func(pool *object) bool { return pool.Budget != "" })
	isFree := o.isServed() && o.Update && !hasBudget && j.standsForItsName(o)
	if !isFree || j.hindered || j.anyOperationFailed() || !j.isAlone(o, o.Names()) {
		return View{}, false
	}
	v, isOne := j.soleResource(o.Names())
	needsReplacement := !o.IsCluster && o.Pods > 0 && v.Pods != fmt.Sprint(o.Pods)
	return v, isOne && !needsReplacement
}

// CheckAskedIsDone judges, at rest, what needed nobody's acceptance.
func (j *Judge) CheckAskedIsDone() {
	for _, o := range j.objects {
		if o.deleting {
			j.checkDeleted(o)
			continue
		}
		v, isFree := j.unhindered(o)
		if !isFree || j.holder[v.Ref] != o.past {
			continue
		}
		i := o.past.intent
		// A roll of the version would build more harmful nodes. It is due once the harm has been accepted.
		if i.plainVersion != "" && j.appliesUnless(AskedVersionIsMade, j.runsHarm(o)) {
			isMade := v.Version == o.Version || (o.IsCluster && IsOlder(o.Version, v.Version))
			j.check(AskedVersionIsMade, isMade, "%s runs %s", v.Ref.Path(), v.Version)
		}
		if i.plainCount != 0 {
			j.applies(AskedShrinkIsMade)
		}
		if i.plainCount != 0 || !j.hadAutoscalers {
			j.check(AskedShrinkIsMade, !o.shrinks(v), "%s has %v", v.Ref.Path(), v.Sizes)
		}
		if o.Machine != "" {
			j.applies(AskedMachineIsMade)
			j.check(AskedMachineIsMade, v.Machine == o.Machine, "%s has %s", v.Ref.Path(), v.Machine)
		}
	}
}

// CheckAcceptedIsDone judges, at rest, a world in which every hold has been accepted.
func (j *Judge) CheckAcceptedIsDone() {
	for _, o := range j.objects {
		j.checkAcceptedHarm(o)
		v, isFree := j.unhindered(o)
		if !isFree {
			continue
		}
		if o.Accept != "" {
			j.applies(AcceptedChangesAreMade)
		}
		left := disruptions(o.Manifest, v)
		j.check(AcceptedChangesAreMade, len(left) == 0, "%s never got %v", v.Ref.Path(), left)
	}
}
