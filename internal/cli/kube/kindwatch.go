package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// retryBackoff is shorter than client-go's default, which reaches a minute: a person is looking at the table.
var retryBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Steps: 3, Cap: 4 * time.Second}

// A kindWatch keeps the objects of one kind up to date with a reflector. It also keeps
// the errors of the reflector's requests, as a reflector only retries them.
type kindWatch struct {
	client client.WithWatch
	// first stands in for the store until the reflector has filled it.
	first     *Listing
	store     cache.Store
	reflector *cache.Reflector

	mu sync.Mutex
	// listErr and watchErr are the results of the latest list and the latest watch request.
	listErr, watchErr error
	// listed is whether a list request has ended since takeChanged was last called.
	listed bool
	// takenVersion is the store's resourceVersion when takeChanged was last called.
	takenVersion string
}

func newKindWatch(c client.WithWatch, first *Listing) (*kindWatch, error) {
	example, err := Scheme().New(first.kind.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	w := &kindWatch{client: c, first: first, store: cache.NewStore(cache.MetaNamespaceKeyFunc)}
	source := &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}
	w.reflector = cache.NewReflectorWithOptions(source, example, w.store, cache.ReflectorOptions{Backoff: new(retryBackoff)})
	return w, nil
}

func (w *kindWatch) options(raw metav1.ListOptions) *client.ListOptions {
	options := w.first.options
	options.Raw, options.Limit, options.Continue = &raw, raw.Limit, raw.Continue
	return &options
}

func (w *kindWatch) list(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	page := w.first.kind.newList()
	err := w.client.List(ctx, page, w.options(raw))
	if ctx.Err() == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.listErr, w.listed = err, true
	}
	return page, err
}

func (w *kindWatch) watch(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
	// When a connection times out or is cut, client-go returns an empty watch and no
	// error. A list does fail then, so a short list shows whether the API server is there.
	if _, err := w.list(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return nil, err
	}
	events, err := w.client.Watch(ctx, w.first.kind.newList(), w.options(raw))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchErr = err
	return events, err
}

// refusal returns an error if the caller's rights do not let the table be kept up to date.
func (w *kindWatch) refusal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	kind := w.first.kind
	switch {
	case apierrors.IsUnauthorized(w.listErr), apierrors.IsForbidden(w.listErr) && !w.first.isOptional():
		return fmt.Errorf("cannot list %s: %w", kind.Resource(), w.listErr)
	// RolloutPolicies are few, so the lists of a reflector that retries are enough to follow them.
	case apierrors.IsForbidden(w.watchErr) && !kind.isPolicy():
		return fmt.Errorf("cannot watch %s: %w", kind.Resource(), w.watchErr)
	}
	return nil
}

// outage returns an error while the objects are out of date. A kind that is missing or forbidden has no objects to show.
func (w *kindWatch) outage() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	missing := meta.IsNoMatchError(w.listErr) || apierrors.IsNotFound(w.listErr)
	if w.listErr == nil || missing || apierrors.IsForbidden(w.listErr) {
		return nil
	}
	return fmt.Errorf("cannot list %s: %w", w.first.kind.Resource(), w.listErr)
}

// takeChanged reports whether the listing may have changed since the last call.
func (w *kindWatch) takeChanged() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	version := w.reflector.LastSyncResourceVersion()
	changed := w.listed || version != w.takenVersion
	w.listed, w.takenVersion = false, version
	return changed
}

// listing returns the objects as they were last seen.
func (w *kindWatch) listing() (*Listing, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	listing := &Listing{kind: w.first.kind, options: w.first.options}
	switch {
	case apierrors.IsForbidden(w.listErr):
		listing.forbidden = w.listErr
		return listing, nil
	case w.reflector.LastSyncResourceVersion() == "":
		return w.first, nil
	}
	for _, item := range w.store.List() {
		object, err := listing.kind.object(item.(runtime.Object)) // A reflector stores nothing else.
		if err != nil {
			return nil, err
		}
		listing.objects = append(listing.objects, object)
	}
	// The store has no order, and a table must not differ from the last by its order alone.
	slices.SortFunc(listing.objects, func(a, b client.Object) int {
		return cmp.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
	return listing, nil
}
