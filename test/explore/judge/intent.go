package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// The holds that a person may overrule. A token begins with one of these.
const (
	adoptionDiffers = "AdoptionDiffers"
	wouldDowngrade  = "WouldDowngrade"
	rolledBackInGKE = "RolledBackInGKE"
	staleNodeCount  = "StaleNodeCount"
)

// An intent is what the people behind an object have shown that they mean. It is worked out
// from their actions and from the simulator, and never from what the provider reports.
//
// Where the provider may or may not have seen something, the fields that allow a step
// are generous, and those that demand one are not.
type intent struct {
	// last is the manifest as it was last applied.
	last Manifest
	// owns holds the resources that the object may have shown to be its own.
	owns []gkesim.Ref
	// highestVersion is the highest that the manifest has asked for since its nodes last needed no downgrade.
	highestVersion string
	// takenBack is set while a control plane is behind because a person has taken it back.
	takenBack bool
	// startingCount is a nodeCount that has only ever been the size that an autoscaler started from.
	startingCount int
	consents      map[string]consent

	// seenManifest and seenView are as a pass last saw them at rest, after so many events.
	seenManifest Manifest
	seenView     View
	seenEvents   int
	// plainVersion and plainCount are values that an edit has asked for beyond doubt.
	plainVersion string
	plainCount   int
}

// A consent is how far a token in the manifest has been used.
type consent int

const (
	given consent = iota
	// used is for a token whose step has been sent, and spent for one whose step has been seen done.
	used
	spent
)

// copied returns what is left of an intent for an object that may or may not have the records.
func (i intent) copied() intent {
	return intent{owns: slices.Clone(i.owns), highestVersion: i.highestVersion}
}

// inherit adds what an heir had shown by itself to the intent of the object that it succeeds.
func (i *intent) inherit(heir intent) {
	i.owns = append(i.owns, heir.owns...)
	if !IsOlder(heir.highestVersion, i.highestVersion) && heir.highestVersion != "" {
		i.highestVersion = heir.highestVersion
	}
}

// noteIntent takes in a new or edited manifest.
func (j *Judge) noteIntent(o *object) {
	i := &o.past.intent
	j.hadAutoscalers = j.hadAutoscalers || o.MaxNodes > 0
	if o.Names() != i.last.Names() {
		// An object that is pointed at another resource knows nothing of that one.
		i.takenBack, i.startingCount, i.plainVersion, i.plainCount = false, 0, "", 0
		i.seenManifest, i.seenView = Manifest{}, View{}
		i.consents = nil
	}
	if o.Version != i.last.Version {
		i.takenBack, i.plainVersion = false, ""
		if i.seenView.Exists && i.last == i.seenManifest && i.last.Version == i.seenView.Version {
			i.plainVersion = o.Version
		}
	}
	if o.Version != "" && !IsOlder(o.Version, i.highestVersion) {
		i.highestVersion = o.Version
	}

	countChanged := o.NodeCount != i.last.NodeCount
	if countChanged {
		i.startingCount = 0
	}
	if countChanged || o.MaxNodes != i.last.MaxNodes {
		i.plainCount = 0
		if countChanged && o.MaxNodes == 0 && i.last == i.seenManifest && i.last.WantsAutoscaler() && i.last.Update {
			i.plainCount = o.NodeCount
		}
	}

	consents := map[string]consent{}
	for _, token := range o.Tokens() {
		consents[token] = i.consents[token]
	}
	i.last, i.consents = o.Manifest, consents
}

// forgetIntents takes in that a resource has been deleted behind the provider's back.
func (j *Judge) forgetIntents() {
	for _, o := range j.objects {
		i := &o.past.intent
		i.takenBack, i.startingCount, i.seenManifest, i.seenView = false, 0, Manifest{}, View{}
		// On a resource that someone else builds in its place, the edit's version may be a downgrade.
		i.plainVersion = ""
	}
}

// tokenFor returns the token in an object's manifest that was accepted for the step that a hold
// would now stop, and how far it has been used. It prefers one that is not spent.
func (j *Judge) tokenFor(o *object, reason string, isSameStep func(shown Manifest) bool) (found string, state consent) {
	for _, token := range o.Tokens() {
		shown := j.acceptedFor[token]
		fits := strings.HasPrefix(token, reason) && shown.Names() == o.Names() && isSameStep(shown)
		if fits && (found == "" || state == spent) {
			found, state = token, o.past.consents[token]
		}
	}
	return found, state
}

// spend retires the tokens for a reason whose steps have been sent.
func (i *intent) spend(reason string) {
	for token, state := range i.consents {
		if state == used && strings.HasPrefix(token, reason) {
			i.consents[token] = spent
		}
	}
}

