package gauntlet

import (
	"errors"
	"fmt"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

// rollOutOfSight takes the provider's rights in the canary's cluster away after the first node, and lets the roll end.
func rollOutOfSight(t *testing.T) *run {
	t.Helper()
	r := prepare(t, sharedEnv(t), scenario{canaryNodes: 2, midRoll: func(s *site) { s.allow() }}, checksOn)
	r.start()
	r.canary.member.WaitValue("status.workloads.health.state", "Unseen")
	r.canary.waitDone()
	r.wantProdToWait()
	if writes := r.canary.writes(); len(writes) != len(writes.Of(gkesim.PoolsUpdate)) {
		t.Fatalf("the roll was stopped:\n%s", writes)
	}
	return r
}

func TestLosingSightCancelsNothingAndProvesNothing(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	t.Run("and all was well", func(t *testing.T) {
		t.Parallel()
		r := rollOutOfSight(t)
		r.canary.allow(lab.ToRead)
		r.wantNoStop()
	})
	t.Run("and pods crash meanwhile", func(t *testing.T) {
		t.Parallel()
		r := rollOutOfSight(t)
		t.Cleanup(r.canary.inject(crashOnUbuntu))
		r.canary.waitPods("crash", 2, hasCrashed)
		r.canary.allow(lab.ToRead)
		harm{want: canaryOnly, symptoms: crashLoop, victim: "Deployment/web"}.wantStop(r)
	})
}

func TestACanaryWithNoPodsGivesABlindProof(t *testing.T) {
	skipUnlessAll(t)
	t.Parallel()
	for name, required := range map[string]bool{"which counts": false, "which requireWorkloads refuses": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := prepare(t, sharedEnv(t), scenario{canaryNodes: 1, apps: []app{}, stage: fmt.Sprintf(`{requireWorkloads: %t}`, required)}, checksOn)
			r.start()
			r.policy.Eventually(func(status harness.Snapshot) error {
				if !status.Has("status.changes[0].blind") {
					return errors.New("the proof is not said to be blind")
				}
				return nil
			})
			if required {
				r.wantProdToWait()
			} else {
				r.wantNoStop()
			}
		})
	}
}
