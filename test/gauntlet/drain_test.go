package gauntlet

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
)

// A passenger is a workload on a pool that is replaced, with whatever makes it hard to move.
type passenger struct {
	name       string
	inMakeTest bool
	app        app
	// fewest is how many of its pods must stay Ready.
	fewest int

	// arrange, if set, comes before the edit. It returns what lets a blocked drain go on.
	arrange func(*move) (unblock func())
	// named are the words in which status must say what the drain waits for, if it has to wait.
	named []string
	// leaving is how many pods may be told to leave while it waits.
	leaving int
}

var passengers = []passenger{
	{name: "Two replicas, with no budget", app: pair, fewest: 1},
	{name: "A quorum of three, with no budget", app: quorum, fewest: 2, inMakeTest: true},
	{name: "A quorum of three, with a budget", app: quorum, fewest: 2, arrange: func(m *move) func() {
		m.addBudget("quorum", quorum, 2)
		return nil
	}},
	{name: "Three replicas that tolerate a cordon", app: app{name: "tolerant", replicas: 3, tolerates: everyTaint}, fewest: 2},
	{name: "A budget that allows nothing", app: trio, fewest: 2, named: []string{"PodDisruptionBudget", "/strict"}, arrange: func(m *move) func() {
		m.addBudget("strict", trio, 3)
		return func() { m.removeBudget("strict") }
	}},
	{name: "Two budgets on one pod", app: trio, fewest: 2, named: []string{"PodDisruptionBudgets", "/one", "/two"}, arrange: func(m *move) func() {
		m.addBudget("one", trio, 1)
		m.addBudget("two", trio, 2)
		return func() {
			m.removeBudget("one")
			if m.mode == checksOff {
				// Kubernetes has told only one of them that GKE moved the pods, so the other's count may never be right again.
				m.removeBudget("two")
			}
		}
	}},
	{name: "Crashing pods under a budget", app: trio, fewest: 1, named: []string{"PodDisruptionBudget", "/spent"}, arrange: func(m *move) func() {
		m.addBudget("spent", trio, 2)
		return m.crashAllButOne()
	}},
	{name: "A webhook that refuses", app: trio, fewest: 2, named: []string{"webhook " + lab.EvictionWebhook}, arrange: func(m *move) func() {
		relent, err := shared.lab.RefuseEvictions(m.ctx, m.name)
		m.Must(err)
		return relent
	}},
	{name: "A pod that never terminates", app: quorum, fewest: 2, named: []string{"to terminate", "/quorum-"}, leaving: 1, arrange: func(m *move) func() {
		return m.inject(lab.Fault{Symptom: lab.NeverStops})
	}},
	{name: "A disk that never detaches", app: quorum, fewest: 2, named: []string{"to detach"}, leaving: 3, arrange: func(m *move) func() {
		return m.inject(lab.Fault{Symptom: lab.VolumesNeverDetach})
	}},
}

// crashAllButOne crashes the pods of all old Nodes but the one that has the fewest.
func (m *move) crashAllButOne() (cure func()) {
	pods := m.pods()
	neighbours := func(pod *corev1.Pod) int {
		return count(pods, func(other *corev1.Pod) bool { return other.Spec.NodeName == pod.Spec.NodeName })
	}
	spared := slices.MinFunc(pods, func(a, b *corev1.Pod) int { return neighbours(a) - neighbours(b) })
	cure = m.inject(lab.Fault{Symptom: lab.CrashLoop, On: func(node *corev1.Node) bool { return m.isOld(node) && node.Name != spared.Spec.NodeName }})
	m.waitPods("crash", len(pods)-1, hasCrashed)
	return cure
}

// play replaces the passenger's pool, and returns the cells of the report.
func (p passenger) play(m *move) string {
	var unblock func()
	if p.arrange != nil {
		unblock = p.arrange(m)
	}
	first := m.pods()
	m.edit()
	fate := "Moved"
	switch {
	case m.mode == checksOff:
		fate = m.outwaitGKE(p.named != nil)
	case p.named != nil:
		m.waitNamed(p.named...)
		m.wantOldNodesKept()
		if left := count(first, m.isLeaving); left > p.leaving {
			m.t.Errorf("%d pods were told to leave, want at most %d", left, p.leaving)
		}
		fate = "Named and awaited"
	}
	if unblock != nil {
		unblock()
	}
	m.waitReplaced()
	if m.mode == checksOn {
		m.wantReady(p.app, p.fewest)
	}
	return fmt.Sprintf("%s | %d of %d", fate, m.meter.Apps()[p.app.name].Fewest, p.app.replicas)
}

// isLeaving reports whether a pod has been deleted.
func (m *move) isLeaving(was *corev1.Pod) bool {
	return !slices.ContainsFunc(m.pods(), func(pod *corev1.Pod) bool { return pod.UID == was.UID && pod.DeletionTimestamp == nil })
}

// outwaitGKE lets GKE's hour pass if its drain is stuck, and says how the drain ended.
func (m *move) outwaitGKE(isHindered bool) string {
	m.WaitUntil("GKE deletes the old pool", func() bool { return len(m.writes().Of(gkesim.PoolsDelete)) > 0 })
	if !isHindered {
		return "Moved"
	}
	m.WaitPolls(defaultGrace)
	if m.Sim.AgeDrains(m.cluster.Ref, gkesim.DrainLimit) > 0 {
		return "Forced after an hour"
	}
	return "Not awaited"
}

