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
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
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

// recordStates counts the objects of each reconciled kind that exist, are ready and are synced.
func recordStates(mgr manager.Manager, o controller.Options) error {
	for kind := range mgr.GetScheme().AllKnownTypes() {
		list, ok := reconciledList(mgr, kind)
		if !ok {
			continue
		}
		served := make(chan struct{})
		if o.Gate == nil {
			close(served)
		} else {
			o.Gate.Register(func() { close(served) }, kind)
		}
		// The recorder's own loop would stop the provider at the first failed list.
		err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			select {
			case <-served:
			case <-ctx.Done():
			}
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				// A list that was kept would hold on to a copy of the whole fleet.
				empty, _ := list.DeepCopyObject().(resource.ManagedList)
				recorder := statemetrics.NewMRStateRecorder(sharingClient{mgr.GetClient()}, o.Logger, o.MetricOptions.MRStateMetrics, empty, 0)
				if err := recorder.Record(ctx); err != nil {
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

// reconciledList returns an empty list of a kind, if a controller works on that version of it.
func reconciledList(mgr manager.Manager, kind schema.GroupVersionKind) (resource.ManagedList, bool) {
	// A kind that is not in the scheme gives nil, which fails the assertions.
	object, _ := mgr.GetScheme().New(kind)
	list, _ := mgr.GetScheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	_, converted := object.(conversion.Convertible)
	managedList, isManaged := list.(resource.ManagedList)
	return managedList, isManaged && !converted
}

// A sharingClient lists from the cache without copying, for a caller that only
// counts. Copying a large fleet every few seconds would cost more than polling it.
type sharingClient struct{ client.Client }

func (c sharingClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.Client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
}
