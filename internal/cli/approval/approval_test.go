package approval_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/kube"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// withPolicy returns a control plane with the policy web, and a function that reads its spec.
func withPolicy(t *testing.T, spec, status string) (client.Client, func() fleet.RolloutPolicySpec) {
	t.Helper()
	const stages = `stages: [{name: canary}, {name: staging}, {name: prod, approval: always}]`
	p := decode[*fleet.RolloutPolicy](t, `{metadata: {name: web}, spec: {`+stages+`, `+spec+`}, status: {`+status+`}}`)
	c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(p).Build()
	return c, func() fleet.RolloutPolicySpec {
		stored := &fleet.RolloutPolicy{}
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(p), stored); err != nil {
			t.Fatal(err)
		}
		return stored.Spec
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
}

func TestApprovals(t *testing.T) {
	const (
		awaits  = `state: AwaitingApproval, stage: prod`
		oneCall = `changes: [{id: a, sameCall: [b], ` + awaits + `}, {id: b, sameCall: [a], ` + awaits + `}]`
		both    = `[{stage: prod, change: a}, {stage: prod, change: b}]`
	)
	for name, tc := range map[string]struct {
		spec, status, give string
		want, err          string
		warnings           []string
	}{
		"TheOneCallThatWaits": {status: oneCall, give: `{stage: Prod}`, want: both},
		"TheCallOfANamedID":   {status: oneCall, give: `{stage: prod, change: a}`, want: both},
		"TheRestOfACall":      {spec: `approved: [{stage: prod, change: a}]`, status: oneCall, give: `{stage: prod}`, want: both},
		"TwoCalls":            {status: `changes: [{id: a, ` + awaits + `}, {id: b, ` + awaits + `}]`, give: `{stage: prod}`, err: "2 changes await approval"},
		"SkipOfItself":        {status: oneCall, give: `{stage: staging, skip: [staging]}`, err: "the stages before staging are canary"},
		"SkipOfALaterStage":   {status: oneCall, give: `{stage: canary, skip: [prod]}`, err: "no stage comes before canary"},
		"SkipJoinsTheItem": {
			spec: `approved: [{stage: prod, change: A, skip: [canary]}]`, status: `changes: [{id: a, needsSkip: [staging], ` + awaits + `}]`,
			give: `{stage: prod, skip: [Staging, staging]}`, want: `[{stage: prod, change: A, skip: [canary, staging]}]`,
			warnings: []string{"skips canary, staging outright"},
		},
		"NotEnough": {
			status: `changes: [{id: a, needsSkip: [canary], ` + awaits + `}]`, give: `{stage: prod}`, want: `[{stage: prod, change: a}]`,
			warnings: []string{"approve web prod a --skip canary"},
		},
		"WaivesAnUnprovenStage": {give: `{stage: staging, change: a}`, want: `[{stage: staging, change: a}]`, warnings: []string{"no such change", "waives canary"}},
		"AValueThatHasFailed": {
			spec: `resumed: [{change: a, haltedAt: "2027-01-04T09:00:00Z"}]`, status: `changes: [{id: a, ` + awaits + `}]`,
			give: `{stage: prod}`, want: `[{stage: prod, change: a}]`, warnings: []string{"has been halted"},
		},
		"WaivesNoStageThatSoaks": {
			status: `changes: [{id: a, state: Soaking}], proofs: [{change: a, stages: [{name: canary, state: Soaking}]}]`,
			give:   `{stage: staging, change: a}`, want: `[{stage: staging, change: a}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, stored := withPolicy(t, tc.spec, tc.status)
			r, err := approval.Give(t.Context(), c, "web", decode[fleet.Approval](t, tc.give))
			checkError(t, err, tc.err)
			if diff := cmp.Diff(decode[[]fleet.Approval](t, tc.want), stored().Approved); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			warnings := r.Warnings()
			if len(warnings) != len(tc.warnings) {
				t.Fatalf("got the warnings %q, want %q", warnings, tc.warnings)
			}
			for i, want := range tc.warnings {
				if !strings.Contains(warnings[i], want) {
					t.Errorf("%q lacks %q", warnings[i], want)
				}
			}
		})
	}
}

func TestTheYAMLOfAnApprovalReadsBack(t *testing.T) {
	want := fleet.Approval{Stage: "no", Change: "00000001", Skip: []string{"1", "canary"}}
	if diff := cmp.Diff([]fleet.Approval{want}, decode[[]fleet.Approval](t, approval.YAML(want))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestResumptions(t *testing.T) {
	const (
		a       = `{change: a, haltedAt: "2027-01-04T09:00:00Z"}`
		b       = `{change: b, haltedAt: "2027-01-04T09:00:00Z"}`
		aInCET  = `{change: A, haltedAt: "2027-01-04T10:00:00+01:00"}`
		olderA  = `{change: a, haltedAt: "2027-01-01T09:00:00Z"}`
		haltOfA = `{change: a, haltedAt: "2027-01-04T09:00:00Z", state: Halted}`
		haltOfB = `{change: b, haltedAt: "2027-01-04T09:00:00Z", state: Halted}`
		endedB  = `{change: b, haltedAt: "2027-01-04T09:00:00Z", state: Resumed}`
	)
	for name, tc := range map[string]struct {
		resumed, halts, change string
		want, err              string
		added                  bool
	}{
		"TheOneHalt":        {halts: haltOfA, want: `[` + a + `]`, added: true},
		"ANamedHalt":        {halts: haltOfA + `,` + haltOfB, change: " B", want: `[` + b + `]`, added: true},
		"TwoHalts":          {halts: haltOfA + `,` + haltOfB, err: "2 changes are halted"},
		"NoHalt":            {halts: endedB, err: "no change is halted"},
		"AnotherChange":     {halts: haltOfA, change: "b", err: "change b is not halted"},
		"Again":             {resumed: aInCET, halts: haltOfA, want: `[` + aInCET + `]`},
		"SpentItemsGo":      {resumed: olderA + `,` + b, halts: haltOfA, want: `[` + a + `]`, added: true},
		"AnItemInUseIsKept": {resumed: b, halts: haltOfA + `,` + endedB, want: `[` + b + `,` + a + `]`, added: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, stored := withPolicy(t, `resumed: [`+tc.resumed+`]`, `halts: [`+tc.halts+`]`)
			r, err := approval.Resume(t.Context(), c, "web", tc.change)
			checkError(t, err, tc.err)
			if diff := cmp.Diff(decode[[]fleet.Resumption](t, tc.want), stored().Resumed); diff != "" || r.Added != tc.added {
				t.Errorf("added is %t; -want +got:\n%s", r.Added, diff)
			}
		})
	}
}

func TestANameThatIsNoPolicyIsToldApart(t *testing.T) {
	c, _ := withPolicy(t, "", "")
	for _, name := range []string{"api", "nodepool/web"} {
		if _, err := approval.Resume(t.Context(), c, name, ""); !errors.Is(err, approval.ErrNoPolicy) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
