package gauntlet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

// This file sets up and judges the replacement of one pool, whose pods have to move.

const (
	// GKE cannot change maxPodsPerNode, so the edit takes a new pool.
	oldMaxPods, newMaxPods = "32", "64"
	maxPodsLabel           = "cloud.google.com/gke-max-pods-per-node"

	// drainKey is the taint and the annotation that docs/drain.md tells a person to look for.
	drainKey = "provider-gke/drain"

	sparePool = "spare"
)

var (
	pair   = app{name: "pair", replicas: 2}
	trio   = app{name: "trio", replicas: 3}
	quorum = app{name: "quorum", kind: "StatefulSet", replicas: 3}

	// slowStart makes it matter whether a drain waits for a pod's replacement.
	slowStart = lab.Fault{Symptom: lab.NeverReady, Until: polls(1)}

	stalled      = harness.Cond{Type: "Stalled", Status: "True"}
	drainBlocked = stalled.Because("DrainBlocked")
)

// A move is the replacement of an autoscaled pool of three nodes. With checksOff, GKE drains it.
type move struct {
	*site

	t     *testing.T
	mode  mode
	meter *lab.Meter
	// personsCordon names the Node that a person has cordoned, if there is one.
	personsCordon string
}

func newMove(t *testing.T, e *harness.Env, m mode, apps ...app) *move {
	t.Helper()
	r := &run{Env: e, t: t, mode: m, scenario: scenario{
		apps: apps, disruption: `{replacePolicy: CreateBeforeDelete}`,
		pool: `{maxPodsPerNode: ` + oldMaxPods + `, autoscaling: {minNodeCount: 1, maxNodeCount: 5}}`,
	}}
	s := r.addSite("pool", 3)
	s.member.WaitSettled()
	if m == checksOn {
		s.member.WaitValue("status.workloads.canDrain", "true")
	}
	return moveOn(t, s, m)
}

// moveOn starts to measure a site, once all its pods are Ready. From then on, new pods start slowly.
func moveOn(t *testing.T, s *site, m mode) *move {
	t.Helper()
	s.waitAllReady()
	s.WaitUntil("the lab has seen every pod Ready", func() bool { return len(s.pods()) > 0 && len(s.podsDown()) == 0 })
	t.Cleanup(s.inject(onlyNewPods(slowStart)))
	meter, err := shared.lab.StartMeter(s.ctx, s.name)
	s.Must(err)
	s.markStart()
	return &move{site: s, t: t, mode: m, meter: meter}
}

func onlyNewPods(f lab.Fault) lab.Fault {
	f.SparesRunningPods = true
	return f
}

func (m *move) edit()   { m.member.PatchSpec(`{forProvider: {maxPodsPerNode: ` + newMaxPods + `}}`) }
func (m *move) revert() { m.member.PatchSpec(`{forProvider: {maxPodsPerNode: ` + oldMaxPods + `}}`) }

func (m *move) orphan() {
	m.member.PatchSpec(`{deletionPolicy: Orphan}`)
	m.member.Delete()
}

// addSparePool gives the pods somewhere to go, in a pool that has no object.
func (m *move) addSparePool(size int) {
	m.Must(m.Sim.AddPool(m.cluster.Ref.WithPool(sparePool), m.Doc(fmt.Sprintf(
		`{initialNodeCount: %d, config: {machineType: e2-standard-4, labels: {%s: %s}}}`, size, siteLabel, m.name))))
	m.WaitUntil("the spare pool has its Nodes", func() bool { return count(m.nodes(), lab.Labelled(lab.PoolLabel, sparePool)) == size })
}

// cordonByHand cordons a Node that has a pod, as a person would.
func (m *move) cordonByHand() {
	m.personsCordon = m.pods()[0].Spec.NodeName
	_, err := shared.lab.Kube.CoreV1().Nodes().Patch(m.ctx, m.personsCordon, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{})
	m.Must(err)
}

func (m *move) pools() []gkesim.Ref { return m.Sim.Pools(m.cluster.Ref) }

func (m *move) isOld(node *corev1.Node) bool { return m.firstNodes[node.Name] != nil }

func (m *move) podsOnOldNodes() int {
	return count(m.pods(), func(pod *corev1.Pod) bool { return m.firstNodes[pod.Spec.NodeName] != nil })
}

