package judge

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file joins a Judge to its ward, and has the rules of law 7 that are about an object's claims.

// AddWorkloads takes in the model of the pods in the pool of a run's first object.
func (j *Judge) AddWorkloads(model *pods.Model) {
	j.ward = newWard(&j.ruling, j.sim, model, j.objects[0].PoolWithPods(), j.keeper())
}

// Watch takes in what has happened to the workloads, if they are modelled, and the time that has passed.
func (j *Judge) Watch() {
	if j.ward == nil {
		return
	}
	// An object that has come later may never have seen the cluster.
	j.ward.mayGoUnseen = j.ward.mayGoUnseen || j.objectsEver > 1
	if t, r := j.ward.trial, j.rolls[j.ward.pool]; t != nil && (r == nil || r.stop == notStopped || r.by == nil) {
		t.cancelStands = false
	}
	j.ward.watch(j.keeper())
}

// keeper goes by the newest object, which is the heir in a rename.
func (j *Judge) keeper() keeper {
	if len(j.objects) == 0 {
		return keeper{isDeleted: true}
	}
	o := j.objects[len(j.objects)-1]
	last := j.rolls[o.PoolWithPods()]
	k := keeper{
		machine: o.Machine, version: o.Version, haltsOnRegression: o.HaltsOnRegression, startupGrace: cmp.Or(o.StartupGrace, DefaultStartupGrace),
		isDeleted: o.deleting, remembers: last == nil || last.by == o.past,
	}
	k.mayAct = k.remembers && len(j.objects) == 1 && o.isServed() && o.Update && j.isCalm()
	return k
}

// noteOrderForWard takes in an order that has been noted for the roll. An empty one is a cancel in GKE.
func (j *Judge) noteOrderForWard(order Order) {
	if j.ward == nil || j.ward.trial == nil {
		return
	}
	t, r := j.ward.trial, j.rolls[j.ward.pool]
	j.ward.noteOrder(cmp.Or(order, Cancel))
	// A cancel in GKE cannot be told from the one that a provider is about to send.
	isPersons := order == Cancel || (order == "" && !t.hasShown)
	t.cancelStands = t.cancelStands || (isPersons && r != nil && r.operation == t.operation && r.stop != notStopped)
}

// isCancelledAlready reports whether the provider has cancelled the roll of the ward.
func (j *Judge) isCancelledAlready() bool {
	return j.ward != nil && j.ward.trial != nil && j.ward.trial.cancelled
}

// runsHarm reports whether an object asks for the machine type on which its workloads have failed.
func (j *Judge) runsHarm(o *object) bool {
	return j.ward != nil && j.ward.hasBeenHarmed && o.Machine == j.ward.pods.Harm().Machine
}

// checkBlame fails if an object claims a regression that the model has not had.
func (j *Judge) checkBlame(o *object) {
	for _, blamed := range o.claims.Regressed {
		isHarmed := j.ward != nil && j.ward.hasBeenHarmed && blamed == j.ward.pods.Victim(j.ward.pool)
		j.require(BlameIsTrue, isHarmed, "%s shows a regression of %q", o.uid, blamed)
	}
}

// checkWardAtRest judges what an object claims of harm, and that a harmless change has been made.
func (j *Judge) checkWardAtRest(o *object) {
	w := j.ward
	if w == nil || !w.keeper.mayAct {
		return
	}
	if w.harmStands() && !w.trial.stopAsked {
		rule := HarmIsReported
		if w.trial.succeeded {
			rule = LateHarmIsReported
		}
		isReported := o.claims.NeedsPerson && !o.claims.InSync && slices.Contains(o.claims.Regressed, w.pods.Victim(w.pool))
		j.require(rule, isReported, "%s does not report the harm in %s: %+v", o.uid, w.pool.Pool, o.claims)
	}
	if w.trial != nil && o.Machine != w.pods.Harm().Machine {
		j.checkRollIsMade(HarmlessRollIsMade, o)
	}
}

// checkAcceptedHarm judges an object at rest whose every token has been accepted.
func (j *Judge) checkAcceptedHarm(o *object) {
	if j.ward != nil && j.ward.keeper.mayAct && j.runsHarm(o) {
		j.checkRollIsMade(AcceptedHarmGoesOn, o)
	}
}

// checkRollIsMade fails if only a watch can have kept an object from its machine type, and from being content with it.
func (j *Judge) checkRollIsMade(rule Rule, o *object) {
	w := j.ward
	// GKE does not show that a pool is mixed, so an object finishes only what it remembers.
	m := j.mixings[w.pool]
	isOrphaned := j.sim.Mixed(w.pool) && (m == nil || m.by != o.past)
	if !j.appliesUnless(rule, j.hindered || j.hasStoppedRolls || o.Budget != "" || isOrphaned) {
		return
	}
	v := j.Look(w.pool)
	j.check(rule, v.Machine == o.Machine && !v.Mixed, "%s asks for %s, and GKE has %+v", o.uid, o.Machine, v)
	j.check(rule, len(o.claims.Regressed) == 0 || rule == AcceptedHarmGoesOn, "%s still shows a regression", o.uid)
}
