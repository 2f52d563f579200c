package connection

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/internal/credentials"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
)

// EnvFamily is true in the image of the package that runs beside
// provider-family-gcp.
const EnvFamily = "PROVIDER_GKE_FAMILY"

// syncTimeout bounds the wait for a watch's first list, which never comes
// where we may not list.
const syncTimeout = 15 * time.Second

// ErrMissing marks a ProviderConfig or Secret that is not there.
var ErrMissing = errors.New("does not exist")

const reasonUnused event.Reason = "SettingNotUsed"

// Options configure a Connector.
type Options struct {
	credentials.Settings

	// Shared is what all clients of the process have in common.
	Shared *gkeclient.Shared
	// SharedClusterAPI is the same for the clients of the clusters' APIs.
	SharedClusterAPI *workloadclient.Shared
	// Family says that the ProviderConfig kinds belong to provider-family-gcp.
	// Its controller accounts for them, so ours must not be started.
	Family bool
}

// OptionsFromEnv returns the options that the environment sets.
func OptionsFromEnv() (Options, error) {
	settings, err := credentials.SettingsFromEnv()
	if err != nil {
		return Options{}, err
	}
	o := Options{Settings: settings}
	if value := os.Getenv(EnvFamily); value != "" {
		if o.Family, err = strconv.ParseBool(value); err != nil {
			return Options{}, fmt.Errorf("%s must be true or false", EnvFamily)
		}
	}
	return o, nil
}

// A Connection is a configuration that is ready to use. It is shared, so
// callers must not change it.
type Connection struct {
	Client *gkeclient.Client
	// ClusterAPI reads clusters with the same credentials.
	ClusterAPI *workloadclient.Client
	// Project is the default project.
	Project string
	// Source names the configuration and its credentials, for messages.
	Source string
	// BaseDelay and MaxDelay are the reconciliation policy's; 0 if unset.
	BaseDelay, MaxDelay time.Duration
}

// A Connector keeps one client for each configuration in use. While nothing
// changes it makes no request.
type Connector struct {
	options  Options
	client   client.Client
	uncached client.Reader
	cache    cache.Cache
	secrets  *secretWatches
	events   event.Recorder

	// mu is never locked during I/O.
	mu          sync.RWMutex
	sessions    map[ConfigRef]*session
	watched     map[schema.GroupVersionKind]bool
	subscribers []func(ConfigRef)
}

// NewConnector returns a Connector whose watches end when the manager stops.
func NewConnector(mgr manager.Manager, o Options) (*Connector, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("cannot create a client for Secrets: %w", err)
	}
	c := &Connector{
		options:  o,
		client:   mgr.GetClient(),
		uncached: mgr.GetAPIReader(),
		cache:    mgr.GetCache(),
		events:   event.NewAPIRecorder(mgr.GetEventRecorderFor("providerconfig")),
		sessions: map[ConfigRef]*session{},
		watched:  map[schema.GroupVersionKind]bool{},
	}
	c.secrets = newSecretWatches(core, c.notify)
	if err := mgr.Add(manager.RunnableFunc(c.secrets.stopWith)); err != nil {
		return nil, fmt.Errorf("cannot add the Secret watches to the manager: %w", err)
	}
	return c, nil
}

// Connect returns the connection of a managed resource's configuration, and
// records that the resource uses it.
func (c *Connector) Connect(ctx context.Context, mg resource.Managed) (*Connection, error) {
	s, err := c.session(ctx, RefOf(mg))
	if err != nil {
		return nil, err
	}
	// Only now: no controller would release the usage of a missing configuration.
	if err := c.track(ctx, mg, s.ref); err != nil {
		return nil, err
	}
	return s.connection(ctx, c.options)
}

// Open returns the connection of a configuration, and records no usage.
func (c *Connector) Open(ctx context.Context, ref ConfigRef) (*Connection, error) {
	s, err := c.session(ctx, ref)
	if err != nil {
		return nil, err
	}
	return s.connection(ctx, c.options)
}

// session returns the session that fits the configuration as it is now.
func (c *Connector) session(ctx context.Context, ref ConfigRef) (*session, error) {
	kind, err := ref.kind()
	if err != nil {
		return nil, err
	}
	for {
		config, err := c.fetch(ctx, kind, ref)
		if err != nil {
			c.dropUnless(ref, nil)
			return nil, err
		}
		c.mu.RLock()
		s := c.sessions[ref]
		c.mu.RUnlock()
		if s.serves(config) {
			return s, nil
		}
		// Then look again: had the configuration gone meanwhile, no later event
		// would drop this session and its watch.
		c.startSession(kind, config)
	}
}

func (c *Connector) fetch(ctx context.Context, kind ConfigKind, ref ConfigRef) (client.Object, error) {
	waitCtx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	config := kind.NewConfig()
	err := c.watchKind(waitCtx, kind)
	if err == nil {
		err = c.cache.Get(waitCtx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, config)
	}
	switch {
	case err == nil:
		return config, nil
	case kerrors.IsNotFound(err):
		return nil, fmt.Errorf("%s %w: create it in %s, or correct spec.providerConfigRef", ref, ErrMissing, kind.Config.GroupVersion())
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("cannot get %s, as %s is not installed: install provider-family-gcp", ref, kind.Config.GroupKind())
	case kerrors.IsTimeout(err):
		return nil, fmt.Errorf("cannot get %s in time: check that the provider may list and watch %s", ref, kind.Config.GroupKind())
	}
	return nil, fmt.Errorf("cannot get %s: %w", ref, err)
}

func (c *Connector) startSession(kind ConfigKind, config client.Object) {
	ref := kind.ref(config)
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.sessions[ref]
	if old.serves(config) {
		return
	}
	c.sessions[ref] = newSession(kind, config, c.options.Settings, c.secrets)
	// After the new one, so that a watch that both need keeps running.
	c.secrets.release(old)

	// A refusal would stop manifests that provider-upjet-gcp accepts.
	given := specOf(config).Credentials
	for _, name := range credentials.Unused(given) {
		c.events.Event(config, event.Warning(reasonUnused, fmt.Errorf("spec.credentials.%s has no effect with source %s; remove it, or change the source", name, given.Source)))
	}
}

// dropUnless ends a configuration's session unless it fits config, which may be nil.
func (c *Connector) dropUnless(ref ConfigRef, config client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.sessions[ref]; !s.serves(config) {
		delete(c.sessions, ref)
		c.secrets.release(s)
	}
}
