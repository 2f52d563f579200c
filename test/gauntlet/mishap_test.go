package gauntlet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// A step is a point in a move. It arranges for then to be called there, before the provider has its answer.
type step struct {
	name  string
	await func(m *move, then func())
}

// inGKE is the step at which GKE has taken a call.
func inGKE(name string, method gkesim.Method) step {
	return step{name, func(m *move, then func()) {
		m.t.Cleanup(m.Sim.Hook(gkesim.Match{Ref: m.cluster.Ref, Method: method}, func(phase gkesim.Phase, _ gkesim.Request) {
			if phase == gkesim.After {
				then()
			}
		}))
	}}
}

// inCluster is the step at which the cluster has taken a write whose path or body holds some text.
func inCluster(name, text string) step {
	return step{name, func(m *move, then func()) {
		m.cluster.AfterWrite(func(w lab.Write) {
			if strings.Contains(w.Path, text) || bytes.Contains(w.Body, []byte(text)) {
				then()
			}
		})
	}}
}

var (
	successorOrdered  = inGKE("the successor is ordered", gkesim.PoolsCreate)
	successorKept     = inCluster("the successor is kept", lab.NoScaleDown+`":"true"`)
	autoscalerStopped = inGKE("the autoscaler is stopped", gkesim.PoolsSetAutoscaling)
	nodeTainted       = inCluster("a Node is tainted", `"key":"`+drainKey)
	nodeCordoned      = inCluster("a Node is cordoned", `"unschedulable":true`)
	podEvicted        = inCluster("a pod is evicted", "/eviction")
	podsWatched       = step{"the pods are watched", func(m *move, then func()) {
		m.HookKube(localstack.KubeHook{After: func(request localstack.KubeRequest) int {
			if request.Name == m.member.Name && request.Status < 300 && bytes.Contains(request.Body, []byte(`"Watching"`)) && m.podsOnOldNodes() == 0 {
				then()
			}
			return 0
		}})
	}}
	poolDeleted = inGKE("a pool is deleted", gkesim.PoolsDelete)

	nodeUncordoned = inCluster("a Node is uncordoned", `"unschedulable":false`)

	steps = []step{successorOrdered, successorKept, autoscalerStopped, nodeTainted, nodeCordoned, podEvicted, podsWatched, poolDeleted}
)

// interrupt calls goOn, and then calls mishap at a step. The provider gets no answer to its call until mishap returns.
func (m *move) interrupt(goOn func(), at step, mishap func()) {
	m.t.Helper()
	var isReached atomic.Bool
	over := make(chan struct{})
	defer close(over)
	at.await(m, sync.OnceFunc(func() {
		isReached.Store(true)
		<-over
	}))
	goOn()
	m.WaitUntil(at.name, isReached.Load)
	mishap()
}

// newMoveOfTrio returns a move in which a person has cordoned one of the Nodes.
func newMoveOfTrio(t *testing.T, e *harness.Env) *move {
	t.Helper()
	m := newMove(t, e, checksOn, trio)
	m.cordonByHand()
	return m
}

// mishaps take a move from its edit to its end, with something that happens at one step.
var mishaps = map[string]func(*move, step){
	"The edit is reverted": func(m *move, at step) {
		m.interrupt(m.edit, at, m.revert)
		if at.name == poolDeleted.name {
			// There is no way back, so the revert is another replacement.
			m.WaitUntil("the old Nodes are gone", func() bool { return m.nodesRebuilt() == m.size })
			m.waitReverted()
			return
		}
		m.waitReverted()
		m.wantOldNodesKept()
	},
	"The object is deleted": func(m *move, at step) {
		m.interrupt(m.edit, at, func() {
			m.addSparePool(1)
			m.member.Delete()
		})
		m.member.WaitGone()
		m.waitOnePool(lab.PoolLabel, sparePool)
	},
	"The object is orphaned": func(m *move, at step) {
		m.interrupt(m.edit, at, m.orphan)
		m.member.WaitGone()
		if at.name == poolDeleted.name {
			m.waitOnePool(maxPodsLabel, newMaxPods)
			return
		}
		m.waitGivenBack()
		m.wantOldNodesKept()
	},
	"The cluster is cut off": func(m *move, at step) {
		var reconnect func()
		m.interrupt(m.edit, at, func() { reconnect = m.cluster.CutOff() })
		m.waitHeldInTheOpen(at)
		reconnect()
		m.waitReplaced()
	},
	"The rights are taken away": func(m *move, at step) {
		m.interrupt(m.edit, at, func() { m.allow() })
		m.waitHeldInTheOpen(at)
		m.allow(lab.ToRead, lab.ToDrain)
		m.waitReplaced()
	},
}

