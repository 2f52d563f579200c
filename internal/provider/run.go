// Package provider turns flags into a running provider: it wires the
// controllers to a manager, and serves probes, metrics and conversion.
package provider

import (
	"context"
	"errors"
	"fmt"
	"os"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/connection"
	clustercontrollers "github.com/providergke/provider-gke/internal/controller/cluster"
	"github.com/providergke/provider-gke/internal/controller/lifecycle"
	namespacedcontrollers "github.com/providergke/provider-gke/internal/controller/namespaced"
	"github.com/providergke/provider-gke/internal/controller/providerconfig"
	"github.com/providergke/provider-gke/internal/controller/rollouts"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/orphans"
	"github.com/providergke/provider-gke/internal/version"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
)

// Config is all that Run needs, but for the endpoint overrides in the environment.
type Config struct {
	Flags

	// Kubernetes is the API server to use.
	Kubernetes *rest.Config
	// Logger takes the provider's log; see NewLogger.
	Logger logr.Logger
	// Clock tells the time. The default is the real one.
	Clock clock.Clock
}

// Run runs the provider until ctx ends, and returns nil if it then stops
// cleanly. It keeps no global state, so a process may call it many times.
func Run(ctx context.Context, c Config) error {
	if c.Clock == nil {
		c.Clock = clock.RealClock{}
	}
	c.Logger.Info("Starting", "version", version.String(), "poll", c.Poll.String(), "gc", c.GC, "namespace", c.Namespace)
	if c.SecretCache {
		c.Logger.Info("--enable-secret-cache has no effect: only Secrets that a ProviderConfig names are read")
	}

	mgr, err := newManager(c)
	if err != nil {
		return err
	}
	defer mgr.stop()
	gate, err := newCRDGate(mgr.GetRESTMapper(), c.Logger)
	if err != nil {
		return unlessStopping(ctx, err)
	}
	options := c.controllerOptions(gate)
	if c.ChangeLogs {
		conn, err := grpc.NewClient("unix://"+c.ChangeLogsSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return fmt.Errorf("cannot use --changelogs-socket-path: %w", err)
		}
		defer conn.Close() //nolint:errcheck // Every entry was sent and answered before this.
		options.Features.Enable(feature.EnableAlphaChangeLogs)
		options.ChangeLogOptions = &controller.ChangeLogOptions{ChangeLogger: managed.NewGRPCChangeLogger(
			changelogs.NewChangeLogServiceClient(conn), managed.WithProviderVersion("provider-gke:"+version.String()))}
	}
	if err := setUp(mgr, c, options); err != nil {
		return unlessStopping(ctx, err)
	}
	if err := gate.runWith(ctx, mgr); err != nil {
		return fmt.Errorf("cannot keep running: %w", err)
	}
	return nil
}

// unlessStopping drops an error of the start if ctx has ended: being told to stop while starting is no failure.
func unlessStopping(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func (c Config) controllerOptions(gate controller.Gate) controller.Options {
	o := controller.Options{
		Logger:                  logging.NewLogrLogger(c.Logger),
		PollInterval:            c.Poll,
		MaxConcurrentReconciles: c.MaxReconcileRate,
		GlobalRateLimiter:       ratelimiter.NewGlobal(c.MaxReconcileRate),
		Features:                &feature.Flags{},
		Gate:                    gate,
		MetricOptions:           newMetricOptions(c.PollStateMetric),
	}
	if c.ManagementPolicies {
		o.Features.Enable(feature.EnableBetaManagementPolicies)
	}
	return o
}

func setUp(mgr manager.Manager, c Config, base controller.Options) error {
	registry := prometheus.NewRegistry()
	configs, err := c.connectorOptions(registry)
	if err != nil {
		return err
	}
	if err := serveConversion(mgr, c.CertsDir); err != nil {
		return err
	}

	pools, clusters := objectindex.Pools(mgr), objectindex.Clusters(mgr)
	o := lifecycle.Options{
		Options: base, Clock: c.Clock, ProtectPools: c.ProtectNodePools, Queues: &lifecycle.Queues{},
		PoolClaims: claims.New(pools, c.Clock), ClusterClaims: claims.New(clusters, c.Clock),
	}
	if o.Connector, err = connection.NewConnector(mgr, configs); err != nil {
		return fmt.Errorf("cannot set up ProviderConfigs: %w", err)
	}
	if o.Metrics, err = metrics.NewPools(registry); err != nil {
		return fmt.Errorf("cannot set up the pools' metrics: %w", err)
	}
	if o.Ledger, err = orphans.NewLedger(mgr, pools, c.Clock, c.Namespace); err != nil {
		return fmt.Errorf("cannot set up the ledger: %w", err)
	}
	if o.Poller, err = lifecycle.NewPoller(mgr, pools, o.Connector, c.Clock); err != nil {
		return fmt.Errorf("cannot set up polling: %w", err)
	}
	if o.Rollouts, err = rollouts.Setup(mgr, base, c.Namespace, pools, clusters, c.Clock, registry); err != nil {
		return fmt.Errorf("cannot set up RolloutPolicies: %w", err)
	}
	// Crossplane sets both variables. Without it, nothing is there to install the CRDs.
	if name := os.Getenv("PROVIDER_NAME"); name != "" && !configs.Family {
		if err := providerconfig.FinishReinstall(mgr, os.Getenv("POD_NAMESPACE"), name); err != nil {
			return fmt.Errorf("cannot set up the check of the ProviderConfig CRDs: %w", err)
		}
	}
	return errors.Join(
		addControllers(mgr, o, !configs.Family),
		orphans.SetupSweep(mgr, o.Ledger, orphans.SweepOptions{
			Mode: orphans.Mode(c.GC), Interval: c.GCInterval, Grace: c.GCGrace, ProtectPools: c.ProtectNodePools,
			Connector: o.Connector, Options: base, Registerer: registry,
		}),
		recordStates(mgr, base),
		serveMetrics(mgr, c.MetricsAddress, registry, base.MetricOptions))
}

func (c Config) connectorOptions(registry prometheus.Registerer) (connection.Options, error) {
	o, err := connection.OptionsFromEnv()
	if err != nil {
		return o, err
	}
	endpoints, err := gkeclient.EndpointsFromEnv()
	if err != nil {
		return o, err
	}
	o.AllowNamespacedPodIdentity = c.AllowNamespacedPodIdentity
	o.Shared = gkeclient.NewShared(gkeclient.Options{
		Endpoints:       endpoints,
		UserAgent:       "provider-gke/" + version.String(),
		Poll:            c.Poll,
		WritesPerMinute: c.MaxWriteRate,
		Clock:           c.Clock,
		Registerer:      registry,
	})
	o.SharedClusterAPI = workloadclient.NewShared(workloadclient.Options{UserAgent: "provider-gke/" + version.String(), Poll: c.Poll, Clock: c.Clock})
	return o, nil
}

// addControllers leaves ProviderConfigs alone unless this package owns their CRDs.
func addControllers(mgr manager.Manager, o lifecycle.Options, ownsConfigs bool) error {
	err := errors.Join(clustercontrollers.SetupGated(mgr, o), namespacedcontrollers.SetupGated(mgr, o))
	if ownsConfigs {
		err = errors.Join(err, providerconfig.Setup(mgr, o.Options))
	}
	if err != nil {
		return fmt.Errorf("cannot set up the controllers: %w", err)
	}
	return nil
}
