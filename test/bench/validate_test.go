package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/cli/input"
)

// memoryCapKiB is the memory of a small CI runner.
const memoryCapKiB = 2 << 20

// A largeInput is one way to come up to the limits on input.
type largeInput struct {
	name string
	// atLimit is the largest count that the limits allow, give or take a few.
	atLimit int
	files   func(count int) map[string]string
	// wantStatus is 1 for input that has problems. None of these is refused for its size.
	wantStatus int
}

var largeInputs = []largeInput{
	{name: "Pools", atLimit: input.MaxObjects, files: func(count int) map[string]string {
		return map[string]string{"pools.yaml": poolManifests(count)}
	}},
	{name: "DenseYAML", atLimit: input.MaxTotalMarks / denseItems * 99 / 100, files: func(count int) map[string]string {
		return map[string]string{"dense.yaml": poolManifests(1) + strings.Repeat("---\n["+strings.Repeat("a,", denseItems)+"]\n", count)}
	}},
	{name: "UnknownFields", atLimit: input.MaxTotalValues / unknownFields * 95 / 100, wantStatus: 1, files: func(count int) map[string]string {
		return map[string]string{"unknown.yaml": poolsWith(count, unknownFields, "      field%d: a\n")}
	}},
	{name: "LargeMaps", atLimit: input.MaxTotalValues / mapEntries * 95 / 100, files: func(count int) map[string]string {
		text := poolsWith(count, mapEntries, "        k%d: a\n")
		return map[string]string{"maps.yaml": strings.ReplaceAll(text, "labels: {team: a}", "metadata:")}
	}},
	{name: "Kustomization", atLimit: input.MaxBuildDocuments - 4, files: func(count int) map[string]string {
		return map[string]string{"pools.yaml": poolManifests(count), "kustomization.yaml": "resources: [pools.yaml]\n"}
	}},
}

// How many entries each document of such input has.
const (
	denseItems    = 490_000
	unknownFields = 9000
	mapEntries    = 2000
)

func poolManifests(count int) string { return poolsWith(count, 0, "") }

// poolsWith returns manifests whose nodeConfig ends with numbered lines.
func poolsWith(count, lines int, line string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, plannedPool, fmt.Sprint("pool-", i), "project", "us-central1", "cluster", "e2-standard-4")
		for n := range lines {
			fmt.Fprintf(&text, line, n)
		}
	}
	return text.String()
}

// BenchmarkValidate runs the plugin on input at its limits and on a quarter of that, with its memory capped.
func BenchmarkValidate(b *testing.B) {
	plugin := buildPlugin(b)
	for _, in := range largeInputs {
		b.Run(in.name, func(b *testing.B) {
			quarter, _ := in.validate(b, plugin, in.atLimit/4)
			cpu, peakMiB := in.validate(b, plugin, in.atLimit)
			b.ReportMetric(cpu.Seconds(), "cpu-s")
			b.ReportMetric(float64(cpu)/float64(quarter), "times-a-quarter")
			b.ReportMetric(peakMiB, "peak-MiB")
		})
	}
}

func (in largeInput) validate(b *testing.B, plugin string, count int) (cpu time.Duration, peakMiB float64) {
	b.Helper()
	dir := b.TempDir()
	for name, text := range in.files(count) {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	cmd := exec.Command("sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$0" validate -f "$1"`, memoryCapKiB), plugin, dir)
	out, _ := cmd.CombinedOutput() // The exit status is checked below.
	state := cmd.ProcessState
	if state.ExitCode() != in.wantStatus || strings.Contains(string(out), "the limit of") {
		b.Fatalf("got status %d, want %d and no refusal:\n%.2000s", state.ExitCode(), in.wantStatus, out)
	}
	usage, _ := state.SysUsage().(*syscall.Rusage)
	return state.UserTime() + state.SystemTime(), float64(usage.Maxrss) / 1024
}
