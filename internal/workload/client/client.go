// Package client reads the Kubernetes API of GKE clusters, with the Google credentials of whoever
// manages them, and makes the writes of a drain. It goes only to addresses that GKE has returned.
//
// A failure is a *gke.Error, whose text is fit for status: it is the same from one try to the
// next, and quotes nothing that the cluster has sent. Its kind is Denied if the cluster or GKE
// refused the credentials, and Pending if there is no answer yet. The one other error is workload.ErrTooLarge.
package client

import (
	"cmp"
	"context"
	"crypto/x509"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

// DefaultTimeout leaves a change that has waited for a hanging cluster a second to start within ten.
const DefaultTimeout = 9 * time.Second

// pollsToRemember is how long all that is known of a cluster is kept after its last read.
const pollsToRemember = 60

// Options configure what all clients of a process share.
type Options struct {
	UserAgent string
	// Poll is the controllers' poll interval. The default is a minute.
	Poll time.Duration
	// Clock measures the age of reads. The default is the real clock.
	Clock clock.PassiveClock
	// Timeout is how long a read may wait in vain, over all routes together. The default is DefaultTimeout.
	Timeout time.Duration
	// PublicRoots verify a cluster's DNS endpoint. The default is the system's.
	PublicRoots *x509.CertPool
	// Transport, if set, takes the place of the network.
	Transport http.RoundTripper
	// Patient has every caller wait for its read, and keeps each Summary. It is for programs
	// that have no later reconcile in which to ask again.
	Patient bool
}

// Shared is the options and the clusters' locks. It holds nothing that a credential has read.
type Shared struct {
	options Options

	mu sync.Mutex
	// locked has a channel for each cluster that is locked, which is closed when it is unlocked.
	locked map[gke.ClusterName]chan struct{}
}

// NewShared returns the process's Shared.
func NewShared(o Options) *Shared {
	o.UserAgent = cmp.Or(o.UserAgent, "provider-gke")
	o.Poll = cmp.Or(o.Poll, time.Minute)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	return &Shared{options: o, locked: map[gke.ClusterName]chan struct{}{}}
}

// Google is one credential's client of GKE.
type Google interface {
	Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error)
	AccessToken(ctx context.Context) (string, error)
}

// A Client reads clusters as one credential. It is safe for concurrent use, and needs no closing.
type Client struct {
	*Shared
	google Google

	// mu guards every clusterState and vitalsRead.
	mu sync.Mutex
	// clusters holds a *clusterState for each gke.ClusterName.
	clusters *cache.Expiring
	// watches holds a *vitalsRead for each watchKey.
	watches *cache.Expiring
}

// A clusterState is all that a Client knows of one cluster.
type clusterState struct {
	name gke.ClusterName

	// route is the one that answered last, or nil. foundRouteAt is when GKE named it.
	route        *route
	foundRouteAt time.Time

	// pools is what callers have last said of each pool, and changes counts how often that outdated the census.
	pools   map[string]string
	changes int

	// mayDrain is the cluster's last answer to whether the credential has the rights for a drain.
	mayDrain bool

	census  sharedRead[int, workload.Census]
	summary sharedRead[string, *workload.Summary]
}

// New returns a client for one credential. It makes no request.
func New(shared *Shared, google Google) *Client {
	return &Client{Shared: shared, google: google, clusters: cache.NewExpiring(), watches: cache.NewExpiring()}
}

// stateOf returns what is known of a cluster. The caller holds c.mu.
func (c *Client) stateOf(name gke.ClusterName) *clusterState {
	if state, found := c.clusters.Get(name); found {
		return state.(*clusterState) // The cache holds nothing else.
	}
	state := &clusterState{name: name, pools: map[string]string{}}
	c.keep(state)
	return state
}

func (c *Client) keep(state *clusterState) {
	c.clusters.Set(state.name, state, pollsToRemember*max(c.options.Poll, time.Second))
}

// Lock waits until no other caller in the process has the cluster, whatever its credentials.
// Without it, two pools could be judged at the same instant, and each count on the other's room.
func (s *Shared) Lock(ctx context.Context, cluster gke.ClusterName) (unlock func(), _ error) {
	started := time.Now()
	for {
		s.mu.Lock()
		unlocked, isLocked := s.locked[cluster]
		if !isLocked {
			unlocked = make(chan struct{})
			s.locked[cluster] = unlocked
		}
		s.mu.Unlock()

		if !isLocked {
			return func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.locked, cluster)
				close(unlocked)
			}, nil
		}
		if err := await(ctx, unlocked, started, forever); err != nil {
			return nil, err
		}
	}
}
