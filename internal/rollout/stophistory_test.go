package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/rollout"
)

func TestAStopIsEnteredOnceAndOutlivesItsPolicy(t *testing.T) {
	created := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	stop := &v1alpha1.RolloutPolicy{ObjectMeta: metav1.ObjectMeta{
		Name: "prod", UID: "a", Generation: 1, CreationTimestamp: metav1.NewTime(created), Labels: map[string]string{v1alpha1.LabelStop: "true"},
	}}
	stop.Spec.Paused, stop.Spec.Selector.MatchLabels = true, map[string]string{"env": "prod"}
	onlyPaused := &v1alpha1.RolloutPolicy{Spec: v1alpha1.RolloutPolicySpec{Paused: true}}

	var book history.Book
	for minute, policies := range [][]*v1alpha1.RolloutPolicy{{onlyPaused}, {onlyPaused, stop}, {stop}, {}, {}} {
		stored, err := history.ParseBook(rollout.EnterStops(book, policies, created.Add(time.Duration(minute)*time.Minute)).Data())
		if err != nil {
			t.Fatal(err)
		}
		book = stored
	}

	var got []string
	for _, e := range book.Entries {
		got = append(got, fmt.Sprint(e.Time, " ", e.Outcome, " ", e.Message))
	}
	want := []string{
		"2027-01-04T09:00:00.000Z Started rolloutpolicy/prod, for objects with env=prod",
		"2027-01-04T09:03:00.000Z Lifted rolloutpolicy/prod, for objects with env=prod",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