// disruptions lists what a manifest asks for that would surely disturb a resource.
func disruptions(m Manifest, v View) (all []string) {
	add := func(disturbs bool, field string, value any) {
		if disturbs {
			all = append(all, fmt.Sprint(field, "=", value))
		}
	}
	add(m.Machine != "" && v.Machine != "" && m.Machine != v.Machine, "machine", m.Machine)
	add(m.Version != "" && m.Version != v.Version && (!m.IsCluster || IsOlder(v.Version, m.Version)), "version", m.Version)
	add(!m.IsCluster && m.Pods > 0 && v.Pods != fmt.Sprint(m.Pods), "pods", m.Pods)
	add(m.shrinks(v), "nodeCount", m.NodeCount)
	for zone, size := range v.Sizes {
		add(m.Zones > 0 && size > 0 && !slices.Contains(m.NodeLocations(), any(zone)), "zones", m.Zones)
	}
	return all
}

// enforcesCount reports whether a manifest's nodeCount is the size that a pool is to have.
func (m Manifest) enforcesCount(v View) bool {
	return !m.IsCluster && m.NodeCount > 0 && !m.WantsAutoscaler() && !v.Autoscaled
}

func (m Manifest) shrinks(v View) bool { return m.enforcesCount(v) && v.exceeds(int64(m.NodeCount)) }

// exceeds reports whether any zone has more nodes than perZone.
func (v View) exceeds(perZone int64) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(v.Sizes)), func(size int64) bool { return size > perZone })
}

// allowWhatPassMayLearn allows whatever the pass may be about to learn.
func (j *Judge) allowWhatPassMayLearn(o *object) {
	i := &o.past.intent
	if !slices.Contains(i.owns, o.Names()) {
		j.considerAdoption(o)
	}
	if i.startingCount == 0 {
		return
	}
	for _, ref := range j.Resources(o.Names()) {
		if v := j.Look(ref); o.enforcesCount(v) && !o.shrinks(v) {
			// The pool has that size, so the count is the real one from here on.
			i.startingCount = 0
		}
	}
}

// considerAdoption lets an object have a resource that it did not create, if it only observes
// it, would not disturb it, or a person has accepted all that it would disturb.
// An heir also has what the deleted object had.
func (j *Judge) considerAdoption(o *object) {
	bequeaths := func(former *object) bool {
		return former.deleting && former.MayWrite() && former.Names() == o.Names() && slices.Contains(former.past.owns, o.Names())
	}
	if slices.ContainsFunc(j.objects, bequeaths) {
		o.past.owns = append(o.past.owns, o.Names())
		return
	}
	for _, ref := range j.Resources(o.Names()) {
		v := j.Look(ref)
		asked := disruptions(o.Manifest, v)
		token, _ := j.tokenFor(o, adoptionDiffers, func(shown Manifest) bool {
			accepted := disruptions(shown, v)
			return !slices.ContainsFunc(asked, func(change string) bool { return !slices.Contains(accepted, change) })
		})
		if !o.MayWrite() || len(asked) == 0 || token != "" {
			o.past.owns = append(o.past.owns, o.Names())
			return
		}
		if o.Update && o.Account == Admin && j.isAlone(o, o.Names()) {
			j.applies(NamesakeIsNotChanged)
		}
	}
}

// noteIntentSeen takes in a manifest and a resource that a pass has seen at rest.
func (j *Judge) noteIntentSeen(o *object, v View) {
	i := &o.past.intent
	if i.seenEvents == j.events {
		return
	}
	i.seenManifest, i.seenView, i.seenEvents = o.Manifest, v, j.events
	j.hasUnseenWrite = j.hasUnseenWrite && len(j.objects) > 1

	if !IsOlder(o.Version, v.Version) {
		i.highestVersion = o.Version
		i.spend(wouldDowngrade)
	}
	if !IsOlder(v.Version, o.Version) {
		i.takenBack = false
		i.spend(rolledBackInGKE)
	}
	if !o.shrinks(v) {
		i.spend(staleNodeCount)
	}
	if v.Autoscaled && o.MaxNodes > 0 {
		i.startingCount = o.NodeCount
	}
	j.countHeldSteps(o, v)
}

// noteIntendedWrite remembers a write that has been judged.
func (j *Judge) noteIntendedWrite(wr write) {
	i := &wr.by.past.intent
	if name, named := wr.answersTo(); named && wr.creates() {
		i.owns = append(i.owns, name)
	}
	for _, held := range heldSteps {
		if token, state := held.token(j, wr.by); token != "" && state == given && held.isMadeBy(wr) {
			i.consents[token] = used
		}
	}
}

// VersionMoved takes in that GKE or a person has given a resource another version.
func (j *Judge) VersionMoved(before View, to string) {
	j.meddle()
	// If this upgrade leaves two kinds of node, no object has begun it.
	delete(j.mixings, before.Ref)
	for _, o := range j.objects {
		i := &o.past.intent
		i.plainVersion = ""
		wasContent := i.seenView.Ref == before.Ref && i.seenView.Version == before.Version && i.seenManifest.Version == o.Version && !IsOlder(before.Version, o.Version)
		i.takenBack = i.takenBack || (o.IsCluster && wasContent && IsOlder(to, o.Version))
		i.seenManifest, i.seenView = Manifest{}, View{}
	}
}
