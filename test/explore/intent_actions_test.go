package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	managed "github.com/providergke/provider-gke/internal/object"
)

// namesake is the name of a resource that belongs to someone else.
const namesake = "cache"

// intentActions are those after which it takes care to tell what anyone meant.
var intentActions = []action{
	{"rename", [2]int{4, 4}, func(w *world, o *object, n int) {
		w.movesUnedited(o)
		w.rename(o, o.wish, choose(n, gapsInTime...))
	}},
	{"rename and edit", [2]int{3, 3}, func(w *world, o *object, n int) {
		edited := o.wish
		switch n / len(gapsInTime) {
		case 0:
			edited.machine = choose(n, machines...)
		case 1:
			edited.version = edited.nextVersion(n)
		default:
			edited.label, edited.maxNodes = "", 0
		}
		w.rename(o, edited, choose(n, gapsInTime...))
	}},
	{"rename too slowly", [2]int{1, 1}, func(w *world, o *object, n int) {
		w.rename(o, o.wish, choose(n, poll/2, poll/2+5*time.Second, poll))
	}},
	{"uninstall, and apply all again", [2]int{2, 2}, uninstall},
	{"the CRD cannot be read", [2]int{1, 1}, func(w *world, o *object, n int) {
		w.crd = managed.CRDUnknown
		if n%3 > 0 {
			deleteObject(w, o, n)
		}
	}},

	{"apply a namesake", [2]int{1, 1}, func(w *world, o *object, n int) {
		m := o.wish
		m.externalName, m.account, m.paused, m.machine = namesake, admin, false, choose(n, "", machines[0])
		w.addNamesake(m)
		w.add(object{wish: m})
	}},
	{"point it at a namesake, or away", [2]int{1, 1}, func(w *world, o *object, n int) {
		edit(func(m *wish, _ int) {
			if m.externalName == namesake {
				m.externalName = choose(n, "web", "scratch")
				return
			}
			m.externalName = namesake
			w.addNamesake(*m)
		})(w, o, n)
	}},
	{"someone else builds it anew", [2]int{1, 1}, func(w *world, o *object, n int) {
		name := o.wish
		for _, ref := range w.members(name.names()) {
			w.deletedByHand(ref)
			w.must(w.sim.Delete(ref))
		}
		w.run(time.Now().Add(choose(n, 0, 2*poll, 2*poll)), never)
		if len(w.members(name.names())) == 0 {
			w.deletedByHand(name.names())
			w.addForeign(name)
		}
	}},

	{"edit the version", [2]int{2, 3}, edit(func(m *wish, n int) { m.version = m.nextVersion(n) })},
	{"GKE upgrades the nodes", [2]int{1, 0}, onMember(func(w *world, ref gkesim.Ref, n int) {
		before, to := w.look(ref), choose(n, gkesim.DefaultVersion, gkesim.DefaultVersion, poolVersions[2])
		// GKE refuses while another operation is in the way.
		if isOlder(before.version, to) && !before.mixed && w.sim.AutoUpgrade(ref, to) == nil {
			w.versionMoved(before, to)
		}
	})},
	{"take the control plane back", [2]int{0, 2}, onMember(func(w *world, ref gkesim.Ref, _ int) {
		before := w.look(ref)
		if at := slices.Index(releases, before.version); at > 1 && !w.anyOperation(isRunning) {
			w.must(w.sim.Patch(ref, gkesim.Doc{"currentMasterVersion": releases[at-1]}))
			w.versionMoved(before, releases[at-1])
		}
	})},
	{"remove autoscaling", [2]int{1, 0}, edit(func(m *wish, n int) {
		m.maxNodes, m.nodeCount = 0, choose(n, m.nodeCount, m.nodeCount, m.nodeCount+1)
	})},
	{"accept what is held", [2]int{2, 2}, func(w *world, o *object, _ int) { w.accept(o) }},
}

// gapsInTime are how long after the old object's deletion the new one may arrive.
var gapsInTime = []time.Duration{-25 * time.Second, 0, 6 * time.Second, 25 * time.Second}

