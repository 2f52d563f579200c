package health

import (
	"time"

	"github.com/providergke/provider-gke/internal/workload"
)

// restartsOfALoop is how many restarts make a crash loop, however short. A pod with no readiness
// probe is Ready between its crashes, and so is never down for long.
const restartsOfALoop = 3

// Patience says how long trouble may last before it counts.
type Patience struct {
	Poll, StartupGrace time.Duration
}

// isUsedUp reports whether an ailment has lasted too long to be part of a normal start. On a
// new node, pods often crash or miss their image once or twice, until the node's own agents run.
func (p Patience) isUsedUp(ailment *workload.Ailment, now time.Time) bool {
	lasted := now.Sub(ailment.Since)
	switch ailment.Symptom {
	case workload.CrashLoop:
		return lasted >= p.Poll/2 || ailment.Restarts >= restartsOfALoop
	case workload.ImagePullFails:
		return lasted >= p.Poll
	}
	return lasted >= p.StartupGrace
}

// toJoin is how long a machine may take to become a Node. It has to boot first, which is slow on Windows.
func (p Patience) toJoin() time.Duration { return 2 * p.StartupGrace }

// isFailure reports whether an ailment is more than being slow.
func isFailure(ailment *workload.Ailment) bool {
	return ailment.Symptom == workload.CrashLoop || ailment.Symptom == workload.ImagePullFails
}
