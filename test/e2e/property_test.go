package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// A wanderingPool is a pool under random edits, and what its manifest now asks for.
type wanderingPool struct {
	*harness.Object

	name string
	// alwaysAutoscaled pools may never be resized. The others switch autoscaling on and off.
	alwaysAutoscaled         bool
	nodeCount, maximum, team int // 0 is unset.
	machineType              string
}

func (p *wanderingPool) apply(e *harness.Env) {
	forProvider := fmt.Sprintf("nodeConfig: {machineType: %s", p.machineType)
	if p.team > 0 {
		forProvider += fmt.Sprintf(", labels: {team: t%d}", p.team)
	}
	forProvider += "}"
	if p.nodeCount > 0 {
		forProvider += fmt.Sprintf(", nodeCount: %d", p.nodeCount)
	}
	if p.maximum > 0 {
		forProvider += fmt.Sprintf(", autoscaling: {minNodeCount: 1, maxNodeCount: %d}", p.maximum)
	}
	p.Object = e.NodePool(p.name, "{initProvider: {initialNodeCount: 2}, forProvider: {"+forProvider+"}}")
}

// wander makes one random move, without waiting for the last to take effect.
func (p *wanderingPool) wander(e *harness.Env, r *rand.Rand) {
	switch size := 1 + r.Int64N(9); r.IntN(7) {
	case 0:
		p.nodeCount = r.IntN(4)
	case 1:
		p.maximum = 10 + r.IntN(5)
	case 2:
		if !p.alwaysAutoscaled {
			p.maximum = 0
		}
	case 3:
		p.team = r.IntN(3)
	case 4:
		p.machineType = []string{"e2-medium", "e2-standard-2", "e2-standard-4"}[r.IntN(3)]
	default:
		if e.Live(p.Ref()).Has("autoscaling.enabled") {
			e.Must(e.Sim.Autoscale(p.Ref(), size))
		}
		return
	}
	p.apply(e)
}

func (p *wanderingPool) wantConverged(t *testing.T, e *harness.Env) {
	t.Helper()
	unlessUnset := func(format string, n int) string {
		if n == 0 {
			return "null"
		}
		return fmt.Sprintf(format, n)
	}
	p.WaitSettled()
	e.WantLive(p.Ref(), "config.machineType", p.machineType)
	e.WantLive(p.Ref(), "config.labels.team", unlessUnset("t%d", p.team))
	e.WantLive(p.Ref(), "autoscaling.maxNodeCount", unlessUnset("%d", p.maximum))
	p.Want("spec.forProvider.nodeCount", unlessUnset("%d", p.nodeCount))
	if p.maximum == 0 && p.nodeCount > 0 {
		wantNodes(t, e, p.Object, int64(p.nodeCount))
	}
	facts := e.Sim.Facts(p.Ref())
	if facts.ResizedWhileAutoscaled > 0 || facts.Created != 1 || facts.Deleted > 0 {
		t.Errorf("GKE did %+v to %s", facts, p.Name)
	}
	if n := e.Sim.Count(gkesim.Match{Ref: p.Ref(), Method: gkesim.PoolsSetSize}); p.alwaysAutoscaled && n > 0 {
		t.Errorf("%s has always been autoscaled, and got %d setSize calls", p.Name, n)
	}
}

// TestAnyMixOfEditsAutoscalingAndRestarts takes another seed from PROVIDER_GKE_SEED.
func TestAnyMixOfEditsAutoscalingAndRestarts(t *testing.T) {
	const poolCount, rounds, movesPerRound = 6, 3, 40
	e := harness.New(t)
	provider := e.Provider()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PROVIDER_GKE_SEED"), "1"), 10, 64)
	e.Must(err)
	t.Logf("seed %d", seed)
	r := rand.New(rand.NewPCG(seed, 0))
	e.Sim.Configure(e.Scope(), gkesim.Settings{OperationDuration: harness.Poll / 4})

	pools := make([]*wanderingPool, poolCount)
	for i := range pools {
		pools[i] = &wanderingPool{name: fmt.Sprint("p", i), alwaysAutoscaled: i%2 == 0, nodeCount: i % 3, maximum: 10, machineType: "e2-medium"}
		pools[i].apply(e)
	}
	for _, p := range pools {
		p.WaitSettled()
	}

	for range rounds {
		for range movesPerRound {
			switch p := pools[r.IntN(poolCount)]; r.IntN(20) {
			case 0:
				provider.Kill()
				p.wander(e, r)
				provider.Start()
			case 1:
				provider.Restart()
			case 2, 3, 4, 5:
				p.WaitPolls(1)
			default:
				p.wander(e, r)
			}
		}
		for _, p := range pools {
			p.wantConverged(t, e)
		}

		// Neither the autoscaler nor a crash gives a converged pool a reason for a write.
		writes := len(e.Writes())
		provider.Kill()
		for _, p := range pools {
			if size := 1 + r.Int64N(9); p.maximum > 0 {
				e.Must(e.Sim.Autoscale(p.Ref(), size))
			}
		}
		provider.Start()
		pools[0].QuietFor(2)
		for _, p := range pools {
			p.WaitValue("status.capacity.nodes", fmt.Sprint(e.Sim.Nodes(p.Ref())))
		}
		if extra := e.Writes()[writes:]; len(extra) > 0 {
			t.Fatalf("converged pools were written to:\n%s", extra)
		}
	}
	if facts := e.Sim.Facts(e.Scope()); facts.Updated == 0 {
		t.Errorf("the run changed no pool, so it proved nothing: %+v", facts)
	}
}
