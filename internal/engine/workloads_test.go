package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/kubeapi"
	"github.com/providergke/provider-gke/test/rows"
)

const zoneA, zoneB = rows.Location, "us-central1-b"

// A shop is a simulated cluster whose API lists what the test has put there.
type shop struct {
	*kubeapi.API
	t     *testing.T
	sim   *gkesim.Sim
	ref   gkesim.Ref
	clock *testingclock.FakeClock
	locks *workloadclient.Shared
	// hide makes the cluster's API unreachable.
	hide func()
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{API: &kubeapi.API{}, t: t, ref: gkesim.Ref{Project: rows.Project, Location: zoneA, Cluster: "shop"}, clock: testingclock.NewFakeClock(time.Now())}
	var err error
	s.sim, err = gkesim.Start("", gkesim.Options{})
	s.must(err)
	t.Cleanup(s.sim.Close)
	s.must(s.sim.AddCluster(s.ref, nil))
	s.locks = workloadclient.NewShared(workloadclient.Options{Clock: s.clock})
	s.hide, err = s.sim.ServeAPI(s.ref, s.API)
	s.must(err)
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// A managed is an object with credentials of its own, and all that the controller would store of it.
type managed struct {
	object.Object
	shop   *shop
	engine *engine.Engine
	spec   fields.Doc
	shown  status.Status
	last   engine.Outcome
	// crashes is nil for a provider that never does.
	crashes *crashes
}

func (s *shop) manage(table *fields.Table, name, forProvider string) *managed {
	google, err := gkeclient.NewClient(s.t.Context(), gkeclient.Config{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: s.sim.Token(name + "@example.com")}),
		Shared: gkeclient.NewShared(gkeclient.Options{
			Endpoints: gkeclient.Endpoints{Container: s.sim.ContainerEndpoint(), Compute: s.sim.ComputeEndpoint()}, Clock: s.clock, WritesPerMinute: 1 << 30,
		}),
	})
	s.must(err)
	m := &managed{
		shop: s, spec: fields.Doc{"location": zoneA},
		Object: object.Object{Table: table, UID: name, ExternalName: name, Annotations: map[string]string{}, Policy: gate.Policy{Create: true, Update: true, Delete: true}},
		engine: &engine.Engine{
			GKE: google, ClusterAPI: workloadclient.New(s.locks, google), Host: engine.Alone{}, Clock: s.clock,
			Retry: journal.RetryPolicy{Poll: time.Minute}, SharedAge: 54 * time.Second, Project: rows.Project,
		},
	}
	if m.IsPool() {
		m.spec["cluster"] = s.ref.Cluster
	}
	m.edit(forProvider)
	m.settle()
	return m
}

func (s *shop) pool(name, forProvider string) *managed {
	return s.manage(fields.NodePool(), name, forProvider)
}

// edit replaces some top-level fields of forProvider.
func (m *managed) edit(forProvider string) {
	maps.Copy(m.spec, rows.Parse(m.shop.t, "{"+forProvider+"}"))
	m.Spec = manifest.NewSpec(m.Table, m.spec.Clone(), nil)
	m.Generation++
	m.DriftIsOfThisSpec = false
}

func (m *managed) disruption(entries string) {
	m.shop.must(yaml.UnmarshalStrict([]byte("{"+entries+"}"), &m.Disruption))
}

func (m *managed) delete() {
	m.Deleting, m.Deletion = true, object.Deletion{Seen: m.shop.clock.Now().Add(-time.Hour), CRD: object.CRDStays}
}

func (m *managed) pass() {
	m.last = m.engine.Pass(m.shop.t.Context(), m.Object)
	if m.last.Err != nil {
		m.shop.t.Error(m.last.Err)
	}
	if m.last.Plan == nil || m.diesBefore(storingRecords) {
		return
	}
	m.last.Records.Annotate(m.Annotations)
	if m.diesBefore(storingStatus) {
		return
	}
	m.shown = status.Of(status.Input{Outcome: m.last, Previous: m.shown, Deleting: m.Deleting})
	m.Status, m.ObservedID, m.ObservedVersion = m.shown.PoolStatus, m.shown.AtProvider.Text("id"), m.shown.AtProvider.Text("version")
	m.DriftIsOfThisSpec = true
}

// settle makes a pass at each poll until one has nothing to wait for, and returns how many writes were sent.
func (m *managed) settle() (writes int) {
	m.shop.t.Helper()
	for range 30 {
		m.shop.clock.Step(time.Minute)
		m.pass()
		if m.last.Sent != nil {
			writes++
		} else if p := m.last.Plan; p == nil || (p.Journal.Write == nil && p.RetryAt.IsZero()) {
			return writes
		}
	}
	m.shop.t.Fatalf("%s does not settle: %v", m.ExternalName, m.shown.Conditions)
	return writes
}

