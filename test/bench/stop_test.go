package bench

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// BenchmarkStop times stop --all with 200 rolls running, from the command's start until GKE has the last cancel.
func BenchmarkStop(b *testing.B) {
	const rolls, target = 200, 10 * time.Second
	f := newFleet(b, realistic)
	f.slowDown(b)
	f.grow(b, rolls)
	p := f.start(b, time.Minute)
	defer p.Kill()
	await(b, time.Second, func() bool { return p.tally(b).known == rolls })

	project := gkesim.Ref{Project: localstack.Project}
	f.Sim.Hold(project)
	for i := range rolls {
		f.edit(b, i, `{"diskSizeGb":60}`)
	}
	await(b, time.Second, func() bool { return strings.Count(f.plugin(b, "status"), " Running ") == rolls })

	var mu sync.Mutex
	var lastCall time.Time
	b.Cleanup(f.Sim.Hook(gkesim.Match{Method: gkesim.OperationsCancel}, func(gkesim.Phase, gkesim.Request) {
		mu.Lock()
		defer mu.Unlock()
		lastCall = time.Now()
	}))
	began := time.Now()
	f.plugin(b, "stop", "--all", "--timeout=5m")
	b.ReportMetric(time.Since(began).Seconds(), "command-s")

	// A cancelled operation ends in an error, and any other would now succeed.
	f.Sim.Finish(project)
	cancelled := 0
	for _, op := range f.Sim.Operations(project) {
		if op.Error != "" {
			cancelled++
		}
	}
	mu.Lock()
	defer mu.Unlock()
	took := lastCall.Sub(began)
	b.ReportMetric(took.Seconds(), "last-cancel-s")
	if cancelled != rolls || took > target {
		b.Errorf("%d rolls were cancelled in %v, want %d within %v", cancelled, took, rolls, target)
	}
}

// plugin runs a command of the kubectl plugin, which must succeed, and returns its output.
func (f *fleet) plugin(b *testing.B, args ...string) string {
	b.Helper()
	var out strings.Builder
	env := map[string]string{"KUBECONFIG": f.Kubeconfig}
	if status := cli.Run(b.Context(), args, cli.Streams{Out: &out, Err: &out}, func(name string) string { return env[name] }); status != 0 {
		b.Fatalf("%s: status %d:\n%s", args, status, &out)
	}
	return out.String()
}
