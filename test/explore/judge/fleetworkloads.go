package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file joins a Fleet to the wards of its pools, and has the rules of law 7 that are about other members.

// AddWorkloads takes in the model of the pods in all members, which must be pools.
func (j *Fleet) AddWorkloads(model *pods.Model) {
	for _, h := range j.members {
		h.ward = newWard(&j.ruling, j.sim, model, h.Ref, h.keeper())
		h.ward.lag = j.grace
	}
}

func (h *history) keeper() keeper {
	return keeper{
		machine: h.asks[MachineField].value, version: h.asks[VersionField].value,
		haltsOnRegression: h.HaltsOnRegression, startupGrace: cmp.Or(h.StartupGrace, DefaultStartupGrace),
		isDeleted: h.pruned, remembers: true, mayAct: !h.pruned && !h.observes && h.blurs == 0 && time.Now().After(h.watchedSince),
	}
}

// Accepted takes in that a person has added a token to a member.
func (j *Fleet) Accepted(m *Member, token string) {
	if w := j.history(m).ward; w != nil {
		w.noteToken(token)
	}
}

// Ordered takes in that a person has steered a member's last roll, by annotation or in GKE.
func (j *Fleet) Ordered(m *Member, order Order) {
	if w := j.history(m).ward; w != nil {
		w.noteOrder(order)
	}
}

// trialOf returns a member's last roll if that is to a value, or nil.
func (h *history) trialOf(c Change) *trial {
	if h.ward == nil || h.ward.trial == nil || c.Field != MachineField || h.ward.trial.machine != c.Value {
		return nil
	}
	return h.ward.trial
}

// objectToWorkloads says what the workloads of other members have against a member's start on a value.
func (j *Fleet) objectToWorkloads(r *governor, h *history, c Change) objection {
	if h.ward == nil || h.tried[c] {
		return objection{}
	}
	approval, _ := r.approval(h.Member, c)
	for earlier := approval.Skips; earlier < r.stageOf(h.Member) && !h.hasRun(c); earlier++ {
		if o := j.objectToProof(r, earlier, c); o.rule != "" {
			return o
		}
	}
	for _, other := range j.members {
		if other != h && r.Governs(other.Member) && other.trialOf(c) != nil && other.ward.harmStands() && j.mustHalt(r, other, c) {
			return objectTo(HarmHalts, "%v had harmed the workloads of %s", c, other.Name)
		}
	}
	return objection{}
}

// mustHalt reports whether a policy must know of the harm in a member, and nobody has resumed the change.
func (j *Fleet) mustHalt(r *governor, h *history, c Change) bool {
	return !r.resumed[c] && h.surelyHas(c) && h.wasWatched(h.trialOf(c).knownAt, j.grace)
}

// objectToProof objects if each member of a stage that has run a value is harmed by it, or has not been seen since.
func (j *Fleet) objectToProof(r *governor, stage int, c Change) (o objection) {
	for _, h := range j.stage(r, stage, c) {
		if !h.hasRun(c) {
			continue
		}
		t := h.trialOf(c)
		isFirstTime := t != nil && h.spell(c.Field).Change == c && h.spell(c.Field).isNew
		if !isFirstTime || !t.succeeded || !t.isWatched || h.ward.isLifted() || !h.surelyHas(c) {
			return objection{}
		}
		since, isUnseen := h.ward.unseenSince()
		switch grace := h.ward.keeper.startupGrace; {
		case t.beginsWithin(grace):
			o = objectTo(HarmStaysInItsStage, "%v harms the workloads of %s, in stage %d", c, h.Name, stage)
		case t.beginsWithin(r.Soak):
			o = objectTo(SoaksWatchWorkloads, "%v harms the workloads of %s within the soak of stage %d", c, h.Name, stage)
		case isUnseen && since.Before(t.ended.Add(grace-Poll)):
			o = objectTo(UnseenProvesNothing, "the workloads of %s, in stage %d, were out of sight", h.Name, stage)
		default:
			return objection{}
		}
	}
	return o
}

// mayWaitForHarm reports whether harm, in the member itself or in another, may be why a member does not take a value.
func (j *Fleet) mayWaitForHarm(h *history, c Change) bool {
	return slices.ContainsFunc(j.members, func(other *history) bool {
		if other.ward == nil || !other.ward.hasBeenHarmed {
			return false
		}
		harm := other.Change(MachineField, other.ward.pods.Harm().Machine)
		isUnwell := other.wants(harm) && (other == h || other.Env < h.Env)
		return c == harm || isUnwell
	})
}

// mayStillWatch reports whether a provider may be waiting for the end of a grace or a soak.
func (j *Fleet) mayStillWatch() bool {
	var soak time.Duration
	for _, r := range j.policies {
		soak = max(soak, r.Soak)
	}
	return slices.ContainsFunc(j.members, func(h *history) bool {
		if h.ward == nil || h.ward.trial == nil || !h.ward.trial.succeeded {
			return false
		}
		return time.Since(h.ward.trial.ended) < h.ward.keeper.startupGrace+soak+j.sight()
	})
}
