package gauntlet

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/test/harness"
)

// A span is a stretch of time.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

func (s span) overlap(other span) time.Duration {
	if other.from.After(s.from) {
		s.from = other.from
	}
	if other.to.Before(s.to) {
		s.to = other.to
	}
	return max(s.length(), 0)
}

func inPolls(d time.Duration) float64 { return float64(d) / float64(harness.Poll) }

// A pollClock stands still while the API servers keep a caller waiting. Beside a real poll of a minute
// those waits are nothing, but on a busy machine they can outlast a test's poll. It times requests of
// its own, so a slow provider cannot slow it.
type pollClock struct {
	stop func()

	mu    sync.Mutex
	waits []span
}

func startPollClock(servers ...client.Reader) *pollClock {
	// That is about what one look at a roll takes.
	const requestsPerServer = 3
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	c := &pollClock{stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		for ctx.Err() == nil {
			time.Sleep(harness.Poll / 3)
			began := time.Now()
			for range requestsPerServer {
				for _, server := range servers {
					// Only the time matters, and the harness stops its server first.
					_ = server.Get(ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{})
				}
			}
			c.mu.Lock()
			c.waits = append(c.waits, span{began, time.Now()})
			c.mu.Unlock()
		}
	})
	return c
}

// pollsIn returns how many polls a span that is well past has lasted.
func (c *pollClock) pollsIn(s span) float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	length := s.length()
	for _, wait := range c.waits {
		length -= wait.overlap(s)
	}
	return inPolls(length)
}

// between returns a span by the polls at which it begins and ends.
func between(from, to int) span {
	start := time.Unix(0, 0)
	return span{start.Add(polls(from)), start.Add(polls(to))}
}

func TestThePollClockLeavesOutWaits(t *testing.T) {
	c := &pollClock{waits: []span{between(0, 1), between(2, 4), between(5, 6), between(9, 12)}}
	if got := c.pollsIn(between(3, 10)); got != 4 {
		t.Errorf("got %v polls, want 4", got)
	}
}
