package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// namesake is the name of a resource that belongs to someone else.
const namesake = "cache"

// poolVersions are the releases that the pools' cluster allows.
var poolVersions = judge.Releases[:4]

// intentActions are those after which it takes care to tell what anyone meant.
var intentActions = []action{
	{"rename", [2]int{4, 4}, func(w *world, o *object, n int) {
		w.judge.MovesUnedited(o.uid)
		w.rename(o, o.Manifest, choose(n, gapsInTime...))
	}},
	{"rename and edit", [2]int{3, 3}, func(w *world, o *object, n int) {
		edited := o.Manifest
		switch n / len(gapsInTime) {
		case 0:
			edited.Machine = choose(n, judge.Machines...)
		case 1:
			edited.Version = chooseVersion(edited, n)
		default:
			edited.Label, edited.MaxNodes = "", 0
		}
		w.rename(o, edited, choose(n, gapsInTime...))
	}},
	{"rename too slowly", [2]int{1, 1}, func(w *world, o *object, n int) {
		w.rename(o, o.Manifest, choose(n, judge.Poll/2, judge.Poll/2+5*time.Second, judge.Poll))
	}},
	{"uninstall, and apply all again", [2]int{2, 2}, uninstall},
	{"the CRD cannot be read", [2]int{1, 1}, func(w *world, o *object, n int) {
		w.setCRD(judge.CRDUnknown)
		if n%3 > 0 {
			deleteObject(w, o, n)
		}
	}},

	{"apply a namesake", [2]int{1, 1}, func(w *world, o *object, n int) {
		m := o.Manifest
		m.ExternalName, m.Account, m.Paused, m.Machine = namesake, judge.Admin, false, choose(n, "", judge.Machines[0])
		w.addNamesake(m)
		w.apply(m)
	}},
	{"point it at a namesake, or away", [2]int{1, 1}, func(w *world, o *object, n int) {
		edit(func(m *judge.Manifest, _ int) {
			if m.ExternalName == namesake {
				m.ExternalName = choose(n, "web", "scratch")
				return
			}
			m.ExternalName = namesake
			w.addNamesake(*m)
		})(w, o, n)
	}},
	{"someone else builds it anew", [2]int{1, 1}, func(w *world, o *object, n int) {
		name := o.Manifest
		for _, ref := range w.judge.Resources(name.Names()) {
			w.judge.DeletedByHand(ref)
			w.judge.Must(w.sim.Delete(ref))
		}
		w.run(time.Now().Add(choose(n, 0, 2*judge.Poll, 2*judge.Poll)), never)
		if len(w.judge.Resources(name.Names())) == 0 {
			w.judge.DeletedByHand(name.Names())
			w.addForeign(name)
		}
	}},

	{"edit the version", [2]int{2, 3}, edit(func(m *judge.Manifest, n int) { m.Version = chooseVersion(*m, n) })},
	{"GKE upgrades the nodes", [2]int{1, 0}, onResource(func(w *world, ref gkesim.Ref, n int) {
		before, to := w.judge.Look(ref), choose(n, gkesim.DefaultVersion, gkesim.DefaultVersion, poolVersions[2])
		// GKE refuses while another operation is in the way.
		if judge.IsOlder(before.Version, to) && !before.Mixed && w.sim.AutoUpgrade(ref, to) == nil {
			w.judge.VersionMoved(before, to)
		}
	})},
	{"take the control plane back", [2]int{0, 2}, onResource(func(w *world, ref gkesim.Ref, _ int) {
		before := w.judge.Look(ref)
		if at := slices.Index(judge.Releases, before.Version); at > 1 && !w.judge.IsBusy() {
			w.judge.Must(w.sim.Patch(ref, gkesim.Doc{"currentMasterVersion": judge.Releases[at-1]}))
			w.judge.VersionMoved(before, judge.Releases[at-1])
		}
	})},
	{"remove autoscaling", [2]int{1, 0}, edit(func(m *judge.Manifest, n int) {
		m.MaxNodes, m.NodeCount = 0, choose(n, m.NodeCount, m.NodeCount, m.NodeCount+1)
	})},
	{"accept what is held", [2]int{2, 2}, func(w *world, o *object, _ int) { w.accept(o) }},
}

