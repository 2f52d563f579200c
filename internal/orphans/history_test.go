package orphans

import (
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
)

func TestTheSweepsRetriesAreEnteredOnce(t *testing.T) {
	for _, tc := range []struct {
		last, next shared.HistoryOutcome
		want       bool
	}{
		{shared.OutcomeRequested, shared.OutcomeRequested, true},
		{shared.OutcomeRefused, shared.OutcomeRequested, true},
		{shared.OutcomeRefused, shared.OutcomeRefused, true},
		{shared.OutcomeRequested, shared.OutcomeStarted, false},
		{shared.OutcomeRefused, shared.OutcomeStarted, false},
		{shared.OutcomeStarted, shared.OutcomeRequested, false},
	} {
		entries := []history.Entry{{Pool: "web", Outcome: tc.last}, {Pool: "another", Outcome: tc.next}}
		if got := isAnotherTry(entries, history.Entry{Pool: "web", Outcome: tc.next}); got != tc.want {
			t.Errorf("%s after %s: got %t, want %t", tc.next, tc.last, got, tc.want)
		}
	}
}
