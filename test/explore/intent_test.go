package explore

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

// releases are all that a run uses, oldest first. Pools keep to those that their cluster allows.
var (
	releases     = []string{"1.32.4-gke.100", "1.32.10-gke.50", "1.33.1-gke.1100", gkesim.DefaultVersion, "1.34.3-gke.1300"}
	poolVersions = releases[:4]
)

func isOlder(a, b string) bool {
	return a != "" && slices.Index(releases, a) < slices.Index(releases, b)
}

// An intent is what the people behind an object have shown that they mean. It is worked out
// from their actions and from the simulator, and never from what the provider reports.
//
// Where the provider may or may not have seen something, the fields that allow a step
// are generous, and those that demand one are not.
type intent struct {
	// last is the manifest as it was last applied.
	last wish
	// owns holds the resources that the object may have shown to be its own.
	owns []gkesim.Ref
	// highestVersion is the highest that the manifest has asked for since its nodes last needed no downgrade.
	highestVersion string
	// takenBack is set while a control plane is behind because a person has taken it back.
	takenBack bool
	// startingCount is a nodeCount that has only ever been the size that an autoscaler started from.
	startingCount int
	consents      map[string]consent

	// seenWish and seenView are as a pass last saw them at rest, after so many events.
	seenWish   wish
	seenView   view
	seenEvents int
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
	if !isOlder(heir.highestVersion, i.highestVersion) && heir.highestVersion != "" {
		i.highestVersion = heir.highestVersion
	}
}

func tokensOf(m wish) []string {
	return strings.FieldsFunc(m.accept, func(r rune) bool { return r == ',' })
}

// noteIntent takes in a new or edited manifest.
func (j *judge) noteIntent(o *object) {
	i := &o.past.intent
	j.hadAutoscalers = j.hadAutoscalers || o.maxNodes > 0
	if o.names() != i.last.names() {
		// An object that is pointed at another resource knows nothing of that one.
		i.takenBack, i.startingCount, i.plainVersion, i.plainCount = false, 0, "", 0
		i.seenWish, i.seenView = wish{}, view{}
		i.consents = nil
	}
	if o.version != i.last.version {
		i.takenBack, i.plainVersion = false, ""
		if i.seenView.exists && i.last == i.seenWish && i.last.version == i.seenView.version {
			i.plainVersion = o.version
		}
	}
	if o.version != "" && !isOlder(o.version, i.highestVersion) {
		i.highestVersion = o.version
	}

	countChanged := o.nodeCount != i.last.nodeCount
	if countChanged {
		i.startingCount = 0
	}
	if countChanged || o.maxNodes != i.last.maxNodes {
		i.plainCount = 0
		if countChanged && o.maxNodes == 0 && i.last == i.seenWish && i.last.wantsAutoscaler() && i.last.update {
			i.plainCount = o.nodeCount
		}
	}

	consents := map[string]consent{}
	for _, token := range tokensOf(o.wish) {
		consents[token] = i.consents[token]
	}
	i.last, i.consents = o.wish, consents
}

// forgetIntents takes in that a resource has been deleted behind the provider's back.
func (j *judge) forgetIntents() {
	for _, o := range j.w.objects {
		i := &o.past.intent
		i.takenBack, i.startingCount, i.seenWish, i.seenView = false, 0, wish{}, view{}
	}
}

