package forecast

import (
	"context"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// recall gives an object what the provider would remember of it, where no control plane can say.
func (f *forecaster) recall(ctx context.Context, s *subject) {
	if f.Source == ControlPlane || f.isNew(s) {
		return
	}
	base := s.before
	// An object that has been applied before has met its resource, and is no stranger to it.
	// With no base at all, that is the likelier case.
	if base == nil || base.identity == nil || base.identity == s.identity {
		s.object.Created = true
	}
	if base == nil || base.Resource == nil || (base.identity == s.identity && !s.edited()) {
		return
	}

	base.object.Created = true
	// If this read fails, so does the object's own.
	out := f.engine(base, newOverlay(f.reads, base.Resource.InCluster()), host{}, &virtualClock{f.Now}).Pass(ctx, base.object)
	if out.Plan == nil || !out.Plan.Exists() {
		return
	}
	delete(out.Records, shared.AnnotationJournal)
	out.Records[shared.AnnotationMemory] = withSpentTokens(out.Plan.Memory, base).String()
	s.takeRecords(out.Records)
	s.object.UID, s.object.Status.Drift = base.object.UID, driftAfter(out)
}

// driftAfter returns the status.drift that a pass leaves. The next pass tells from it which
// changes have arrived together, and so must keep an order.
func driftAfter(out engine.Outcome) *shared.Drift {
	if len(out.Plan.Changes) == 0 {
		return nil
	}
	return status.Of(status.Input{Outcome: out}).Drift
}

// withSpentTokens takes each token of the base that overrules nothing now to have been used.
// A token that was left in Git must not cover the new edit.
func withSpentTokens(m journal.Memory, base *subject) journal.Memory {
	given := plan.Tokens(strings.ToLower(base.object.Annotations[shared.AnnotationAccept]))
	m.Spent = slices.DeleteFunc(given, func(token string) bool { return slices.Contains(m.Accepted, token) })
	return m
}
