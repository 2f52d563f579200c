package provider

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	clusterapis "github.com/providergke/provider-gke/apis/cluster"
	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	namespacedapis "github.com/providergke/provider-gke/apis/namespaced"
	"github.com/providergke/provider-gke/internal/informer"
)

// LeaseName is also the lease of provider-gcp-container, so that the two do
// not act at once while one takes over from the other.
const LeaseName = "crossplane-leader-election-provider-gcp-container"

const (
	minLease = 10 * time.Second
	maxLease = time.Minute
	// shutdownLimit leaves time to release the lease within a pod's default 30 s.
	shutdownLimit = 20 * time.Second
	// cacheSyncLimit allows for a first list of many objects from a slow API server.
	cacheSyncLimit = 10 * time.Minute
)

func newManager(c Config) (*eventManager, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), clusterapis.AddToScheme(scheme), namespacedapis.AddToScheme(scheme), fleet.AddToScheme(scheme))
	if err != nil {
		return nil, fmt.Errorf("cannot build the scheme: %w", err)
	}

	// A client-side limit would make edits queue behind a large fleet's first
	// pass. The API server's own priority and fairness protects it.
	config := rest.CopyConfig(c.Kubernetes)
	config.QPS = -1
	// The API server warns about the name of Crossplane's finalizer once for each object.
	config.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})

	// A dead leader then costs about one poll.
	lease := min(max(c.Poll, minLease), maxLease)
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme,
		Logger: c.Logger,
		Cache:  cache.Options{SyncPeriod: &c.Sync, NewInformer: informer.New},
		// One cached read of either kind would hold every object of it in the cluster.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},
		// Controller names are checked per process, and tests call Run many times in one.
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true), CacheSyncTimeout: cacheSyncLimit},

		LeaderElection:                c.LeaderElection,
		LeaderElectionID:              LeaseName,
		LeaderElectionNamespace:       c.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &lease,
		RenewDeadline:                 new(lease * 5 / 6),
		RetryPeriod:                   new(lease / 30),
		GracefulShutdownTimeout:       new(shutdownLimit),

		Metrics:                metricsserver.Options{BindAddress: "0"}, // serveMetrics does it.
		HealthProbeBindAddress: c.ProbeAddress,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: c.WebhookHost, Port: c.WebhookPort, CertDir: c.CertsDir}),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot create the controller manager: %w", err)
	}
	// Readiness must not wait for leadership or caches. The webhook's Service only
	// routes to ready pods, and a cache may need the webhook in order to fill.
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return nil, fmt.Errorf("cannot add the probes: %w", err)
	}
	return withEventQueues(mgr, c.Logger.WithName("events"))
}

// serveConversion starts the conversion webhook, on every replica.
func serveConversion(mgr manager.Manager, certsDir string) error {
	if certsDir == "" {
		return nil
	}
	for _, name := range []string{"tls.crt", "tls.key"} {
		if _, err := os.Stat(filepath.Join(certsDir, name)); err != nil {
			return fmt.Errorf("--certs-dir must hold tls.crt and tls.key, or be empty to turn the webhook off: %w", err)
		}
	}
	mgr.GetWebhookServer().Register("/convert", conversionWebhook{log: mgr.GetLogger().WithName("conversion-webhook")})
	if err := mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()); err != nil {
		return fmt.Errorf("cannot set up the conversion webhook: %w", err)
	}
	return nil
}
