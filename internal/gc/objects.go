package gc

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	kmeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/apis/shared"
)

const (
	poolIndex = "provider-gke/pools"
	pageSize  = 500
)

// An objectRef names one incarnation of a NodePool. Its namespace gives its scope.
type objectRef struct {
	client.ObjectKey
	uid types.UID
}

func refOf(mg shared.NodePool) objectRef {
	return objectRef{ObjectKey: client.ObjectKeyFromObject(mg), uid: mg.GetUID()}
}

func (r objectRef) path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r objectRef) String() string { return "NodePool " + strconv.Quote(r.path()) }

// A scope is one of the two NodePool kinds. Its CRD may be absent, or arrive late.
type scope struct {
	kind    schema.GroupVersionKind
	mu      sync.Mutex
	indexed bool
	watched atomic.Bool
}

// A listener hears of every change to a NodePool. It must not block.
type listener func(mg shared.NodePool, gone bool)

// objects reads the NodePools of both scopes. What it returns from the cache
// must not be modified.
type objects struct {
	scheme              *runtime.Scheme
	cache               cache.Cache
	uncached            client.Reader
	cluster, namespaced scope
	// listeners is fixed before the manager starts.
	listeners []listener
}

func newObjects(mgr manager.Manager) *objects {
	return &objects{
		scheme: mgr.GetScheme(), cache: mgr.GetCache(), uncached: mgr.GetAPIReader(),
		cluster:    scope{kind: schema.GroupVersionKind{Group: "container.gcp.upbound.io", Version: "v1beta2", Kind: "NodePool"}},
		namespaced: scope{kind: schema.GroupVersionKind{Group: "container.gcp.m.upbound.io", Version: "v1beta1", Kind: "NodePool"}},
	}
}

func (o *objects) scopes() [2]*scope { return [2]*scope{&o.cluster, &o.namespaced} }

func (o *objects) scopeOf(namespace string) *scope {
	if namespace == "" {
		return &o.cluster
	}
	return &o.namespaced
}

// watch starts following a scope, unless its CRD is missing. Finding that out
// takes a request each time.
func (o *objects) watch(ctx context.Context, s *scope) error {
	if s.watched.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched.Load() {
		return nil
	}
	if err := o.subscribe(ctx, s); err != nil && !isMissingKind(err) {
		return fmt.Errorf("cannot watch %s: %w", s.kind.GroupKind(), err)
	}
	return nil
}

func (o *objects) subscribe(ctx context.Context, s *scope) error {
	mg, err := newAs[shared.NodePool](o.scheme, s.kind)
	if err != nil {
		return err
	}
	if !s.indexed {
		if err := o.cache.IndexField(ctx, mg, poolIndex, indexKeys); err != nil {
			return err
		}
		s.indexed = true
	}
	informer, err := o.cache.GetInformer(ctx, mg)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { o.tell(obj, false) },
		UpdateFunc: func(_, obj any) { o.tell(obj, false) },
		DeleteFunc: func(obj any) { o.tell(obj, true) },
	})
	s.watched.Store(err == nil)
	return err
}

func (o *objects) tell(obj any, gone bool) {
	if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	if mg, ok := obj.(shared.NodePool); ok {
		for _, l := range o.listeners {
			l(mg, gone)
		}
	}
}

func (o *objects) watchBoth(ctx context.Context) error {
	return errors.Join(o.watch(ctx, &o.cluster), o.watch(ctx, &o.namespaced))
}

// get returns the cached object, or nil if it is gone or its scope is not watched.
func (o *objects) get(ctx context.Context, ref objectRef) (mg shared.NodePool, _ error) {
	s := o.scopeOf(ref.Namespace)
	if !s.watched.Load() {
		return mg, nil
	}
	found, err := newAs[shared.NodePool](o.scheme, s.kind)
	if err == nil {
		err = client.IgnoreNotFound(o.cache.Get(ctx, ref.ObjectKey, found, client.UnsafeDisableDeepCopy))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get %s: %w", ref, err)
	}
	if found.GetUID() == ref.uid {
		mg = found
	}
	return mg, nil
}

// under returns the cached objects that indexKeys files under any of keys.
func (o *objects) under(ctx context.Context, keys ...string) ([]shared.NodePool, error) {
	var found []shared.NodePool
	for _, s := range o.scopes() {
		if !s.watched.Load() {
			continue
		}
		for _, key := range keys {
			_, err := o.list(ctx, o.cache, s, func(mg shared.NodePool) { found = append(found, mg) },
				client.MatchingFields{poolIndex: key}, client.UnsafeDisableDeepCopy)
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// list visits one page, and returns the token of the next.
func (o *objects) list(ctx context.Context, from client.Reader, s *scope, visit func(shared.NodePool), opts ...client.ListOption) (string, error) {
	list, err := newAs[client.ObjectList](o.scheme, s.kind.GroupVersion().WithKind(s.kind.Kind+"List"))
	if err != nil {
		return "", err
	}
	if err := from.List(ctx, list, opts...); err != nil {
		return "", fmt.Errorf("cannot list %s: %w", s.kind.GroupKind(), err)
	}
	return list.GetContinue(), kmeta.EachListItem(list, func(item runtime.Object) error {
		mg, ok := item.(shared.NodePool)
		if !ok {
			return fmt.Errorf("%T is not a NodePool", item)
		}
		visit(mg)
		return nil
	})
}

func newAs[T runtime.Object](scheme *runtime.Scheme, kind schema.GroupVersionKind) (none T, _ error) {
	obj, err := scheme.New(kind)
	if err != nil {
		return none, fmt.Errorf("cannot make a %s: %w", kind.Kind, err)
	}
	typed, ok := obj.(T)
	if !ok {
		return none, fmt.Errorf("%T is not a usable %s", obj, kind.Kind)
	}
	return typed, nil
}

func isMissingKind(err error) bool { return kmeta.IsNoMatchError(err) || kerrors.IsNotFound(err) }
