package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/tofu"
)

var sizes = flag.String("pools", "1000,10000", "the fleet's sizes, in rising order")

// tofuPools are the first pools of the fleet. OpenTofu creates and refreshes them.
const tofuPools = 100

// pollFor keeps the rate of passes at that of 10,000 pools at the default poll,
// so that smaller fleets are measured sooner.
func pollFor(pools int) time.Duration {
	return min(max(time.Duration(pools)*6*time.Millisecond, time.Second), defaultPoll)
}

// pollsToMeasure is how many whole polls make up 30 s, and at least two.
func pollsToMeasure(p *process) int { return max(int(30*time.Second/p.poll), 2) }

// BenchmarkFleet grows a fleet of each shape through each size. Each part runs once.
func BenchmarkFleet(b *testing.B) {
	b.Run("Realistic", func(b *testing.B) { benchmarkFleet(b, realistic) })
	b.Run("Simple", func(b *testing.B) { benchmarkFleet(b, simple) })
}

func benchmarkFleet(b *testing.B, s shape) {
	f := newFleet(b, s)
	idle, refresh := f.measureIdle(b), f.measureRefresh(b)
	var previous time.Duration
	if f.slowDown(b); f.full {
		f.applyPolicy(b)
	}
	for text := range strings.SplitSeq(*sizes, ",") {
		n, err := strconv.Atoi(text)
		must(b, err)
		b.Run("Pools"+text, func(b *testing.B) {
			if f.full {
				f.serveAPIs(b, n)
			}
			p := f.restartedAt(b, n)
			defer p.Kill()
			cost := f.measure(b, p, pollsToMeasure(p))
			if refresh > 0 {
				b.ReportMetric(float64(refresh)/float64(cost), "times-cheaper-than-tofu")
			}
			if previous > 0 {
				b.ReportMetric(float64(cost)/float64(previous), "times-last-size")
			}
			previous = cost
			if f.disturb(b, p); f.full {
				f.rollOut(b)
			}
			if peak := p.reportMemory(b); idle > 0 {
				b.ReportMetric((peak-idle)*1024/float64(n), "KiB/pool")
			}
		})
	}
}

// BenchmarkOnePoolPerCluster is the worst case for shared reads.
func BenchmarkOnePoolPerCluster(b *testing.B) {
	f := newFleet(b, shape{perCluster: 1, location: zone})
	p := f.restartedAt(b, 500)
	f.measure(b, p, pollsToMeasure(p))
	p.reportMemory(b)
}

// BenchmarkThousandPolls compares the memory in use after 100 polls with that after 1,100.
func BenchmarkThousandPolls(b *testing.B) {
	f := newFleet(b, simple)
	f.grow(b, 100)
	p := f.start(b, 100*time.Millisecond)
	p.settle(b, f.size)
	time.Sleep(100 * p.poll)
	early := p.mebibytes(b, "VmRSS")
	time.Sleep(1000 * p.poll)
	b.ReportMetric(early, "MiB-at-100-polls")
	b.ReportMetric(p.mebibytes(b, "VmRSS")/early, "times-that-at-1100")
}

// measureIdle returns the peak memory of a provider with no pools in MiB, or 0 if the pattern leaves that part out.
func (f *fleet) measureIdle(b *testing.B) (peak float64) {
	b.Run("Idle", func(b *testing.B) {
		p := f.start(b, defaultPoll)
		defer p.Kill()
		time.Sleep(15 * time.Second)
		p.tally(b)
		b.ReportMetric(p.cpu(b).Seconds(), "start-cpu-s")
		peak = p.reportMemory(b)
		started := p.cpu(b)
		time.Sleep(time.Minute)
		b.ReportMetric(milliseconds(p.cpu(b)-started), "cpu-ms/minute")
	})
	return peak
}

// measureRefresh returns the CPU time of an OpenTofu refresh for each pool, or 0 if that part does not run.
func (f *fleet) measureRefresh(b *testing.B) (refresh time.Duration) {
	b.Run("OpenTofu", func(b *testing.B) {
		refresh = f.withTofu(b, "plan", "-refresh-only", "-no-color") / tofuPools
		b.ReportMetric(milliseconds(refresh), "cpu-ms/pool")
	})
	return refresh
}

