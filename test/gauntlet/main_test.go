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
	once  sync.Once
	lab   *lab.Lab
	clock *pollClock
	err   error
}

func TestMain(m *testing.M) {
	// Kubernetes' timestamps have whole seconds, which would blur any shorter poll.
	harness.Poll = max(harness.Poll, time.Second)
	code := harness.Main(m)
	if shared.lab != nil {
		shared.clock.stop()
		if err := shared.lab.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// newEnv gives a test its share of the stack, and starts the lab if need be.
func newEnv(t *testing.T) *harness.Env {
	t.Helper()
	if err := lab.Available(); err != nil {
		t.Skip(err)
	}
	e := harness.New(t, harness.NoCluster)
	shared.once.Do(func() {
		if shared.lab, shared.err = lab.Start(context.Background()); shared.err == nil {
			shared.clock = startPollClock(shared.lab.Client, e.Client)
		}
	})
	e.Must(shared.err)
	return e
}

func skipUnlessAll(t *testing.T) {
	t.Helper()
	if !*all {
		t.Skip("make gauntlet runs this")
	}
}
