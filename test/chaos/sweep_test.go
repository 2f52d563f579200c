package chaos

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	shortSweep = 40
	poll       = 2 * time.Second
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first run's seed; the others count up from it")
	runCount  = flag.Int("runs", shortSweep, "how many runs the sweep makes")
	atOnce    = flag.Int("at-once", 80, "how many runs share the stack at a time")
	stepLimit = flag.Duration("step-limit", 5*time.Minute, "how long one step may take to converge")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func TestSweep(t *testing.T) {
	harness.RequireControlPlane(t)
	if *runCount < 1 || *atOnce < 1 {
		t.Fatal("-runs and -at-once must be at least 1")
	}
	s := newSweep(t, harness.Binary(t), *runCount)
	// The first interrupt lets the runs under way end, and the second does not.
	interrupted, restore := signal.NotifyContext(t.Context(), os.Interrupt)
	context.AfterFunc(interrupted, restore)
	s.enough = interrupted
	started := time.Now()
	passed := s.play(t.Context(), func(err error) { t.Error(err) })
	t.Logf("%d of %d runs passed in %s, from seed %d.\n%s", passed, len(s.order), time.Since(started).Round(time.Second), *firstSeed, s.tally)
	if len(s.order) < *runCount {
		t.Errorf("interrupted after %d of %d runs", len(s.order), *runCount)
	}
	if len(s.order) < shortSweep {
		return
	}
	// A sweep in which nothing went wrong would prove nothing.
	for group, names := range map[string][]string{
		faults: {
			"429", "500", "503", string(gkesim.FaultHang), string(gkesim.FaultLostReply), string(gkesim.FaultTruncated), string(gkesim.FaultStale),
			string(gkesim.FaultExpiredToken), string(gkesim.FaultMissingZones), string(busyCluster), string(autoscaler), string(autoUpgrade),
		},
		upsets:     {"kill -9", "hand-over", "API server restart"},
		killPoints: {"before nodePools.", "after nodePools.", "before patch", "after patch"},
	} {
		for _, name := range names {
			if s.tally.sum(group, name) == 0 {
				t.Errorf("the sweep never met %q", name)
			}
		}
	}
}

func TestASeedDecidesItsScript(t *testing.T) {
	same := func(a, b uint64) bool {
		return cmp.Equal(newScript(a).steps, newScript(b).steps, cmp.AllowUnexported(step{}, mishap{}))
	}
	for seed := range uint64(100) {
		if !same(seed, seed) || same(seed, seed+1) {
			t.Errorf("seed %d does not give one script of its own", seed)
		}
	}
}

// A sweep is many runs on one stack.
type sweep struct {
	*localstack.Stack
	replicas *replicas
	tally    *tally
	logf     func(string, ...any)
	// Once enough ends, no more runs begin.
	enough context.Context
	// runs is by name, and never changes once play begins. order is by seed.
	runs  map[string]*run
	order []*run
}

func newSweep(t *testing.T, binary string, runs int) *sweep {
	t.Helper()
	t.Setenv("GOGC", "400") // The API server's CPU is what limits a sweep.
	stack, err := localstack.Start(t.Context(), localstack.Options{QuickCRDs: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stack.Stop(); err != nil {
			t.Error(err)
		}
	})
	proxy, err := stack.StartProxy()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = proxy.Close() })

	s := &sweep{Stack: stack, tally: newTally(), logf: t.Logf, enough: t.Context(), runs: map[string]*run{}}
	s.replicas = &replicas{Stack: stack, tally: s.tally, options: localstack.ProviderOptions{
		Binary: binary, Proxy: proxy, Flags: []string{"--leader-election", "--poll=" + poll.String()},
	}}
	for i := range uint64(runs) {
		r := newRun(s, *firstSeed+i)
		s.runs[r.name], s.order = r, append(s.order, r)
	}
	s.watchRequests(proxy)
	return s
}

// play makes the runs, unless ctx ends first, and returns how many passed.
func (s *sweep) play(ctx context.Context, fail func(error)) (passed int) {
	ctx, stop := context.WithCancel(ctx)
	var tormentor sync.WaitGroup
	defer tormentor.Wait()
	defer stop()
	tormentor.Go(func() {
		defer stop()
		if err := s.replicas.torment(ctx); err != nil {
			fail(err)
		}
	})

	var players sync.WaitGroup
	seats, failed := make(chan struct{}, *atOnce), make([]bool, len(s.order))
	for i, r := range s.order {
		if seats <- struct{}{}; s.enough.Err() != nil || ctx.Err() != nil {
			s.order = s.order[:i]
			break
		}
		if i%100 == 99 {
			s.logf("%s: %d runs begun", time.Now().Format(time.TimeOnly), i+1)
		}
		players.Go(func() {
			defer func() { <-seats }()
			err := r.play(ctx)
			if failed[i] = err != nil; failed[i] && ctx.Err() == nil {
				fail(r.explain(ctx, err))
			}
		})
	}
	players.Wait()

	for i, r := range s.order {
		if failed[i] {
			continue
		}
		// A call may have come after the run ended.
		if err := r.checkRemains(); err != nil {
			fail(r.explain(ctx, err))
			continue
		}
		passed++
	}
	if passed == len(s.order) {
		if err := eventually(ctx, func() error { return s.checkBookkeeping(ctx) }); err != nil {
			fail(err)
		}
	}
	if err := s.replicas.checkLog(); err != nil {
		fail(err)
	}
	return passed
}
