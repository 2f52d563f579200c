package bench

import (
	"testing"
	"time"
)

// quietPools are polled 30 times while they are measured, so every cluster's Nodes fall due.
const quietPools = 162

// BenchmarkQuietFleet measures what looking at the clusters costs a realistic fleet that nobody edits.
func BenchmarkQuietFleet(b *testing.B) {
	const allowedRise = 1.2
	var unchecked time.Duration
	b.Run("Unchecked", func(b *testing.B) { unchecked = costOfQuietFleet(b, "Never", false) })
	for _, variant := range []string{"Unreachable", "Seen"} {
		b.Run(variant, func(b *testing.B) {
			cost := costOfQuietFleet(b, "", variant == "Seen")
			if unchecked == 0 {
				return // The pattern has left the baseline out.
			}
			ratio := float64(cost) / float64(unchecked)
			b.ReportMetric(ratio, "times-unchecked")
			if ratio >= allowedRise {
				b.Errorf("a poll takes %.2f times the CPU, want under %.1f", ratio, allowedRise)
			}
		})
	}
}

// costOfQuietFleet returns the CPU time for each pool and poll.
func costOfQuietFleet(b *testing.B, checks string, seen bool) time.Duration {
	f := newFleet(b, realistic)
	f.checks = checks
	if seen {
		f.serveAPIs(b, quietPools)
	}
	// GKE answers at once here. With so short a poll, a slow list would serve two polls, as it never does at the default.
	f.applyPolicy(b)
	p := f.restartedAt(b, quietPools)
	defer p.Kill()

	count := func(resource string) (requests int) {
		for _, api := range f.apis {
			requests += api.Requests(resource)
		}
		return requests
	}
	before := count("nodes")
	cost := f.measure(b, p, pollsToMeasure(p))
	b.ReportMetric(float64(count("nodes")-before)/float64(f.clusters()), "node-lists/cluster")
	if pods := count("pods"); pods > 0 {
		b.Errorf("a quiet fleet listed pods %d times", pods)
	}
	return cost
}
