package rollout_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/rollout"
)

func eventReasons(stored, next status) string {
	var reasons []string
	for _, e := range rollout.Events(stored, next) {
		reasons = append(reasons, e.Reason)
	}
	return strings.Join(reasons, " ")
}

func TestStatusAndEventsFollowARollOut(t *testing.T) {
	type shown struct {
		State            v1alpha1.State
		Progress         string
		Rolling, Waiting int64
		Events           string
	}
	steps := []struct {
		name    string
		later   time.Duration
		members members
		want    shown
	}{
		{
			name:    "before the edit",
			members: members{pool("canary"), pool("prod")},
			want:    shown{State: v1alpha1.Idle},
		},
		{
			name:    "prod's edit arrives first",
			members: members{pool("canary"), prod},
			want:    shown{State: v1alpha1.AwaitingApproval, Progress: "path 0/1 in prod", Waiting: 1, Events: "AwaitingApproval"},
		},
		{
			name:    "the canary rolls",
			members: members{pool("canary", rolling("x", 1)), prod},
			want:    shown{State: v1alpha1.Rolling, Progress: "path 0/2 in canary", Rolling: 1, Waiting: 1, Events: "StageStarted"},
		},
		{
			name:    "the canary fails",
			members: members{pool("canary", hasValue("x", shared.ValueFailed), failedInJournal), prod},
			want:    shown{State: v1alpha1.Halted, Progress: "path 0/2 in canary", Waiting: 2, Events: "ChangeHalted"},
		},
		{
			name:    "the canary retries",
			members: members{pool("canary", requestsX, failedInJournal), prod},
			want:    shown{State: v1alpha1.Halted, Progress: "path 0/2 in canary", Rolling: 1, Waiting: 1},
		},
		{
			name:    "the canary succeeds",
			members: members{pool("canary", hasRun("x", 0)), prod},
			want:    shown{State: v1alpha1.Halted, Progress: "path 1/2 in canary", Waiting: 1},
		},
		{
			name:    "prod rolls, an hour later",
			later:   time.Hour,
			members: members{pool("canary", hasRun("x", 0)), pool("prod", rolling("x", 1))},
			want:    shown{State: v1alpha1.Rolling, Progress: "path 1/2 in prod", Rolling: 1, Events: "StageStarted HaltEnded"},
		},
		{
			name:    "prod succeeds",
			later:   time.Hour,
			members: members{pool("canary", hasRun("x", 0)), pool("prod", hasRun("x", 0))},
			want:    shown{State: v1alpha1.Idle, Events: "ChangeComplete"},
		},
	}

	var stored status
	for _, step := range steps {
		at := now.Add(step.later)
		statusAfter := func(stored status) status {
			policies := []*rollout.Policy{rollout.Compile(policy("p", canaryThenProd(), stored))}
			return rollout.Decide(policies, step.members, rollout.Moment{Now: at, Poll: poll, Sighting: rollout.AssumeWatched(at)}).Statuses["p"]
		}
		next := statusAfter(stored)
		got := shown{State: next.State, Progress: next.Progress, Rolling: next.Rolling, Waiting: next.Waiting, Events: eventReasons(stored, next)}
		if diff := cmp.Diff(step.want, got); diff != "" {
			t.Errorf("%s: the status differs (-want +got):\n%s", step.name, diff)
		}
		if diff := cmp.Diff(next, statusAfter(next)); diff != "" {
			t.Errorf("%s: a second round would write again:\n%s", step.name, diff)
		}
		stored = next
	}
}

func TestAnInvalidPolicySaysSoUntilCorrected(t *testing.T) {
	invalid := nextStatus(budgets(budget{Rolls: "some"}), status{}, members{pool("a")})
	if invalid.State != v1alpha1.Invalid || len(invalid.Conditions) != 2 {
		t.Errorf("got %+v, want the state Invalid with the conditions Ready and Stalled", invalid)
	}
	events := rollout.Events(status{}, invalid)
	if len(events) != 1 || !strings.Contains(events[0].Message, "spec.budgets[0]") {
		t.Errorf("got events %v, want one that names the budget", events)
	}

	corrected := nextStatus(spec{}, invalid, members{pool("a")})
	onlyReady := len(corrected.Conditions) == 1 && corrected.Conditions[0].Status == "True"
	if corrected.State != v1alpha1.Idle || !onlyReady {
		t.Errorf("got %+v, want the state Idle with only the condition Ready", corrected)
	}
}

