package explore

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// sameResource reports whether two names stand for one resource. A replaced pool has two.
func (j *judge) sameResource(a, b gkesim.Ref) bool {
	return a == b || (a.Pool != "" && b.Pool != "" && overlap(j.members(a), j.members(b)))
}

// tookCharge takes in that an object has made a pass with no other in its way. If a deleted
// object managed the same resource, the live one now answers for all that that one has done.
func (j *judge) tookCharge(o *object) {
	own := o.past
	if o.deleting && o.mayWrite() && own.restored && own.home == o.names() {
		// It was deleted before it had had a pass, and has only now got its resource back.
		own.manages, own.restored = own.home, false
	}
	if o.deleting || !o.mayWrite() || own.manages == o.names() {
		return
	}
	if own.manages != (gkesim.Ref{}) && len(j.members(own.manages)) > 0 && j.holder[own.manages] == own {
		// The manifest points elsewhere, but an object stays with its resource.
		return
	}
	own.manages = o.names()
	at := slices.IndexFunc(j.w.objects, func(former *object) bool {
		return former.deleting && j.sameResource(former.past.manages, o.names())
	})
	if at < 0 {
		return
	}

	former := j.w.objects[at]
	j.trace("%s succeeds %s", o.uid, former.uid)
	inherited := former.past
	former.past = &past{named: slices.Clone(inherited.named), home: inherited.home, since: inherited.since, intent: inherited.copied()}
	inherited.inherit(own.intent)
	inherited.named = append(inherited.named, own.named...)
	inherited.manages, inherited.home, inherited.before, inherited.told = o.names(), o.names(), own.before, false
	o.past = inherited
	j.noteWish(o)
}

// isAlone reports whether no other object has ever named a resource.
func (j *judge) isAlone(o *object, name gkesim.Ref) bool {
	return !slices.ContainsFunc(j.w.objects, func(other *object) bool {
		return other != o && slices.ContainsFunc(other.past.named, func(named gkesim.Ref) bool { return j.sameResource(named, name) })
	})
}

// heirInTime returns a live object that has named a deleted one's resource since within half a
// poll of the deletion, or nil.
func (j *judge) heirInTime(deleted *object, name gkesim.Ref) *object {
	for _, o := range j.w.objects {
		isFree := len(o.past.named) == 1 || o.past.manages == o.names()
		isInTime := o.wantsSince.Before(deleted.deletedAt.Add(poll / 2))
		if !o.deleting && o.mayInherit() && isFree && isInTime && j.sameResource(o.names(), name) {
			return o
		}
	}
	return nil
}