// wantHeld settles, checks that nothing is sent because of a hold, and returns the token.
func (m *managed) wantHeld(reason string) (token string) {
	m.shop.t.Helper()
	writes, stalled := m.settle(), m.shown.Condition(status.TypeStalled)
	if writes > 0 || string(stalled.Reason) != reason {
		m.shop.t.Fatalf("got %d writes and Stalled %q (%s), want none and %s", writes, stalled.Reason, stalled.Message, reason)
	}
	return m.last.Plan.FirstHold().Accept
}

// wantMade settles, and checks that the edit or the deletion has gone through.
func (m *managed) wantMade() {
	m.shop.t.Helper()
	writes := m.settle()
	if p := m.last.Plan; writes == 0 || (!m.last.Gone && (len(p.Changes) > 0 || p.FirstHold().Reason != "")) {
		m.shop.t.Fatalf("got %d writes, and the conditions %v", writes, m.shown.Conditions)
	}
}

const (
	bigMachines = `nodeConfig: {machineType: e2-standard-8, labels: {tier: web}}`
	webSpec     = `nodeCount: 2, nodeLocations: [` + zoneA + `, ` + zoneB + `], ` + bigMachines
	tooSmall    = `nodeConfig: {machineType: e2-standard-2, labels: {tier: web}}`
)

// webPool returns a pool of four large nodes. Each runs one pod of checkout, which takes over half of it.
func (s *shop) webPool() *managed {
	tier := map[string]string{"tier": "web"}
	for _, zone := range []string{zoneA, zoneB} {
		s.Run("checkout", 5, tier, s.AddNodes(2, kubeapi.Machine{Pool: "web", Zone: zone, CPUs: 8, Labels: tier})...)
	}
	return s.pool("web", webSpec)
}

func TestAStepThatStrandsPodsIsHeldUntilAccepted(t *testing.T) {
	cases := map[string]func(*managed){
		"SmallerMachine": func(m *managed) { m.edit(tooSmall) },
		"Shrink":         func(m *managed) { m.edit(`nodeCount: 1`) },
		"DroppedZone":    func(m *managed) { m.edit(`nodeLocations: [` + zoneA + `]`) },
		"RemovedLabel":   func(m *managed) { m.edit(`nodeConfig: {machineType: e2-standard-8}`) },
		"NoScheduleTaint": func(m *managed) {
			m.edit(`nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, taint: [{key: k, value: v, effect: NO_SCHEDULE}]}`)
		},
		"BudgetThatAllowsNothing": func(m *managed) {
			m.shop.Forbid("checkout", 4)
			m.edit(`nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, imageType: UBUNTU_CONTAINERD}`)
		},
		"Replacement": func(m *managed) {
			m.disruption(`replacePolicy: CreateBeforeDelete`)
			m.edit(`nodeConfig: {machineType: e2-standard-2, labels: {tier: web}, spot: true}`)
		},
		"Deletion": (*managed).delete,
	}
	for name, change := range cases {
		t.Run(name, func(t *testing.T) {
			web := newShop(t).webPool()
			change(web)
			token := web.wantHeld("WorkloadsAtRisk")
			if impact := web.Status.Impact; len(impact) == 0 || impact[0].Workload != "shop/Deployment/checkout" {
				t.Errorf("status.impact is %v", impact)
			}
			if web.last.Plan.Idle() || web.Status.Replacement != nil {
				t.Errorf("a held pool is idle, or shows the replacement %v", web.Status.Replacement)
			}

			// The pods move by themselves, and the token does not.
			web.shop.Run("other", 1, nil, "web-0")
			if again := web.wantHeld("WorkloadsAtRisk"); again != token {
				t.Errorf("the token went from %s to %s", token, again)
			}
			web.Annotations[shared.AnnotationAccept] = token
			web.wantMade()
		})
	}
}

