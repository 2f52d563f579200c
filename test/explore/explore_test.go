package explore

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the first run's seed")
	runs        = flag.Uint64("runs", 1000, "how many scripts to run")
	fleets      = flag.Uint64("fleets", 100, "how many scripts to run for a fleet under RolloutPolicies")
	maxFailures = flag.Int64("failures", 1, "stop after so many failures")
	onlyLaw     = flag.String("law", "", "report only breaches of the laws whose names begin with this")
	withMutants = flag.Bool("mutants", false, "put known faults back, and check that each is caught")
)

// ruleFloor is in how many of 1,000 runs each rule of law 4 must apply. A rule that no script
// reaches any more would pass for ever.
const ruleFloor = 5

func TestExplore(t *testing.T) {
	applied := search(t, *runs, newScript)
	for _, r := range intentRules {
		t.Logf("%6d runs: %s", applied[r], r)
		if floor := int(*runs / 1000 * ruleFloor); applied[r] < floor && !t.Failed() {
			t.Errorf("the rule %q applied in %d runs, want at least %d", r, applied[r], floor)
		}
	}
}

func TestExploreFleet(t *testing.T) { search(t, *fleets, newFleetScript) }

// A playable is a script of either kind. Its text says how it begins.
type playable interface {
	fmt.Stringer
	play(t *testing.T, trace *strings.Builder) result
	simpler() []playable
	length() int
}

// search returns in how many runs each rule applied.
func search[S playable](t *testing.T, runs uint64, newScript func(seed uint64) S) map[rule]int {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The heap is tiny, and all of it garbage.
	var next atomic.Uint64
	var passes, writes, failures atomic.Int64
	var workers sync.WaitGroup
	var counting sync.Mutex
	applied := map[rule]int{}
	started := time.Now()
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			t.Run(fmt.Sprint("worker", worker), func(t *testing.T) {
				for failures.Load() < *maxFailures {
					n := next.Add(1) - 1
					if n >= runs {
						return
					}
					s := newScript(*firstSeed + n)
					r := s.play(t, nil)
					counting.Lock()
					for name := range r.applied {
						applied[name]++
					}
					counting.Unlock()
					passes.Add(int64(r.passes))
					if writes.Add(int64(r.writes)); r.breach != nil && strings.HasPrefix(r.breach.law, *onlyLaw) && failures.Add(1) <= *maxFailures {
						t.Error(explain(t, *firstSeed+n, shrink(t, s, r.breach.law), r.breach))
					}
				}
			})
		})
	}
	workers.Wait()
	t.Logf("%d runs, %d passes and %d writes in %s", min(next.Load(), runs), passes.Load(), writes.Load(), time.Since(started).Round(time.Second))
	return applied
}

// shrink simplifies a script for as long as the same law is broken.
func shrink(t *testing.T, s playable, law string) playable {
	for _, try := range s.simpler() {
		if b := try.play(t, nil).breach; b != nil && b.law == law {
			return shrink(t, try, law)
		}
	}
	return s
}

// tracer writes lines that begin with the time since now. trace may be nil.
func tracer(trace *strings.Builder) func(string, ...any) {
	start := time.Now()
	return func(format string, args ...any) {
		if trace != nil {
			fmt.Fprintf(trace, "%8s  %.420s\n", time.Since(start).Round(time.Second), fmt.Sprintf(format, args...))
		}
	}
}

func explain(t *testing.T, seed uint64, s playable, b *breach) string {
	var trace strings.Builder
	if again := s.play(t, &trace).breach; again != nil {
		b = again
	}
	return fmt.Sprintf("broke law %s, in %d steps\n%.900s\nrepeat it with: make explore SEED=%d RUNS=1\n%s\n%s", b.law, s.length(), b.how, seed, s, &trace)
}
