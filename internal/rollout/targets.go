package rollout

import (
	"cmp"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

// A targetValue is one field and its target value, followed over all members of a policy.
type targetValue struct {
	// id is the change ID.
	id    string
	path  string
	value string
	// stages holds a tally for each of the policy's stages.
	stages []tally
	// haltedBy is the first member that failed at the value, or nil if the value is not halted.
	haltedBy *stagedMember
	// overBudget is the first refusal of a request for this value that exceeded a budget
	// by itself, or nil. It only serves to explain the wait in the policy's status.
	overBudget *refusal
}

// A tally counts the members of one stage that have a target value, by how far they have come.
type tally struct {
	done    int64
	rolling int64
	waiting int64
	failed  int64
	// returning counts the waiting members that are going back to the value that they last ran.
	returning int64
	// firstUnfinished is the first member that is rolling, waiting or failed.
	firstUnfinished *Member
	// soakEndsAt is the earliest time at which a healthy member completes the stage
	// soak. It is zero if no healthy member runs the value.
	soakEndsAt time.Time
}

func (t tally) unfinished() int64 { return t.rolling + t.waiting + t.failed }

func (t tally) members() int64 { return t.done + t.unfinished() }

// findTargets picks the target values that are of interest. It leaves out the many
// values that every member already runs, unless the policy itself mentions them.
func (f *fleet) findTargets() {
	for _, m := range f.members {
		for _, v := range m.values() {
			if v.State != shared.ValueDone {
				f.addTarget(v.ID, v.Path, v.Value)
			}
		}
	}
	// A value in the stored status is followed until it can be shown as complete.
	for _, c := range f.Status.Changes {
		f.addTarget(c.ID, c.Path, c.Value)
	}
	// An approved value is followed so that an approval with no effect gets a warning.
	for _, a := range f.Spec.Approved {
		f.addTarget(normalize(a.Change), "", "")
	}
}

// addTarget starts to follow a change ID. It keeps the first path and value that it is given.
func (f *fleet) addTarget(id, path, value string) {
	target := f.targets[id]
	if target == nil {
		target = &targetValue{id: id, stages: make([]tally, len(f.stages))}
		f.targets[id] = target
	}
	target.path = cmp.Or(target.path, path)
	target.value = cmp.Or(target.value, value)
}

// tallyTargets counts each member in the tallies of its target values.
func (f *fleet) tallyTargets() {
	if len(f.targets) == 0 {
		return
	}
	for _, m := range f.members {
		for _, v := range m.values() {
			if target := f.targets[v.ID]; target != nil {
				target.count(m, v, f.stages[m.stage].soak)
			}
		}
	}
}

// count adds a member to the tally of its stage. v is the member's report of this
// target value, and soak is the stage soak of the member's stage.
func (target *targetValue) count(m stagedMember, v shared.RolloutValue, soak time.Duration) {
	t := &target.stages[m.stage]
	failed := m.failedAt(v) || m.brokeDuringSoak(v, soak)

	if v.State == shared.ValueDone && !failed {
		t.done++
		if since, soaking := m.soakingSince(v); soaking {
			t.soakEndsAt = earlier(t.soakEndsAt, since.Add(soak))
		}
		return
	}

	if t.firstUnfinished == nil {
		t.firstUnfinished = m.Member
	}
	switch {
	case failed:
		t.failed++
		if target.haltedBy == nil {
			target.haltedBy = new(m)
		}
	case v.State == shared.ValueRolling:
		t.rolling++
	default:
		t.waiting++
		if v.Returning {
			t.returning++
		}
	}
}

// recordOverBudget notes a budget's refusal on each target value of the refused request.
func (f *fleet) recordOverBudget(changeIDs []string, refused *refusal) {
	for _, id := range changeIDs {
		target := f.targets[id]
		if target != nil && target.overBudget == nil {
			target.overBudget = refused
		}
	}
}