// waitHeldInTheOpen waits until a move that has lost its cluster says so, counts its cordons, and has its autoscalers back.
func (m *move) waitHeldInTheOpen(at step) {
	m.t.Helper()
	if at.name == poolDeleted.name {
		m.WaitUntil("the old Nodes are gone", func() bool { return m.nodesRebuilt() == m.size })
		m.Check(m.autoscalersAreOn())
		return
	}
	m.member.Eventually(func(status harness.Snapshot) error {
		return errors.Join(status.Meets(stalled), m.statusCountsNodes(status), m.autoscalersAreOn())
	})
	m.wantOldNodesKept()
}

func TestDrainsMeetAMishapAtEachStep(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	for name, play := range mishaps {
		for _, at := range steps {
			t.Run(name+"/"+at.name, func(t *testing.T) {
				t.Parallel()
				m := newMoveOfTrio(t, sharedEnv(t))
				play(m, at)
				m.wantReady(trio, 2)
			})
		}
	}
}

func TestDrainsOfADeletionAreInStatusBeforeTheFirstTaint(t *testing.T) {
	t.Parallel()
	m := newMoveOfTrio(t, sharedEnv(t))
	m.addSparePool(1)
	m.interrupt(m.member.Delete, nodeTainted, func() {
		m.Check(m.member.Get().Meets(harness.NotReady.Saying("tainted or cordoned: 3")))
	})
	m.member.WaitGone()
	m.wantReady(trio, 2)
}

func TestDrainsKeepNoObjectWhoseClusterIsDeleted(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	for _, at := range steps {
		t.Run(at.name, func(t *testing.T) {
			t.Parallel()
			m := newMoveOfTrio(t, sharedEnv(t))
			m.interrupt(m.edit, at, func() { m.Must(m.Sim.Delete(m.cluster.Ref)) })
			m.member.WaitFor(harness.NotReady)
			m.member.DeleteAndWait()
		})
	}
}

func TestDrainsWarnOfNodesThatCannotBeGivenBack(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	loseRights := func(t *testing.T) *move {
		t.Helper()
		m := newMoveOfTrio(t, sharedEnv(t))
		m.interrupt(m.edit, podEvicted, func() { m.allow(lab.ToRead) })
		return m
	}
	stillCordoned := func(m *move) string {
		return fmt.Sprintf("%d Nodes of %s are still tainted or cordoned", count(m.nodes(), m.isOut), m.name)
	}
	t.Run("after a revert", func(t *testing.T) {
		t.Parallel()
		m := loseRights(t)
		m.revert()
		m.member.WaitEvent("Warning NodesNotReleased", stillCordoned(m))
		m.Eventually(m.autoscalersAreOn)
		m.allow(lab.ToRead, lab.ToDrain)
		m.waitReverted()
		m.wantReady(trio, 2)
	})
	t.Run("when the object is orphaned", func(t *testing.T) {
		t.Parallel()
		m := loseRights(t)
		m.orphan()
		m.member.WaitGone()
		m.member.WaitEvent("Warning LeftBehind", stillCordoned(m))
		m.Eventually(m.autoscalersAreOn)
	})
}

