package steer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
)

func TestOnlyOrdersThatARollWouldObeyAreGiven(t *testing.T) {
	for name, tc := range map[string]struct {
		status string
		want   []string
	}{
		"NoRoll":           {status: `{}`},
		"Running":          {status: `{roll: {state: Running}}`, want: []string{"cancel", "rollback"}},
		"Soaking":          {status: `{roll: {state: Soaking}}`, want: []string{"cancel", "rollback", "complete"}},
		"RegressedInSoak":  {status: `{roll: {state: Soaking}, workloads: {health: {state: Regressed}}}`, want: []string{"cancel", "rollback"}},
		"Cancelled":        {status: `{roll: {state: Cancelled}}`, want: []string{"resume", "rollback"}},
		"DeletingOldNodes": {status: `{roll: {state: Running}, operation: {progress: DELETING_BLUE_POOL}}`},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &v1beta2.NodePool{}
			if err := yaml.UnmarshalStrict([]byte(`{spec: {managementPolicies: ["*"]}, status: `+tc.status+`}`), pool); err != nil {
				t.Fatal(err)
			}
			var given []string
			for _, order := range steer.Orders {
				if order.Check(pool) == nil {
					given = append(given, order.Verb)
				}
			}
			if !slices.Equal(given, tc.want) {
				t.Errorf("got %q, want %q", given, tc.want)
			}
		})
	}
}

// replaced returns a pool whose replacement is on a course, and has the ID drain-2 in its journal.
func replaced(t *testing.T, course replace.Course, manifest string) *v1beta2.NodePool {
	t.Helper()
	pool := &v1beta2.NodePool{}
	for _, text := range []string{`{metadata: {name: web, uid: uid}, spec: {managementPolicies: ["*"]}}`, manifest} {
		if err := yaml.UnmarshalStrict([]byte(text), pool); err != nil {
			t.Fatal(err)
		}
	}
	j := journal.Journal{Drain: &journal.Drain{ID: "drain-2", Course: course}}
	meta.AddAnnotations(pool, journal.Records{}.With("uid", journal.Records{shared.AnnotationJournal: j.String()}))
	return pool
}

func atStep(step, id string) string {
	return fmt.Sprintf(`status: {replacement: {step: %s, drainedBy: Provider, id: %q}}`, step, id)
}

func TestOnlyOrdersThatAReplacementWouldObeyAreGiven(t *testing.T) {
	for name, tc := range map[string]struct {
		course   replace.Course
		manifest string
		// byName are the orders that are given to the object by name, and toAll those that --all gives it.
		byName, toAll string
		refusal       string
	}{
		"Draining":      {replace.AsSpecified, atStep("Draining", "drain-2"), "cancel resume rollback", "cancel rollback", "only a blue-green roll"},
		"Cancelled":     {replace.Cancelled, atStep("Cancelled", "drain-2"), "resume rollback", "resume rollback", "cancelled already"},
		"StatusLags":    {replace.Cancelled, atStep("Draining", "drain-1"), "resume rollback", "resume rollback", "cancelled already"},
		"GoingBack":     {replace.Undone, atStep("DrainingSuccessor", "drain-2"), "cancel resume", "cancel resume", "being rolled back already"},
		"SuccessorGoes": {replace.Undone, atStep("DeletingSuccessor", "drain-2"), "resume", "resume", "successor is already being deleted"},
		"RolledBack":    {replace.Undone, atStep("RolledBack", "drain-2"), "resume", "resume", "has been rolled back"},
		"OldPoolGoes":   {replace.AsSpecified, atStep("DeletingPredecessor", ""), "", "", "old pool is already being deleted"},
		"NoSuccessor":   {replace.AsSpecified, atStep("CreatingSuccessor", ""), "", "", "no successor yet"},
		"DrainedByGKE":  {replace.AsSpecified, `status: {replacement: {step: WaitingForBudget, drainedBy: GKE}}`, "", "", "GKE drains"},
		"Deleted":       {replace.AsSpecified, "metadata: {deletionTimestamp: '2027-01-04T09:00:00Z'}\n" + atStep("Draining", "drain-2"), "", "", "being deleted"},
		"Paused":        {replace.AsSpecified, "metadata: {annotations: {crossplane.io/paused: 'true'}}\n" + atStep("Draining", "drain-2"), "", "cancel rollback", "paused"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := replaced(t, tc.course, tc.manifest)
			var byName, toAll []string
			var refusals error
			for _, order := range steer.Orders {
				err := order.Check(pool)
				refusals = errors.Join(refusals, err)
				if err == nil {
					byName = append(byName, order.Verb)
				}
				if order.Concerns(pool) {
					toAll = append(toAll, order.Verb)
				}
			}
			if strings.Join(byName, " ") != tc.byName || strings.Join(toAll, " ") != tc.toAll || !strings.Contains(refusals.Error(), tc.refusal) {
				t.Errorf("got %q by name and %q with --all, and the refusals:\n%v", byName, toAll, refusals)
			}
		})
	}
}

func TestAResumeNamesTheNewestIDOfAReplacement(t *testing.T) {
	const cancel, resume = "metadata: {annotations: {provider-gke/cancel: drain-2}}\n", 1
	obeyed := replaced(t, replace.Cancelled, cancel+atStep("Draining", "drain-2"))
	j := journal.Journal{Drain: &journal.Drain{ID: "drain-3", Course: replace.Cancelled}}
	meta.AddAnnotations(obeyed, journal.Records{}.With("uid", journal.Records{shared.AnnotationJournal: j.String()}))

	for name, tc := range map[string]struct {
		// reads are the answers to one read after another. The last stays.
		reads []*v1beta2.NodePool
		want  string
	}{
		"AfterAnEarlierCancelIsObeyed": {append(slices.Repeat([]*v1beta2.NodePool{replaced(t, replace.AsSpecified, cancel+atStep("Draining", "drain-2"))}, 2), obeyed), "drain-3"},
		"InPlaceOfAnIgnoredCancel":     {[]*v1beta2.NodePool{replaced(t, replace.Cancelled, cancel+atStep("Cancelled", "drain-2"))}, "drain-2"},
	} {
		t.Run(name, func(t *testing.T) {
			reads := tc.reads
			var annotations map[string]string
			c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithInterceptorFuncs(interceptor.Funcs{
				Get: func(_ context.Context, _ client.WithWatch, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
					reads[0].DeepCopyInto(into.(*v1beta2.NodePool))
					reads = reads[min(1, len(reads)-1):]
					return nil
				},
				Patch: func(_ context.Context, _ client.WithWatch, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
					annotations = o.GetAnnotations()
					return nil
				},
			}).Build()
			_, err := steer.Orders[resume].Give(t.Context(), c, reads[0])
			if err != nil || annotations[shared.AnnotationResume] != tc.want || annotations[shared.AnnotationCancel] != "" {
				t.Errorf("got %v and %v, want only a resume of %s", annotations, err, tc.want)
			}
		})
	}
}
