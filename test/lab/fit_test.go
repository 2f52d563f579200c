package lab

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/workload"
)

var (
	firstSeed = flag.Uint64("seed", 1, "The first seed.")
	runs      = flag.Uint64("runs", 6, "How many seeds to try.")
	keepIn    = flag.String("observations", "", "A folder that keeps what the scheduler did. A seed that is there already is only judged again.")
)

const (
	// atOnce is how many scenarios share the lab. They mostly wait.
	atOnce = 16
	// enoughForARate is the fewest edits of which the share of Uncertain ones means anything.
	enoughForARate = 200
)

func TestFitAgreesWithTheScheduler(t *testing.T) {
	if err := lab.Available(); err != nil {
		t.Skip(err)
	}
	ctrllog.SetLogger(logr.Discard())
	// The lab's programs inherit this. With more threads they spend their time waking each other.
	t.Setenv("GOMAXPROCS", "1")
	sharedLab := sync.OnceValues(func() (*lab.Lab, error) { return startLab(t) })
	seeds := make(chan uint64, *runs)
	for i := range *runs {
		seeds <- *firstSeed + i
	}
	close(seeds)

	total := &tally{kinds: map[string]int{}}
	var workers sync.WaitGroup
	for i := range atOnce {
		workers.Go(func() {
			for seed := range seeds {
				s := newScenario(seed)
				o, err := recallOr(s, func() (*observation, error) {
					l, err := sharedLab()
					if err != nil {
						return nil, err
					}
					return observe(t.Context(), l, namespaceOf(i), s)
				})
				if err != nil {
					t.Errorf("seed %d could not be played: %v", seed, err)
					continue
				}
				compare(t, s, o, total)
			}
		})
	}
	workers.Wait()

	t.Log(total)
	if total.plain >= enoughForARate && total.plainUncertain*10 > total.plain {
		t.Errorf("%d of %d edits without pod affinity or spread are Uncertain, want at most one in ten", total.plainUncertain, total.plain)
	}
}

func namespaceOf(worker int) string { return fmt.Sprintf("fit-%d", worker) }

func startLab(t *testing.T) (*lab.Lab, error) {
	t.Helper()
	l, err := lab.Start(context.Background(), lab.Lean)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := l.Stop(); err != nil {
			t.Error(err)
		}
	})
	manifests := []string{`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: important}, value: 1000}`}
	for i := range atOnce {
		manifests = append(manifests, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespaceOf(i)+`}}`)
	}
	return l, l.Apply(t.Context(), strings.Join(manifests, "\n---\n"))
}

// recallOr returns the kept observation of a scenario, or makes one and keeps it. The scheduler
// breaks ties at random, so only a kept observation repeats a failure for certain.
func recallOr(s *scenario, play func() (*observation, error)) (*observation, error) {
	if *keepIn == "" {
		return play()
	}
	file, o := filepath.Join(*keepIn, s.name()+".json"), &observation{}
	content, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return o, errors.Join(err, json.Unmarshal(content, o))
	}
	if o, err = play(); err != nil {
		return nil, err
	}
	if content, err = json.Marshal(o); err != nil {
		return nil, err
	}
	return o, errors.Join(os.MkdirAll(*keepIn, 0o750), os.WriteFile(file, content, 0o600))
}

func compare(t *testing.T, s *scenario, o *observation, total *tally) {
	t.Helper()
	impacts, err := predict(s, o)
	if err != nil {
		t.Errorf("seed %d: %v", s.seed, err)
		return
	}
	v := judge(s.apps, impacts, o)
	total.add(s, o, v)
	if wrong := slices.Concat(v.misses, v.falseAlarms); len(wrong) > 0 {
		t.Errorf("seed %d: %s\n%s", s.seed, strings.Join(wrong, "; "), explain(s, o, impacts))
	}
}

func explain(s *scenario, o *observation, impacts []workload.Impact) string {
	var lines, before []string
	for _, p := range s.pools {
		lines = append(lines, fmt.Sprintf("pool: %+v", p))
	}
	for _, a := range s.apps {
		lines = append(lines, fmt.Sprintf("app: %+v", a))
	}
	for _, e := range s.edits {
		details, _ := json.Marshal(doc{"update": e.update, "autoscaling": e.autoscaling, "resize": e.resize}) // Each was sent as JSON.
		lines = append(lines, fmt.Sprintf("edit: %s of %s: %s, successor %+v", e.kind, e.pool, details, e.successor))
	}
	for _, impact := range impacts {
		lines = append(lines, fmt.Sprintf("Fit: %s %s, %d pods: %s", impact.Effect, impact.Workload.Name, impact.Pods, impact.Why))
	}
	for _, node := range o.Nodes.Items {
		before = append(before, describeNode(&node))
	}
	for _, pod := range o.Pods.Items {
		before = append(before, describePod(&pod))
	}
	slices.Sort(before)
	return strings.Join(slices.Concat(lines, []string{"Before:"}, before, []string{"After:"}, o.Left), "\n")
}

// A tally adds up the verdicts.
type tally struct {
	mu sync.Mutex

	edits, several, pods, nodes int
	kinds                       map[string]int
	// plain counts the edits where no pod has pod affinity, anti-affinity or spread rules.
	plain, plainUncertain int
	sum                   verdict
}

func (t *tally) add(s *scenario, o *observation, v verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.edits++
	t.pods += len(o.Pods.Items)
	t.nodes += len(o.Nodes.Items)
	if len(s.edits) > 1 {
		t.several++
	}
	for _, e := range s.edits {
		t.kinds[e.kind]++
	}
	if !slices.ContainsFunc(s.apps, func(a app) bool { return a.dependsOnOtherPods() && o.Before[a.name] > 0 }) {
		t.plain++
		if v.doubted > 0 {
			t.plainUncertain++
		}
	}
	t.sum.misses = append(t.sum.misses, v.misses...)
	t.sum.falseAlarms = append(t.sum.falseAlarms, v.falseAlarms...)
	t.sum.safe += v.safe
	t.sum.stranded += v.stranded
	t.sum.doubted += v.doubted
	t.sum.doubtedAndLost += v.doubtedAndLost
}

func (t *tally) String() string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(t.kinds)) {
		kinds = append(kinds, fmt.Sprintf("%s %d", kind, t.kinds[kind]))
	}
	return fmt.Sprintf(`%d edits, %d of them of several pools, on %d nodes and %d pods in all
by kind: %s
safe: %d workloads, of which %d lost a pod
Stranded: %d workloads, with %d false alarms
Uncertain: %d workloads, of which %d lost a pod
without pod affinity or spread: %d edits, of which %d were Uncertain`,
		t.edits, t.several, t.nodes, t.pods, strings.Join(kinds, ", "), t.sum.safe, len(t.sum.misses),
		t.sum.stranded, len(t.sum.falseAlarms), t.sum.doubted, t.sum.doubtedAndLost, t.plain, t.plainUncertain)
}
