package forecast

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// reconstructRecords gives an object the records that the provider would have stored by now.
// Manifests have none, and without records the engine cannot see that the edit removes a field.
// So the object's base manifest gets one pass, and the object keeps the records of that pass.
func (f *forecaster) reconstructRecords(ctx context.Context, o *trackedObject) {
	if f.Source == ControlPlane || f.isNew(o) {
		return
	}
	base := o.before
	// An object that has been applied before is no stranger to its resource, unless the edit
	// points it at another resource. Where the base cannot say, having been applied is the likelier case.
	namesOtherResource := base != nil && base.canonicalName != nil && base.canonicalName != o.canonicalName
	if !namesOtherResource {
		o.state.Created = true
	}
	if base == nil || base.result.Resource == nil {
		return
	}
	// The first pass of an unedited object leaves the same records as its base would.
	if base.canonicalName == o.canonicalName && !o.specEdited() {
		return
	}

	base.state.Created = true
	scratch := newOverlay(f.live, base.result.Resource.InCluster())
	out := f.newEngine(base, scratch, host{}, &virtualClock{f.Now}).Pass(ctx, base.state)
	// An error is not reported here. The object's own passes fail on the same read.
	if out.Plan == nil || !out.Plan.Exists() {
		return
	}
	// The journal may hold a write that this pass sent to the scratch overlay, and that GKE never saw.
	delete(out.Records, shared.AnnotationJournal)
	out.Records[shared.AnnotationMemory] = withSpentTokens(out.Plan.Memory, base).String()
	o.storeRecords(out.Records)
	o.state.UID = base.state.UID
	o.state.Status.Drift = driftAfter(out)
}

// storeRecords puts the records of o.before into the object's annotations.
func (o *trackedObject) storeRecords(records journal.Records) {
	records = maps.Clone(records)
	for _, pinKey := range []string{shared.AnnotationPool, shared.AnnotationCluster} {
		// An heir may spell the project differently, which must not look like a pin to another resource.
		if o.result.MovedFrom != nil && records[pinKey] != "" {
			records[pinKey] = o.result.Resource.String()
		}
	}
	records.Annotate(o.state.Annotations)
}

// driftAfter returns the status.drift that a pass leaves. The next pass tells from it which
// changes have arrived together, and so must keep an order.
func driftAfter(out engine.Outcome) *shared.Drift {
	if len(out.Plan.Changes) == 0 {
		return nil
	}
	return status.Of(status.Input{Outcome: out}).Drift
}

// withSpentTokens marks as spent each accept token of the base that overrules no hold now.
// Otherwise a token that was left in Git after an earlier edit would cover this edit too.
func withSpentTokens(memory journal.Memory, base *trackedObject) journal.Memory {
	given := plan.Tokens(strings.ToLower(base.state.Annotations[shared.AnnotationAccept]))
	memory.Spent = slices.DeleteFunc(given, func(token string) bool { return slices.Contains(memory.Accepted, token) })
	return memory
}