func TestWhatTakesNothingReadsNoPods(t *testing.T) {
	s := newShop(t)
	web := s.webPool()
	for _, edit := range []string{
		`nodeCount: 3`,
		`nodeLocations: [` + zoneA + `, ` + zoneB + `, us-central1-c]`,
		`nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, tags: [web]}`,
	} {
		web.edit(edit)
		web.wantMade()
	}

	before := s.Requests("nodes")
	for range 30 {
		web.settle()
		fingerprint, err := web.engine.Fingerprint(t.Context(), web.last.Target)
		if err != nil || !web.last.Plan.Idle() || fingerprint != web.last.Plan.Input.Fingerprint() {
			t.Fatalf("the pool cannot be left to the poller: %v", err)
		}
	}
	if pods, nodes := s.Requests("pods"), s.Requests("nodes")-before; pods > 0 || nodes != 3 {
		t.Errorf("got %d reads of pods, and %d of Nodes in 30 polls while some are missing; want 0 and 3", pods, nodes)
	}

	s.AddNodes(5, kubeapi.Machine{Pool: "web", Zone: zoneA, CPUs: 8})
	before = s.Requests("nodes")
	for range 45 {
		web.settle()
	}
	if nodes, ready := s.Requests("nodes")-before, *web.Status.Capacity.ReadyNodes; nodes != 2 || ready != 9 {
		t.Errorf("got %d reads in 45 polls, and %d Ready Nodes; want one that finds all 9, and one 30 polls later", nodes, ready)
	}
}

func TestWhoMustSeeTheCluster(t *testing.T) {
	cases := map[string]struct {
		workloads             string
		hiddenFirst, isHidden bool
		access                shared.WorkloadAccess
		held                  string
	}{
		"NeverSeen":       {hiddenFirst: true, access: shared.AccessUnreachable},
		"NeverSeenAlways": {workloads: `checks: Always`, hiddenFirst: true, access: shared.AccessUnreachable, held: "WorkloadsUnseen"},
		"LostFromSight":   {isHidden: true, access: shared.AccessUnreachable, held: "WorkloadsUnseen"},
		"ChecksOff":       {workloads: `checks: Never`, access: shared.AccessOff},
		"IgnoredPods":     {workloads: `ignore: [{selector: {matchLabels: {app: checkout}}}]`, access: shared.AccessOk},
		"OthersIgnored":   {workloads: `ignore: [{namespace: ci}]`, access: shared.AccessOk, held: "WorkloadsAtRisk"},
		"InvalidIgnore":   {workloads: `ignore: [{selector: {matchExpressions: [{key: app, operator: Like}]}}]`, access: shared.AccessOk, held: "WorkloadsAtRisk"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			if tc.hiddenFirst {
				s.hide()
			}
			web := s.webPool()
			if tc.isHidden {
				s.hide()
				// A restart loses all but the object.
				web.engine.ClusterAPI, web.Status.Workloads = workloadclient.New(s.locks, web.engine.GKE.(*gkeclient.Client)), nil
			}
			web.disruption("workloads: {" + tc.workloads + "}")
			web.edit(tooSmall)
			if tc.held != "" {
				web.Annotations[shared.AnnotationAccept] = web.wantHeld(tc.held)
			}
			web.wantMade()
			if got := web.Status.Workloads; got.Access != tc.access {
				t.Errorf("status.workloads is %v, want %s", got, tc.access)
			}
		})
	}
}

func TestAnEmptyPoolGoesUnseen(t *testing.T) {
	s := newShop(t)
	spare := s.pool("spare", `nodeCount: 0`)
	s.hide()
	spare.delete()
	spare.wantMade()
}

func TestARollbackIsNotHeld(t *testing.T) {
	s := newShop(t)
	web := s.webPool()
	s.sim.Hold(s.ref)
	web.edit(`nodeConfig: {machineType: e2-standard-16, labels: {tier: web}}`)
	web.pass()
	s.sim.Advance(s.ref, 1)
	s.hide()

	web.edit(bigMachines)
	s.clock.Step(time.Hour)
	web.pass()
	s.sim.Release(s.ref)
	web.settle()
	if s.sim.Count(gkesim.Match{Method: gkesim.PoolsRollback}) != 1 || s.sim.Mixed(s.ref) {
		t.Errorf("the roll was not undone: %v", web.shown.Conditions)
	}
}

func TestAReplacementIsCheckedAgainBeforeTheOldPoolGoes(t *testing.T) {
	s := newShop(t)
	web := s.webPool()
	web.disruption(`replacePolicy: CreateBeforeDelete`)
	web.edit(`nodeConfig: {machineType: e2-standard-8, labels: {tier: web}, spot: true}`)
	web.pass()
	if web.last.Sent == nil {
		t.Fatalf("no successor was created: %v", web.shown.Conditions)
	}
	s.AddNodes(4, kubeapi.Machine{Pool: web.last.Sent.Request.Target.PoolID(), Zone: zoneA, CPUs: 8, Labels: map[string]string{"tier": "web"}})

	s.Run("pinned", 1, map[string]string{"cloud.google.com/gke-nodepool": "web"}, "web-0")
	token := web.wantHeld("WorkloadsAtRisk")
	if step := web.Status.Replacement.Step; step != "WaitingForWorkloads" {
		t.Errorf("the replacement's step is %s", step)
	}
	web.Annotations[shared.AnnotationAccept] = token
	web.wantMade()
}

