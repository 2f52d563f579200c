package judge

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A Fleet judges one run of many objects under RolloutPolicies. It hears what people do, and sees
// GKE's state and every write. Nothing that a provider says reaches it.
//
// It keeps its own record of soaks and halts. Where a provider may or may not have learned of
// something yet, a write is held only against what the provider must know, and a wait is excused
// by anything that the provider may believe.
type Fleet struct {
	ruling
	sim      *gkesim.Sim
	members  []*history
	policies []*governor
	// changes are all that any member has been edited to.
	changes []*changeHistory
	// grace is how long the providers may take to learn of an edit, or of an operation's end.
	grace time.Duration
	// running are the operations that have yet to be seen done.
	running   []*disruption
	lastWrite time.Time
	// waitsCountedAt is when countWaits last looked at the members.
	waitsCountedAt time.Time
	// troubled is set once anything has happened that may make a replacement give up its slot.
	troubled bool
}

// A governor is a policy, with what the judge remembers under it.
type governor struct {
	Policy
	soaks map[stageChange]*soak
	halts map[Change][]*failure
	// resumed holds each change that a person has ever resumed.
	resumed map[Change]bool
	// deleted is set once a person has deleted the policy, and mayBeGone once it has since had nothing to hold.
	deleted, mayBeGone bool
}

// NewFleet returns a judge of all writes to a simulator. grace is how long the providers may take
// to learn of an edit, or of an operation's end.
func NewFleet(sim *gkesim.Sim, grace time.Duration, trace Tracer) *Fleet {
	j := &Fleet{ruling: newRuling(trace), sim: sim, grace: grace}
	j.hookWrites()
	return j
}

// staleness is how long after a change in GKE a provider may still go by a read from before it.
func (j *Fleet) staleness() time.Duration { return Poll + j.grace }

// sight is how long a change in GKE must last, and be watched, until a provider surely knows of it.
func (j *Fleet) sight() time.Duration { return 2*Poll + j.grace }

// Watch takes in what has happened in GKE, and the time that has passed. It comes before any provider can see either.
func (j *Fleet) Watch() {
	j.endOperations()
	for _, h := range j.members {
		j.learn(h)
		if h.ward != nil {
			h.ward.watch(h.keeper())
		}
	}
	for _, r := range j.policies {
		j.updateSoaks(r)
		j.updateHalts(r)
		r.mayBeGone = r.mayBeGone || (r.deleted && !j.surelyHoldsAChange(r))
	}
	j.forgetUnwantedChanges()
	j.countWaits()
}

// AddMember takes in an object whose resource is in GKE, and runs what the object asks for.
func (j *Fleet) AddMember(m *Member) {
	h := &history{Member: m, tried: map[Change]bool{}, firstTrouble: map[Change]time.Time{}, watchedSince: time.Now()}
	for f, value := range m.First() {
		h.asks[f] = ask{value: value, news: news{at: time.Now()}}
	}
	j.members = append(j.members, h)
	j.settle(h)
}

// SetPolicy takes in a new or edited policy.
func (j *Fleet) SetPolicy(p Policy) {
	j.troubled = j.troubled || !p.PausedAt.IsZero()
	if known := j.policy(p.Name); known != nil {
		known.Policy = p
		return
	}
	j.policies = append(j.policies, &governor{Policy: p, soaks: map[stageChange]*soak{}, halts: map[Change][]*failure{}, resumed: map[Change]bool{}})
}

func (j *Fleet) policy(name string) *governor {
	for _, r := range j.policies {
		if r.Name == name {
			return r
		}
	}
	return nil
}

func (j *Fleet) history(m *Member) *history {
	return j.members[slices.IndexFunc(j.members, func(h *history) bool { return h.Member == m })]
}

// PolicyDeleted takes in that a person has deleted a policy, without forcing it away.
func (j *Fleet) PolicyDeleted(name string) { j.policy(name).deleted = true }

// surelyHoldsAChange reports whether the providers must know of a change that is halted, or that a member has ahead of it.
func (j *Fleet) surelyHoldsAChange(r *governor) bool {
	for _, failures := range r.halts {
		if slices.ContainsFunc(failures, func(f *failure) bool { return f.known }) {
			return true
		}
	}
	for _, h := range j.members {
		for _, f := range h.behind() {
			if r.Governs(h.Member) && h.owes(h.wanted(f)) {
				return true
			}
		}
	}
	return false
}

// Edited takes in that a member's manifest asks for another value.
func (j *Fleet) Edited(m *Member, f Field, value string) { j.asksFor(j.history(m), f, value) }

// SetObserving takes in whether a member's managementPolicies are [Observe].
func (j *Fleet) SetObserving(m *Member, observes bool) {
	h := j.history(m)
	h.observes, j.troubled = observes, true
	h.everObserved = true
	// What it asks for holds others back only once it has said so again.
	for f := range h.asks {
		h.asks[f].news = news{at: time.Now()}
	}
}

// Pruned takes in that an object is gone, and has left its resource as it was.
func (j *Fleet) Pruned(m *Member) {
	h := j.history(m)
	j.suspect(h)
	h.pruned, h.replacing, j.troubled = true, nil, true
	for _, d := range j.running {
		if d.by == h {
			j.failedAt(d)
		}
	}
	j.dropUnrecordedFailures(h)
}

// Hide takes in that no provider can read a member's resource, until the result is called. That is so
// while the object is paused, while GKE answers with errors, and while no provider runs.
func (j *Fleet) Hide(m *Member) (show func()) {
	h := j.history(m)
	if h.hiders == 0 {
		h.hiddenSince = time.Now()
	}
	h.hiders++
	sharpen := j.Blur(m)
	return func() {
		h.hiders--
		sharpen()
	}
}

// Blur takes in that a provider may be unable to learn all about a member, until the result is called.
func (j *Fleet) Blur(m *Member) (sharpen func()) {
	h := j.history(m)
	h.blurs++
	j.troubled = true
	return func() {
		h.blurs--
		// The next read comes after a backoff.
		h.watchedSince = time.Now().Add(Poll)
	}
}

// HealthChanged takes in that a member has broken, lost its machines or recovered in GKE, or has ended its emulation.
func (j *Fleet) HealthChanged(m *Member) { j.settle(j.history(m)) }

// Wants returns what a member asks for. For a following pool that includes its control plane's version.
func (j *Fleet) Wants(m *Member) (wants Values) {
	for f, a := range j.history(m).asks {
		wants[f] = a.value
	}
	return wants
}

// Runs returns what all of a member's nodes last agreed on.
func (j *Fleet) Runs(m *Member) Values { return j.history(m).runs }

// IsBusy reports whether GKE is running an operation for a member.
func (j *Fleet) IsBusy(m *Member) bool {
	return slices.ContainsFunc(j.running, func(d *disruption) bool { return d.by.Member == m })
}

// IsTroubled reports whether anything may have failed or broken.
func (j *Fleet) IsTroubled() bool { return j.troubled }
