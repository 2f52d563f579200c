// Package informer caches a fleet's objects in little memory.
package informer

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

const pageSize = 200

// New returns an informer whose objects have no managedFields, and whose first list
// comes in pages. In one piece, that list takes more memory than the fleet ever does again.
//
// managedFields are dropped as each page arrives. An informer's transform would run
// only after the last page, when the managedFields of the whole fleet are in memory.
func New(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion == "0" {
				options.ResourceVersion = "" // The API server ignores the limit of a list that may be of any age.
			}
			options.Limit = min(options.Limit, pageSize)
			page, err := inner.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error {
				dropManagedFields(item)
				return nil
			})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
				dropManagedFields(event.Object)
				return event, true
			}), nil
		},
	}, object, resync, indexers)
}

func dropManagedFields(item runtime.Object) {
	// The Status that reports a watch's error has no object metadata.
	if object, ok := item.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
}
