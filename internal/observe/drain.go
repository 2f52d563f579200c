package observe

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/workload"
)

// A DrainSight is the outcome of reading the cluster for a drain. The zero value is that of a cluster that was not asked.
type DrainSight struct {
	// View is nil if the cluster could not be read. Problem then says why.
	View    *drain.View
	Problem string
	// IsDenied is set if the cluster has refused the credentials.
	IsDenied bool
}

// WasAsked reports whether the cluster was read, or that was tried.
func (d DrainSight) WasAsked() bool { return d != DrainSight{} }

// readDrain reads the Nodes of the object's pools if a drain is under way, may begin, or has left marks. It fails only
// if the answer is on its way. It reads even if checks are off, since our cordons must be lifted all the same.
func (r *reading) readDrain(ctx context.Context) error {
	s, record := &r.snapshot, r.Journal.Drain
	if earlier := r.Earlier; earlier.Drain.WasAsked() && slices.Equal(namesOf(earlier.BackingPools), namesOf(s.BackingPools)) {
		s.Drain = earlier.Drain
		return nil
	}
	mayBegin := s.Sight.MayDrain && (len(s.BackingPools) > 1 || r.Object.Deleting)
	isWanted := record != nil || (r.Object.Policy.Update && (mayBegin || s.Sight.hasMarks()))
	if r.ClusterAPI == nil || len(s.BackingPools) == 0 || !isWanted {
		return nil
	}

	ignore, _ := r.Object.IgnoreRules() // The plan reports the error.
	question := drain.Question{Pools: namesOf(s.BackingPools), StartupGrace: r.Object.Disruption.StartupGrace(r.Poll), Ignore: ignore}
	if record != nil && r.asksClusterAPI() && r.goesOnDraining() {
		question.Drained = record.Pool
	}
	view, err := r.ClusterAPI.DrainView(ctx, r.Target.InCluster(), question)
	if err != nil {
		s.Drain = DrainSight{Problem: err.Error(), IsDenied: gke.KindOf(err) == gke.Denied}
		return ifPending(err)
	}
	s.Drain.View = view
	return nil
}

// goesOnDraining reports whether the pods are worth reading. An uninstall has only seconds in which to lift the cordons.
func (r *reading) goesOnDraining() bool {
	o := r.Object
	leaves := o.Deleting && (!o.Policy.Delete || o.Deletion.CRD == object.CRDGoes)
	waitsForGKE := r.Journal.Write != nil
	return o.Policy.Update && !leaves && !waitsForGKE && slices.Contains(namesOf(r.snapshot.BackingPools), r.Journal.Drain.Pool)
}

func (s Sight) hasMarks() bool {
	for _, cohorts := range s.Cohorts {
		if slices.ContainsFunc(cohorts, func(c workload.Cohort) bool { return c.Marked > 0 }) {
			return true
		}
	}
	return false
}
