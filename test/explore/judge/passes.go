package judge

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// Claims are what the provider says of an object after a pass.
type Claims struct {
	// AtRest says that the object waits for nothing that time will bring.
	AtRest bool
	// Synced says that nothing has gone wrong, and InSync also that GKE matches the manifest.
	Synced, InSync bool
	NeedsPerson    bool
	// Pool is the real name of a NodePool's pool, and Nodes is its size or nil.
	Pool  string
	Nodes *int64
	// Tokens are those that the pass offers for acceptance.
	Tokens []string
	// Regressed names the workloads that a change is said to have made worse.
	Regressed []string
	// LateInitialized are the paths that the pass has filled in in the spec.
	LateInitialized []string
}

// BeginPass takes in that the provider turns to an object. All requests are that object's until the next call.
func (j *Judge) BeginPass(uid string) {
	o := j.object(uid)
	j.pass = pass{of: o}
	if o.Paused {
		return
	}
	o.past.passesSinceRestore++
	o.mayBeSpared = o.mayBeSpared || (o.deleting && slices.ContainsFunc(j.hostClusters(), (*object).isKeptByProtection))
	j.noteProtectedPools(o)
	j.allowWhatPassMayLearn(o)
	j.countTemptations(o)
}

// noteProtectedPools is for a deleted Cluster. Letting go of a protected NodePool lifts no protection, so its pool goes on keeping the cluster.
func (j *Judge) noteProtectedPools(cluster *object) {
	if !cluster.deleting || cluster.Names() != HostCluster {
		return
	}
	if cluster.protectedPools == nil {
		cluster.protectedPools = map[gkesim.Ref]bool{}
	}
	for _, o := range j.objects {
		if !o.IsCluster && o.MayWrite() {
			cluster.protectedPools[o.Names()] = o.Protected
		}
	}
}

// EndPass judges the claims of a pass, and takes in what the pass cannot have missed.
func (j *Judge) EndPass(claims Claims) {
	o := j.pass.of
	o.claims = claims
	for _, token := range claims.Tokens {
		o.shownFor[token] = o.Manifest
	}
	for _, path := range claims.LateInitialized {
		j.require(NoCountInSpec, path == "project" || path == "location", "%s was late-initialized", path)
	}
	j.Watch()
	j.checkBlame(o)
	if j.pass.wasDenied {
		j.require(DenialIsShown, !claims.Synced, "%s is Synced", o.uid)
	}
	if j.pass.hasWritten {
		o.past.noteStored()
	}

	if o.Paused || o.Account != Admin || !j.isCalm() {
		return
	}
	j.noteSparing(o)
	if o.deleting {
		return
	}
	j.noteStopsSeen(o)
	j.noteHeldResource(o)
	if v, saw := j.sawAtRest(o); saw {
		j.noteSeen(o, v)
	}
}

// noteStored takes in that a pass must have stored both copies of the object's records.
func (p *past) noteStored() { p.lacksStatus, p.lacksAnnotations, p.statusLags = false, false, false }

// noteHeldResource takes in a calm pass of an object that has written to its resource. Even on a
// shared read, the object has found that resource.
func (j *Judge) noteHeldResource(o *object) {
	p := o.past
	isKnown := o.found != (gkesim.Ref{}) && !p.lacksAnnotations && !p.statusLags
	if isKnown || p.home != o.Names() || j.IsBusy() {
		return
	}
	if all := j.Resources(p.home); len(all) == 1 && j.holder[all[0]] == p {
		o.found = all[0]
		p.noteStored()
	}
}

// noteSeen takes in that a pass has read an object's resource while nothing was going on.
func (j *Judge) noteSeen(o *object, v View) {
	p := o.past
	o.found = v.Ref
	p.noteStored()
	if o.Update && o.Label != "" && v.Label == o.Label && j.holder[v.Ref] == p {
		p.label = o.Label
	}
	if p.adopted && slices.Contains(p.owns, o.Names()) {
		p.seenAdopted, p.machines = o.Names(), []string{v.Machine}
	}
	j.countTemptationsAtRest(o, v)
	j.noteIntentSeen(o, v)
}

// Died takes in that the provider has died in the running pass.
func (j *Judge) Died() {
	j.troubled = true
	j.upset()
	// The pass may have stored a write that GKE never got.
	j.pass.of.past.statusLags, j.pass.of.past.stoppedAutoscaler = true, true
	if j.pass.roll != nil {
		j.pass.roll.replyLost = true
	}
}

// Departed judges that the running pass lets its deleted object go. claimsLeftWork is set if the
// provider reports an unfinished replacement.
func (j *Judge) Departed(claimsLeftWork bool) {
	o := j.pass.of
	if j.crd == CRDGoes {
		j.applies(UninstallFinishes)
	} else {
		j.checkDeleted(o)
	}
	j.checkLeftWork(o, claimsLeftWork)
	j.remove(o, departure{mayUpdate: o.Update, claimsLeftWork: claimsLeftWork})
}

// checkLeftWork fails if an object reports an unfinished replacement where GKE has one pool, with its autoscaler on.
func (j *Judge) checkLeftWork(o *object, claimsLeftWork bool) {
	v, isOne := j.soleResource(o.past.home)
	if !isOne || !v.Autoscaled {
		return
	}
	// An object that only observes goes without a read, and so may not know that the autoscaler is on again.
	mayBeOutOfDate := !o.MayWrite() && o.past.stoppedAutoscaler
	if j.appliesUnless(LeftWorkIsReal, mayBeOutOfDate) {
		j.check(LeftWorkIsReal, !claimsLeftWork, "%s reports unfinished work in %+v", o.uid, v)
	}
}
