// Package objectindex finds the objects of one kind in both scopes, and says which
// resources each one names.
package objectindex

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

	legacy "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
)

const (
	nameIndex = "provider-gke/names"
	pageSize  = 500
)

// A Ref names one incarnation of an object. Its namespace gives its scope.
type Ref struct {
	client.ObjectKey
	UID types.UID
}

// RefOf returns the Ref of mg.
func RefOf(mg shared.Managed) Ref {
	return Ref{ObjectKey: client.ObjectKeyFromObject(mg), UID: mg.GetUID()}
}

// Path is namespace/name, or the name alone without a namespace.
func (r Ref) Path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// String is for a NodePool.
func (r Ref) String() string { return "NodePool " + strconv.Quote(r.Path()) }

// A scope is one of a kind's two groups. Its CRD may be absent, or arrive late.
type scope struct {
	kind        schema.GroupVersionKind
	emptyObject shared.Managed
	emptyList   client.ObjectList
	mu          sync.Mutex
	indexed     bool
	watched     atomic.Bool
}

// An Index reads the objects of one kind in both scopes. What it returns from the cache
// must not be modified.
type Index struct {
	cache               cache.Cache
	uncached            client.Reader
	cluster, namespaced scope
	listeners           []func(mg shared.Managed, gone bool)
}

// Clusters returns an Index on mgr's cache. A cache can have only one.
func Clusters(mgr manager.Manager) *Index {
	return &Index{
		cache: mgr.GetCache(), uncached: mgr.GetAPIReader(),
		cluster:    scope{kind: legacy.Cluster_GroupVersionKind, emptyObject: &legacy.Cluster{}, emptyList: &legacy.ClusterList{}},
		namespaced: scope{kind: v1beta1.Cluster_GroupVersionKind, emptyObject: &v1beta1.Cluster{}, emptyList: &v1beta1.ClusterList{}},
	}
}

// Pools is Clusters for NodePools.
func Pools(mgr manager.Manager) *Index {
	return &Index{
		cache: mgr.GetCache(), uncached: mgr.GetAPIReader(),
		cluster:    scope{kind: legacy.NodePool_GroupVersionKind, emptyObject: &legacy.NodePool{}, emptyList: &legacy.NodePoolList{}},
		namespaced: scope{kind: v1beta1.NodePool_GroupVersionKind, emptyObject: &v1beta1.NodePool{}, emptyList: &v1beta1.NodePoolList{}},
	}
}

// Describe names one of the objects in a message.
func (x *Index) Describe(namespace, name string) string {
	return x.cluster.kind.Kind + " " + strconv.Quote(Ref{ObjectKey: client.ObjectKey{Namespace: namespace, Name: name}}.Path())
}

// OnChange has f called for every change to a watched object. Call it before
// the manager starts. f must not block.
func (x *Index) OnChange(f func(mg shared.Managed, gone bool)) { x.listeners = append(x.listeners, f) }

func (x *Index) scopes() [2]*scope { return [2]*scope{&x.cluster, &x.namespaced} }

func (x *Index) scopeOf(namespace string) *scope {
	if namespace == "" {
		return &x.cluster
	}
	return &x.namespaced
}

// Watch starts following the scope that namespace belongs to, unless its CRD is
// missing. Finding that out takes a request each time.
func (x *Index) Watch(ctx context.Context, namespace string) error {
	s := x.scopeOf(namespace)
	if s.watched.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched.Load() {
		return nil
	}
	if err := x.subscribe(ctx, s); err != nil && !isMissingKind(err) {
		return fmt.Errorf("cannot watch %s: %w", s.kind.GroupKind(), err)
	}
	return nil
}

func (x *Index) subscribe(ctx context.Context, s *scope) error {
	if !s.indexed {
		if err := x.cache.IndexField(ctx, s.emptyObject, nameIndex, indexKeys); err != nil {
			return err
		}
		s.indexed = true
	}
	informer, err := x.cache.GetInformer(ctx, s.emptyObject)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { x.notify(obj, false) },
		UpdateFunc: func(_, obj any) { x.notify(obj, false) },
		DeleteFunc: func(obj any) { x.notify(obj, true) },
	})
	s.watched.Store(err == nil)
	return err
}

func (x *Index) notify(obj any, gone bool) {
	if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	if mg, ok := obj.(shared.Managed); ok {
		for _, l := range x.listeners {
			l(mg, gone)
		}
	}
}