// nextVersion chooses a version that the manifest's kind can have, or none.
func (w wish) nextVersion(n int) string {
	if w.cluster {
		return choose(n, releases[4], releases[3], releases[4], releases[2], releases[3], "")
	}
	return choose(n, poolVersions[0], poolVersions[1], poolVersions[2], poolVersions[0], poolVersions[3], "")
}

// rename deletes an object, and applies a manifest for the same resource a gap later.
// A negative gap has the new object come first.
func (w *world) rename(o *object, renamed wish, gap time.Duration) {
	first, second := func() { deleteObject(w, o, 0) }, func() { w.add(object{wish: renamed}) }
	if gap < 0 {
		first, second = second, first
	}
	first()
	w.run(time.Now().Add(gap.Abs()), never)
	second()
}

func never() bool { return false }

// uninstall deletes the CRD, and with it every object. Once they have gone, it is installed
// again and gets the manifests that are still in Git.
func uninstall(w *world, o *object, n int) {
	w.movesUnedited(o)
	w.crd = managed.CRDGoes
	var inGit []wish
	for _, each := range slices.Clone(w.objects) {
		if !each.deleting {
			inGit = append(inGit, each.wish)
		}
		deleteObject(w, each, n)
	}
	if n%2 == 0 {
		// Crossplane removes the pod along with the CRD, so only the next one finds the objects.
		time.Sleep(2 * poll)
		w.restart()
	}
	w.run(time.Now().Add(3*poll), func() bool { return len(w.objects) == 0 })

	for _, stuck := range slices.Clone(w.objects) {
		// Only a replacement can have left an autoscaler that must first be given back.
		mayOwe := len(w.stopped) > 0 || len(w.members(stuck.past.home)) > 1 || w.unsure
		w.broke(onlyOurOwn, complain(!stuck.paused && !mayOwe, "%s keeps the uninstall from finishing", stuck.uid))
		// A person removes the finalizer.
		stuck.past.told = true
		w.remove(stuck)
	}
	w.crd = managed.CRDStays
	time.Sleep(choose(n/2, 0, poll))
	for _, m := range inGit {
		w.add(object{wish: m})
	}
}

// addNamesake has someone else create the resource that a manifest is about to name, unless
// an object has had that name before.
func (w *world) addNamesake(m wish) {
	isNamed := slices.ContainsFunc(w.objects, func(o *object) bool { return slices.Contains(o.past.named, m.names()) })
	if !isNamed && len(w.members(m.names())) == 0 {
		w.addForeign(m)
	}
}

// addForeign creates, behind the provider's back, the resource that a manifest names.
func (w *world) addForeign(m wish) {
	if m.cluster {
		w.must(w.sim.AddCluster(m.names(), gkesim.Doc{"initialNodeCount": 1}))
		return
	}
	w.must(w.sim.AddPool(m.names(), gkesim.Doc{
		"initialNodeCount": 2, "locations": m.nodeLocations(), "maxPodsConstraint": gkesim.Doc{"maxPodsPerNode": "32"}, "config": gkesim.Doc{"machineType": "n2-standard-8"},
	}))
}

// accept commits the tokens that an object shows, and leaves earlier ones in place. It
// returns whether any was new.
func (w *world) accept(o *object) bool {
	tokens := tokensOf(o.wish)
	had := len(tokens)
	for _, f := range o.status.Findings {
		if f.Accept != "" && !slices.Contains(tokens, f.Accept) {
			tokens = append(tokens, f.Accept)
			w.offers[f.Accept] = o.shown
		}
	}
	if len(tokens) == had {
		return false
	}
	w.trace("== accept %v for %s", tokens[had:], o.uid)
	w.edit(o, func(m *wish) { m.accept = strings.Join(tokens, ",") })
	w.events++
	return true
}

// acceptAllHolds goes on until nothing is held. One hold can hide the next.
func (w *world) acceptAllHolds() {
	w.untouched = false
	for range len(heldSteps) + 1 {
		accepted := false
		for _, o := range w.objects {
			accepted = w.accept(o) || accepted
		}
		if !accepted {
			return
		}
		w.rest()
		w.atRest()
	}
}
