package judge

import (
	"fmt"
	"slices"
	"strings"
)

// MustRest reports whether an object has all that it needs to come to rest.
func (j *Judge) MustRest(uid string) bool {
	o := j.object(uid)
	return o.Account == Admin && (o.IsCluster || len(j.Resources(HostCluster)) > 0)
}

// AtRest judges every object once the faults are over, and the provider has had time to come to rest.
func (j *Judge) AtRest() {
	for _, o := range j.objects {
		if !j.MustRest(o.uid) {
			continue
		}
		j.require(ObjectsComeToRest, o.claims.AtRest, "%s is still at work: %s", o.uid, o.Manifest)
		if !o.isServed() {
			continue
		}
		j.checkInSync(o)
		j.checkRollsAtRest(o)
		j.checkWardAtRest(o)
		if j.standsForItsName(o) && j.isAlone(o, o.Names()) {
			j.checkSoleObject(o)
		}
	}
	j.checkStoppedAutoscalers()
}

func (j *Judge) checkInSync(o *object) {
	if !o.claims.InSync {
		return
	}
	v := j.Look(o.Names().WithPool(o.claims.Pool))
	isItsOwn := slices.Contains(j.Resources(o.Names()), v.Ref)
	j.require(InSyncIsTrue, isItsOwn && j.matches(o, v), "%s is InSync, but GKE has %+v", o.Manifest, v)
}

// matches reports whether a resource has the size, label, autoscaler, machine type and pods that an object asks for.
func (j *Judge) matches(o *object, v View) bool {
	sizeIsFree := o.NodeCount == 0 || o.IsCluster || v.Autoscaled || j.stopped[v.Ref] != nil
	hasSize := sizeIsFree || v.Nodes-j.greenNodes(v) == int64(o.NodeCount*len(v.Sizes))
	// A label that has left the manifest must go, unless it may be another object's.
	keepsRemovedLabel := o.Label == "" && o.Update && v.Label != "" && v.Label == o.past.label && j.objectsEver == 1
	hasLabel := !keepsRemovedLabel && (o.Label == "" || v.Label == o.Label)
	hasAutoscaler := o.IsCluster || !o.WantsAutoscaler() || v.Autoscaled
	hasMachine := o.Machine == "" || v.Machine == o.Machine
	hasPods := o.IsCluster || o.Pods == 0 || v.Pods == fmt.Sprint(o.Pods)
	return hasSize && hasLabel && hasAutoscaler && hasMachine && hasPods
}

// checkSoleObject judges the claims of an object that has its resource to itself.
func (j *Judge) checkSoleObject(o *object) {
	v, isOne := j.soleResource(o.Names())
	if !isOne {
		return
	}
	j.check(OneObjectIsInCharge, !o.MayWrite() || o.past.manages == o.Names(), "%s has no rival, and never took charge of %s", o.uid, v.Ref.Path())
	if !o.IsCluster {
		shown := "no"
		if o.claims.Nodes != nil {
			shown = fmt.Sprint(*o.claims.Nodes)
		}
		j.require(NodeCountIsTrue, shown == fmt.Sprint(v.Nodes), "%s shows %s nodes, and GKE has %d", o.uid, shown, v.Nodes)
	}
	for _, token := range o.claims.Tokens {
		for _, held := range heldSteps {
			if strings.HasPrefix(token, held.reason) {
				j.require(TokenIsForAChange, held.isDue(o.Manifest, v), "%s shows %s, and GKE has %+v", o.uid, token, v)
			}
		}
	}
	_, isUnhindered := j.unhindered(o)
	if isUnhindered && j.holder[v.Ref] == o.past && j.matches(o, v) && len(disruptions(o.Manifest, v)) == 0 && !j.runsHarm(o) {
		j.require(NoFalseAlarm, !o.claims.NeedsPerson, "%s needs a person: %s", o.uid, o.Manifest)
	}
}

// checkStoppedAutoscalers fails if an autoscaler that a replacement has stopped stays off, though its
// object may turn it on. An object that may not must say that the autoscaler is off.
func (j *Judge) checkStoppedAutoscalers() {
	for ref, p := range j.stopped {
		if v := j.Look(ref); !v.Exists || v.Autoscaled {
			continue
		}
		mayUpdate, isReported, isExcused := p.departure.mayUpdate, p.departure.claimsLeftWork, p.departure.forced
		if o := j.objectOf(p); o != nil {
			hasLostItsPlace := o.MayWrite() && j.holder[ref] != p && !j.isAlone(o, ref)
			mayUpdate, isReported, isExcused = o.Update, o.claims.NeedsPerson, o.Paused || hasLostItsPlace
		}
		if j.appliesUnless(AutoscalerIsGivenBack, isExcused) {
			j.check(AutoscalerIsGivenBack, !mayUpdate, "the autoscaler of %s was never given back", ref.Pool)
			j.check(AutoscalerIsGivenBack, isReported, "the autoscaler of %s is off, and nothing says so", ref.Pool)
		}
	}
}
