package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	plannedPools = 1000
	plannedPool  = `---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: %s
spec:
  forProvider:
    project: %s
    location: %s
    cluster: %s
    autoscaling: {minNodeCount: 1, maxNodeCount: 9}
    management: {autoRepair: true, autoUpgrade: true}
    nodeConfig:
      machineType: %s
      diskSizeGb: 50
      labels: {team: a}
`
)

// BenchmarkPlan runs the kubectl plugin as a process of its own. It needs no API server.
func BenchmarkPlan(b *testing.B) {
	sim, err := gkesim.Start("", gkesim.Options{})
	must(b, err)
	b.Cleanup(sim.Close)
	f := &fleet{Stack: &localstack.Stack{Sim: sim}, shape: simple, binary: buildPlugin(b)}
	f.addClusters(b, plannedPools)

	var tofuPerPool time.Duration
	b.Run("OpenTofu", func(b *testing.B) {
		tofuPerPool = f.withTofu(b, "plan", "-no-color") / tofuPools
		b.ReportMetric(milliseconds(tofuPerPool), "cpu-ms/pool")
	})
	for i := range plannedPools {
		if _, found := sim.Get(f.ref(i)); !found {
			must(b, sim.AddPool(f.ref(i), gkesim.Doc{
				"initialNodeCount": 2, "autoscaling": gkesim.Doc{"enabled": true, "minNodeCount": 1, "maxNodeCount": 9},
				"config": gkesim.Doc{"machineType": "e2-standard-4", "diskSizeGb": 50, "labels": gkesim.Doc{"team": "a"}},
			}))
		}
	}
	today, bigger := f.manifests(b, "e2-standard-4"), f.manifests(b, "e2-standard-8")
	for _, c := range []struct {
		name    string
		args    []string
		updates float64
	}{
		{"Unchanged", []string{"-f", today}, 0},
		{"AllRolled", []string{"-f", bigger, "--base", today}, plannedPools},
	} {
		b.Run(c.name, func(b *testing.B) {
			perPool := f.plan(b, c.args, c.updates) / plannedPools
			b.ReportMetric(milliseconds(perPool), "cpu-ms/pool")
			if tofuPerPool > 0 {
				b.ReportMetric(float64(tofuPerPool)/float64(perPool), "times-cheaper-than-tofu")
			}
		})
	}
	b.Run("Help", func(b *testing.B) {
		help := exec.Command(f.binary, "--help")
		must(b, help.Run())
		b.ReportMetric(milliseconds(help.ProcessState.UserTime()+help.ProcessState.SystemTime()), "cpu-ms")
	})
}

func buildPlugin(b *testing.B) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "kubectl-gke_pools")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/kubectl-gke_pools").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func (f *fleet) manifests(b *testing.B, machineType string) string {
	b.Helper()
	var text strings.Builder
	for i := range plannedPools {
		ref := f.ref(i)
		fmt.Fprintf(&text, plannedPool, ref.Pool, ref.Project, ref.Location, ref.Cluster, machineType)
	}
	path := filepath.Join(b.TempDir(), "pools.yaml")
	must(b, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

// plan reports the requests and memory of one plan, and returns its CPU time.
func (f *fleet) plan(b *testing.B, args []string, updates float64) time.Duration {
	b.Helper()
	lists, requests := f.Sim.Count(gkesim.Match{Method: gkesim.PoolsList}), f.Sim.Count(gkesim.Match{})
	cmd := exec.Command(f.binary, append([]string{"plan", "-o", "json"}, args...)...)
	cmd.Env = append(f.Sim.Env(), "HOME="+b.TempDir())
	stdout, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	// The report is made whole and is larger than a pipe, so the process waits at its peak.
	// What wait4 reports would include this process's own memory.
	out := bufio.NewReader(stdout)
	_, err = out.Peek(1)
	must(b, err)
	b.ReportMetric(mebibytesOf(b, cmd.Process.Pid, "VmHWM"), "peak-MiB")
	b.ReportMetric(mebibytesOf(b, cmd.Process.Pid, "RssFile"), "file-backed-MiB")
	var report fields.Doc
	must(b, json.NewDecoder(out).Decode(&report))
	must(b, cmd.Wait())
	if report.Number("summary.update") != updates || report.Number("summary.unchanged") != plannedPools-updates {
		b.Fatalf("want %v updates, got %v", updates, report["summary"])
	}
	b.ReportMetric(float64(f.Sim.Count(gkesim.Match{Method: gkesim.PoolsList})-lists)/float64(plannedPools/simple.perCluster), "lists/cluster")
	b.ReportMetric(float64(f.Sim.Count(gkesim.Match{})-requests), "requests")
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