// withTofu has OpenTofu create the first pools, and returns the CPU time of one more command.
func (f *fleet) withTofu(b *testing.B, args ...string) time.Duration {
	b.Helper()
	dir := tofu.New(b, f.Sim, localstack.Project)
	f.addClusters(b, tofuPools)
	pools := fields.Doc{}
	for i := range tofuPools {
		ref := f.ref(i)
		pools[ref.Pool] = fields.Doc{
			"name": ref.Pool, "cluster": ref.Cluster, "location": f.location, "initial_node_count": 2,
			"autoscaling": fields.Doc{"min_node_count": 1, "max_node_count": 9},
			"node_config": f.forTofu(i),
		}
	}
	dir.Configure(fields.Doc{"google_container_node_pool": pools})
	dir.Apply()
	dir.Run(args...)
	return dir.CPU()
}

// restartedAt has one provider take over the new pools, and returns a second one
// that has been through its first pass over them all.
func (f *fleet) restartedAt(b *testing.B, n int) *process {
	b.Helper()
	f.takeOver(b, n)
	return f.restart(b, pollFor(n))
}

// takeOver grows the fleet to n pools, and runs a provider until it has nothing more to write.
func (f *fleet) takeOver(b *testing.B, n int) {
	b.Helper()
	f.grow(b, n)
	first := f.start(b, min(pollFor(n), 20*time.Second))
	first.settle(b, n)
	b.ReportMetric(first.mebibytes(b, "VmHWM"), "takeover-peak-MiB")
	first.Kill()
}

// restart returns a new provider that has been through its first pass over every pool.
func (f *fleet) restart(b *testing.B, poll time.Duration) *process {
	b.Helper()
	n, lastRead := f.size, gkesim.Match{Method: gkesim.PoolsUpgradeInfo}
	gke, read := f.Sim.Count(gkesim.Match{}), f.Sim.Count(lastRead)
	p := f.start(b, poll)
	// A scrape costs the provider more than many passes, so ask the simulator first.
	await(b, 200*time.Millisecond, func() bool { return f.Sim.Count(lastRead)-read >= f.clusters() })
	time.Sleep(2 * f.latency)
	var t tally
	await(b, max(p.poll/30, 200*time.Millisecond), func() bool { t = p.tally(b); return t.known == float64(n) && t.passes >= float64(n) })
	b.ReportMetric(time.Since(p.started).Seconds(), "restart-s")
	b.ReportMetric(p.cpu(b).Seconds(), "restart-cpu-s")
	b.ReportMetric(float64(f.Sim.Count(gkesim.Match{})-gke), "restart-cloud-requests")
	p.settle(b, n)
	return p
}

// measure watches a fleet that nobody edits for whole polls, and returns the CPU time
// per pool and poll. That includes one scrape of the metrics.
func (f *fleet) measure(b *testing.B, p *process, polls int) time.Duration {
	b.Helper()
	random := rand.New(rand.NewPCG(2, uint64(f.size)))
	if f.resized > 0 {
		f.autoscale(b, p, 1, random) // A resize shows a poll or so later.
	}
	before, policy := p.tally(b), f.policyVersion(b)
	cpu, cloud, lists := p.cpu(b), f.Sim.Count(gkesim.Match{}), f.Sim.Count(gkesim.Match{Method: gkesim.PoolsList})
	eachPoll := f.autoscale(b, p, polls, random)
	cloud, lists = f.Sim.Count(gkesim.Match{})-cloud, f.Sim.Count(gkesim.Match{Method: gkesim.PoolsList})-lists
	beforeScrape := p.cpu(b)
	after := p.tally(b)
	b.ReportMetric(milliseconds(p.cpu(b)-beforeScrape), "scrape-cpu-ms")
	cpu = p.cpu(b) - cpu

	poolPolls := float64(polls * f.size)
	cost := time.Duration(float64(cpu) / poolPolls)
	b.ReportMetric((after.passes-before.passes)/poolPolls, "passes/pool-poll")
	b.ReportMetric(milliseconds(cost), "cpu-ms/pool-poll")
	slices.Sort(eachPoll)
	b.ReportMetric(milliseconds(eachPoll[polls/2])/float64(f.size), "median-cpu-ms/pool-poll")
	b.ReportMetric((after.conversions-before.conversions)/poolPolls, "conversions/pool-poll")
	b.ReportMetric(float64(lists)/float64(polls*f.clusters()), "lists/cluster-poll")
	b.ReportMetric(float64(cloud-lists)/float64(polls), "other-cloud-requests/poll")
	b.ReportMetric((after.writes-before.writes)/poolPolls, "kube-writes/pool-poll")
	b.ReportMetric(after.reads-before.reads, "kube-reads")
	if reads := after.reads - before.reads; reads > float64(5*polls) {
		b.Errorf("%d polls took %v reads of the API server", polls, reads)
	}
	if f.policyVersion(b) != policy {
		b.Error("a quiet policy was written to")
	}
	return cost
}

