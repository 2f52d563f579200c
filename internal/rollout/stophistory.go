package rollout

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
)

// EnterStops returns the book of stops with the start of each one that is new, and the end of each one that
// is no longer in force. It must be given every policy.
func EnterStops(book history.Book, policies []*v1alpha1.RolloutPolicy, now time.Time) history.Book {
	inForce := slices.DeleteFunc(slices.Clone(policies), func(p *v1alpha1.RolloutPolicy) bool { return !p.CancelsRolls() })
	standing := map[string]string{}
	for _, stop := range inForce {
		standing[string(stop.UID)] = describeStop(stop)
	}

	for _, uid := range slices.Sorted(maps.Keys(book.Standing)) {
		if _, stands := standing[uid]; !stands {
			book.Entries = history.Append(book.Entries, history.Entry{Action: shared.ActionStop, Outcome: shared.OutcomeLifted, Message: book.Standing[uid]}, now)
		}
	}
	for _, stop := range inForce {
		if _, isEntered := book.Standing[string(stop.UID)]; isEntered {
			continue
		}
		// The cancels that a stop causes may be entered before it is, and must still follow it in time.
		since := now
		if isAsCreated := stop.Generation == 1; isAsCreated {
			since = stop.CreationTimestamp.Time
		}
		author := history.AuthorOf(stop.ManagedFields, history.Revision(stop.Annotations, stop.Labels), history.InSpec("paused"))
		started := history.Entry{Action: shared.ActionStop, Outcome: shared.OutcomeStarted, Message: describeStop(stop)}
		book.Entries = history.Append(book.Entries, author.Sign(started), since)
	}
	book.Standing = standing
	return book
}

func describeStop(stop *v1alpha1.RolloutPolicy) string {
	scope := "all objects"
	if selector := stop.Spec.Selector; len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
		scope = "objects with " + metav1.FormatLabelSelector(&selector)
	}
	return "rolloutpolicy/" + stop.Name + ", for " + scope
}
