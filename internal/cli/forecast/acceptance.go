package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

// maxAcceptances bounds how often a cluster is run again. It is more than the number of holds
// that can follow one another.
const maxAcceptances = 8

// forecastOnceAccepted sets Object.OnceAccepted. It runs a cluster again as if a person had added
// the token of each hold to the manifests. objects have their results already, and initial are
// the same objects, in the same order, as they were before their first pass.
func (f *forecaster) forecastOnceAccepted(ctx context.Context, cluster gke.ClusterName, objects, initial []*trackedObject) {
	var finished []*trackedObject
	for range maxAcceptances {
		acceptedMore := assumeTokens(objects, initial)
		if !acceptedMore {
			break
		}
		finished = f.dryRunTogether(ctx, cluster, initial)
		// Overruling one hold can uncover the next. Its token is reported too, so that a person
		// can accept both in one commit.
		for i, accepted := range finished {
			if accepted != nil && !objects[i].outsideEdit {
				objects[i].result.addOverrulableHolds(accepted.result.Holds)
			}
		}
	}

	for i, accepted := range finished {
		o := objects[i]
		if accepted == nil || accepted.result.Err != nil || o.outsideEdit {
			continue
		}
		// An object with no token of its own may still be waiting for an object that has one.
		if len(o.result.Tokens()) > 0 || !sameOutcome(o.result, accepted.result) {
			o.result.OnceAccepted = accepted.result
		}
	}
}

// assumeTokens adds the tokens in each object's result to the accept annotation of its
// counterpart in initial. It reports whether any token was new.
func assumeTokens(objects, initial []*trackedObject) bool {
	added := false
	for i, o := range objects {
		if o.outsideEdit {
			continue
		}
		for _, token := range o.result.Tokens() {
			if slices.Contains(initial[i].assumedTokens, token) {
				continue
			}
			initial[i].assumedTokens = append(initial[i].assumedTokens, token)
			initial[i].state.Annotations[shared.AnnotationAccept] += "," + token
			added = true
		}
	}
	return added
}

// addOverrulableHolds blocks the object with each hold whose token it does not list yet.
func (o *Object) addOverrulableHolds(holds []Hold) {
	for _, hold := range holds {
		if hold.Accept != "" && !slices.Contains(o.Tokens(), hold.Accept) {
			o.Action = Blocked
			o.Holds = append(o.Holds, hold)
			o.Blockers = append(o.Blockers, hold.Message)
		}
	}
}