// WatchBoth is Watch for both scopes.
func (x *Index) WatchBoth(ctx context.Context) error {
	return errors.Join(x.Watch(ctx, ""), x.Watch(ctx, "any"))
}

// Get returns the cached object, or nil if it is gone or its scope is not watched.
func (x *Index) Get(ctx context.Context, ref Ref) (mg shared.Managed, _ error) {
	s := x.scopeOf(ref.Namespace)
	if !s.watched.Load() {
		return mg, nil
	}
	found, _ := s.emptyObject.DeepCopyObject().(shared.Managed)
	if err := x.cache.Get(ctx, ref.ObjectKey, found, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("cannot get %s: %w", ref, err)
	}
	if found.GetUID() == ref.UID {
		mg = found
	}
	return mg, nil
}

// GetUncached returns the object from the API server, or nil if it is gone.
func (x *Index) GetUncached(ctx context.Context, ref Ref) (mg shared.Managed, _ error) {
	found, _ := x.scopeOf(ref.Namespace).emptyObject.DeepCopyObject().(shared.Managed)
	if err := x.uncached.Get(ctx, ref.ObjectKey, found); err != nil && !isMissingKind(err) {
		return nil, fmt.Errorf("cannot get %s: %w", x.Describe(ref.Namespace, ref.Name), err)
	}
	if found.GetUID() == ref.UID {
		mg = found
	}
	return mg, nil
}

// Each visits every cached object, in the scopes that are served.
func (x *Index) Each(ctx context.Context, visit func(shared.Managed)) error {
	err := x.WatchBoth(ctx)
	for _, s := range x.scopes() {
		if err == nil && s.watched.Load() {
			_, err = x.list(ctx, x.cache, s, visit, client.UnsafeDisableDeepCopy)
		}
	}
	return err
}

// Named returns an object that has nothing but ref's kind and identity.
func (x *Index) Named(ref Ref) shared.Managed {
	s := x.scopeOf(ref.Namespace)
	mg, _ := s.emptyObject.DeepCopyObject().(shared.Managed)
	mg.GetObjectKind().SetGroupVersionKind(s.kind)
	mg.SetNamespace(ref.Namespace)
	mg.SetName(ref.Name)
	mg.SetUID(ref.UID)
	return mg
}

// Find returns the cached objects under any of keys: the full name of a pinned
// resource, a ClusterKey, or the NamedKey of an object without a pin.
func (x *Index) Find(ctx context.Context, keys ...string) ([]shared.Managed, error) {
	var found []shared.Managed
	for _, s := range x.scopes() {
		if !s.watched.Load() {
			continue
		}
		for _, key := range keys {
			_, err := x.list(ctx, x.cache, s, func(mg shared.Managed) { found = append(found, mg) },
				client.MatchingFields{nameIndex: key}, client.UnsafeDisableDeepCopy)
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// ListUncached visits every object, straight from the API server. missing names
// a kind that could not be listed for want of its CRD.
func (x *Index) ListUncached(ctx context.Context, visit func(shared.Managed)) (missing string, err error) {
	for _, s := range x.scopes() {
		for more, page := true, ""; more; more = page != "" {
			page, err = x.list(ctx, x.uncached, s, visit, client.Limit(pageSize), client.Continue(page))
			if isMissingKind(err) {
				missing = s.kind.GroupKind().String()
			} else if err != nil {
				return "", err
			}
		}
	}
	return missing, nil
}

// list visits one page, and returns the token of the next.
func (x *Index) list(ctx context.Context, from client.Reader, s *scope, visit func(shared.Managed), opts ...client.ListOption) (string, error) {
	list, _ := s.emptyList.DeepCopyObject().(client.ObjectList)
	if err := from.List(ctx, list, opts...); err != nil {
		return "", fmt.Errorf("cannot list %s: %w", s.kind.GroupKind(), err)
	}
	return list.GetContinue(), kmeta.EachListItem(list, func(item runtime.Object) error {
		mg, ok := item.(shared.Managed)
		if !ok {
			return fmt.Errorf("%T is not a managed resource", item)
		}
		visit(mg)
		return nil
	})
}

func isMissingKind(err error) bool { return kmeta.IsNoMatchError(err) || kerrors.IsNotFound(err) }
