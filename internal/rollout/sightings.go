package rollout

import (
	"sync"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

// maxUnwatchedPolls is the longest gap between two reads of a member that does not start its
// soak again. It allows for a few failed reads, and for a quick restart of the provider.
const maxUnwatchedPolls = 5

// A Sighting is what one provider process has seen of one member. The zero value means nothing.
//
// A member's status cannot tell this. It says that the member has been healthy since some time, and
// goes on saying so while the provider is down, the object is paused, or GKE does not answer.
type Sighting struct {
	// SeenAt is the time of the last read. A shared read may show GKE as it was MaxAge before that.
	SeenAt time.Time
	MaxAge time.Duration
	// MaxGap is the longest gap between two reads that counts as watching.
	MaxGap time.Duration
	// WellSince is since when the reads have had no longer gap, and have shown no trouble. It is
	// zero if the last read showed trouble.
	WellSince time.Time
	// FirstAt is the time of the process's first read.
	FirstAt time.Time
}

// isWell reports whether the member showed no trouble at a recent read.
func (s Sighting) isWell(now time.Time) bool {
	return !s.WellSince.IsZero() && now.Sub(s.SeenAt) <= s.MaxGap
}

// AssumeWatched is a Moment's Sighting for a forecast, in which every member is read all the time.
func AssumeWatched(now time.Time) func(uid string) Sighting {
	longAgo := time.Unix(0, 0)
	return func(string) Sighting { return Sighting{SeenAt: now, WellSince: longAgo} }
}

// Sightings holds the Sighting of each member, by UID. The zero value is ready for use, by many goroutines.
type Sightings struct {
	mu    sync.RWMutex
	byUID map[string]Sighting
}

// A Read is one successful look at a member's resource.
type Read struct {
	At time.Time
	// Poll is the member's poll interval, and MaxAge how old a shared read may be.
	Poll, MaxAge time.Duration
}

// Record notes a read, and the status.rollout that it has led to. That is nil if no policy governs the object.
func (s *Sightings) Record(uid string, read Read, report *shared.Rollout) {
	if report == nil {
		s.Forget(uid)
		return
	}
	if report.Generation == 0 || report.Health == shared.HealthUnknown {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byUID == nil {
		s.byUID = map[string]Sighting{}
	}

	sighting := s.byUID[uid]
	switch {
	case report.Health == shared.Unhealthy:
		sighting.WellSince = time.Time{}
	case !sighting.isWell(read.At):
		sighting.WellSince = read.At
	}
	if sighting.FirstAt.IsZero() {
		sighting.FirstAt = read.At
	}
	sighting.SeenAt, sighting.MaxAge, sighting.MaxGap = read.At, read.MaxAge, maxUnwatchedPolls*read.Poll
	s.byUID[uid] = sighting
}

// Forget drops what has been seen of an object.
func (s *Sightings) Forget(uid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byUID, uid)
}

// Of returns what has been seen of an object.
func (s *Sightings) Of(uid string) Sighting {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byUID[uid]
}
