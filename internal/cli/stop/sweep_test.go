package stop_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/roll"
)

// inPhase returns the journal of a roll whose operation is op-1.
func inPhase(phase roll.Phase) journal.Journal {
	j := journal.Journal{Roll: &journal.Roll{Phase: phase, Operation: "op-1", Fields: []string{"version"}}}
	if phase.IsRunning() {
		j.Write = &journal.Write{Operation: "op-1"}
	}
	return j
}

var (
	starting = journal.Journal{Write: &journal.Write{Roll: &journal.Roll{Phase: roll.Rolling, Fields: []string{"version"}}}}
	writing  = journal.Journal{Write: &journal.Write{Operation: "op-2"}}
)

// pool returns a NodePool that has a journal, and whatever else a manifest gives it.
func pool(t *testing.T, j journal.Journal, manifest string) shared.Managed {
	t.Helper()
	p := &v1beta2.NodePool{}
	must(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: web}, spec: {managementPolicies: ["*"], deletionPolicy: Delete}}`), p))
	must(t, yaml.UnmarshalStrict([]byte(manifest), p))
	p.UID = types.UID("uid")
	annotations := journal.Records{}.With("uid", journal.Records{shared.AnnotationJournal: j.String()})
	maps.Copy(annotations, p.Annotations)
	p.Annotations = annotations
	return p
}

// sweeper lists one answer after another, and then the last for ever. It gives each patch to onPatch.
func sweeper(onPatch func(client.Object) error, answers ...shared.Managed) stop.Sweeper {
	c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithInterceptorFuncs(interceptor.Funcs{
		Patch: func(_ context.Context, _ client.WithWatch, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
			return onPatch(o)
		},
	}).Build()
	list := func(context.Context) ([]shared.Managed, error) {
		answer := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		if answer == nil {
			return nil, errors.New("the API server is away")
		}
		return []shared.Managed{answer.DeepCopyObject().(shared.Managed)}, nil
	}
	return stop.Sweeper{Client: c, List: list, Policy: "stop"}
}

func TestWhatOneSweepDoesToEachKindOfWork(t *testing.T) {
	refused := inPhase(roll.Cancelling)
	refused.Calls = map[string]journal.CallHistory{"cancel": {Result: journal.Refused, Error: "denied"}}
	for name, tc := range map[string]struct {
		journal  journal.Journal
		manifest string
		cancels  bool
		outcome  stop.Outcome
		detail   string
	}{
		"Running":          {journal: inPhase(roll.Rolling), manifest: `status: {operation: {name: op-1}}`, cancels: true, outcome: stop.Unstopped},
		"Retrying":         {journal: inPhase(roll.Failed), cancels: true, outcome: stop.Unstopped},
		"OlderCancel":      {journal: inPhase(roll.Rolling), manifest: `metadata: {annotations: {provider-gke/cancel: op-0}}`, cancels: true, outcome: stop.Unstopped},
		"NotYetObeyed":     {journal: inPhase(roll.Rolling), manifest: `metadata: {annotations: {provider-gke/cancel: op-1}}`, outcome: stop.Unstopped, detail: "yet to obey"},
		"Starting":         {journal: starting, outcome: stop.Unstopped, detail: "is starting"},
		"CancelRefused":    {journal: refused, outcome: stop.Unstopped, detail: "denied"},
		"Cancelling":       {journal: inPhase(roll.Cancelling), outcome: stop.Stopped},
		"Exhausted":        {journal: inPhase(roll.Exhausted), outcome: stop.Stopped},
		"RollingBack":      {journal: inPhase(roll.RollingBack), outcome: stop.Spared},
		"RollbackRetrying": {journal: inPhase(roll.RollbackFailed), outcome: stop.Spared},
		"Reverting":        {journal: inPhase(roll.Reverting), outcome: stop.Spared},
		"RollbackOrdered":  {journal: inPhase(roll.Cancelling), manifest: `metadata: {annotations: {provider-gke/rollback: op-1}}`, outcome: stop.Spared},
		"Paused":           {journal: inPhase(roll.Rolling), manifest: `metadata: {annotations: {crossplane.io/paused: "true"}}`, outcome: stop.Unstoppable, detail: "is paused"},
		"Observed":         {journal: inPhase(roll.Rolling), manifest: `spec: {managementPolicies: [Observe]}`, outcome: stop.Unstoppable, detail: "lack Update"},
		"DeletingBlue":     {journal: inPhase(roll.Rolling), manifest: `status: {operation: {name: op-1, progress: DELETING_BLUE_POOL}}`, outcome: stop.Unstoppable, detail: "last phase"},
		"Resize":           {journal: writing, manifest: `status: {operation: {name: op-2, type: SET_NODE_POOL_SIZE}}`, outcome: stop.Unstoppable, detail: "a resize ("},
		"Replacement":      {journal: writing, manifest: `status: {operation: {name: op-2}, replacement: {step: DeletingPredecessor}}`, outcome: stop.Unstoppable, detail: "DeletingPredecessor of a replacement"},
		"AutoUpgrade":      {manifest: `status: {operation: {name: op-3, type: UPGRADE_MASTER}}`, outcome: stop.Unstoppable, detail: "a control-plane upgrade that GKE or someone else started"},
	} {
		t.Run(name, func(t *testing.T) {
			cancelled := false
			s := sweeper(func(o client.Object) error {
				cancelled = o.GetAnnotations()[shared.AnnotationCancel] == "op-1"
				return nil
			}, pool(t, tc.journal, tc.manifest))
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

func TestAnOperationIsListedOnceHoweverManyWaitForIt(t *testing.T) {
	const shows = `status: {operation: {name: op-2}}`
	owner := pool(t, writing, shows)
	if work := stop.Assess([]shared.Managed{pool(t, journal.Journal{}, shows), owner}, ""); len(work) != 1 || work[0].Object != owner {
		t.Errorf("got %+v", work)
	}
}

func TestSweepsCatchARollThatStartsInTheRace(t *testing.T) {
	idle, straggler := pool(t, journal.Journal{}, ""), pool(t, journal.Journal{}, `status: {drift: {fields: [{path: version}]}}`)
	thenRolls := []shared.Managed{pool(t, inPhase(roll.Rolling), ""), pool(t, inPhase(roll.Cancelling), "")}
	for name, first := range map[string][]shared.Managed{
		"AfterOneQuietSweep":     {idle, idle},
		"WhileGKEAnswers":        slices.Repeat([]shared.Managed{pool(t, starting, "")}, 20),
		"BeforeItKnowsThePolicy": {straggler, straggler, straggler},
		"DuringAnOutage":         {idle, idle, nil, idle},
	} {
		t.Run(name, func(t *testing.T) {
			patches := 0
			s := sweeper(func(client.Object) error { patches++; return nil }, slices.Concat(first, thenRolls)...)
			s.Timeout = time.Minute
			result, err := s.Run(t.Context(), stop.Prefetch(t.Context(), s.List, 0))
			if err != nil || patches != 1 || len(result.Work) != 1 || result.Work[0].Outcome != stop.Stopped {
				t.Errorf("got %d patches, %+v and %v", patches, result, err)
			}
		})
	}
}

func TestWhichRollsAreLeftToThePolicy(t *testing.T) {
	for name, tc := range map[string]struct {
		phase        roll.Phase
		leftToPolicy time.Duration
		wantPatches  int
	}{
		"ARunningRoll":                {roll.Rolling, time.Hour, 0},
		"UntilThePatienceHasRunOut":   {roll.Rolling, 0, 1},
		"NotOneThatWouldBeTriedAgain": {roll.Failed, time.Hour, 1},
	} {
		patches := 0
		s := sweeper(func(client.Object) error { patches++; return nil }, pool(t, inPhase(tc.phase), ""), pool(t, inPhase(roll.Cancelled), ""))
		s.Timeout, s.LeftToPolicy = time.Minute, tc.leftToPolicy
		if _, err := s.Run(t.Context(), s.List); err != nil || patches != tc.wantPatches {
			t.Errorf("%s: got %d patches and %v, want %d", name, patches, err, tc.wantPatches)
		}
	}
}

func TestAForbiddenCancelIsReportedWithoutAWait(t *testing.T) {
	patches := 0
	s := sweeper(func(client.Object) error { patches++; return errForbidden }, pool(t, inPhase(roll.Rolling), ""))
	s.Timeout = 10 * time.Second
	result, err := s.Run(t.Context(), s.List)
	if err != nil || patches != 3 || result.Work[0].Outcome != stop.Unstopped || !strings.Contains(result.Work[0].Detail, "no such right") {
		t.Errorf("got %d patches, %+v and %v", patches, result, err)
	}
}

func TestWhichRollsStayHaltedAfterALift(t *testing.T) {
	for name, tc := range map[string]struct {
		phase    roll.Phase
		manifest string
		want     bool
	}{
		"Cancelled":       {phase: roll.Cancelled, want: true},
		"BeingCancelled":  {phase: roll.Cancelling, manifest: `metadata: {annotations: {provider-gke/cancel: op-1}}`, want: true},
		"Resumed":         {phase: roll.Cancelled, manifest: `metadata: {annotations: {provider-gke/resume: op-1}}`},
		"ResumedTooEarly": {phase: roll.Cancelled, manifest: `{metadata: {annotations: {provider-gke/resume: op-1}}, status: {findings: [{reason: RollHalted}]}}`, want: true},
		"RollingBack":     {phase: roll.RollingBack},
	} {
		if got := stop.StaysHalted(pool(t, inPhase(tc.phase), tc.manifest)); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
