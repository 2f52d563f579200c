package stop_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
)

func onCourse(course replace.Course) journal.Journal {
	return journal.Journal{Drain: &journal.Drain{ID: "drain-1", Course: course, Fields: []string{"version"}, Pool: "web"}}
}

func atStep(step string) string {
	return "status: {replacement: {drainedBy: Provider, id: drain-1, step: " + step + "}}\n"
}

func annotated(pair string) string { return "metadata: {annotations: {" + pair + "}}\n" }

func TestWhatOneSweepDoesToEachKindOfDrain(t *testing.T) {
	const (
		deleted     = "metadata: {deletionTimestamp: '2027-01-04T09:00:00Z'}\n"
		seesTheStop = "status: {rollout: {policies: [stop]}}\n"
	)
	forward, over, deleting := onCourse(replace.AsSpecified), onCourse(replace.AsSpecified), onCourse(replace.AsSpecified)
	over.Drain.Progress = drain.Progress{IsOver: true}
	deleting.Write = &journal.Write{Method: fields.DeleteNodePool, Operation: "op-2"}
	creating := journal.Journal{Write: &journal.Write{Method: fields.CreateNodePool}}

	for name, tc := range map[string]struct {
		journal           journal.Journal
		manifest          string
		noPolicy, cancels bool
		outcome           stop.Outcome
		detail            string
	}{
		"Draining":            {journal: forward, manifest: atStep("Draining"), cancels: true, outcome: stop.Unstopped, detail: "the replacement for version"},
		"HeldByThePolicy":     {journal: forward, manifest: atStep("WaitingForBudget"), cancels: true, outcome: stop.Unstopped},
		"WithNoPolicy":        {journal: forward, manifest: atStep("Watching"), noPolicy: true, cancels: true, outcome: stop.Unstopped},
		"NotYetObeyed":        {journal: forward, manifest: atStep("Draining") + annotated("provider-gke/cancel: drain-1"), outcome: stop.Unstopped, detail: "yet to obey"},
		"Starting":            {journal: creating, manifest: "status: {replacement: {drainedBy: Provider, step: CreatingSuccessor}}", outcome: stop.Unstopped, detail: "is starting"},
		"Cancelled":           {journal: onCourse(replace.Cancelled), manifest: atStep("Cancelled"), outcome: stop.Stopped, detail: "is cancelled"},
		"AboutToResume":       {journal: onCourse(replace.Cancelled), manifest: atStep("Cancelled") + annotated("provider-gke/resume: drain-1"), outcome: stop.Unstopped},
		"Paused":              {journal: forward, manifest: atStep("Draining") + annotated("crossplane.io/paused: 'true'"), outcome: stop.Stopped, detail: "not cancelled"},
		"RollingBack":         {journal: onCourse(replace.Undone), manifest: atStep("DrainingSuccessor"), outcome: stop.Spared},
		"Reverted":            {journal: forward, manifest: atStep("DrainingSuccessor"), outcome: stop.Spared},
		"RollbackOrdered":     {journal: forward, manifest: atStep("Draining") + annotated("provider-gke/rollback: drain-1"), outcome: stop.Spared},
		"OldPoolGoes":         {journal: deleting, manifest: "status: {operation: {name: op-2}, replacement: {drainedBy: Provider, step: DeletingPredecessor}}", outcome: stop.Unstoppable},
		"DeletionUnaware":     {journal: forward, manifest: deleted, outcome: stop.Unstopped, detail: "until the provider sees"},
		"DeletionHeld":        {journal: forward, manifest: deleted + seesTheStop, outcome: stop.Stopped, detail: "once the stop is lifted"},
		"DeletionNoPolicy":    {journal: forward, manifest: deleted, noPolicy: true, outcome: stop.Unstoppable, detail: "pause the object"},
		"DeletionDrained":     {journal: over, manifest: deleted + seesTheStop, outcome: stop.Unstoppable, detail: "drain is over"},
		"DeletionInGKEsHands": {journal: deleting, manifest: deleted + "status: {operation: {name: op-2, type: DELETE_NODE_POOL}}", outcome: stop.Unstoppable, detail: "DELETE_NODE_POOL"},
	} {
		t.Run(name, func(t *testing.T) {
			cancelled := false
			s := sweeper(func(o client.Object) error {
				cancelled = o.GetAnnotations()[shared.AnnotationCancel] == "drain-1"
				return nil
			}, pool(t, tc.journal, tc.manifest))
			if tc.noPolicy {
				s.Policy = ""
			}
			result, err := s.Run(t.Context(), s.List)
			if err != nil || len(result.Work) != 1 {
				t.Fatalf("got %+v and %v", result, err)
			}
			if work := result.Work[0]; cancelled != tc.cancels || work.Outcome != tc.outcome || !strings.Contains(work.Detail, tc.detail) {
				t.Errorf("cancelled is %t, and the work is %s: %s", cancelled, work.Outcome, work.Detail)
			}
		})
	}
}

func TestWhichReplacementsStayHaltedAfterALift(t *testing.T) {
	for name, tc := range map[string]struct {
		course   replace.Course
		manifest string
		want     bool
	}{
		"Held":           {replace.AsSpecified, atStep("WaitingForBudget"), false},
		"BeingCancelled": {replace.AsSpecified, atStep("Draining") + annotated("provider-gke/cancel: drain-1"), true},
		"Cancelled":      {replace.Cancelled, atStep("Cancelled"), true},
		"RolledBack":     {replace.Undone, atStep("RolledBack"), true},
		"Resumed":        {replace.Cancelled, atStep("Cancelled") + annotated("provider-gke/resume: drain-1"), false},
	} {
		if got := stop.StaysHalted(pool(t, onCourse(tc.course), tc.manifest)); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