func TestDrainsStandStillBetweenTwoPods(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	for name, hold := range map[string]func(*move) (lift func()){
		"for a pause": func(m *move) func() {
			m.member.Annotate("crossplane.io/paused", "true")
			return func() { m.member.Annotate("crossplane.io/paused", "") }
		},
		"for a stop": func(m *move) func() {
			m.plugin("stop", "-l", "fleet="+m.ID, "--timeout=2m")
			return func() {
				m.plugin("stop", "--lift", "-l", "fleet="+m.ID)
				m.order("resume")
			}
		},
		"for a closed budget": func(m *move) func() {
			m.member.PatchSpec(`{disruption: {budgets: [{nodes: "0"}]}}`)
			return func() { m.member.PatchSpec(`{disruption: {budgets: null}}`) }
		},
		"for a cancel": func(m *move) func() {
			m.order("cancel")
			return func() {
				m.waitGivenBack()
				m.order("resume")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMoveOfTrio(t, sharedEnv(t))
			// The first pod's replacement stays unready until the hold is in place.
			letStart := m.inject(onlyNewPods(lab.Fault{Symptom: lab.NeverReady}))
			m.member.PatchSpec(`{disruption: {workloads: {startupGrace: 1m}}}`)
			m.interrupt(m.edit, podEvicted, func() {})
			lift := hold(m)
			m.WaitPolls(1)
			letStart()
			m.waitAllReady()
			m.WaitPolls(3)
			if left := m.podsOnOldNodes(); left != 2 {
				t.Errorf("%d pods are left on the old Nodes, want 2", left)
			}
			m.member.PatchSpec(`{disruption: {workloads: {startupGrace: null}}}`)
			lift()
			m.waitReplaced()
			m.wantReady(trio, 2)
		})
	}
}

// plugin runs a command of kubectl gke-pools.
func (m *move) plugin(args ...string) {
	m.t.Helper()
	var out strings.Builder
	env := func(name string) string { return map[string]string{"KUBECONFIG": m.Stack.Kubeconfig}[name] }
	if status := cli.Run(context.WithoutCancel(m.ctx), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &out}, env); status != 0 {
		m.t.Fatalf("%v ended with status %d:\n%s", args, status, &out)
	}
}

// These share a provider of their own, since one takes seconds to start. The uninstall comes last.
func TestDrainsOutliveTheProvider(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	e := privateEnv(t)
	provider := e.Provider()
	start := func() { provider.Start() }
	m := newMoveOfTrio(t, e)
	// A start takes a small part of a real poll, and several of ours.
	m.member.PatchSpec(`{disruption: {workloads: {startupGrace: 10s}}}`)
	killAtEach := func(goOn func(), steps ...step) {
		for _, at := range steps {
			m.interrupt(goOn, at, provider.Kill)
			m.Check(m.statusCountsNodes(m.member.Get()))
			goOn = start
		}
	}

	t.Log("It is killed on the way there, and on the way back.")
	killAtEach(m.edit, successorOrdered, successorKept, autoscalerStopped, nodeTainted, podEvicted, podsWatched)
	m.revert()
	killAtEach(start, nodeUncordoned, nodeTainted, podEvicted, poolDeleted)
	start()
	m.waitReverted()
	m.wantOldNodesKept()

	t.Log("It is killed at the steps that are left, and the replacement finishes.")
	killAtEach(m.edit, nodeCordoned, poolDeleted)
	start()
	m.waitReplaced()
	if creates, deletes := m.writes().Of(gkesim.PoolsCreate), m.writes().Of(gkesim.PoolsDelete); len(creates) != 2 || len(deletes) != 2 {
		t.Errorf("want two pools created and two deleted, got:\n%s", m.writes())
	}

	t.Log("It is uninstalled in the middle of another drain.")
	m.markStart()
	m.cordonByHand()
	const crd = "nodepools.container.gcp.upbound.io"
	m.interrupt(m.revert, podEvicted, func() { e.Kubectl("delete", "crd", crd, "--wait=false") })
	e.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", crd).WaitGone()
	if slices.ContainsFunc(m.nodes(), m.isOut) {
		t.Errorf("the CRD went before the Nodes were uncordoned: %v", m.nodesAreGivenBack())
	}
	m.waitGivenBack()
	m.wantOldNodesKept()
	m.wantReady(trio, 2)
}
