package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// Run n is killed right after its nth write, to GKE or to Kubernetes, until a
// run has fewer writes than that. A kill after a read leaves the same state as
// one after the write before it.
func TestReplacementSurvivesAKillAfterEveryWrite(t *testing.T) {
	const runsPerKill, leastWrites = 12, 11
	e := harness.New(t)
	for first := int64(1); ; first += runsPerKill {
		runs := make([]*killedReplacement, runsPerKill)
		for i := range runs {
			runs[i] = newKilledReplacement(e, first+int64(i))
		}
		killTogether(t, e, runs)
		for _, r := range runs {
			r.wantReplaced(t, e)
		}
		if i := slices.IndexFunc(runs, func(r *killedReplacement) bool { return !r.cutShort }); i >= 0 {
			writes := runs[i].lastWrite - 1
			if writes < leastWrites {
				t.Fatalf("only %d writes were seen; four calls and their journal entries make more", writes)
			}
			t.Logf("killed after each of %d writes", writes)
			return
		}
	}
}

// A killedReplacement is one run: a pool, alone in its cluster, whose replacement is cut short.
type killedReplacement struct {
	pool      *harness.Object
	cluster   gkesim.Ref
	liftGuard func()

	// lastWrite is the number of the write that the kill follows.
	lastWrite int64
	writes    atomic.Int64
	// cutShort is false if the replacement ended before that write.
	cutShort bool
}

func newKilledReplacement(e *harness.Env, lastWrite int64) *killedReplacement {
	name := fmt.Sprintf("k%02d", lastWrite)
	r := &killedReplacement{cluster: e.AddCluster(name, e.Location), lastWrite: lastWrite}
	r.pool = e.NodePool(name, `
		forProvider: {cluster: `+name+`, maxPodsPerNode: 32, autoscaling: {maxNodeCount: 9}}
		initProvider: {nodeCount: 5}
		disruption: {replacePolicy: CreateBeforeDelete}`)
	return r
}

// killTogether starts the replacements, holds each at its last write, and then kills the provider and starts it again.
func killTogether(t *testing.T, e *harness.Env, runs []*killedReplacement) {
	t.Helper()
	provider, killed := e.Provider(), make(chan struct{})
	kill := sync.OnceFunc(func() {
		provider.Kill()
		close(killed)
	})
	defer kill() // A test that fails must leave no request held.

	var unhooks []func()
	for _, r := range runs {
		r.pool.WaitSettled()
		r.liftGuard = replaceGuard(t, e, r.cluster)
	}
	for _, r := range runs {
		unhooks = append(unhooks, r.holdAtLastWrite(e, killed))
		r.pool.PatchSpec(replaceEdit)
	}
	for _, r := range runs {
		r.pool.Eventually(func(s harness.Snapshot) error {
			if r.cutShort = r.madeLastWrite(); r.cutShort {
				return nil
			}
			return errors.Join(s.Meets(harness.InSync), s.Is("status.replacement", "null"))
		})
	}
	kill()
	for _, unhook := range unhooks {
		unhook()
	}
	provider.Start()
}

func (r *killedReplacement) madeLastWrite() bool { return r.writes.Load() >= r.lastWrite }

// holdAtLastWrite keeps the answer to the last write from the provider until it is killed.
func (r *killedReplacement) holdAtLastWrite(e *harness.Env, killed <-chan struct{}) (unhook func()) {
	wrote := func() {
		if r.writes.Add(1) == r.lastWrite {
			<-killed
		}
	}
	unhookGKE := e.Sim.Hook(gkesim.Match{Ref: r.cluster, Writes: true}, func(phase gkesim.Phase, _ gkesim.Request) {
		if phase == gkesim.After {
			wrote()
		}
	})
	unhookKube := e.HookKube(localstack.KubeHook{
		// A provider that tires of waiting for the answer must get no further. It journals each call first, so this stops those too.
		Before: func(request localstack.KubeRequest) int {
			if r.owns(request) && r.madeLastWrite() {
				<-killed
				return http.StatusServiceUnavailable
			}
			return 0
		},
		After: func(request localstack.KubeRequest) int {
			if r.owns(request) {
				wrote()
			}
			return 0
		},
	})
	return func() {
		unhookGKE()
		unhookKube()
	}
}

// owns tells whether a request writes the run's object or its ledger entry.
func (r *killedReplacement) owns(request localstack.KubeRequest) bool {
	inLedger := request.Resource == "configmaps" && bytes.Contains(request.Body, []byte(r.pool.Name))
	return request.IsWrite() && request.Resource != "events" && (request.Name == r.pool.Name || inLedger)
}

func (r *killedReplacement) wantReplaced(t *testing.T, e *harness.Env) {
	t.Helper()
	r.pool.WaitSettled()
	next := replaceSurvivor(t, e, r.cluster)
	e.WantLive(next, "maxPodsConstraint.maxPodsPerNode", `"64"`)
	if facts := e.Sim.Facts(r.cluster); facts.Created != 2 || facts.Deleted != 1 || facts.Resized != 0 || e.Sim.Nodes(next) != 5 {
		t.Fatalf("after a kill at write %d: %+v, and %d nodes", r.lastWrite, facts, e.Sim.Nodes(next))
	}
	r.liftGuard()
	r.pool.Delete()
}
