package released

import (
	"flag"
	"slices"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

var all = flag.Bool("all", false, "Also run the tests that need a lab.")

const pairManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: pair}
spec:
  replicas: 2
  selector: {matchLabels: {app: pair}}
  template:
    metadata: {labels: {app: pair}}
    spec: {containers: [{name: main, image: pair}]}`

// Release 498ca67 left every drain to GKE. Its replacements must finish under pods, and with the shipped rights, be drained by us.
func TestDrainsFinishTheReplacementsOfARelease(t *testing.T) {
	if !*all {
		t.Skip("make gauntlet runs this")
	}
	if err := lab.Available(); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"replacing", "handover"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, e, ctx := release("498ca67"), newEnv(t), t.Context()
			rec := r.recording(t)
			played := slices.DeleteFunc(slices.Clone(scenes), func(s scene) bool { return !slices.Contains(rec.Scenes, s.name) })
			for _, s := range played {
				s.prepareGKE(e)
			}
			replacement := played[slices.IndexFunc(played, func(s scene) bool { return s.name == name })]
			replacement.enter(e)
			cluster := e.Lab()
			e.Must(cluster.InstallRights(ctx))
			rec.replay(t, e)
			for _, s := range played {
				if s.meanwhile != nil {
					s.enter(e)
					s.meanwhile(e)
				}
			}
			r.restore(t, e, rec)
			replacement.enter(e)

			// The pods start on the old pool, and are then free to go anywhere.
			e.WaitUntil("the old pool has its Nodes", func() bool {
				_, nodes := cluster.Cached("")
				return len(nodes) >= 3
			})
			others := "--selector=" + lab.PoolLabel + "!=" + pool(e, name).Name
			kubectl := func(args ...string) {
				_, err := cluster.Kubectl(ctx, "", args...)
				e.Must(err)
			}
			kubectl("cordon", others)
			e.Must(cluster.Apply(ctx, pairManifest))
			e.Must(cluster.WaitReady(ctx, "default"))
			kubectl("uncordon", others)
			cluster.Inject(lab.Fault{Symptom: lab.NeverReady, Until: harness.Poll, SparesRunningPods: true})
			meter, err := cluster.StartMeter(ctx, "default")
			e.Must(err)

			e.Provider().Start()
			replacement.found(e)
			e.Sim.Release(e.Scope())
			replacement.goOn(e)
			e.Must(cluster.WaitReady(ctx, "default"))
			if pair := meter.Apps()["pair"]; pair.Created != 2 || pair.Fewest != 1 {
				t.Errorf("want both pods moved once, and one at a time; got %+v", pair)
			}
		})
	}
}
