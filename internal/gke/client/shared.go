package client

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

// DefaultWritesPerMinute leaves a fifth of GKE's quota to a project's other tools.
const DefaultWritesPerMinute = 480

// Options configure what all clients of a process share.
type Options struct {
	Endpoints Endpoints
	UserAgent string
	// Poll is the controllers' poll interval, from which timeouts and waits
	// are scaled. The default is a minute.
	Poll time.Duration
	// WritesPerMinute limits each project that is charged for writes. The default is DefaultWritesPerMinute.
	WritesPerMinute int
	// Clock measures every age, wait and timeout. The default is the real clock.
	// If it is set back, the client goes on as if no time had passed.
	Clock clock.Clock
	// Registerer takes the request metrics. It may be nil.
	Registerer prometheus.Registerer
	// Transport, if set, takes the place of the network.
	Transport http.RoundTripper
	// Patient lets any number of callers wait for any time, so that none gets Pending.
	// It is for programs that have no later reconcile in which to ask again.
	Patient bool
}

// Shared is the connections, metrics, memory and write limits of a process.
// What one credential has read is never served to another.
type Shared struct {
	endpoints Endpoints
	userAgent string
	patient   bool
	timing    timing
	transport http.RoundTripper
	metrics   *metrics
	// cache holds the entries of every expiringMap of every Client.
	cache     *cache.Expiring
	writeRate *writeRateLimiter
}

// NewShared returns the process's Shared.
func NewShared(o Options) *Shared {
	if o.Poll <= 0 {
		o.Poll = time.Minute
	}
	if o.WritesPerMinute <= 0 {
		o.WritesPerMinute = DefaultWritesPerMinute
	}
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	if o.Transport == nil {
		o.Transport = NewTransport()
	}
	forward := &forwardClock{Clock: o.Clock}
	s := &Shared{
		endpoints: o.Endpoints,
		userAgent: cmp.Or(o.UserAgent, "provider-gke"),
		patient:   o.Patient,
		timing:    timing{clock: forward, poll: o.Poll},
		transport: o.Transport,
		metrics:   newMetrics(o.Registerer),
		cache:     cache.NewExpiringWithClock(forward),
	}
	s.writeRate = newWriteRateLimiter(s, o.WritesPerMinute)
	return s
}
