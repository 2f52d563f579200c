package judge

import (
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A Judge watches one run of NodePools and Clusters. It hears of each action of a person and of
// each pass, and sees GKE's state and every request.
type Judge struct {
	ruling
	witness
	sim *gkesim.Sim

	objects []*object
	// objectsEver counts the objects that have been created.
	objectsEver int
	crd         CRD
	// acceptedFor holds, for each token that a person has accepted, the manifest that it was shown for.
	acceptedFor map[string]Manifest

	// holder is the object that last wrote to a resource, for as long as that object may write.
	holder map[gkesim.Ref]*past
	// stopped holds who turned off a pool's autoscaler for a replacement.
	stopped map[gkesim.Ref]*past
	// switched holds when a person last turned a pool's autoscaler on or off.
	switched map[gkesim.Ref]time.Time
	// drained holds who began the deletion of a pool.
	drained  map[gkesim.Ref]*past
	lineages map[gkesim.Ref]string
	rolls    map[gkesim.Ref]*roll
	mixings  map[gkesim.Ref]*mixing
	// ward is nil unless pods are modelled.
	ward *ward
}

// An object is a NodePool or a Cluster, as far as people have made it.
type object struct {
	Manifest
	uid      string
	deleting bool
	// deletedAt is when a person deleted the object, and wantsSince since when it has named its resource and may write.
	deletedAt, wantsSince time.Time

	// claims are those of the last pass.
	claims Claims
	// shownFor holds, for each token that the object has shown, its manifest at that time.
	shownFor map[string]Manifest
	// found is the resource that the object has surely found, so that other objects must respect it there.
	found gkesim.Ref
	// mayBeSpared and isSpared say whether a pass may have seen, and has surely seen, that
	// the NodePool was deleted along with a protected Cluster.
	mayBeSpared, isSpared bool
	// protectedPools are those that a deleted Cluster may have seen protected, and has not seen unprotected since.
	protectedPools map[gkesim.Ref]bool

	past *past
}

// A past is what the judge remembers of an object. It outlives a restore, and goes to an heir.
type past struct {
	intent
	// named holds every resource that the manifest has named, and home the last that the object wrote to.
	named []gkesim.Ref
	home  gkesim.Ref
	// manages is the resource that the object is in charge of, for as long as it may write.
	manages gkesim.Ref
	// since is when the object last got the right to write.
	since time.Time
	// hadAutoscaler and label are what forProvider has had.
	hadAutoscaler bool
	label         string

	// stoppedAutoscaler is set once the object may have begun to turn an autoscaler off.
	stoppedAutoscaler bool

	// restored is set once the object has come back from a backup.
	restored bool
	// lacksStatus is set from a restore, and lacksAnnotations from a `kubectl replace`, until a pass has surely
	// stored them again. statusLags is set from a crash until then.
	lacksStatus, lacksAnnotations, statusLags bool
	// passesSinceRestore counts the passes that may have stored a status.
	passesSinceRestore int
	// departure is set once the object has gone.
	departure departure

	// adopted is set if the object found its pool in GKE.
	adopted bool
	// seenAdopted is the adopted pool once a pass has surely seen it, and machines are the types that it may have had since.
	seenAdopted gkesim.Ref
	machines    []string
}

// A departure is how an object went.
type departure struct {
	// forced is set if people took the object away without giving the provider a say.
	forced bool
	// mayUpdate is from the object's last manifest.
	mayUpdate bool
	// claimsLeftWork is set if the provider reported unfinished work.
	claimsLeftWork bool
}

// New returns a judge of all requests to a simulator that has the settings.
func New(sim *gkesim.Sim, settings gkesim.Settings, trace Tracer) *Judge {
	j := &Judge{
		ruling: newRuling(trace), sim: sim, acceptedFor: map[string]Manifest{},
		holder: map[gkesim.Ref]*past{}, stopped: map[gkesim.Ref]*past{}, drained: map[gkesim.Ref]*past{},
		switched: map[gkesim.Ref]time.Time{}, lineages: map[gkesim.Ref]string{},
		rolls: map[gkesim.Ref]*roll{}, mixings: map[gkesim.Ref]*mixing{},
	}
	j.hindered = len(settings.IgnoreFields) > 0
	sim.Hook(gkesim.Match{Reads: true}, j.noteRead)
	var pending write
	sim.Hook(gkesim.Match{Writes: true}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase == gkesim.Before {
			pending = j.meet(r)
			return
		}
		j.answered(pending, r)
	})
	return j
}

func (j *Judge) object(uid string) *object {
	return j.objects[slices.IndexFunc(j.objects, func(o *object) bool { return o.uid == uid })]
}

// objectOf returns the object that has a past, or nil if it has gone.
func (j *Judge) objectOf(p *past) *object {
	if i := slices.IndexFunc(j.objects, func(o *object) bool { return o.past == p }); i >= 0 {
		return j.objects[i]
	}
	return nil
}

func (j *Judge) remove(o *object, how departure) {
	o.past.departure = how
	j.objects = slices.DeleteFunc(j.objects, func(other *object) bool { return other == o })
}

// forget drops all that is known of a resource that has gone, or is being built anew.
func (j *Judge) forget(ref gkesim.Ref) {
	for _, o := range j.objects {
		if o.found == ref {
			o.found = gkesim.Ref{}
		}
	}
	for _, pool := range []gkesim.Ref{ref, ref.WithPool(defaultPool)} {
		delete(j.rolls, pool)
		delete(j.mixings, pool)
	}
	delete(j.stopped, ref)
	delete(j.switched, ref)
	delete(j.drained, ref)
	delete(j.lineages, ref)
}

func release(from map[gkesim.Ref]*past, p *past) {
	maps.DeleteFunc(from, func(_ gkesim.Ref, other *past) bool { return other == p })
}

// isServed reports whether the provider can work on a live object.
func (o *object) isServed() bool { return !o.deleting && !o.Paused && o.Account == Admin }

// standsForItsName reports whether an object must take its manifest's name for its resource.
// An object that has been pointed elsewhere stays with its earlier resource while that exists.
func (j *Judge) standsForItsName(o *object) bool {
	p := o.past
	holdsIt := slices.ContainsFunc(j.Resources(o.Names()), func(ref gkesim.Ref) bool { return j.holder[ref] == p })
	hasAnother := slices.ContainsFunc(p.named, func(name gkesim.Ref) bool { return name != o.Names() && len(j.Resources(name)) > 0 })
	return !hasAnother || (holdsIt && p.home == o.Names())
}
