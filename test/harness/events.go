package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// An eventCache follows all events of a suite, from when a test first asks for any. Asking the
// API server would have it decode every event of the namespace, which soon are thousands.
type eventCache struct {
	store func() (cache.Store, error)
	stop  context.CancelFunc
}

func newEventCache(config *rest.Config) *eventCache {
	ctx, stop := context.WithCancel(context.Background())
	return &eventCache{stop: stop, store: sync.OnceValues(func() (cache.Store, error) { return followEvents(ctx, config) })}
}

func followEvents(ctx context.Context, config *rest.Config) (cache.Store, error) {
	c, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for events: %w", err)
	}
	source := cache.NewListWatchFromClient(c.RESTClient(), "events", metav1.NamespaceAll, fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.Event{}, 0)
	go informer.RunWithContext(ctx)

	syncing, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	if !cache.WaitForCacheSync(syncing.Done(), informer.HasSynced) {
		return nil, errors.New("cannot list events: the API server does not answer")
	}
	return informer.GetStore(), nil
}

// Events returns the events about objects of this kind and name, oldest first.
// A repeated event is one item with a Count.
func (o *Object) Events() []corev1.Event {
	o.env.t.Helper()
	store, err := o.env.suite.events.store()
	o.env.Must(err)
	var events []corev1.Event
	for _, item := range store.List() {
		event := item.(*corev1.Event) // The store holds nothing else.
		about := event.InvolvedObject
		if about.Kind == o.Kind.Kind && about.Namespace == o.Namespace && about.Name == o.Name {
			events = append(events, *event)
		}
	}
	// An event's name ends with the nanosecond at which it was made.
	slices.SortFunc(events, func(a, b corev1.Event) int { return strings.Compare(a.Name, b.Name) })
	return events
}

// CountEvents counts, with repeats, the events whose "TYPE REASON: MESSAGE" holds all the parts.
func (o *Object) CountEvents(parts ...string) int {
	o.env.t.Helper()
	count := 0
	for _, event := range o.Events() {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(eventLine(event), part) }) {
			count += int(max(event.Count, 1))
		}
	}
	return count
}

// WaitEvent waits until CountEvents finds one.
func (o *Object) WaitEvent(parts ...string) {
	o.env.t.Helper()
	o.env.Eventually(func() error {
		if o.CountEvents(parts...) == 0 {
			return fmt.Errorf("%s has no event with %q", o, parts)
		}
		return nil
	})
}

func eventLine(e corev1.Event) string { return fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Message) }
