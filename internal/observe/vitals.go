package observe

import (
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Look is the outcome of reading the vitals for the journal's watch. The zero value is that of a cluster that was not asked.
type Look struct {
	// Vitals is nil if the cluster could not be read, or has yet to answer. Problem then says which.
	Vitals  *health.Vitals
	Problem string
}

// LookInterval returns how often the vitals are read for a journal's watch. A soak and a stopped roll can last for days.
func LookInterval(j journal.Journal, poll time.Duration) time.Duration {
	isMovingPods := j.Drain != nil && len(j.Drain.Progress.Moves) > 0
	if j.Write != nil || isMovingPods || j.Watch.Phase == journal.WatchSettling {
		return poll / 3
	}
	return poll
}

// readVitals never fails: a cluster that is out of sight must not keep a pass from cancelling or rolling back.
func (r *reading) readVitals(ctx context.Context) {
	watch := r.Journal.Watch
	if !watch.IsLooking() || !r.asksClusterAPI() || r.Object.Deleting {
		return
	}
	ignore, _ := r.Object.IgnoreRules() // The plan reports the error.
	patience := health.Patience{Poll: r.Poll, StartupGrace: r.Object.Disruption.StartupGrace(r.Poll)}
	question := health.Question{Baseline: watch.Baseline, Patience: patience, Ignore: ignore}
	// The reading ends after the pass has begun. It must count as old by the time of the next look all the same.
	maxAge := LookInterval(r.Journal, r.Poll) * 3 / 4

	vitals, err := r.ClusterAPI.Vitals(ctx, r.Target.InCluster(), question, maxAge)
	if err != nil {
		r.snapshot.Look.Problem = err.Error()
		return
	}
	r.snapshot.Look.Vitals = vitals
}
