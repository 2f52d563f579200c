package client

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/gke"
)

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
	timing

	config    Config
	shared    *Shared
	endpoints Endpoints
	tokens    *tokenCache
	limiter   *concurrencyLimiter
	sequence  sequence

	poolLists *sharedRead[gke.ClusterName, []*gke.Pool]
	clusters  *sharedRead[gke.ClusterName, *gke.Cluster]
	// operationLists is keyed by location: a name whose Cluster is empty.
	operationLists *sharedRead[gke.ClusterName, operationsByCluster]
	groupLists     *sharedRead[gke.ZoneName, sizesByGroup]
	groups         *sharedRead[gke.GroupName, gke.GroupSize]
	groupErrors    *sharedRead[gke.GroupName, gke.GroupError]
	machines       *sharedRead[gke.MachineName, gke.Machine]
	// upgradeRefreshes store their answers in upgrades, which keeps them for much
	// longer than a shared read would.
	upgradeRefreshes *sharedRead[upgradeKey, struct{}]

	// machineSizes maps a machine type to its Machine, which never changes.
	machineSizes sync.Map

	// The maps below are safe for concurrent use. Hold mu to get an entry and put it
	// back changed.
	mu sync.Mutex
	// These hold each subject's last change. A read that started before it is not served.
	clusterChanges *expiringMap[gke.ClusterName, sequenceNumber]
	groupChanges   *expiringMap[gke.GroupName, sequenceNumber]
	poolGroups     *expiringMap[gke.Name, poolGroups]
	// finishedOperations has the names of the operations that were seen done.
	finishedOperations *expiringMap[string, bool]
	// groupDenials holds a denial to get one of a zone's groups, which stands for them all.
	groupDenials  *expiringMap[gke.ZoneName, readResult[gke.GroupSize]]
	throttles     *expiringMap[quota, cooldown]
	busy          *expiringMap[gke.Name, busyCooldown]
	upgrades      *expiringMap[upgradeKey, upgradeEntry]
	controlPlanes *expiringMap[gke.ClusterName, controlPlane]
}

// NewClient returns a client for one credential. It makes no request.
func NewClient(_ context.Context, config Config) (*Client, error) {
	shared := config.Shared
	if config.TokenSource == nil || shared == nil {
		return nil, errors.New("cannot create a GKE client without a token source and shared state")
	}
	if config.UserProjectOverride && config.QuotaProject != "" {
		if err := gke.ValidateProject(config.QuotaProject); err != nil {
			return nil, fmt.Errorf("cannot use billingProject: %w", err)
		}
	}
	endpoints, err := shared.endpoints.resolve()
	if err != nil {
		return nil, err
	}
	c := &Client{
		timing:    shared.timing,
		config:    config,
		shared:    shared,
		endpoints: endpoints,
		tokens:    &tokenCache{timing: shared.timing, source: config.TokenSource, patient: shared.patient},
		limiter:   newConcurrencyLimiter(shared),

		clusterChanges:     newExpiringMap[gke.ClusterName, sequenceNumber](shared),
		groupChanges:       newExpiringMap[gke.GroupName, sequenceNumber](shared),
		poolGroups:         newExpiringMap[gke.Name, poolGroups](shared),
		finishedOperations: newExpiringMap[string, bool](shared),
		groupDenials:       newExpiringMap[gke.ZoneName, readResult[gke.GroupSize]](shared),
		throttles:          newExpiringMap[quota, cooldown](shared),
		busy:               newExpiringMap[gke.Name, busyCooldown](shared),
		upgrades:           newExpiringMap[upgradeKey, upgradeEntry](shared),
		controlPlanes:      newExpiringMap[gke.ClusterName, controlPlane](shared),
	}
	c.poolLists = newSharedRead(c, c.listPools)
	c.clusters = newSharedRead(c, c.getCluster)
	c.operationLists = newSharedRead(c, c.listOperations)
	c.groupLists = newSharedRead(c, c.listGroups)
	c.groups = newSharedRead(c, c.getGroup)
	c.groupErrors = newSharedRead(c, c.listGroupErrors)
	c.machines = newSharedRead(c, c.getMachine)
	c.upgradeRefreshes = newSharedRead(c, c.refreshUpgradeInfo)
	return c, nil
}