func count[T any](all []T, matches func(T) bool) (n int) {
	for _, one := range all {
		if matches(one) {
			n++
		}
	}
	return n
}

// isOut reports whether anyone but the person keeps pods off a Node.
func (m *move) isOut(node *corev1.Node) bool {
	isTainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drainKey })
	return isTainted || node.Spec.Unschedulable && node.Name != m.personsCordon
}

// nodesAreGivenBack returns an error if a Node has any trace of a drain, or has lost the person's cordon.
func (m *move) nodesAreGivenBack() error {
	for _, node := range m.nodes() {
		switch {
		case m.isOut(node), node.Annotations[drainKey] != "", node.Annotations[lab.NoScaleDown] != "":
			return fmt.Errorf("%s has not been given back: %+v, %v", node.Name, node.Spec, node.Annotations)
		case node.Name == m.personsCordon && !node.Spec.Unschedulable:
			return fmt.Errorf("%s has lost a person's cordon", node.Name)
		}
	}
	return nil
}

func (m *move) autoscalersAreOn() error {
	for _, pool := range m.pools() {
		if live, exists := m.Sim.Get(pool); exists && pool.Pool != sparePool && harness.Doc(live).Is("autoscaling.enabled", "true") != nil {
			return fmt.Errorf("the autoscaler of %s is off", pool.Pool)
		}
	}
	return nil
}

// waitGivenBack waits until nothing is left of a drain.
func (m *move) waitGivenBack() {
	m.t.Helper()
	m.Eventually(func() error { return errors.Join(m.nodesAreGivenBack(), m.autoscalersAreOn()) })
}

// waitOnePool waits until one pool is left, whose Nodes all have a value of a label, and until the pods run on it.
func (m *move) waitOnePool(label, value string) {
	m.t.Helper()
	m.Eventually(func() error {
		pools, nodes := m.pools(), m.nodes()
		if len(pools) != 1 || count(nodes, lab.Labelled(label, value)) != len(nodes) || m.isBusy() {
			return fmt.Errorf("the pools are %v, and want one with %s=%s", pools, label, value)
		}
		return nil
	})
	m.waitGivenBack()
	m.waitAllReady()
}

func (m *move) waitReplaced() {
	m.t.Helper()
	m.waitOnePool(maxPodsLabel, newMaxPods)
	m.member.WaitSettled()
}

func (m *move) waitReverted() {
	m.t.Helper()
	m.waitOnePool(maxPodsLabel, oldMaxPods)
	m.member.WaitSettled()
}

// wantReady fails the test if an app has ever had fewer Ready pods.
func (m *move) wantReady(a app, fewest int) {
	m.t.Helper()
	if got := m.meter.Apps()[a.name].Fewest; got < fewest {
		m.t.Errorf("%s was down to %d Ready pods, want at least %d", a.name, got, fewest)
	}
}

func (m *move) wantOldNodesKept() {
	m.t.Helper()
	if gone := m.nodesRebuilt(); gone > 0 {
		m.t.Errorf("%d of the old Nodes are gone", gone)
	}
}

// waitNamed waits until the object is stalled, and status names what the drain waits for.
func (m *move) waitNamed(parts ...string) {
	m.t.Helper()
	status := m.member.WaitFor(drainBlocked.Saying(parts...))
	if waitsFor := status.String("status.replacement.waitingFor"); !strings.Contains(waitsFor, parts[0]) {
		m.t.Errorf("waitingFor is %q, want %q", waitsFor, parts[0])
	}
	m.Check(m.statusCountsNodes(status))
}

// statusCountsNodes returns an error if more Nodes are cordoned than status says.
func (m *move) statusCountsNodes(status harness.Snapshot) error {
	if out, said := count(m.nodes(), m.isOut), max(status.Int("status.replacement.cordonedNodes"), 0); int64(out) > said {
		return fmt.Errorf("%d Nodes are cordoned, and status says %d", out, said)
	}
	return nil
}

// order sets an annotation that steers the replacement.
func (m *move) order(annotation string) {
	id := m.member.Eventually(func(s harness.Snapshot) error {
		if !s.Has("status.replacement.id") {
			return errors.New("the replacement has no id")
		}
		return nil
	}).String("status.replacement.id")
	m.member.Annotate("provider-gke/"+annotation, id)
}