// gapsInTime are how long after the old object's deletion the new one may arrive.
var gapsInTime = []time.Duration{-25 * time.Second, 0, 6 * time.Second, 25 * time.Second}

// chooseVersion chooses a version that the manifest's kind can have, or none.
func chooseVersion(m judge.Manifest, n int) string {
	if m.IsCluster {
		return choose(n, judge.Releases[4], judge.Releases[3], judge.Releases[4], judge.Releases[2], judge.Releases[3], "")
	}
	return choose(n, poolVersions[0], poolVersions[1], poolVersions[2], poolVersions[0], poolVersions[3], "")
}

// rename deletes an object, and applies a manifest for the same resource a gap later.
// A negative gap has the new object come first.
func (w *world) rename(o *object, renamed judge.Manifest, gap time.Duration) {
	first, second := func() { deleteObject(w, o, 0) }, func() { w.apply(renamed) }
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
	w.judge.MovesUnedited(o.uid)
	w.setCRD(judge.CRDGoes)
	var inGit []judge.Manifest
	for _, each := range slices.Clone(w.objects) {
		if !each.deleting {
			inGit = append(inGit, each.Manifest)
		}
		deleteObject(w, each, n)
	}
	if n%2 == 0 {
		// Crossplane removes the pod along with the CRD, so only the next one finds the objects.
		time.Sleep(2 * judge.Poll)
		w.restart()
	}
	w.run(time.Now().Add(3*judge.Poll), func() bool { return len(w.objects) == 0 })

	for _, stuck := range slices.Clone(w.objects) {
		w.judge.FinalizerRemoved(stuck.uid)
		w.remove(stuck)
	}
	w.setCRD(judge.CRDStays)
	time.Sleep(choose(n/2, 0, judge.Poll))
	for _, m := range inGit {
		w.apply(m)
	}
}

// addNamesake has someone else create the resource that a manifest is about to name, unless
// an object has had that name before.
func (w *world) addNamesake(m judge.Manifest) {
	if !w.judge.HasBeenNamed(m.Names()) && len(w.judge.Resources(m.Names())) == 0 {
		w.addForeign(m)
	}
}

// addForeign creates, behind the provider's back, the resource that a manifest names.
func (w *world) addForeign(m judge.Manifest) {
	if m.IsCluster {
		w.judge.Must(w.sim.AddCluster(m.Names(), gkesim.Doc{"initialNodeCount": 1}))
		return
	}
	w.judge.Must(w.sim.AddPool(m.Names(), gkesim.Doc{
		"initialNodeCount": 2, "locations": m.NodeLocations(), "maxPodsConstraint": gkesim.Doc{"maxPodsPerNode": "32"}, "config": gkesim.Doc{"machineType": "n2-standard-8"},
	}))
	w.judge.CreatedByHand(m.Names())
}

// accept commits the tokens that an object shows, and leaves earlier ones in place. It
// returns whether any was new.
func (w *world) accept(o *object) bool {
	tokens := o.Tokens()
	had := len(tokens)
	for _, token := range o.shownTokens() {
		if !slices.Contains(tokens, token) {
			tokens = append(tokens, token)
		}
	}
	if len(tokens) == had {
		return false
	}
	w.trace("== accept %v for %s", tokens[had:], o.uid)
	w.edit(o, func(m *judge.Manifest) { m.Accept = strings.Join(tokens, ",") })
	w.judge.EndAction()
	return true
}

// acceptAllHolds goes on until nothing is held. One hold can hide the next.
func (w *world) acceptAllHolds() {
	const kindsOfHold = 4
	w.judge.BeginAction()
	for range kindsOfHold {
		accepted := false
		for _, o := range w.objects {
			accepted = w.accept(o) || accepted
		}
		if !accepted {
			return
		}
		w.rest()
		w.judge.AtRest()
	}
}