func TestDrainsKeepWorkloadsUp(t *testing.T) {
	t.Parallel()
	var cells sync.Map
	t.Cleanup(func() {
		table := []string{"| Workload | Our drain | Fewest Ready | GKE's drain | Fewest Ready |", "|---|---|--:|---|--:|"}
		for _, p := range passengers {
			ours, hasRun := cells.Load(p.name + string(checksOn))
			if gkes, _ := cells.LoadOrStore(p.name+string(checksOff), "No result |"); hasRun {
				table = append(table, fmt.Sprintf("| %s | %s | %s |", p.name, ours, gkes))
			}
		}
		t.Log("\n" + strings.Join(table, "\n"))
	})
	for _, p := range passengers {
		for _, m := range []mode{checksOn, checksOff} {
			if !*all && (!p.inMakeTest || m == checksOff) {
				continue
			}
			t.Run(p.name+"/"+string(m), func(t *testing.T) {
				t.Parallel()
				cells.Store(p.name+string(m), p.play(newMove(t, sharedEnv(t), m, p.app)))
			})
		}
	}
}

func TestDrainsLetAJobFinishThatIsNotSafeToEvict(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	job := app{
		name: "report", kind: "Job", replicas: 1, restartPolicy: corev1.RestartPolicyNever,
		annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
	}
	t.Run(string(checksOn), func(t *testing.T) {
		t.Parallel()
		m := newMove(t, sharedEnv(t), checksOn, job)
		first := m.pods()[0]
		m.edit()
		m.waitNamed("not safe to evict", first.Name)
		m.inject(lab.Fault{Symptom: lab.Completes})
		m.waitPods("is the first one, and has succeeded", 1, func(pod *corev1.Pod) bool { return pod.UID == first.UID && pod.Status.Phase == corev1.PodSucceeded })
		m.waitReplaced()
		if again := m.meter.Apps()[job.name].Created; again > 0 {
			t.Errorf("the Job started again %d times", again)
		}
	})
	t.Run(string(checksOff), func(t *testing.T) {
		t.Parallel()
		m := newMove(t, sharedEnv(t), checksOff, job)
		first := m.pods()[0]
		m.edit()
		m.waitReplaced()
		if !m.isLeaving(first) {
			t.Error("GKE's drain has spared the Job's pod, so the scenario shows nothing")
		}
	})
}

func TestDrainsComeBeforeADeletion(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	for _, mode := range []mode{checksOn, checksOff} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			m := newMove(t, sharedEnv(t), mode, pair, quorum)
			m.addSparePool(1)
			m.member.DeleteAndWait()
			m.waitOnePool(lab.PoolLabel, sparePool)
			if mode == checksOn {
				m.wantReady(pair, 1)
				m.wantReady(quorum, 2)
			}
			t.Logf("Fewest Ready: %d of 2 replicas, and %d of a quorum of 3", m.meter.Apps()[pair.name].Fewest, m.meter.Apps()[quorum.name].Fewest)
		})
	}
}

func TestDrainsLetTheSuccessorGrowButNotShrink(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	m := newMove(t, sharedEnv(t), checksOn, web)
	m.addBudget("strict", web, 3)
	const idleFor = 4
	m.cluster.RemoveIdleNodes(polls(idleFor))
	newNodes := func() int { return len(m.nodes()) - count(m.nodes(), m.isOld) }
	m.edit()
	m.member.WaitValue("status.replacement.waitingFor", "PodDisruptionBudget "+m.name+"/strict")
	m.WaitPolls(2 * idleFor)
	if newNodes() != 3 {
		t.Fatalf("the successor has %d Nodes before its pods have come, want 3", newNodes())
	}

	// Each pod needs a Node of its own, so the successor's three are now too few.
	m.scale(web, 4)
	m.removeBudget("strict")
	m.waitReplaced()
	m.wantReady(web, 3)
	if newNodes() != 4 {
		t.Errorf("the successor has %d Nodes, want 4", newNodes())
	}

	m.scale(web, 2)
	m.WaitUntil("the autoscaler has removed the idle Nodes", func() bool { return newNodes() == 2 })
}

func TestDrainsGoBackOnARegressionAndSpareProd(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	r := prepare(t, sharedEnv(t), scenario{canaryNodes: 3, disruption: `{rollBy: Replacement}`, pool: autoscaled}, checksOn)
	r.Sim.Configure(r.Scope(), gkesim.Settings{})
	canary, prod := moveOn(t, r.canary, checksOn), moveOn(t, r.prod, checksOn)
	cure := canary.inject(crashOnUbuntu)
	for _, s := range r.sites() {
		s.member.PatchSpec(`{forProvider: ` + toUbuntu + `}`)
	}

	canary.member.WaitValue("status.replacement.step", "RolledBack")
	canary.waitOnePool(osLabel, "cos")
	canary.wantOldNodesKept()
	canary.wantReady(web, 2)
	r.policy.WaitValue("status.halts[0].state", "Halted")
	r.wantProdToWait()

	// With the fault cured, the same change goes through both stages.
	cure()
	canary.order("resume")
	canary.plugin("resume", r.policy.Name)
	for _, m := range []*move{canary, prod} {
		m.waitOnePool(osLabel, "ubuntu")
		m.wantReady(web, m.size-1)
	}
}