func TestAClustersEditIsJudgedByAllItsPools(t *testing.T) {
	s := newShop(t)
	s.must(s.sim.Patch(s.ref, gkesim.Doc{"locations": []any{zoneA, zoneB}}))
	s.webPool()
	cluster := s.manage(fields.Cluster(), s.ref.Cluster, ``)
	cluster.edit(`nodeLocations: [us-central1-a, us-central1-c]`)
	if cluster.pass(); cluster.last.Sent == nil {
		t.Fatalf("a move to another zone is held: %v", cluster.shown.Conditions)
	}
	cluster.edit(`nodeLocations: [us-central1-a]`)
	cluster.Annotations[shared.AnnotationAccept] = cluster.wantHeld("WorkloadsAtRisk")
	cluster.wantMade()
}

func TestTwoPoolsDoNotCountOnEachOthersRoom(t *testing.T) {
	s := newShop(t)
	var pools []*managed
	for _, name := range []string{"left", "right"} {
		s.Run(name, 3, nil, s.AddNodes(1, kubeapi.Machine{Pool: name, Zone: zoneA, CPUs: 8})...)
		pools = append(pools, s.pool(name, `nodeCount: 1, nodeConfig: {machineType: e2-standard-8}`))
	}
	s.sim.Hold(s.ref)
	// Each pass reads the cluster before either sends its write, unless something keeps them apart.
	_, err := s.sim.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultHang, Delay: 200 * time.Millisecond})
	s.must(err)

	var passes sync.WaitGroup
	for _, pool := range pools {
		pool.edit(`nodeCount: 0`)
		passes.Go(pool.pass)
	}
	passes.Wait()
	second := slices.IndexFunc(pools, func(m *managed) bool { return m.last.Sent == nil })
	if second < 0 || pools[1-second].last.Sent == nil {
		t.Fatalf("want one shrink, got %v and %v", pools[0].last.Sent, pools[1].last.Sent)
	}
	waiter := pools[second]
	if writes, drifted := waiter.settle(), waiter.shown.Condition(status.TypeDrifted); writes > 0 || !strings.Contains(drifted.Message, "may need the same room") {
		t.Fatalf("got %d writes while the other pool shrinks, and %q", writes, drifted.Message)
	}

	s.sim.Release(s.ref)
	s.Clear()
	node := s.AddNodes(1, kubeapi.Machine{Pool: waiter.ExternalName, Zone: zoneA, CPUs: 8})
	s.Run("left", 3, nil, node...)
	s.Run("right", 3, nil, node...)
	waiter.wantHeld("WorkloadsAtRisk")
}

func TestPoolsWhosePodsKeepApartRollTogether(t *testing.T) {
	s := newShop(t)
	var pools []*managed
	for _, name := range []string{"left", "right"} {
		s.Run(name, 3, map[string]string{"cloud.google.com/gke-nodepool": name}, s.AddNodes(2, kubeapi.Machine{Pool: name, Zone: zoneA, CPUs: 8})...)
		pools = append(pools, s.pool(name, `nodeCount: 2, nodeConfig: {machineType: e2-standard-8}`))
	}
	s.sim.Hold(s.ref)
	for _, pool := range pools {
		pool.edit(`nodeConfig: {machineType: e2-standard-4}`)
		if pool.pass(); pool.last.Sent == nil {
			t.Errorf("%s waits: %v", pool.ExternalName, pool.shown.Conditions)
		}
	}
}

