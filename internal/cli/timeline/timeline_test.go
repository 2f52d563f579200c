package timeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/timeline"
	"github.com/providergke/provider-gke/internal/history"
)

func TestHistoriesAreMergedByTime(t *testing.T) {
	merged := timeline.New(time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC))
	merged.Add(timeline.Source{Kind: "NodePool", Namespace: "shop", Name: "web"}, []history.Entry{
		{Number: 1, Time: "2027-01-03T09:00:00Z", Action: shared.ActionCreate, Outcome: shared.OutcomeSucceeded},
		{
			Number: 2, Time: "2027-01-04T10:00:00Z", Action: shared.ActionUpdate, Outcome: shared.OutcomeStarted, Pool: "web", Manager: "flux", Revision: "4f2a",
			Fields: []shared.HistoryField{{Path: "nodeCount", From: "1", To: "2"}}, Operation: "operation-1",
		},
		{Number: 3, Time: "2027-01-04T12:00:00Z", Action: shared.ActionDelete, Outcome: shared.OutcomeFailed, Pool: "web-1", Message: "no\tluck\x1b[2J"},
	})
	merged.Add(timeline.Source{Kind: "RolloutPolicy", Name: "all"}, []history.Entry{
		{Number: 21, Time: "2027-01-04T11:00:00Z", Action: shared.ActionStop, Outcome: shared.OutcomeStarted},
	})

	var out strings.Builder
	if err := merged.WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	want := `TIME                  OBJECT             WHAT            BY            DETAILS
2027-01-04T10:00:00Z  nodepool/shop/web  Update started  flux at 4f2a  nodeCount from 1 to 2; operation-1
2027-01-04T11:00:00Z  rolloutpolicy/all  Stop started    -             -
2027-01-04T12:00:00Z  nodepool/shop/web  Delete failed   -             pool web-1; no\tluck\x1b[2J

Older entries are only in the provider's log:
  rolloutpolicy/all, before 2027-01-04T11:00:00Z
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
