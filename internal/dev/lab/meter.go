package lab

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Availability is how the pods of one app have fared.
type Availability struct {
	// Ready counts the pods that serve now, and Fewest is the lowest that it has been.
	Ready, Fewest int
	// Created counts the pods that have been made since the start.
	Created int
}

// A Meter follows every change of a namespace's pods, so it misses no dip, however short.
type Meter struct {
	mu   sync.Mutex
	apps map[string]Availability
}

// Serves reports whether a pod is Ready, and is not being deleted.
func Serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// StartMeter measures a namespace until ctx ends.
func (l *Lab) StartMeter(ctx context.Context, namespace string) (*Meter, error) {
	m := &Meter{apps: map[string]Availability{}}
	registration, err := l.podInformer.AddEventHandler(cache.FilteringResourceEventHandler{
		FilterFunc: func(o any) bool { return podIn(o).Namespace == namespace },
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(o any) { m.note(nil, podIn(o)) },
			UpdateFunc: func(was, is any) { m.note(podIn(was), podIn(is)) },
			DeleteFunc: func(o any) { m.note(podIn(o), nil) },
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot watch pods: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = l.podInformer.RemoveEventHandler(registration) }) // It fails only for another informer's.
	if !cache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		return nil, fmt.Errorf("cannot list pods: %w", ctx.Err())
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for name, a := range m.apps {
		m.apps[name] = Availability{Ready: a.Ready, Fewest: a.Ready}
	}
	return m, nil
}

func podIn(event any) *corev1.Pod {
	if missed, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = missed.Obj
	}
	return event.(*corev1.Pod) //nolint:forcetypeassert // The informer holds only pods.
}

// note takes a pod before and after a change. Either is nil if it does not exist.
func (m *Meter) note(was, is *corev1.Pod) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pod := is
	if pod == nil {
		pod = was
	}
	a := m.apps[pod.Labels["app"]]
	if was == nil {
		a.Created++
	} else if Serves(was) {
		a.Ready--
	}
	if is != nil && Serves(is) {
		a.Ready++
	}
	a.Fewest = min(a.Fewest, a.Ready)
	m.apps[pod.Labels["app"]] = a
}

// Apps returns the availability so far, by the value of the pods' label app.
func (m *Meter) Apps() map[string]Availability {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.apps)
}
