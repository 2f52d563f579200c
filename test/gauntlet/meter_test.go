package gauntlet

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/test/harness"
)

const samplesPerPoll = 10

// A meter follows the pods of some sites in the lab's cache.
type meter struct {
	stop func()

	// These may be read once the meter has stopped.
	outages []span
	// firstCrash is the last moment at which no pod had been seen to crash. It is zero if none did.
	firstCrash, lastSample time.Time
	// open has the index in outages of each pod that is down.
	open map[types.UID]int
}

func startMeter(ctx context.Context, sites ...*site) *meter {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	m := &meter{stop: func() { cancel(); running.Wait() }, lastSample: time.Now()}
	running.Go(func() {
		for ctx.Err() == nil {
			time.Sleep(harness.Poll / samplesPerPoll)
			var down []*corev1.Pod
			for _, s := range sites {
				down = append(down, s.podsDown()...)
			}
			m.sample(down, time.Now())
		}
	})
	return m
}

func (m *meter) sample(down []*corev1.Pod, now time.Time) {
	open := map[types.UID]int{}
	for _, pod := range down {
		i, wasDown := m.open[pod.UID]
		if !wasDown {
			i, m.outages = len(m.outages), append(m.outages, span{from: now})
		}
		m.outages[i].to, open[pod.UID] = now, i
		if m.firstCrash.IsZero() && hasCrashed(pod) {
			m.firstCrash = m.lastSample
		}
	}
	m.open, m.lastSample = open, now
}

func hasCrashed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
}

// A loss is what a run did to pods.
type loss struct {
	// pods is the most that were down at once, and time is for how long any was.
	pods int
	time time.Duration
	// lasts is set if some were still down at the end.
	lasts bool
}

// lossOf passes over outages of less than a poll, since every drained pod has one.
func lossOf(outages []span, end time.Time) loss {
	outages = slices.DeleteFunc(slices.Clone(outages), func(o span) bool { return o.length() < harness.Poll })
	slices.SortFunc(outages, func(a, b span) int { return a.from.Compare(b.from) })
	var l loss
	var countedUntil time.Time
	for i, o := range outages {
		atOnce := 0
		for _, earlier := range outages[:i+1] {
			if earlier.to.After(o.from) {
				atOnce++
			}
		}
		l.pods = max(l.pods, atOnce)
		if o.to.After(countedUntil) {
			l.time += o.overlap(span{countedUntil, o.to})
			countedUntil = o.to
		}
	}
	l.lasts = countedUntil.Equal(end)
	return l
}

func TestLossCountsPodsThatAreDownAtOnce(t *testing.T) {
	end := between(0, 20).to
	for name, c := range map[string]struct {
		outages []span
		want    loss
	}{
		"a pod that only moves": {[]span{between(1, 1)}, loss{}},
		"one after another":     {[]span{between(5, 7), between(1, 5)}, loss{pods: 1, time: polls(6)}},
		"some within another":   {[]span{between(1, 9), between(2, 4), between(5, 6)}, loss{pods: 2, time: polls(8)}},
		"down at the end":       {[]span{between(1, 3), between(10, 20), between(15, 20)}, loss{pods: 2, time: polls(12), lasts: true}},
	} {
		if got := lossOf(c.outages, end); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
