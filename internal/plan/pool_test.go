package plan_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

var (
	web   = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}.Pool("web")
	epoch = time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)
)

func doc(t testing.TB, text string) fields.Doc {
	t.Helper()
	d := fields.Doc{}
	if err := yaml.Unmarshal([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

// input returns a spec and, unless live is empty, a running pool with the sizes.
func input(t testing.TB, spec, live string, sizes ...int64) plan.Input {
	t.Helper()
	s := doc(t, spec)
	in := plan.Input{
		Object: object.Object{
			Table: fields.NodePool(), Spec: manifest.NewSpec(fields.NodePool(), s.Object("for"), s.Object("init")),
			Generation: 1, Policy: gate.Policy{Create: true, Update: true, Delete: true},
		},
		Snapshot: observe.Snapshot{
			Target: web, Sizes: map[gke.GroupName]gke.GroupSize{}, ClusterZones: 3, ControlPlane: &gke.ControlPlane{Version: "1.35.3-gke.1"},
		},
		Now: epoch, Retry: journal.RetryPolicy{Poll: time.Minute},
	}
	in.Deletion.CRD = object.CRDStays
	if live == "" {
		return in
	}
	text, err := json.Marshal(doc(t, live))
	if err != nil {
		t.Fatal(err)
	}
	pool := &gke.Pool{Name: "web", Status: "RUNNING", Etag: "first", JSON: text}
	for i, n := range sizes {
		group := gke.GroupName{Project: "p", Zone: fmt.Sprintf("us-central1-%c", 'a'+i), Name: "g"}
		pool.Groups, in.Sizes[group] = append(pool.Groups, group), gke.GroupSize{Target: n, Running: n}
	}
	in.BackingPools = []*gke.Pool{pool}
	return in
}

// clusterInput returns a Cluster's spec and its live cluster, in which no NodePool manages a pool.
func clusterInput(t testing.TB, forProvider, initProvider string, cluster *gke.Cluster) plan.Input {
	t.Helper()
	in := input(t, `{}`, "")
	in.Table, in.Spec = fields.Cluster(), manifest.NewSpec(fields.Cluster(), doc(t, forProvider), doc(t, initProvider))
	in.Snapshot = observe.Snapshot{Target: web.ClusterName, Cluster: cluster, ControlPlane: &cluster.ControlPlane, Managers: map[string][]object.Manager{}}
	return in
}

func decide(t testing.TB, in plan.Input) *plan.Plan {
	t.Helper()
	p, err := plan.For(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// next renders the plan's call, without its etag.
func next(p *plan.Plan) string {
	if p.Next.Step() == nil {
		return ""
	}
	body := p.Next.Step().Request.Body.Clone()
	delete(body, "etag")
	text, _ := json.Marshal(body)
	return string(p.Next.Step().Request.Method) + " " + string(text)
}

// begin notes the plan's call in its journal, as the engine does.
func begin(p *plan.Plan) journal.Journal {
	s := p.Next.Step()
	return p.Journal.Begin(journal.Write{Calls: s.Calls, Method: s.Request.Method, Fields: s.Fields, Generation: p.Input.Generation, Etag: s.Etag, Rolls: s.Rolls, At: p.Input.Now})
}

func held(p *plan.Plan) bool { return p.Find(plan.BudgetBlocked).Reason != "" }

func TestStartingSize(t *testing.T) {
	cases := map[string]struct {
		spec string
		want float64
	}{
		"NodeCountFirst":               {`{for: {nodeCount: 4, initialNodeCount: 3}, init: {nodeCount: 2}}`, 4},
		"ThenInitialNodeCount":         {`{for: {initialNodeCount: 5, autoscaling: {minNodeCount: 2, maxNodeCount: 9}}, init: {nodeCount: 4}}`, 5},
		"InitProvidersNodeCountFirst":  {`{init: {nodeCount: 4, initialNodeCount: 3}}`, 4},
		"ANodeCountOfZeroWins":         {`{for: {nodeCount: 0}, init: {nodeCount: 4, initialNodeCount: 3}}`, 0},
		"NodeCountBesideAnAutoscaler":  {`{for: {nodeCount: 6, initialNodeCount: 5, autoscaling: {minNodeCount: 2, maxNodeCount: 9}}}`, 6},
		"TheMinimumInForProvider":      {`{for: {autoscaling: {minNodeCount: 2, maxNodeCount: 9}}}`, 2},
		"AllAutoscalingInInitProvider": {`{init: {autoscaling: {minNodeCount: 2, maxNodeCount: 9}}}`, 2},
		"ExplicitZeroWins":             {`{for: {initialNodeCount: 0}, init: {nodeCount: 2}}`, 0},
		"InitProviderNext":             {`{for: {autoscaling: {minNodeCount: 5, maxNodeCount: 9}}, init: {initialNodeCount: 2}}`, 2},
		"ThenTheMinimum":               {`{for: {autoscaling: {maxNodeCount: 9}}, init: {autoscaling: {minNodeCount: 5}}}`, 5},
		"TotalOverClusterZones":        {`{for: {autoscaling: {totalMinNodeCount: 4, totalMaxNodeCount: 9}}}`, 2},
		"TotalOverOwnZones":            {`{for: {nodeLocations: [us-central1-a], autoscaling: {totalMinNodeCount: 4, totalMaxNodeCount: 9}}}`, 4},
		"NeverAboveTotalMaximum":       {`{for: {autoscaling: {totalMinNodeCount: 4, totalMaxNodeCount: 5}}}`, 1},
		"NothingSaidMeansNoNodes":      {`{}`, 0},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got := decide(t, input(t, tc.spec, "")).Next.Step().Request.Body.Get("nodePool.initialNodeCount"); got != tc.want {
				t.Errorf("got %v nodes in each zone, want %v", got, tc.want)
			}
		})
	}
}

func TestNextCall(t *testing.T) {
	const labelled = `{config: {labels: {a: "1", b: "2", theirs: x}}}`
	cases := map[string]struct {
		spec, live, record string
		sizes              []int64
		want               string
	}{
		"AutoscalerInGKEOwnsTheSize": {spec: `{for: {nodeCount: 1}}`, live: `{autoscaling: {enabled: true, maxNodeCount: 9}}`, sizes: []int64{5}},
		"AutoscalerInSpecOwnsTheSize": {
			spec: `{for: {nodeCount: 1, autoscaling: {maxNodeCount: 9}}}`, live: `{}`, sizes: []int64{5},
			want: `nodePools.setAutoscaling {"autoscaling":{"enabled":true,"maxNodeCount":9}}`,
		},
		"UnevenZonesAreEvenedOut":     {spec: `{for: {nodeCount: 1}}`, live: `{}`, sizes: []int64{2, 1, 1}, want: `nodePools.setSize {"nodeCount":1}`},
		"ZeroIsSent":                  {spec: `{for: {nodeCount: 0}}`, live: `{}`, sizes: []int64{2}, want: `nodePools.setSize {"nodeCount":0}`},
		"UnknownSizeTrustsLastAsked":  {spec: `{for: {nodeCount: 2}}`, live: `{initialNodeCount: 2}`},
		"UnknownSizeStillTakesAnEdit": {spec: `{for: {nodeCount: 3}}`, live: `{initialNodeCount: 2}`, want: `nodePools.setSize {"nodeCount":3}`},
		"NoRecordClearsNothing":       {spec: `{}`, live: labelled},
		"OnlyRecordedKeysGo": {
			spec: `{init: {nodeConfig: {labels: {b: old}}}}`, live: labelled,
			record: `{"v":1,"paths":["nodeConfig","nodeConfig.labels"],"keys":{"nodeConfig.labels":["a","b"]}}`,
			want:   `nodePools.update {"labels":{"labels":{"b":"2","theirs":"x"}}}`,
		},
		"InPlaceGoesFirst": {
			spec: `{for: {version: "1.33", nodeConfig: {tags: [web]}}}`, live: `{version: 1.32.1-gke.1}`,
			want: `nodePools.update {"tags":{"tags":["web"]}}`,
		},
		"RollsShareARequest": {
			spec: `{for: {version: "1.33", nodeConfig: {machineType: e2-small}}}`, live: `{version: 1.32.1-gke.1, config: {machineType: e2-medium}}`,
			want: `nodePools.update {"machineType":"e2-small","nodeVersion":"1.33"}`,
		},
		"FieldsNewerThanOurTableAreKept": {
			spec: `{for: {nodeConfig: {kubeletConfig: {containerLogMaxFiles: 3}}}}`, live: `{config: {kubeletConfig: {novelty: 7}}}`,
			want: `nodePools.update {"kubeletConfig":{"containerLogMaxFiles":3,"cpuCfsQuota":true,"novelty":7}}`,
		},
		"AFractionIsNeverSent": {spec: `{for: {nodeCount: 1.5}}`, live: `{}`, sizes: []int64{2}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			in := input(t, tc.spec, tc.live, tc.sizes...)
			var err error
			if in.ManagedFields, err = journal.ParseManagedFields(tc.record); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, next(decide(t, in))); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

// write has GKE accept the next call and change nothing, and lets time pass.
func write(t *testing.T, in *plan.Input) bool {
	t.Helper()
	p := decide(t, *in)
	if p.Next.Step() == nil {
		return false
	}
	stored := begin(p).Follow("operation-1", false).End(&gke.Operation{}, in.Now, in.Retry).String()
	var err error
	if in.Journal, err = journal.Parse(stored); err != nil {
		t.Fatal(err)
	}
	in.ManagedFields, in.Now = p.ManagedFields, in.Now.Add(time.Hour)
	return true
}

func TestAWriteThatHasNoEffectIsNotRepeatedForEver(t *testing.T) {
	for spec, want := range map[string]int{`{for: {nodeConfig: {machineType: e2-small}}}`: 1, `{for: {nodeConfig: {tags: [web]}}}`: 3} {
		in := input(t, spec, `{}`, 1)
		for range 2 {
			writes := 0
			for writes < 10 && write(t, &in) {
				writes++
			}
			if problem := decide(t, in).Find(plan.NotConverging).Message; writes != want || !strings.Contains(problem, "still differs") {
				t.Errorf("%s in generation %d: %d writes and problem %q, want %d and NotConverging", spec, in.Generation, writes, problem, want)
			}
			in.Generation++
		}
	}
}

func TestARefusedSharedRequestIsSplit(t *testing.T) {
	in := input(t, `{for: {version: "1.33", nodeConfig: {machineType: e2-small}}}`, `{version: 1.32.1-gke.1}`, 1)
	in.Journal = begin(decide(t, in)).Reject(&gke.Error{Kind: gke.Invalid, Message: "no"}, epoch, in.Retry)
	in.Now = epoch.Add(time.Minute)
	if p := decide(t, in); p.Next.Step() == nil || len(p.Next.Step().Calls) != 1 {
		t.Errorf("want one call by itself, got %q", next(p))
	}
}

// Without this, a read from before autoscaling was turned on could cause a resize.
func TestAReadFromBeforeOurWriteIsNotActedOn(t *testing.T) {
	in := input(t, `{for: {nodeCount: 1, autoscaling: {maxNodeCount: 9}}}`, `{}`, 5)
	write(t, &in)
	in.Spec, in.Generation, in.Now = input(t, `{for: {nodeCount: 1}}`, "").Spec, 2, epoch.Add(time.Second)
	p := decide(t, in)
	if p.Next.Step() != nil || !strings.Contains(p.ManagedFields.String(), `"autoscaling"`) {
		t.Errorf("got call %q and record %s, want none and autoscaling still recorded", next(p), p.ManagedFields)
	}
}

func TestDeletionWaitsForACreationToShow(t *testing.T) {
	in := input(t, `{}`, "")
	write(t, &in)
	in.Deleting, in.Generation, in.Now = true, 2, epoch.Add(time.Second)
	if decide(t, in).Gone() {
		t.Error("the object may go although its pool was just created")
	}
	in.Now = epoch.Add(time.Hour)
	if p := decide(t, in); !p.Gone() {
		t.Errorf("an hour later it still has %v", p.Findings)
	}
}

func TestOrderOfBudgetsNeverMatters(t *testing.T) {
	edits := []string{`machineType: e2-small`, `diskSizeGb: 20`, `imageType: UBUNTU_CONTAINERD`, `gvnic: {enabled: true}`, `gcfsConfig: {enabled: true}`}
	reasons := []string{"Version", "Image", "MachineType", "Disk", "Network", "NodeConfig", "Drifted", "Resize"}
	random := rand.New(rand.NewPCG(7, 7))
	holds := 0
	for run := range 300 {
		budgets := make([]shared.Budget, 1+random.IntN(4))
		for i := range budgets {
			budgets[i] = shared.Budget{Nodes: fmt.Sprint(random.IntN(5)), Reasons: []string{reasons[random.IntN(len(reasons))]}}
		}
		chosen := edits[random.IntN(len(edits)):]
		outcome := func(budgets []shared.Budget) *plan.Plan {
			in := input(t, `{for: {version: "1.33", nodeConfig: {`+strings.Join(chosen, ", ")+`}}}`, `{version: 1.32.1-gke.1, upgradeSettings: {maxSurge: 2}}`, 6)
			in.Disruption.Budgets = budgets
			return decide(t, in)
		}
		first := outcome(budgets)
		random.Shuffle(len(budgets), func(i, j int) { budgets[i], budgets[j] = budgets[j], budgets[i] })
		if second := outcome(budgets); next(first) != next(second) {
			t.Fatalf("run %d: %q became %q when the order changed", run, next(first), next(second))
		}
		if held(first) {
			holds++
		}
		looser := outcome(budgets[1:])
		for i, c := range looser.Changes {
			if c.State == plan.Held && first.Changes[i].State != plan.Held {
				t.Fatalf("run %d: adding %v released %s", run, budgets[0], c.Row.Path)
			}
		}
	}
	if holds < 50 || holds > 250 {
		t.Errorf("%d of 300 runs were held, which tests only one side", holds)
	}
}

// A spec is a map by the time it is planned, so only the order of edits over time can differ.
func TestOrderOfEditsNeverMatters(t *testing.T) {
	edits := []string{`machineType: e2-small`, `imageType: UBUNTU_CONTAINERD`, `gvnic: {enabled: true}`, `labels: {a: b}`, `tags: [web]`}
	const live = `{config: {labels: {a: b}, tags: [web]}}`
	random := rand.New(rand.NewPCG(7, 7))
	// The label leaves the spec again, and must be cleared whenever it came.
	const want = `nodePools.update {"labels":{"labels":{}}}`
	for range 50 {
		random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
		var record journal.ManagedFields
		for n := range edits {
			in := input(t, `{for: {nodeConfig: {`+strings.Join(edits[:n+1], ", ")+`}}}`, live, 1)
			in.ManagedFields = record
			record = decide(t, in).ManagedFields
		}
		in := input(t, `{for: {nodeConfig: {machineType: e2-small, tags: [web]}}}`, live, 1)
		in.ManagedFields = record
		if got := next(decide(t, in)); got != want {
			t.Fatalf("after the edits %q: got %s, want %s", edits, got, want)
		}
	}
}

func TestUnknownSizeCountsAsAShrink(t *testing.T) {
	in := input(t, `{for: {nodeCount: 3}}`, `{initialNodeCount: 1}`)
	in.Disruption.Budgets = []shared.Budget{{Nodes: "5", Reasons: []string{"Resize"}}}
	if p := decide(t, in); p.Next.Step() != nil || !held(p) {
		t.Errorf("got call %q and %v, want only a hold", next(p), p.Findings)
	}
}

func TestRollsStayTogetherAfterADenial(t *testing.T) {
	in := input(t, `{for: {version: "1.33", nodeConfig: {machineType: e2-small}}}`, `{version: 1.32.1-gke.1}`, 1)
	in.Journal = begin(decide(t, in)).Reject(&gke.Error{Kind: gke.Denied, Message: "no"}, epoch, in.Retry)
	in.Now = epoch.Add(time.Minute)
	if p := decide(t, in); p.Next.Step() == nil || len(p.Next.Step().Calls) != 2 {
		t.Errorf("want both changes in one call, got %q", next(p))
	}
}

func TestARollWaitsForItsUpgradeSettings(t *testing.T) {
	in := input(t, `{for: {version: "1.33", upgradeSettings: {maxSurge: 1}}}`, `{version: 1.32.1-gke.1, upgradeSettings: {maxSurge: 9}}`, 9)
	in.Journal = begin(decide(t, in)).Reject(&gke.Error{Kind: gke.Invalid, Message: "no"}, epoch, in.Retry)
	if got := next(decide(t, in)); got != "" {
		t.Errorf("got %s under the old settings", got)
	}
}

func TestAFieldRemovedWhileItsCreateIsInFlightIsCleared(t *testing.T) {
	const before, after = `{for: {nodeConfig: {labels: {old: x}}}}`, `{for: {nodeConfig: {labels: {new: x}}}}`
	first := decide(t, input(t, before, ""))

	edited := input(t, after, "")
	edited.Generation, edited.ManagedFields, edited.Journal = 2, first.ManagedFields, begin(first)
	landed := input(t, after, `{config: {labels: {old: x}}}`, 0)
	landed.ManagedFields = decide(t, edited).ManagedFields
	if got, want := next(decide(t, landed)), `nodePools.update {"labels":{"labels":{"new":"x"}}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
