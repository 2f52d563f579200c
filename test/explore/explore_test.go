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

	"github.com/providergke/provider-gke/test/explore/judge"
)

var (
	firstSeed      = flag.Uint64("seed", 1, "the first run's seed")
	runs           = flag.Uint64("runs", 1000, "how many scripts to run")
	fleets         = flag.Uint64("fleets", 200, "how many scripts to run for a fleet under RolloutPolicies")
	runsWithPods   = flag.Uint64("runs-with-pods", 100, "how many scripts to run with a model of pods")
	fleetsWithPods = flag.Uint64("fleets-with-pods", 30, "how many scripts to run for a fleet with a model of pods")
	maxFailures    = flag.Int64("failures", 1, "stop after so many failures")
	onlyLaw        = flag.String("law", "", "report only breaches of the laws whose names begin with this")
	withMutants    = flag.Bool("mutants", false, "put known faults back, and check that each is caught")
)

// A rule that no script reaches any more would pass for ever. These say in how many of so many runs,
// or fleets, each rule must apply.
const (
	floorPer1000Runs         = 4
	floorPer200Fleets        = 4
	floorPer100RunsWithPods  = 4
	floorPer30FleetsWithPods = 2
)

func TestExplore(t *testing.T) {
	counts := search(t, *runs, newScript)
	floor := int(*runs / 1000 * floorPer1000Runs)
	counts.report(t, judge.Rules, floor)
	for _, s := range allShortcuts {
		t.Logf("%6d runs: %s", counts.shortcuts[s], s)
		requireFloor(t, string(s), counts.shortcuts[s], floor)
	}
}

func TestExploreFleet(t *testing.T) {
	counts := search(t, *fleets, newFleetScript)
	counts.report(t, judge.FleetRules, int(*fleets/200*floorPer200Fleets))
}

func TestExploreWorkloads(t *testing.T) {
	counts := search(t, *runsWithPods, newWorkloadScript)
	counts.report(t, judge.WorkloadRules, int(*runsWithPods/100*floorPer100RunsWithPods))
}

func TestExploreFleetWorkloads(t *testing.T) {
	counts := search(t, *fleetsWithPods, newFleetWorkloadScript)
	counts.report(t, judge.FleetWorkloadRules, int(*fleetsWithPods/30*floorPer30FleetsWithPods))
}

// A tally counts runs.
type tally struct {
	// applied counts the runs that gave a rule a chance to fail, and excused those in which an exception took every such chance.
	applied, excused map[judge.Rule]int
	shortcuts        map[shortcut]int
	passes, writes   int
}

func (c *tally) add(r result) {
	for rule := range r.Applied {
		c.applied[rule]++
	}
	for rule := range r.Excused {
		if !r.Applied[rule] {
			c.excused[rule]++
		}
	}
	for s := range r.shortcuts {
		c.shortcuts[s]++
	}
	c.passes += r.passes
	c.writes += r.Writes
}

func (c *tally) report(t *testing.T, rules []judge.Rule, floor int) {
	t.Helper()
	for _, rule := range rules {
		t.Logf("%6d runs, and %4d excused: law %s", c.applied[rule], c.excused[rule], rule)
	}
	for _, rule := range rules {
		requireFloor(t, string(rule), c.applied[rule], floor)
	}
}

// requireFloor does nothing in a test that has failed, since a breach ends the search early.
func requireFloor(t *testing.T, what string, runs, floor int) {
	t.Helper()
	if runs < floor && !t.Failed() {
		t.Errorf("%q came up in %d runs, want at least %d; add an action or a story that leads to it", what, runs, floor)
	}
}

// A playable is a script of either kind. Its text says how it begins.
type playable interface {
	fmt.Stringer
	play(t *testing.T, trace *strings.Builder) result
	simpler() []playable
	length() int
}

// search plays scripts on all cores, and reports the shrunk form of each that breaks a rule.
func search[S playable](t *testing.T, runs uint64, newScript func(seed uint64) S) *tally {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The heap is tiny, and all of it garbage.
	var next atomic.Uint64
	var failures atomic.Int64
	var workers sync.WaitGroup
	var counting sync.Mutex
	counts := &tally{applied: map[judge.Rule]int{}, excused: map[judge.Rule]int{}, shortcuts: map[shortcut]int{}}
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
					counts.add(r)
					counting.Unlock()
					if r.Breach == nil || !strings.HasPrefix(string(r.Breach.Rule), *onlyLaw) {
						continue
					}
					if failure := failures.Add(1); failure <= *maxFailures {
						t.Error(explain(t, *firstSeed+n, shrink(t, s, r.Breach.Rule), r.Breach))
					}
				}
			})
		})
	}
	workers.Wait()
	t.Logf("%d runs, %d passes and %d writes in %s", min(next.Load(), runs), counts.passes, counts.writes, time.Since(started).Round(time.Second))
	return counts
}

// shrink simplifies a script for as long as the same rule is broken.
func shrink(t *testing.T, s playable, rule judge.Rule) playable {
	for _, try := range s.simpler() {
		if b := try.play(t, nil).Breach; b != nil && b.Rule == rule {
			return shrink(t, try, rule)
		}
	}
	return s
}

// tracer writes lines that begin with the time since now. trace may be nil.
func tracer(trace *strings.Builder) judge.Tracer {
	start := time.Now()
	return func(format string, args ...any) {
		if trace != nil {
			fmt.Fprintf(trace, "%8s  %.420s\n", time.Since(start).Round(time.Second), fmt.Sprintf(format, args...))
		}
	}
}

func explain(t *testing.T, seed uint64, s playable, b *judge.Breach) string {
	return narrate(t, s, b, fmt.Sprintf("make explore SEED=%d RUNS=1", seed))
}

// narrate plays a script again, and tells how it came to a breach.
func narrate(t *testing.T, s playable, b *judge.Breach, command string) string {
	var trace strings.Builder
	if again := s.play(t, &trace).Breach; again != nil {
		b = again
	}
	return fmt.Sprintf("broke law %s, in %d steps\n%.900s\nrepeat it with: %s\n%s\n%s", b.Rule, s.length(), b.How, command, s, &trace)
}