func TestAPolicyThatWorksHasNoWarning(t *testing.T) {
	s := nextStatus(canaryThenProd(approved("prod", "x")), status{}, members{pool("canary"), pool("prod", hasRun("x", 0))})
	if events := rollout.Events(status{}, s); len(s.Warnings) > 0 || len(events) > 0 {
		t.Errorf("got warnings %q and events %v, want none", s.Warnings, events)
	}
}

func TestAMistakeGetsOneWarningAndOneEvent(t *testing.T) {
	canary, prodWithX := pool("canary"), pool("prod", hasRun("x", 0))
	cases := map[string]struct {
		spec    spec
		members members
		// want is a part of the warning.
		want string
	}{
		"ThePolicyHasNoMember": {
			spec: canaryThenProd(),
			want: "The policy has no member",
		},
		"AStageHasNoMember": {
			spec:    canaryThenProd(),
			members: members{prodWithX},
			want:    "Stage canary has no member",
		},
		"TheSelectorMatchesInAnUnlistedNamespace": {
			spec:    canaryThenProd(),
			members: members{pool("a", inNamespace("other")), canary, prodWithX},
			want:    "spec.namespaces does not list",
		},
		"AnApprovalNamesAnUnknownStage": {
			spec:    canaryThenProd(approved("qa", "x")),
			members: members{canary, prodWithX},
			want:    `there is no stage "qa"`,
		},
		"AnApprovalNamesAnUnknownChangeID": {
			spec:    canaryThenProd(approved("prod", "y")),
			members: members{canary, prodWithX},
			want:    `no member of stage prod has change "y"`,
		},
		"AnApprovalSkipsALaterStage": {
			spec:    canaryThenProd(approved("prod", "x", "prod")),
			members: members{canary, prodWithX},
			want:    `cannot skip "prod"`,
		},
		"APausedMemberHoldsASlot": {
			members: members{pool("a", rolling("x", 1), paused)},
			want:    "NodePool a is paused",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := nextStatus(tc.spec, status{}, tc.members)
			if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], tc.want) {
				t.Errorf("got warnings %q, want one that says %q", s.Warnings, tc.want)
			}
			if got := eventReasons(status{}, s); got != "CheckPolicy" {
				t.Errorf("got events %q, want CheckPolicy", got)
			}
			if got := eventReasons(s, s); got != "" {
				t.Errorf("got events %q for a warning that was already stored, want none", got)
			}
		})
	}
}

func TestStatusStaysBounded(t *testing.T) {
	const poolCount = 2000
	var allRequesting, allRolling, allDone members
	for i := range poolCount {
		name, id := fmt.Sprint("pool", i), fmt.Sprint("change", i)
		allRequesting = append(allRequesting, pool(name, requests(id, 1)))
		allRolling = append(allRolling, pool(name, rolling(id, 1)))
		allDone = append(allDone, pool(name, hasRun(id, 0)))
	}
	var uselessApprovals spec
	for i := range 500 {
		approved("none", fmt.Sprint("change", i))(&uselessApprovals)
	}

	whileRequesting := nextStatus(uselessApprovals, status{}, allRequesting)
	// So many pools can roll at once only if they began before the policy existed.
	whileRolling := nextStatus(uselessApprovals, whileRequesting, allRolling)
	whenDone := nextStatus(uselessApprovals, whileRolling, allDone)

	for what, count := range map[string]struct{ got, want int }{
		"granted slots":           {len(whileRequesting.Slots), rollout.MaxSlots},
		"listed changes":          {len(whileRequesting.Changes), 50},
		"omitted changes":         {int(whileRequesting.OmittedChanges), poolCount - 50},
		"warnings":                {len(whileRequesting.Warnings), 21},
		"listed running slots":    {len(whileRolling.Slots), 2 * rollout.MaxSlots},
		"rolling members":         {int(whileRolling.Rolling), poolCount},
		"listed complete changes": {len(whenDone.Changes), 5},
	} {
		if count.got != count.want {
			t.Errorf("got %d %s, want %d", count.got, what, count.want)
		}
	}
	text, err := json.Marshal(whileRolling)
	if err != nil {
		t.Fatal(err)
	}
	if len(text) > 128*1024 {
		t.Errorf("got a status of %d bytes, want at most 128 KiB", len(text))
	}
}
