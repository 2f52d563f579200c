package judge

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// This file takes in what people do, to objects and in GKE.

// A CRD is the state of the objects' CRD.
type CRD int

// The states of the CRD.
const (
	CRDStays CRD = iota
	CRDGoes
	CRDUnknown
)

// SetCRD takes in that the CRD is being deleted, cannot be read, or is back.
func (j *Judge) SetCRD(state CRD) { j.crd = state }

// BeginAction comes before each action of a person, of GKE or of the network.
func (j *Judge) BeginAction() { j.untouched = false }

// EndAction comes after each action.
func (j *Judge) EndAction() {
	j.events++
	j.Watch()
}

func (j *Judge) add(uid string, m Manifest, p *past) *object {
	o := &object{Manifest: m, uid: uid, wantsSince: time.Now(), shownFor: map[string]Manifest{}, past: p}
	j.objects = append(j.objects, o)
	j.objectsEver++
	j.noteManifest(o)
	return o
}

// Applied takes in a new object.
func (j *Judge) Applied(uid string, m Manifest) { j.add(uid, m, &past{}) }

// AppliedFirst takes in a run's first object, which has no other to give way to.
func (j *Judge) AppliedFirst(uid string, m Manifest) {
	o, v := j.add(uid, m, &past{}), j.Look(m.Names())
	o.past.adopted, o.past.home = v.Exists && !m.IsCluster, m.Names()
	if !v.Exists || len(disruptions(m, v)) == 0 {
		j.holder[m.Names()] = o.past
	}
}

// Copied takes in a new object that has the annotations of another.
func (j *Judge) Copied(original, uid string, m Manifest) {
	j.add(uid, m, &past{intent: j.object(original).past.copied()})
}

// Edited takes in a changed manifest.
func (j *Judge) Edited(uid string, m Manifest) {
	o := j.object(uid)
	if m.Names() != o.Names() || !o.MayInherit() {
		o.wantsSince = time.Now()
	}
	for _, token := range m.Tokens() {
		if shown, wasShown := o.shownFor[token]; wasShown && !slices.Contains(o.Tokens(), token) {
			j.acceptedFor[token] = shown
		}
		if j.ward != nil && !slices.Contains(o.Tokens(), token) {
			j.ward.noteToken(token)
		}
	}
	o.Manifest = m
	if o.past.lacksStatus && o.past.home != o.Names() {
		// Renamed before a pass has seen it, a restored object cannot be told from a copy.
		j.becomeCopy(o)
	}
	j.noteManifest(o)
}

// becomeCopy gives a restored object a past without the resource that its backup had.
func (j *Judge) becomeCopy(o *object) {
	old := o.past
	old.departure.forced = true
	o.past = &past{intent: old.copied()}
	if old.passesSinceRestore > 0 {
		// A pass may have got far enough to keep the object with its resource.
		o.past.named, o.past.hadAutoscaler = slices.Clone(old.named), old.hadAutoscaler
	}
}

// noteManifest takes in a new or edited manifest.
func (j *Judge) noteManifest(o *object) {
	p := o.past
	if !slices.Contains(p.named, o.Names()) {
		p.named = append(p.named, o.Names())
	}
	j.noteIntent(o)
	j.noteEditOfRolls(o)
	p.hadAutoscaler = p.hadAutoscaler || o.WantsAutoscaler()
	if p.hadAutoscaler && o.MaxNodes == 0 {
		// Taking autoscaling out of the spec asks for it to be off.
		release(j.stopped, p)
	}
	if !o.MayWrite() {
		p.since, p.manages = time.Time{}, gkesim.Ref{}
		release(j.holder, p)
	} else if p.since.IsZero() {
		p.since = time.Now()
	}
}