// tokenFor returns the token in an object's manifest that was accepted for the step that a hold
// would now stop, and how far it has been used. It prefers one that is not spent.
func (j *judge) tokenFor(o *object, reason string, isSameStep func(shown wish) bool) (found string, state consent) {
	for _, token := range tokensOf(o.wish) {
		shown := j.offers[token]
		fits := strings.HasPrefix(token, reason) && shown.names() == o.names() && isSameStep(shown)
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
func disruptions(m wish, v view) (all []string) {
	add := func(disturbs bool, field string, value any) {
		if disturbs {
			all = append(all, fmt.Sprint(field, "=", value))
		}
	}
	add(m.machine != "" && v.machine != "" && m.machine != v.machine, "machine", m.machine)
	add(m.version != "" && m.version != v.version && (!m.cluster || isOlder(v.version, m.version)), "version", m.version)
	add(!m.cluster && m.pods > 0 && v.pods != fmt.Sprint(m.pods), "pods", m.pods)
	add(m.shrinks(v), "nodeCount", m.nodeCount)
	for zone, size := range v.sizes {
		add(m.zones > 0 && size > 0 && !slices.Contains(m.nodeLocations(), any(zone)), "zones", m.zones)
	}
	return all
}

// enforcesCount reports whether a manifest's nodeCount is the size that a pool is to have.
func (w wish) enforcesCount(v view) bool {
	return !w.cluster && w.nodeCount > 0 && !w.wantsAutoscaler() && !v.autoscaled
}

func (w wish) shrinks(v view) bool { return w.enforcesCount(v) && v.exceeds(int64(w.nodeCount)) }

// exceeds reports whether any zone has more nodes than perZone.
func (v view) exceeds(perZone int64) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(v.sizes)), func(size int64) bool { return size > perZone })
}

// beforePass allows whatever the pass may be about to learn.
func (j *judge) beforePass(o *object) {
	j.hasRead, j.hasWritten = false, false
	i := &o.past.intent
	if !slices.Contains(i.owns, o.names()) {
		j.considerAdoption(o)
	}
	if o.deleting {
		j.countDeletionRules(o)
	}
	if i.startingCount == 0 {
		return
	}
	for _, ref := range j.members(o.names()) {
		if v := j.look(ref); o.enforcesCount(v) && !o.shrinks(v) {
			// The pool has that size, so the count is the real one from here on.
			i.startingCount = 0
		}
	}
}

// considerAdoption lets an object have a resource that it did not create, if it only observes
// it, would not disturb it, or a person has accepted all that it would disturb.
func (j *judge) considerAdoption(o *object) {
	for _, ref := range j.members(o.names()) {
		v := j.look(ref)
		asked := disruptions(o.wish, v)
		token, _ := j.tokenFor(o, adoptionDiffers, func(shown wish) bool {
			accepted := disruptions(shown, v)
			return !slices.ContainsFunc(asked, func(change string) bool { return !slices.Contains(accepted, change) })
		})
		if !o.mayWrite() || len(asked) == 0 || token != "" {
			o.past.owns = append(o.past.owns, o.names())
			return
		}
		if o.update && o.account == admin && j.isAlone(o, o.names()) {
			j.applied[namesakeIsNotChanged] = true
		}
	}
}

// afterPass takes in what a pass that went well cannot have missed.
func (j *judge) afterPass(o *object) {
	i := &o.past.intent
	if o.deleting || i.seenEvents == j.events {
		return
	}
	v, saw := j.sawAtRest(o)
	if !saw || (o.mayWrite() && o.past.manages != o.names()) {
		return
	}
	i.seenWish, i.seenView, i.seenEvents = o.wish, v, j.events
	j.hasUnseenWrite = j.hasUnseenWrite && len(j.w.objects) > 1

	if !isOlder(o.version, v.version) {
		i.highestVersion = o.version
		i.spend(wouldDowngrade)
	}
	if !isOlder(v.version, o.version) {
		i.takenBack = false
		i.spend(rolledBackInGKE)
	}
	if !o.shrinks(v) {
		i.spend(staleNodeCount)
	}
	if v.autoscaled && o.maxNodes > 0 {
		i.startingCount = o.nodeCount
	}
	j.countHeldSteps(o, v)
}

// noteIntendedWrite remembers a write that has been judged.
func (j *judge) noteIntendedWrite(wr write) {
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

// versionMoved takes in that GKE or a person has given a resource another version.
func (j *judge) versionMoved(before view, to string) {
	j.meddle()
	for _, o := range j.w.objects {
		i := &o.past.intent
		i.plainVersion = ""
		wasContent := i.seenView.ref == before.ref && i.seenView.version == before.version && i.seenWish.version == o.version && !isOlder(before.version, o.version)
		i.takenBack = i.takenBack || (o.cluster && wasContent && isOlder(to, o.version))
		i.seenWish, i.seenView = wish{}, view{}
	}
}
