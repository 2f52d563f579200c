package judge

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// sameResource reports whether two names stand for one resource. A replaced pool has two.
func (j *Judge) sameResource(a, b gkesim.Ref) bool {
	if a == b || a.Pool == "" || b.Pool == "" {
		return a == b
	}
	ofB := j.Resources(b)
	return slices.ContainsFunc(j.Resources(a), func(pool gkesim.Ref) bool { return slices.Contains(ofB, pool) })
}

// ClaimsCharge judges the provider's claim that no other object is in the way of the running pass.
// The claim is false if another live object has written to the resource and still may. At rest, an
// object that has no rival must have made the claim.
func (j *Judge) ClaimsCharge() {
	o := j.pass.of
	hadCharge := o.past.manages == o.Names()
	j.takeCharge(o)
	if rival := j.otherHolder(o); rival != nil && !hadCharge && o.past.manages == o.Names() {
		j.check(OneObjectIsInCharge, rival.deleting, "%s took charge of what %s manages", o.uid, rival.uid)
	}
}

// otherHolder returns another object that holds the resource which an object names, or nil.
func (j *Judge) otherHolder(o *object) *object {
	if len(j.objects) == 1 {
		return nil
	}
	for _, ref := range j.Resources(o.Names()) {
		if holder := j.objectOf(j.holder[ref]); holder != nil && holder != o {
			return holder
		}
	}
	return nil
}

// takeCharge takes in that an object is in charge of its resource. If a deleted object managed
// the same resource, the live object now answers for all that the deleted object has done.
func (j *Judge) takeCharge(o *object) {
	own := o.past
	if o.deleting && o.MayWrite() && own.restored && own.home == o.Names() {
		// It was deleted before it had had a pass, and has only now got its resource back.
		own.manages, own.restored = own.home, false
	}
	if o.deleting || !o.MayWrite() || own.manages == o.Names() {
		return
	}
	if own.manages != (gkesim.Ref{}) && len(j.Resources(own.manages)) > 0 && j.holder[own.manages] == own {
		// The manifest points elsewhere, but an object stays with its resource.
		return
	}
	own.manages = o.Names()
	at := slices.IndexFunc(j.objects, func(former *object) bool {
		return former.deleting && j.sameResource(former.past.manages, o.Names())
	})
	if at < 0 {
		return
	}

	former := j.objects[at]
	j.trace("%s succeeds %s", o.uid, former.uid)
	inherited := former.past
	former.past = &past{named: slices.Clone(inherited.named), home: inherited.home, since: inherited.since, intent: inherited.copied()}
	inherited.inherit(own.intent)
	inherited.named = append(inherited.named, own.named...)
	inherited.manages, inherited.home = o.Names(), o.Names()
	// The orders stay behind, in the deleted object's annotations.
	j.withdrawOrders(inherited)
	o.past = inherited
	j.noteManifest(o)
}

// isAlone reports whether no other object has ever named a resource.
func (j *Judge) isAlone(o *object, name gkesim.Ref) bool {
	return !slices.ContainsFunc(j.objects, func(other *object) bool {
		return other != o && slices.ContainsFunc(other.past.named, func(named gkesim.Ref) bool { return j.sameResource(named, name) })
	})
}

// heirInTime returns a live object that has named a deleted one's resource since within half a
// poll of the deletion, or nil.
func (j *Judge) heirInTime(deleted *object, name gkesim.Ref) *object {
	for _, o := range j.objects {
		isFree := len(o.past.named) == 1 || o.past.manages == o.Names()
		isInTime := o.wantsSince.Before(deleted.deletedAt.Add(Poll / 2))
		if !o.deleting && o.MayInherit() && isFree && isInTime && j.sameResource(o.Names(), name) {
			return o
		}
	}
	return nil
}