func TestTheNodesTellWhatAPoolRuns(t *testing.T) {
	const older = "1.32.10-gke.50"
	release, _, _ := strings.Cut(gkesim.DefaultVersion, "-")
	// The pool has six nodes of two CPUs. Two of its Nodes are as the case says, and the rest as others says.
	cases := map[string]struct {
		two, others kubeapi.Machine
		busy        bool
		edit        string
		want        string
	}{
		"AllAgree":            {want: "InSync, 0 drifted, 12 CPUs"},
		"OtherMachines":       {two: kubeapi.Machine{CPUs: 8}, want: "NodesNeedRebuilding, 2 drifted, 24 CPUs"},
		"OtherVersion":        {two: kubeapi.Machine{Version: older}, want: "NodesNeedRebuilding, 2 drifted, 12 CPUs"},
		"OtherBuild":          {two: kubeapi.Machine{Version: release + "-gke.1"}, want: "NodesNeedRebuilding, 2 drifted, 12 CPUs"},
		"AllReportOtherBuild": {two: kubeapi.Machine{Version: release + "-gke.1"}, others: kubeapi.Machine{Version: release + "-gke.1"}, want: "InSync, 0 drifted, 12 CPUs"},
		"OtherImage": {
			two:    kubeapi.Machine{Labels: map[string]string{"cloud.google.com/gke-os-distribution": "ubuntu"}},
			others: kubeapi.Machine{Labels: map[string]string{"cloud.google.com/gke-os-distribution": "cos"}}, want: "NodesNeedRebuilding, 2 drifted, 12 CPUs",
		},
		"AutoUpgrade":            {two: kubeapi.Machine{Version: older}, busy: true, want: "RollingInGKE, 2 drifted, 12 CPUs"},
		"SomeHaveTheWantedValue": {two: kubeapi.Machine{CPUs: 8}, edit: `nodeConfig: {machineType: e2-standard-8}`, want: "UpdatesNotAllowed, 4 drifted, 24 CPUs"},
		"NodesDoNotShowTheField": {edit: `nodeConfig: {machineType: e2-standard-2, diskSizeGb: 200}`, want: "UpdatesNotAllowed, 6 drifted, 12 CPUs"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			for count, machine := range map[int]kubeapi.Machine{2: tc.two, 4: tc.others} {
				machine.Pool, machine.CPUs = "web", max(machine.CPUs, 2)
				s.AddNodes(count, machine)
			}
			web := s.pool("web", `nodeCount: 6, nodeConfig: {machineType: e2-standard-2}`)
			web.Policy = gate.Policy{}
			web.edit(tc.edit)
			if tc.busy {
				s.must(s.sim.SetStatus(s.ref.WithPool("web"), "RECONCILING", ""))
			}
			web.settle()

			reason := web.shown.Condition(status.TypeDrifted).Reason
			got := fmt.Sprintf("%s, %d drifted, %s CPUs", reason, *web.Status.Drift.Nodes, web.Status.Capacity.CPU)
			if got != tc.want || *web.Status.Capacity.ReadyNodes != 6 {
				t.Errorf("got %s with %d Ready, want %s with 6", got, *web.Status.Capacity.ReadyNodes, tc.want)
			}

			s.hide()
			s.clock.Step(time.Hour)
			web.settle()
			if after := web.shown.Condition(status.TypeDrifted).Reason; (after != reason && !tc.busy) || web.Status.Capacity.ReadyNodes != nil {
				t.Errorf("out of sight, the reason is %s and the capacity %v", after, web.Status.Capacity)
			}
		})
	}
}

func TestAPoolProvesNoValueThatSomeOfItsNodesLack(t *testing.T) {
	for cpusOfOneNode, want := range map[int64]shared.ValueState{2: shared.ValueDone, 8: shared.ValuePending} {
		s := newShop(t)
		s.AddNodes(1, kubeapi.Machine{Pool: "web", CPUs: 2})
		s.AddNodes(1, kubeapi.Machine{Pool: "web", CPUs: cpusOfOneNode})
		web := s.pool("web", `nodeCount: 2, nodeConfig: {machineType: e2-standard-2}`)
		web.RolloutDecision = &gate.RolloutDecision{Policies: []string{"p"}}
		web.settle()

		targets := web.last.Plan.Rollout.Targets
		at := slices.IndexFunc(targets, func(target plan.Target) bool { return target.Path == "nodeConfig.machineType" })
		if got := targets[at].State; got != want {
			t.Errorf("with a Node of %d CPUs: got %s, want %s", cpusOfOneNode, got, want)
		}
	}
}

func TestNoStepCountsOnAPoolThatGetsNoMachines(t *testing.T) {
	s := newShop(t)
	s.Run("checkout", 3, nil, s.AddNodes(1, kubeapi.Machine{Pool: "web", Zone: zoneA, CPUs: 8})...)
	web := s.pool("web", `nodeCount: 1, nodeConfig: {machineType: e2-standard-8}`)
	s.pool("spare", `initialNodeCount: 0, autoscaling: {minNodeCount: 0, maxNodeCount: 2}, nodeConfig: {machineType: e2-standard-8}`)
	s.must(s.sim.FailScaleUp(s.ref.WithPool("spare"), ""))
	web.edit(`nodeConfig: {machineType: e2-standard-2}`)
	web.wantHeld("WorkloadsAtRisk")

	s.sim.Restock(s.ref.WithPool("spare"))
	web.wantMade()
}
