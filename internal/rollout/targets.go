package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// A targetValue is one field and its target value, followed over all members of a policy.
type targetValue struct {
	// id is the change ID.
	id    string
	path  string
	value string
	// stages holds the progress of each of the policy's stages.
	stages []stageProgress
	// wouldTake is the first member that asks for the value and is in no stage's participants,
	// such as one that may not update.
	wouldTake *Member

	// beganAt is when the roll-out of the value began. It is zero if that is not known.
	beganAt time.Time
	// hasProof is set if the stored status has a proof record for the value.
	hasProof bool

	// halt has the state NoHalt if there is none.
	halt v1alpha1.Halt
	// wantedBy is a member on whose account a halt stands.
	wantedBy *Member

	// overBudget is the first refusal of a request for this value that exceeded a budget
	// by itself, or nil. It only serves to explain the wait in the policy's status.
	overBudget *refusal
}

func (t *targetValue) isHalted() bool { return t.halt.State == v1alpha1.HaltStands }

// isUnderWay reports whether any member has yet to finish the value.
func (t *targetValue) isUnderWay() bool { return t.firstUnfinishedStage() >= 0 }

// firstUnfinishedStage returns the index of the first stage in which a member has yet to finish the value, or -1.
func (t *targetValue) firstUnfinishedStage() int {
	for i := range t.stages {
		if t.stages[i].rolling+t.stages[i].waiting+t.stages[i].failed > 0 {
			return i
		}
	}
	return -1
}

// A participant is an object whose progress with a target value counts for a stage.
type participant struct {
	*Member
	// value is its report of the target value or, for a follower, of its node version.
	value shared.RolloutValue
	// isFollower marks a pool that follows a control plane which has the target value. A stage has
	// finished an upgrade only once its nodes have, so such a pool takes part in the control plane's value.
	isFollower bool
}

// hasChanged reports whether the object came to the value from another.
func (p participant) hasChanged() bool { return len(p.value.Previous) > 0 || p.value.Returning }

// A stageProgress is how far one stage has come with one target value.
type stageProgress struct {
	participants []participant
	// unfinished are the participants that have yet to take the value, are taking it or have failed at it.
	unfinished []participant

	// These count the participants, without the followers.
	done, rolling, waiting, failed int64
	// returning counts the waiting members that are going back to the value that they last ran.
	returning int64
	// holders counts those too that may or may not run the value.
	holders int64

	// sameCall holds the change IDs that the stage's members would send in one call with this one.
	sameCall []string

	proof stageProof
	// deadlock names the policies that wait for each other, if that keeps the stage from ever finishing.
	deadlock []string
}

// findTargets picks the target values that are of interest. It leaves out the many
// values that every member already runs, unless the policy itself mentions them.
func (f *fleet) findTargets() {
	for _, m := range f.governed() {
		for _, v := range m.values() {
			if v.State.IsUnfinished() && m.counts(v.Path) {
				f.addTarget(v.ID, v.Path, v.Value)
			}
		}
	}
	for _, m := range f.members {
		for _, failure := range m.failures {
			f.addTarget(failure.Change, "", "")
		}
	}
	// A value in the stored status is followed until it can be shown as complete.
	for _, c := range f.Status.Changes {
		f.addTarget(c.ID, c.Path, c.Value)
	}
	for _, halt := range f.storedHalts() {
		f.addTarget(halt.Change, halt.Path, halt.Value).halt = *halt.DeepCopy()
	}
	for _, proof := range f.Status.Proofs {
		f.addTarget(proof.Change, "", "")
	}
	// An approved value is followed so that an approval with no effect gets a warning.
	for _, a := range f.Spec.Approved {
		f.addTarget(normalize(a.Change), "", "")
	}
}

// addTarget starts to follow a change ID. It keeps the first path and value that it is given.
func (f *fleet) addTarget(id, path, value string) *targetValue {
	target := f.targets[id]
	if target == nil {
		target = &targetValue{id: id, stages: make([]stageProgress, len(f.stages)), halt: v1alpha1.Halt{Change: id, State: NoHalt}}
		f.targets[id] = target
	}
	target.path = cmp.Or(target.path, path)
	target.value = cmp.Or(target.value, value)
	return target
}

// sortedTargets returns the target values by change ID.
func (f *fleet) sortedTargets() []*targetValue {
	return slices.SortedFunc(maps.Values(f.targets), func(a, b *targetValue) int { return cmp.Compare(a.id, b.id) })
}

// findParticipants enters each member in the stages of its target values.
func (f *fleet) findParticipants() {
	if len(f.targets) == 0 {
		return
	}
	for _, m := range f.governed() {
		for _, v := range m.values() {
			target := f.targets[v.ID]
			if target == nil || !m.counts(v.Path) {
				continue
			}
			target.path = cmp.Or(target.path, v.Path)
			if v.State == shared.ValueNotApplied {
				target.wouldTake = cmp.Or(target.wouldTake, m.Member)
				continue
			}
			target.stages[m.stageFor(v.Path)].add(participant{Member: m.Member, value: v})
			if v.Path == pathControlPlaneVersion && v.State == shared.ValueDone {
				target.addFollowers(m)
			}
		}
	}
}

func (s *stageProgress) add(p participant) {
	s.participants = append(s.participants, p)
	s.holders++
	if p.value.State == shared.ValueDone {
		s.done++
	}
	if !p.value.State.IsUnfinished() {
		return
	}

	s.unfinished = append(s.unfinished, p)
	// The journal is saved before the status, so it may have a failure that the report lacks.
	_, hasFailed := p.failureAt(p.value.ID)
	switch {
	case hasFailed, p.value.State == shared.ValueFailed:
		s.failed++
	case p.value.State == shared.ValueRolling:
		s.rolling++
	default:
		s.waiting++
		if p.value.Returning {
			s.returning++
		}
	}
}

// addFollowers enters the pools that follow a control plane which runs the target value.
func (t *targetValue) addFollowers(cluster stagedMember) {
	for _, pool := range cluster.pools {
		version := pool.valueAt(pathNodeVersion)
		if pool.report.ControlPlane == "" || pool.Deleting || version.State == shared.ValueNotApplied {
			continue
		}
		s := &t.stages[max(cluster.stage, pool.stage)]
		follower := participant{Member: pool.Member, value: version, isFollower: true}
		s.participants = append(s.participants, follower)
		// Until its next read, a pool reports that it is done with the version before.
		hasYetToNotice := pool.report.ControlPlane != cluster.report.ControlPlane
		if hasYetToNotice || version.State != shared.ValueDone {
			s.unfinished = append(s.unfinished, follower)
		}
	}
}

// maxSameCall bounds the sameCall list of an entry in status.changes.
const maxSameCall = 20

// recordRequest notes, on each target value of a request, the other values of the call and any
// refusal by a budget. overBudget may be nil.
func (f *fleet) recordRequest(m stagedMember, changeIDs []string, overBudget *refusal) {
	for _, id := range changeIDs {
		target := f.targets[id]
		if target == nil {
			continue
		}
		target.overBudget = cmp.Or(target.overBudget, overBudget)
		s := &target.stages[m.stageFor(target.path)]
		for _, other := range changeIDs {
			if other != id && len(s.sameCall) < maxSameCall && !slices.Contains(s.sameCall, other) {
				s.sameCall = append(s.sameCall, other)
			}
		}
	}
}
