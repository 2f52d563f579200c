package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// parallelTests replaces go test's default of one per core: these tests mostly wait.
const parallelTests = "16"

var (
	// Poll is the provider's poll interval, unless a test overrides it.
	Poll = durationFromEnv("PROVIDER_GKE_POLL", 500*time.Millisecond)

	waitLimit = durationFromEnv("PROVIDER_GKE_WAIT", 2*time.Minute)
)

func durationFromEnv(name string, fallback time.Duration) time.Duration {
	value := os.Getenv(name)
	if value == "" {
		return fallback
	}
	d, err := time.ParseDuration(value)
	if err != nil {
		panic(fmt.Sprintf("%s must be a duration: %v", name, err))
	}
	return d
}

// run is the state of the test binary. Its parts start when a test first needs them.
var run struct {
	dir    string
	binary func() (string, error)
	suite  func() (*suite, error)
	stop   func() error
}

// Main runs the tests of a package and returns its exit code. Call it from TestMain.
func Main(m *testing.M) int {
	ctrllog.SetLogger(logr.Discard())
	err := flag.Set("test.parallel", parallelTests) // The command line is parsed later, and wins.
	if err == nil {
		run.dir, err = os.MkdirTemp("", "provider-gke-test-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot prepare the tests:", err)
		return 1
	}
	run.stop = func() error { return nil }
	run.binary = sync.OnceValues(func() (string, error) { return localstack.BuildProvider(context.Background(), run.dir) })
	run.suite = sync.OnceValues(func() (*suite, error) {
		s, err := startSuite(localstack.Options{})
		if err != nil {
			return nil, err
		}
		run.stop = s.stop
		return s, s.provider.start()
	})

	code := m.Run()
	if err := errors.Join(run.stop(), labs.stop(), os.RemoveAll(run.dir)); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		return 1
	}
	return code
}

// Binary returns the path of the provider's binary.
func Binary(t *testing.T) string {
	t.Helper()
	binary, err := run.binary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// RequireControlPlane skips the test if kube-apiserver and etcd have been
// neither installed nor named. make test always names them.
func RequireControlPlane(t *testing.T) {
	t.Helper()
	if _, err := localstack.Assets(); errors.Is(err, localstack.ErrNoAssets) {
		t.Skip(err)
	}
}

// A suite is a stack with its provider, and what is recorded of that provider.
type suite struct {
	stack    *localstack.Stack
	proxy    *localstack.Proxy
	log      *providerLog
	events   *eventCache
	provider *instance

	metronomeOnce sync.Once
	metronome     string
}

func startSuite(o localstack.Options) (*suite, error) {
	go run.binary() //nolint:errcheck // It only gets the build going; starting the provider reads the result.
	stack, err := localstack.Start(context.Background(), o)
	if err != nil {
		return nil, err
	}
	proxy, err := stack.StartProxy()
	if err != nil {
		return nil, errors.Join(err, stack.Stop())
	}
	s := &suite{stack: stack, proxy: proxy, log: &providerLog{objects: map[passKey]activity{}}, events: newEventCache(stack.Config)}
	s.provider = &instance{suite: s}
	return s, nil
}

// stop also reports what no single test would notice: a provider that does not
// shut down cleanly, a recovered panic, or a data race.
func (s *suite) stop() error {
	s.events.stop()
	return errors.Join(s.provider.stop(), s.log.faults(), s.proxy.Close(), s.stack.Stop())
}
