package gauntlet

import (
	"context"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

var all = flag.Bool("all", false, "Run every scenario, with checks on and with checks: Never.")

// These are in polls.
const (
	pollsPerNode = 6
	defaultGrace = 5
	defaultSoak  = 3
)

func polls(n int) time.Duration { return time.Duration(n) * harness.Poll }

// shared is the one lab behind all clusters, and the clock that follows its load.
var shared struct {
	labOnce, clockOnce sync.Once

	lab   *lab.Lab
	err   error
	clock *pollClock
}

func TestMain(m *testing.M) {
	// Kubernetes' timestamps have whole seconds, which would blur any shorter poll.
	harness.Poll = max(harness.Poll, time.Second)
	code := harness.Main(m)
	if shared.clock != nil {
		shared.clock.stop()
	}
	if shared.lab != nil {
		if err := shared.lab.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// requireLab starts the lab. Only the first caller's options count.
func requireLab(t *testing.T, options ...lab.Option) {
	t.Helper()
	if err := lab.Available(); err != nil {
		t.Skip(err)
	}
	shared.labOnce.Do(func() { shared.lab, shared.err = lab.Start(context.Background(), options...) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
}

// sharedEnv gives a test its share of the one provider.
func sharedEnv(t *testing.T) *harness.Env {
	t.Helper()
	requireLab(t)
	e := harness.New(t, harness.NoCluster)
	shared.clockOnce.Do(func() { shared.clock = startPollClock(shared.lab.Client, e.Client) })
	return e
}

// privateEnv gives a test a provider of its own, which it may kill.
func privateEnv(t *testing.T) *harness.Env {
	t.Helper()
	requireLab(t)
	e := harness.Private(t, localstack.Options{}, harness.NoCluster)
	e.Provider().Start()
	return e
}

func skipUnlessAll(t *testing.T) {
	t.Helper()
	if !*all {
		t.Skip("make gauntlet runs this")
	}
}