// Restored takes in that an object has been recreated from a backup, with its annotations and without
// its status. The new object queues behind any twin.
func (j *Judge) Restored(original, uid string) {
	old := j.object(original)
	j.remove(old, departure{})
	o, p := j.add(uid, old.Manifest, old.past), old.past
	release(j.holder, p)
	if p.lacksAnnotations {
		j.loseRecords(p)
	}
	p.manages, p.since, p.adopted = gkesim.Ref{}, time.Now(), false
	p.restored, p.lacksStatus, p.passesSinceRestore = true, true, 0
	if p.home != o.Names() {
		j.becomeCopy(o)
		j.noteManifest(o)
	}
}

// Replaced takes in a `kubectl replace`, which drops an object's annotations and finalizer and keeps its status.
func (j *Judge) Replaced(uid string) {
	p := j.object(uid).past
	p.lacksAnnotations = true
	j.withdrawOrders(p)
	switch {
	case p.lacksStatus:
		j.loseRecords(p)
	case p.statusLags:
		j.disownRolls(p)
	}
}

// loseRecords takes in that people have dropped both copies of an object's records.
func (j *Judge) loseRecords(p *past) {
	p.intent = p.copied()
	j.disownRolls(p)
}

// Deleted takes in that a person has deleted an object.
func (j *Judge) Deleted(uid string) {
	if o := j.object(uid); !o.deleting {
		o.deleting, o.deletedAt = true, time.Now()
	}
}

// Vanished takes in that a deleted object went at once, for lack of a finalizer. That excuses
// what it leaves only if a person had removed the finalizer.
func (j *Judge) Vanished(uid string) {
	o := j.object(uid)
	j.remove(o, departure{forced: o.past.lacksAnnotations, mayUpdate: o.Update})
}

// FinalizerRemoved takes in that a person has forced out an object that kept an uninstall waiting.
func (j *Judge) FinalizerRemoved(uid string) {
	o := j.object(uid)
	// Only a replacement can have left an autoscaler that must first be given back.
	mayOweAutoscaler := len(j.stopped) > 0 || len(j.Resources(o.past.home)) > 1 || j.troubled
	if j.appliesUnless(UninstallFinishes, o.Paused || mayOweAutoscaler) {
		j.check(UninstallFinishes, false, "%s keeps the uninstall waiting", uid)
	}
	j.remove(o, departure{forced: true})
}

// HasBeenNamed reports whether any object has ever named a resource.
func (j *Judge) HasBeenNamed(name gkesim.Ref) bool {
	return slices.ContainsFunc(j.objects, func(o *object) bool { return slices.Contains(o.past.named, name) })
}

// DeletedByHand takes in that a resource goes behind its object's back.
func (j *Judge) DeletedByHand(ref gkesim.Ref) {
	j.forget(ref)
	delete(j.holder, ref)
	j.troubled = true
	j.forgetIntents()
}

// CreatedByHand takes in that someone else has created a resource.
func (j *Judge) CreatedByHand(ref gkesim.Ref) { j.noteMachine(j.Look(ref).Machine) }

// SwitchedByHand takes in that a person has turned a pool's autoscaler on or off in GKE.
func (j *Judge) SwitchedByHand(ref gkesim.Ref) {
	delete(j.stopped, ref)
	j.switched[ref] = time.Now()
	j.hadAutoscalers = true
	j.meddle()
	for _, o := range j.objects {
		o.past.plainCount = 0
	}
}

// MachineSetByHand takes in that a person has changed a pool's machine type in GKE.
func (j *Judge) MachineSetByHand(ref gkesim.Ref) {
	j.troubled = true
	j.meddle()
	j.noteMachine(j.Look(ref).Machine)
	if r := j.rolls[ref]; r != nil {
		r.undoneByHand = true
	}
}

// noteMachine takes in a machine type that an adopted pool may have from now on.
func (j *Judge) noteMachine(machine string) {
	if machine == "" {
		return
	}
	for _, o := range j.objects {
		o.past.machines = append(o.past.machines, machine)
	}
}

// FaultInjected takes in that some requests are going to go wrong.
func (j *Judge) FaultInjected() { j.troubled = true }
