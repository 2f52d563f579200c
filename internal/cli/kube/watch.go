package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// showEvery gathers the events of a busy fleet into one report.
	showEvery  = 250 * time.Millisecond
	retryAfter = time.Second
)

// errWatchEnded is routine: the API server closes every watch after a while.
var errWatchEnded = errors.New("the watch ended")

// Watch calls show with listings, and again when they change, until
// ctx ends. It outlasts an outage of the API server, which it tells lost of once.
func (f *Flags) Watch(ctx context.Context, q Query, listings []*Listing, show func([]*Listing), lost func(error)) error {
	c, err := f.connect()
	if err != nil {
		return err
	}
	for told := false; ; {
		if err == nil {
			told = false
			show(listings)
			err = follow(ctx, c, listings, show)
		}
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return err
		}
		if ctx.Err() == nil && !told && !errors.Is(err, errWatchEnded) {
			told = true
			lost(err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryAfter):
		}
		listings, err = f.Read(ctx, q)
	}
}

// follow keeps listings up to date until one of their watches ends.
func follow(ctx context.Context, c client.WithWatch, listings []*Listing, show func([]*Listing)) error {
	var mu sync.Mutex
	var changed bool
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range listings {
		group.Go(func() error {
			return l.watch(ctx, c, func(o client.Object, deleted bool) {
				mu.Lock()
				defer mu.Unlock()
				l.objects, changed = slices.DeleteFunc(l.objects, func(old client.Object) bool { return old.GetUID() == o.GetUID() }), true
				if !deleted {
					l.objects = append(l.objects, o)
				}
			})
		})
	}
	for {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-time.After(showEvery):
		}
		mu.Lock()
		if changed {
			changed = false
			show(listings)
		}
		mu.Unlock()
	}
}

func (l *Listing) watch(ctx context.Context, c client.WithWatch, apply func(o client.Object, deleted bool)) error {
	options := l.options
	options.Raw = &metav1.ListOptions{ResourceVersion: l.version}
	w, err := c.Watch(ctx, l.kind.newList(), &options)
	if apierrors.IsForbidden(err) && (l.kind.isPolicy() || l.forbidden != nil) {
		// The other kinds can be followed all the same.
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w", l.kind.Resource(), err)
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			break
		}
		o, err := l.kind.object(event.Object)
		if err != nil {
			return err
		}
		apply(o, event.Type == watch.Deleted)
	}
	return errWatchEnded
}
