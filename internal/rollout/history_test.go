package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

func TestAPolicyTellsOfEachThingOnce(t *testing.T) {
	s := haltedStory(t)
	s.resume()
	s.set("canary1", requestsX)
	s.wait(poll)

	s.store.policy.Spec.Approved = []v1alpha1.Approval{{Stage: "prod", Change: "x"}}
	s.wait(poll)
	s.store.policy.Spec.Paused = true
	s.wait(poll)
	s.restartAfter(time.Hour)
	s.store.policy.Spec.Paused = false
	s.wait(poll)
	for _, name := range []string{"canary1", "canary2", "prod"} {
		s.set(name, s.done("x"))
	}
	s.wait(5 * poll)

	var got []string
	for _, e := range s.status().History {
		got = append(got, fmt.Sprint(e.Action, " ", e.Outcome))
	}
	want := []string{"Rollout Halted", "Rollout Lifted", "Rollout Started", "Approve Succeeded", "Pause Started", "Pause Lifted", "Rollout Succeeded"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
