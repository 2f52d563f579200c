package rollout_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A story is one policy over time, with a provider that reads every member and makes a round once a poll.
type story struct {
	t     *testing.T
	store *fakeStore
	at    time.Time
	// sightings are lost in a restart.
	sightings *rollout.Sightings
	reports   map[string]*shared.Rollout
	decision  rollout.Decision
}

func newStory(t *testing.T, s spec) *story {
	return &story{t: t, store: &fakeStore{policy: policy("p", s, status{})}, at: now, sightings: &rollout.Sightings{}, reports: map[string]*shared.Rollout{}}
}

// set adds a pool, or gives it a new state. Follow it with wait.
func (s *story) set(name string, options ...memberOption) {
	s.remove(name)
	keepReport := func(o *object) { s.reports[name] = &o.report }
	s.store.members = append(s.store.members, pool(name, append(options, keepReport)...))
}

func (s *story) remove(name string) {
	s.store.members = slices.DeleteFunc(s.store.members, func(m *rollout.Member) bool { return m.Name == name })
}

// done reports a value that the pool has reached just now.
func (s *story) done(id string) memberOption { return hasRun(id, now.Sub(s.at)) }

func (s *story) broken() memberOption { return brokenFor(now.Sub(s.at)) }

// failed reports a value at which the pool has failed just now.
func (s *story) failed(id string, cause shared.FailureCause) memberOption {
	return func(o *object) {
		hasValue(id, shared.ValueFailed)(o)
		failedAt(id, now.Sub(s.at), cause)(o)
	}
}

// wait lets time pass while the provider runs. It makes one round even for no time.
func (s *story) wait(d time.Duration) {
	s.t.Helper()
	for end := s.at.Add(d); ; s.at = s.at.Add(poll) {
		for _, m := range s.store.members {
			if !m.Paused {
				s.sightings.Record(m.UID, rollout.Read{At: s.at, Poll: poll, MaxAge: poll * 9 / 10}, s.reports[m.Name])
			}
		}
		s.round()
		if !s.at.Before(end) {
			return
		}
	}
}

func (s *story) round() {
	s.t.Helper()
	var err error
	s.decision, err = rollout.Round(s.t.Context(), s.store, cacheOf(s.store.members...), rollout.Moment{Now: s.at, Poll: poll, Sighting: s.sightings.Of})
	if err != nil {
		s.t.Fatal(err)
	}
}

// restartAfter keeps the provider down for a time. Its first round comes before its first read.
func (s *story) restartAfter(d time.Duration) {
	s.t.Helper()
	s.at, s.sightings = s.at.Add(d), &rollout.Sightings{}
	s.round()
}

func (s *story) status() status { return s.store.policy.Status }

func (s *story) resume() {
	halt := s.status().Halts[0]
	s.store.policy.Spec.Resumed = append(s.store.policy.Spec.Resumed, v1alpha1.Resumption{Change: halt.Change, HaltedAt: halt.HaltedAt})
}

// want checks the policy's state, and who has a grant.
func (s *story) want(state v1alpha1.State, granted string) {
	s.t.Helper()
	if got := grantees(s.decision); s.status().State != state || got != granted {
		s.t.Fatalf("at %s: got state %s and grants for %q, want %s and %q\n%+v", s.at.Sub(now), s.status().State, got, state, granted, s.status())
	}
}

// wantMessage checks the message of the most urgent change.
func (s *story) wantMessage(parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if message := s.status().Changes[0].Message; !strings.Contains(message, part) {
			s.t.Errorf("got the message %q, want %q in it", message, part)
		}
	}
}
