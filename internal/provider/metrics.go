package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	listshaped "github.com/providergke/provider-gke/apis/cluster/container/v1beta1"
)

const headerTimeout = 30 * time.Second

func newMetricOptions(stateInterval time.Duration) *controller.MetricOptions {
	return &controller.MetricOptions{
		PollStateMetricInterval: stateInterval,
		MRMetrics:               managed.NewMRMetricRecorder(),
		MRStateMetrics:          statemetrics.NewMRStateMetrics(),
	}
}

// serveMetrics serves this run's registry together with controller-runtime's
// global one, which would refuse the collectors of a second run.
func serveMetrics(mgr manager.Manager, address string, registry *prometheus.Registry, o *controller.MetricOptions) error {
	if address == "" {
		return nil
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(prometheus.Gatherers{ctrlmetrics.Registry, registry}, promhttp.HandlerOpts{}))
	server := &manager.Server{Name: "metrics", Server: &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: headerTimeout}}
	if err := errors.Join(registry.Register(o.MRMetrics), registry.Register(o.MRStateMetrics), mgr.Add(server)); err != nil {
		return fmt.Errorf("cannot serve metrics: %w", err)
	}
	return nil
}

// recordStates counts the objects of each reconciled kind that exist, are ready and are
// synced. The runtime's recorder would copy the fleet each time, which costs more than polling it.
func recordStates(mgr manager.Manager, o controller.Options) error {
	for kind := range mgr.GetScheme().AllKnownTypes() {
		object, _ := mgr.GetScheme().New(kind) // It is in the scheme.
		mg, isManaged := object.(resource.Managed)
		if !isManaged || kind.GroupVersion() == listshaped.CRDGroupVersion {
			continue
		}
		served := make(chan struct{})
		o.Gate.Register(func() { close(served) }, kind)
		err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			select {
			case <-served:
			case <-ctx.Done():
			}
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				informer, err := mgr.GetCache().GetInformer(ctx, mg)
				if cached, ok := informer.(toolscache.SharedInformer); ok {
					countStates(o.MetricOptions.MRStateMetrics, kind, cached.GetStore().List())
				} else {
					o.Logger.Debug("Cannot count objects", "kind", kind.String(), "error", err)
				}
			}, o.MetricOptions.PollStateMetricInterval)
			return nil
		}))
		if err != nil {
			return fmt.Errorf("cannot record the state of %s: %w", kind.GroupKind(), err)
		}
	}
	return nil
}

func countStates(m *statemetrics.MRStateMetrics, kind schema.GroupVersionKind, objects []any) {
	m.Exists.WithLabelValues(kind.String()).Set(float64(len(objects)))
	for condition, gauge := range map[xpv2.ConditionType]*prometheus.GaugeVec{xpv2.TypeReady: m.Ready, xpv2.TypeSynced: m.Synced} {
		var n float64
		for _, object := range objects {
			if mg, ok := object.(resource.Conditioned); ok && mg.GetCondition(condition).Status == corev1.ConditionTrue {
				n++
			}
		}
		gauge.WithLabelValues(kind.String()).Set(n)
	}
}
