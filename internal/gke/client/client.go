// Package client calls GKE and Compute for one credential at a time. It shares
// reads between the pools of a cluster, keeps a slow cluster from delaying the
// rest, and classifies every error once.
package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providergke/provider-gke/internal/gke"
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
	// Registerer takes the request metrics. It may be nil.
	Registerer prometheus.Registerer
	// Transport, if set, takes the place of the network.
	Transport http.RoundTripper
	// Patient makes any number of callers wait, and none get Pending.
	Patient bool
}

// Shared is the connections, metrics, memory and write limits of a process.
// What one credential has read is never served to another.
type Shared struct {
	options   Options
	timing    timing
	transport http.RoundTripper
	metrics   *metrics
	cache     *cache.Expiring

	mu         sync.Mutex // guards spending from a rate
	writeRates *table[string, *rate.Limiter]
	turns      *table[gke.Name, time.Time]
}

// NewShared returns the process's Shared.
func NewShared(o Options) *Shared {
	if o.Poll <= 0 {
		o.Poll = time.Minute
	}
	if o.WritesPerMinute <= 0 {
		o.WritesPerMinute = DefaultWritesPerMinute
	}
	if o.Transport == nil {
		o.Transport = NewTransport()
	}
	s := &Shared{options: o, timing: timing{poll: o.Poll, patient: o.Patient}, transport: o.Transport, metrics: newMetrics(o.Registerer), cache: cache.NewExpiring()}
	s.writeRates, s.turns = newTable[string, *rate.Limiter](s), newTable[gke.Name, time.Time](s)
	return s
}

const maxTimeout = 30 * time.Second

// timing derives every wait from the poll interval.
type timing struct {
	poll    time.Duration
	patient bool
}

// timeout bounds one request.
func (t timing) timeout() time.Duration { return min(max(t.poll/2, 5*time.Second), maxTimeout) }

// step is the pause before something that just failed or stalled is tried again.
func (t timing) step() time.Duration { return min(max(t.poll/12, 50*time.Millisecond), 5*time.Second) }

// ttl is how long reads and changes are remembered.
func (t timing) ttl() time.Duration { return max(4*t.poll, time.Minute) }

// jitter adds up to half to d, so that callers turned away together do not
// return together.
func jitter(d time.Duration) time.Duration { return wait.Jitter(d, 0.5) }

// Config configures the client of one credential.
type Config struct {
	// TokenSource must give a new token each time: the client caches them. Its
	// errors are shown to users, and are Unauthenticated unless they have a
	// method Temporary that returns true.
	TokenSource oauth2.TokenSource
	// OwnProject is the project of the credential's service account, or empty if
	// that is unknown. All credentials of unknown projects share one write limit.
	OwnProject string
	// QuotaProject is billed for requests if UserProjectOverride is set.
	QuotaProject string
	// UserProjectOverride bills QuotaProject, or else the resource's project,
	// instead of OwnProject. It has no effect on Compute's quota.
	UserProjectOverride bool
	Shared              *Shared
}

// A Client calls Google as one credential. It is safe for concurrent use and
// needs no closing.
type Client struct {
	config    Config
	timing    timing
	endpoints Endpoints
	tokens    *tokens
	limiter   *concurrencyLimiter
	order     sequence

	pools       *sharedRead[gke.ClusterName, []*gke.Pool]
	clusters    *sharedRead[gke.ClusterName, *gke.Cluster]
	operations  *sharedRead[gke.ClusterName, operationsByCluster]
	zones       *sharedRead[gke.ZoneName, map[string]gke.GroupSize]
	groups      *sharedRead[gke.GroupName, gke.GroupSize]
	machines    *sharedRead[gke.MachineName, gke.Machine]
	groupErrors *sharedRead[gke.GroupName, gke.GroupError]
	// upgradeReads fill upgrades, which outlives a shared read.
	upgradeReads *sharedRead[upgradeKey, struct{}]

	// machineSizes maps a machine type to its Machine, which never changes.
	machineSizes sync.Map

	// mu guards reading an entry of these tables and putting it back.
	mu sync.Mutex
	// A read that started before its subject's last change is not served.
	clusterChanges *table[gke.ClusterName, tick]
	groupChanges   *table[gke.GroupName, tick]
	poolGroups     *table[gke.Name, poolGroups]
	finished       *table[string, bool]
	groupDenials   *table[gke.ZoneName, outcome[gke.GroupSize]]
	throttles      *table[quota, cooldown]
	busy           *table[gke.Name, cooldown]
	upgrades       *table[upgradeKey, upgradeEntry]
	controlPlanes  *table[gke.ClusterName, controlPlane]
}

// NewClient returns a client for one credential. It makes no request.
func NewClient(_ context.Context, cfg Config) (*Client, error) {
	if cfg.TokenSource == nil || cfg.Shared == nil {
		return nil, errors.New("cannot create a GKE client without a token source and shared state")
	}
	if cfg.UserProjectOverride && cfg.QuotaProject != "" {
		if err := gke.ValidateProject(cfg.QuotaProject); err != nil {
			return nil, fmt.Errorf("cannot use billingProject: %w", err)
		}
	}
	endpoints, err := cfg.Shared.options.Endpoints.resolve()
	if err != nil {
		return nil, err
	}
	s, t := cfg.Shared, cfg.Shared.timing
	c := &Client{
		config:    cfg,
		timing:    t,
		endpoints: endpoints,
		tokens:    &tokens{source: cfg.TokenSource, timing: t},
		limiter:   newConcurrencyLimiter(t),

		clusterChanges: newTable[gke.ClusterName, tick](s),
		groupChanges:   newTable[gke.GroupName, tick](s),
		poolGroups:     newTable[gke.Name, poolGroups](s),
		finished:       newTable[string, bool](s),
		groupDenials:   newTable[gke.ZoneName, outcome[gke.GroupSize]](s),
		throttles:      newTable[quota, cooldown](s),
		busy:           newTable[gke.Name, cooldown](s),
		upgrades:       newTable[upgradeKey, upgradeEntry](s),
		controlPlanes:  newTable[gke.ClusterName, controlPlane](s),
	}
	c.pools = newSharedRead(c, c.listPools)
	c.clusters = newSharedRead(c, c.getCluster)
	c.operations = newSharedRead(c, c.listOperations)
	c.zones = newSharedRead(c, c.listGroups)
	c.groups = newSharedRead(c, c.getGroup)
	c.machines = newSharedRead(c, c.getMachine)
	c.groupErrors = newSharedRead(c, c.listGroupErrors)
	c.upgradeReads = newSharedRead(c, c.fetchUpgradeInfo)
	return c, nil
}
