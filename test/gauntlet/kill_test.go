package gauntlet

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// A moment is a point in the canary's roll. It arranges for then to be called there, before the provider has its answer.
type moment struct {
	name  string
	await func(r *run, then func())
}

// stored is the moment at which the API server has taken a record that holds some text.
func stored(name, text string) moment {
	return moment{name, func(r *run, then func()) {
		r.HookKube(localstack.KubeHook{After: func(request localstack.KubeRequest) int {
			// Records are JSON within JSON, so their quotes are escaped.
			if request.Name == r.canary.member.Name && request.Status < 300 && bytes.Contains(request.Body, []byte(`\"`+text+`\"`)) {
				then()
			}
			return 0
		}})
	}}
}

// called is the moment at which GKE has taken a call.
func called(name string, method gkesim.Method) moment {
	return moment{name, func(r *run, then func()) {
		r.t.Cleanup(r.Sim.Hook(gkesim.Match{Ref: r.canary.cluster.Ref, Method: method}, func(phase gkesim.Phase, _ gkesim.Request) {
			if phase == gkesim.After {
				then()
			}
		}))
	}}
}

var (
	baselineStored  = stored("the baseline is stored", "baseline")
	rollRunning     = called("the roll is running", gkesim.PoolsUpdate)
	regressionFound = stored("the regression is stored", "regressions")
	cancelling      = called("the roll is being cancelled", gkesim.OperationsCancel)
	rollingBack     = called("the rollback is running", gkesim.PoolsRollback)
	settling        = stored("the last node is done", "Settling")
	soaking         = stored("the stage is soaking", "Soaking")
)

// startAndKillAt makes the edit, and kills the provider at each moment in turn. It leaves the provider dead.
func (r *run) startAndKillAt(moments ...moment) {
	provider, goOn := r.Provider(), r.start
	for _, m := range moments {
		var isDead atomic.Bool
		m.await(r, sync.OnceFunc(func() {
			provider.Kill()
			isDead.Store(true)
		}))
		goOn()
		r.WaitUntil("the provider has been killed when "+m.name, isDead.Load)
		goOn = r.revive
	}
}

// revive starts the provider. GKE stands still meanwhile, since a start takes a small part of a real poll, and several of ours.
func (r *run) revive() {
	r.Sim.Hold(r.Scope())
	defer r.Sim.Release(r.Scope())
	r.Provider().Start()
}

func TestAHarmfulRollIsUndoneThoughTheProviderIsKilledAtEachStep(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	r := prepare(t, privateEnv(t), imageCrashesPods.scenario, checksOn)
	r.startAndKillAt(baselineStored, rollRunning, regressionFound, cancelling, rollingBack)
	r.revive()
	imageCrashesPods.wantStop(r)
	if rollbacks := r.canary.writes().Of(gkesim.PoolsRollback); len(rollbacks) != 1 {
		t.Errorf("want one rollback, got:\n%s", rollbacks)
	}
}

func TestAHarmlessRollGoesThroughThoughTheProviderIsKilledAtEachStep(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	r := prepare(t, privateEnv(t), scenario{canaryNodes: 1}, checksOn)
	r.startAndKillAt(baselineStored, rollRunning, settling, soaking)
	r.revive()
	r.wantNoStop()
}

func TestACrashThatBeginsInTheSoakWhileTheProviderIsDeadHaltsTheChange(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	h := harm{scenario: scenario{canaryNodes: 1}, want: canaryOnly, symptoms: crashLoop, victim: "Deployment/web"}
	r := prepare(t, privateEnv(t), h.scenario, checksOn)
	r.startAndKillAt(settling, soaking)
	t.Cleanup(r.canary.inject(crashOnUbuntu))
	r.canary.waitPods("crash", 1, hasCrashed)
	r.revive()
	h.wantStop(r)
}
