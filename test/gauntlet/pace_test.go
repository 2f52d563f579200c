package gauntlet

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

var startup = flag.Duration("startup", 0, "Run the benchmark, with pods that take this long to start. The provider's poll is twice that.")

const (
	crowdWorkloads, crowdReplicas, crowdNodes = 100, 10, 40
	// slowestPace is the most that our drain may take, as a multiple of the least that one pod of each workload at a time allows.
	slowestPace = 1.5
)

// A pace is what one drain of the crowd took, and cost.
type pace struct {
	took time.Duration
	// fewest is the lowest number of Ready pods of any workload, and hurt counts the workloads that lacked more than one.
	fewest, hurt int
	moves        int
}

// It is not parallel, so that it has the lab and the machine to itself.
func TestPaceOfADrainOfAThousandPods(t *testing.T) {
	if *startup == 0 {
		t.Skip("make bench-drain runs this")
	}
	requireLab(t, lab.Lean)
	e := harness.Private(t, localstack.Options{}, harness.NoCluster)
	e.Provider().Start(harness.Flags("--poll=" + (2 * *startup).String()))
	r := &run{Env: e, t: t, mode: checksOn, scenario: scenario{
		disruption: `{replacePolicy: CreateBeforeDelete}`, pool: `{maxPodsPerNode: ` + oldMaxPods + `}`,
	}}
	for i := range crowdWorkloads {
		r.apps = append(r.apps, app{name: fmt.Sprint("app-", i), replicas: crowdReplicas})
	}
	m := &move{site: r.addSite("crowd", crowdNodes), t: t, mode: checksOn}
	m.member.WaitValue("status.workloads.canDrain", "true")
	m.waitAllReady()
	t.Cleanup(m.inject(onlyNewPods(lab.Fault{Symptom: lab.NeverReady, Until: *startup})))

	ours := m.measurePace(func() {
		m.edit()
		m.WaitUntil("the drain has begun", func() bool { return slices.ContainsFunc(m.nodes(), m.isOut) })
	}, func() {})
	t.Logf("Our drain took %s.", ours.took.Round(time.Second))

	// The old pool stays tainted, so kubectl's pods can go only to the spare one.
	successor := m.member.Get().String("status.replacement.successor")
	e.Provider().Stop()
	kubectls := m.measurePace(func() { m.addSparePool(crowdNodes) }, func() {
		_, err := shared.lab.Kubectl(m.ctx, "", "drain", "--selector="+lab.PoolLabel+"="+successor)
		m.Must(err)
	})

	least := crowdReplicas * *startup
	row := func(p pace) string {
		return fmt.Sprintf("%.0f s | %.2f | %d of %d | %d | %d", p.took.Seconds(), p.took.Seconds()/least.Seconds(), p.fewest, crowdReplicas, p.hurt, p.moves)
	}
	t.Logf("\n| Drain | Took | Times the least (%s) | Fewest Ready | Workloads that lacked more than one pod | Pods moved |\n|---|--:|--:|--:|--:|--:|\n"+
		"| Ours | %s |\n| `kubectl drain` | %s |", least, row(ours), row(kubectls))
	if ours.took.Seconds() > slowestPace*least.Seconds() || ours.hurt > 0 || ours.moves != crowdWorkloads*crowdReplicas {
		t.Errorf("want each pod moved once, one of a workload at a time, in at most %.1f times the least", slowestPace)
	}
}

// measurePace calls prepare, and then times drain until every pod is Ready on a Node that had none.
func (m *move) measurePace(prepare, drain func()) pace {
	ctx, stop := context.WithCancel(m.ctx)
	defer stop()
	m.markStart()
	meter, err := shared.lab.StartMeter(ctx, m.name)
	m.Must(err)
	prepare()

	began := time.Now()
	drain()
	const all = crowdWorkloads * crowdReplicas
	m.Must(wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*crowdReplicas**startup, true, func(context.Context) (bool, error) {
		return m.podsOnOldNodes() == 0 && count(m.pods(), lab.Serves) == all, nil
	}))
	p := pace{took: time.Since(began), fewest: crowdReplicas}
	for _, a := range meter.Apps() {
		p.fewest, p.moves = min(p.fewest, a.Fewest), p.moves+a.Created
		if a.Fewest < crowdReplicas-1 {
			p.hurt++
		}
	}
	return p
}
