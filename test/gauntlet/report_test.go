package gauntlet

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// An outcome is how far an edit got.
type outcome string

const (
	held        outcome = "Held"
	rolledBack  outcome = "Rolled back"
	cancelled   outcome = "Cancelled"
	canaryOnly  outcome = "Canary only"
	hangs       outcome = "Hangs"
	reachesProd outcome = "Reaches prod"
)

// A result is what the lab and the simulator saw of a run.
type result struct {
	outcome      outcome
	nodesRebuilt int
	loss         loss
	// toCancel is from the first crash to the cancel. It is nil unless there were both.
	toCancel *span
}

// finish stops the meter, and returns the run's result.
func (r *run) finish() result {
	r.meter.stop()
	res := result{outcome: r.outcome(), nodesRebuilt: r.canary.nodesRebuilt() + r.prod.nodesRebuilt(), loss: lossOf(r.meter.outages, r.meter.lastSample)}
	if cancels := r.canary.writes().Of(gkesim.OperationsCancel); len(cancels) > 0 && !r.meter.firstCrash.IsZero() {
		res.toCancel = &span{r.meter.firstCrash, cancels[0].Time}
	}
	return res
}

func (r *run) outcome() outcome {
	switch writes := r.canary.writes(); {
	case len(r.prod.writes()) > 0:
		return reachesProd
	case len(writes) == 0:
		return held
	case len(writes.Of(gkesim.PoolsRollback)) > 0:
		return rolledBack
	case len(writes.Of(gkesim.OperationsCancel)) > 0:
		return cancelled
	case r.canary.isBusy():
		return hangs
	}
	return canaryOnly
}

// A report runs scenarios at the same time, and prints their results side by side when the test ends.
type report struct {
	t     *testing.T
	names []string

	mu      sync.Mutex
	results map[mode]map[string]result
}

func newReport(t *testing.T) *report {
	rep := &report{t: t, results: map[mode]map[string]result{checksOn: {}, checksOff: {}}}
	t.Cleanup(func() { t.Log("\n" + rep.String()) })
	return rep
}

// add runs a scenario in each mode. play takes it from its edit to its end.
func (rep *report) add(sc scenario, play func(*run) result) {
	modes := []mode{checksOn, checksOff}
	if !*all {
		if !sc.inMakeTest {
			return
		}
		modes = []mode{checksOn}
	}
	rep.names = append(rep.names, sc.name)
	for _, m := range modes {
		rep.t.Run(sc.name+"/"+string(m), func(t *testing.T) {
			t.Parallel()
			res := play(prepare(t, sharedEnv(t), sc, m))
			rep.mu.Lock()
			defer rep.mu.Unlock()
			rep.results[m][sc.name] = res
		})
	}
}

// String returns the table in Markdown, and how long the cancels took.
func (rep *report) String() string {
	var out strings.Builder
	out.WriteString("| Scenario | With checks | Nodes | Pods | Down | With `Never` | Nodes | Pods | Down |\n|---|---|--:|--:|--:|---|--:|--:|--:|\n")
	var cancels []string
	for _, name := range rep.names {
		on := rep.results[checksOn][name]
		fmt.Fprintf(&out, "| %s | %s | %s |\n", name, on.cells(), rep.results[checksOff][name].cells())
		if on.toCancel != nil {
			cancels = append(cancels, fmt.Sprintf("%.2f (%.2f)", shared.clock.pollsIn(*on.toCancel), inPolls(on.toCancel.length())))
		}
	}
	if len(cancels) > 0 {
		fmt.Fprintf(&out, "\nPolls from the first crash to the cancel (and with the waits for the API servers): %s\n", strings.Join(cancels, ", "))
	}
	return out.String()
}

func (res result) cells() string {
	if res.outcome == "" {
		return "No result | | |"
	}
	down := fmt.Sprintf("%.0f", inPolls(res.loss.time))
	if res.loss.lasts {
		down += "+"
	}
	return fmt.Sprintf("%s | %d | %d | %s", res.outcome, res.nodesRebuilt, res.loss.pods, down)
}
