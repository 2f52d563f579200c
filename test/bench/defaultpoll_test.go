package bench

import (
	"testing"
	"time"
)

const (
	// defaultPoll is the default of the provider's --poll.
	defaultPoll = time.Minute
	// defaultPollPools are few enough that what the provider does by the clock still shows in the cost of each.
	defaultPollPools = 600
)

// BenchmarkDefaultPoll measures a realistic fleet as people run it: with the default flags, and with
// its workloads visible. BenchmarkFleet polls small fleets faster, which thins out any cost that goes by the clock.
func BenchmarkDefaultPoll(b *testing.B) {
	// The API server has every object converted once in 5 to 7.5 minutes. So many polls meet that two or three times.
	const polls = 15
	f := newFleet(b, realistic)
	idle, refresh := f.measureIdle(b), f.measureRefresh(b)
	f.slowDown(b)
	f.applyPolicy(b)
	b.Run("Pools", func(b *testing.B) {
		f.serveAPIs(b, defaultPollPools)
		f.takeOver(b, defaultPollPools)
		p := f.restart(b, defaultPoll)
		defer p.Kill()
		cost := f.measure(b, p, polls)
		if refresh > 0 {
			b.ReportMetric(float64(refresh)/float64(cost), "times-cheaper-than-tofu")
		}
		if peak := p.reportMemory(b); idle > 0 {
			b.ReportMetric((peak-idle)*1024/defaultPollPools, "KiB/pool")
		}
	})
}
