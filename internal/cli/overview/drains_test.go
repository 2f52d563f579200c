package overview_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/overview"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
)

func TestDrainsShowTheirProgressAndWhatTheyWaitFor(t *testing.T) {
	var objects []shared.Managed
	for name, tc := range map[string]struct {
		course   replace.Course
		manifest string
	}{
		"a": {replace.AsSpecified, `status: {replacement: {step: Draining, podsLeft: 12, waitingFor: PodDisruptionBudget shop/ledger}}`},
		"b": {replace.Cancelled, `status: {replacement: {step: Cancelled}}`},
		"c": {replace.Undone, `status: {replacement: {step: DrainingSuccessor, podsLeft: 1}}`},
		"d": {replace.Undone, `status: {replacement: {step: RolledBack}}`},
		"e": {replace.AsSpecified, `{metadata: {deletionTimestamp: "2027-01-04T09:00:00Z"}, status: {conditions: [{type: Ready, message: Waiting for pod shop/x}]}}`},
	} {
		pool := &clusterscoped.NodePool{}
		if err := yaml.UnmarshalStrict([]byte(tc.manifest), pool); err != nil {
			t.Fatal(err)
		}
		j := journal.Journal{Drain: &journal.Drain{ID: "drain-1", Course: tc.course, Fields: []string{"version"}, Pool: name, Progress: drain.Progress{PodsLeft: new(3)}}}
		pool.Name, pool.UID, pool.Annotations = name, "uid", journal.Records{}.With("uid", journal.Records{shared.AnnotationJournal: j.String()})
		objects = append(objects, pool)
	}

	want := `CLUSTER   NAME         READY      SYNCED   NODES   DRIFT   ROLL                     PROGRESS
-         nodepool/a   -          -        -       -       Replacing                Draining (12 pods left)
-         nodepool/b   -          -        -       -       Replacing (halted)       Cancelled
-         nodepool/c   -          -        -       -       Replacing (going back)   DrainingSuccessor (1 pod left)
-         nodepool/d   -          -        -       -       Replacing (halted)       RolledBack
-         nodepool/e   Deleting   -        -       -       -                        Draining (3 pods left)

Draining: nodepool/a
  Waiting for PodDisruptionBudget shop/ledger

Draining: nodepool/e
  Waiting for pod shop/x

Halted: nodepool/b
  The replacement for version has stopped part-way, and both pools are billed.
  To go on: kubectl gke-pools roll resume nodepool/b
  To go back: kubectl gke-pools roll rollback nodepool/b

Halted: nodepool/d
  The replacement for version has been rolled back. To give it up, revert the edit.
  To go on: kubectl gke-pools roll resume nodepool/d
`
	if diff := cmp.Diff(want, overview.Table(objects, overview.Narrow)+overview.Drains(objects)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