// autoscale resizes the shape's share of the pools at an even pace, and returns the provider's CPU time in each poll.
func (f *fleet) autoscale(b *testing.B, p *process, polls int, random *rand.Rand) (cpu []time.Duration) {
	b.Helper()
	resizesIn := func(polls int) int { return int(f.resized * float64(polls*f.size)) }
	started := time.Now()
	for poll := range polls {
		before, begins := p.cpu(b), started.Add(time.Duration(poll)*p.poll)
		resizes := resizesIn(poll+1) - resizesIn(poll)
		for n := range resizes {
			time.Sleep(time.Until(begins.Add(time.Duration(n) * p.poll / time.Duration(resizes))))
			f.resize(b, random.IntN(f.size))
		}
		time.Sleep(time.Until(begins.Add(p.poll)))
		cpu = append(cpu, p.cpu(b)-before)
	}
	return cpu
}

// disturb edits some pools and resizes others in GKE, while the fleet polls.
func (f *fleet) disturb(b *testing.B, p *process) {
	b.Helper()
	const edits, resizes = 50, 20
	order := rand.New(rand.NewPCG(1, uint64(f.size))).Perm(f.size)
	pending, size := slices.Clone(order[:resizes]), map[int]int64{}
	for _, i := range pending {
		size[i] = f.resize(b, i)
	}
	resized := time.Now()
	var seen time.Duration
	look := func() bool {
		if len(pending) > 0 {
			pending = slices.DeleteFunc(pending, func(i int) bool { return f.nodes(b, i) == size[i] })
			seen = time.Since(resized)
		}
		return len(pending) == 0
	}

	var delays []time.Duration
	for n := range edits {
		// An edit wakes its pool, so those that were resized must get none.
		i := order[resizes+n%(f.size-resizes)]
		edited := time.Now()
		delays = append(delays, (<-f.edit(b, i, fmt.Sprintf(`{"labels":{"fleet":"%d-%d"}}`, f.size, n))).Sub(edited))
		look()
		// Spread over a default poll, the edits meet everything that recurs in one.
		time.Sleep(time.Until(edited.Add(time.Minute / edits)))
	}
	await(b, p.poll/60, look)
	b.ReportMetric(milliseconds(slices.Max(delays)), "slowest-edit-ms")
	b.ReportMetric(float64(seen)/float64(p.poll), "polls-to-see-change")
}

// edit patches a pool's nodeConfig. The channel gets the time at which GKE is called.
func (f *fleet) edit(b *testing.B, i int, nodeConfig string) <-chan time.Time {
	b.Helper()
	called := make(chan time.Time, 1)
	var once sync.Once
	b.Cleanup(f.Sim.Hook(gkesim.Match{Ref: f.ref(i), Writes: true}, func(gkesim.Phase, gkesim.Request) { once.Do(func() { called <- time.Now() }) }))
	must(b, f.Client.Patch(b.Context(), f.object(i), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"forProvider":{"nodeConfig":`+nodeConfig+`}}}`))))
	return called
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
