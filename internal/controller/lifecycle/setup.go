// Package lifecycle is the part of a controller that NodePool and Cluster share. It runs the engine
// on an object, and stores what comes of that.
//
// A request goes from the controller's queue through the detacher to reconciler.reconcile, which
// makes a pass. A pool that has nothing to do is then left to the Poller.
package lifecycle

import (
	"maps"
	"time"

	xpcontroller "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	namespaced "github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/controller/references"
	"github.com/providergke/provider-gke/internal/controller/rollouts"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/orphans"
	"github.com/providergke/provider-gke/internal/plan"
)

// minPollInterval bounds the crossplane.io/poll-interval annotation, which any
// tenant can set.
const minPollInterval = 10 * time.Second

// Options are what every controller is built from.
type Options struct {
	xpcontroller.Options

	Connector                 *connection.Connector
	Clock                     clock.Clock
	Metrics                   *metrics.Pools
	Ledger                    *orphans.Ledger
	Poller                    *Poller
	Queues                    *Queues
	Rollouts                  *rollouts.Rollouts
	PoolClaims, ClusterClaims *claims.Claims
	// ProtectPools is the deletion protection of a NodePool that sets none.
	ProtectPools bool
}

// A Kind is NodePool or Cluster in one scope.
type Kind struct {
	GVK   schema.GroupVersionKind
	Table *fields.Table
	// ConnectionDetails is nil for a kind that has none.
	ConnectionDetails func(name string, live fields.Doc) (managed.ConnectionDetails, error)
	// MissingDetails says what the connection Secret lacks. It is set if ConnectionDetails is.
	MissingDetails func(wanted, live fields.Doc) []plan.Finding
}

// Setup adds the controller of one kind in one scope. wake are further sources of requests.
func Setup(mgr ctrl.Manager, o Options, kind Kind, wake ...source.Source) error {
	gvk := kind.GVK
	name := managed.ControllerName(gvk.GroupKind().String())
	resolver := references.NewResolver(mgr.GetClient(), mgr.GetAPIReader(), kind.Table)
	r := &reconciler{Options: o, name: name, kind: kind, client: mgr.GetClient(), resolver: resolver, runtime: &adapter.Runtime{
		Manager:  mgr,
		Resolver: resolver,
		// Crossplane grants core/v1 events only, which the newer recorder does not write.
		Events: event.NewAPIRecorder(mgr.GetEventRecorderFor(name), o.EventFilterFunctions...),
		Options: []managed.ReconcilerOption{
			managed.WithProviderConfigUsageCleaner(o.Connector),
			managed.WithLogger(o.Logger.WithValues("controller", name)),
		},
	}}
	r.claims = o.ClusterClaims
	if kind.Table == fields.NodePool() {
		r.claims = o.PoolClaims
	}
	if o.Features.Enabled(feature.EnableBetaManagementPolicies) {
		r.runtime.Options = append(r.runtime.Options, managed.WithManagementPolicies())
	}
	if o.MetricOptions != nil && o.MetricOptions.MRMetrics != nil {
		r.runtime.Options = append(r.runtime.Options, managed.WithMetricRecorder(o.MetricOptions.MRMetrics))
	}

	r.crd = newCRDReader(gvk, mgr.GetAPIReader(), o.Clock)
	r.detacher = &detacher{pass: r.reconcile, detached: map[reconcile.Request]bool{}}
	r.detacher.started = func() {
		o.Queues.detachers.Store(queueKey{kind: gvk.Kind, namespaced: gvk.Group == namespaced.CRDGroup}, r.detacher)
	}

	prototype, _ := resource.MustCreateObject(gvk, mgr.GetScheme()).(client.Object)
	b := ctrl.NewControllerManagedBy(mgr).Named(name).WithOptions(o.ForControllerRuntime()).
		For(prototype, builder.WithPredicates(predicate.Funcs{UpdateFunc: needsPass})).
		WatchesRawSource(r.detacher).
		WatchesRawSource(o.Connector.Watch(gvk)).
		WatchesRawSource(o.Rollouts.Source(gvk.Kind, gvk.Group == namespaced.CRDGroup))
	for _, s := range wake {
		b = b.WatchesRawSource(s)
	}
	return b.Complete(r.detacher)
}

// bookkeeping are the annotations that a pass writes for its own later use.
var bookkeeping = []string{
	shared.AnnotationJournal, shared.AnnotationManagedFields, shared.AnnotationMemory, shared.AnnotationHistory, shared.AnnotationRecords,
	meta.AnnotationKeyExternalCreatePending, meta.AnnotationKeyExternalCreateSucceeded, meta.AnnotationKeyExternalCreateFailed,
}

// needsPass reports whether someone else has changed an object in a way that may matter. The
// provider's own writes must not start a pass, or no backoff would hold.
func needsPass(e ctrlevent.UpdateEvent) bool {
	before, after := e.ObjectOld, e.ObjectNew
	specChanged := before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID()
	metadataChanged := !maps.Equal(usersAnnotations(before), usersAnnotations(after)) || !maps.Equal(before.GetLabels(), after.GetLabels())
	// A deletion waits for other controllers' finalizers.
	finalizerWent := meta.WasDeleted(after) && len(before.GetFinalizers()) != len(after.GetFinalizers())
	return specChanged || metadataChanged || finalizerWent
}

// usersAnnotations returns an object's annotations without the bookkeeping.
func usersAnnotations(o client.Object) map[string]string {
	annotations := maps.Clone(o.GetAnnotations())
	for _, key := range bookkeeping {
		delete(annotations, key)
	}
	return annotations
}
