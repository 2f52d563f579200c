package explore

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// A revision is one version of a member, as the API server has it. A stored one never changes.
type revision struct {
	*judge.Member
	// before has what each field was until its last edit.
	wants, before          judge.Values
	observes, paused, gone bool
	// triesForEver stands for maxRollAttempts: 0.
	triesForEver bool

	version, generation int64
	annotations         map[string]string
	status              status.Status
	at                  time.Time
}

// stalledFor returns why an object needs a person, or "".
func stalledFor(s status.Status) plan.Reason {
	for _, c := range s.Conditions {
		if c.Type == status.TypeStalled && c.Status == corev1.ConditionTrue {
			return plan.Reason(c.Reason)
		}
	}
	return ""
}

// A fleetWorld stands in for Kubernetes around one or two providers. Their rounds and
// passes take turns at every call to the API server, in an order that the seed decides.
type fleetWorld struct {
	judge *judge.Fleet
	trace judge.Tracer
	ctx   context.Context
	sim   *gkesim.Sim
	// pods is nil unless the script models them.
	pods   *pods.Model
	random *rand.Rand
	// slow makes calls take time.
	slow bool

	members []*judge.Member
	stored  map[*judge.Member]*revision
	// log is what the providers' caches follow.
	log   []*revision
	rules []*judge.Policy
	// policies has nil for a policy that is gone.
	policies []*v1alpha1.RolloutPolicy

	providers []*provider
	// kills are the points at which a provider is yet to die.
	kills []kill
	// down is set while no provider runs.
	down   bool
	timers []timer
	// allowsAll is set for the last part of the script, in which people approve and resume everything.
	allowsAll bool
	passes    int
}

// A timer ends something that was to last a while.
type timer struct {
	at   time.Time
	what string
	do   func()
}

func (w *fleetWorld) fire(i int) {
	due := w.timers[i]
	w.timers = slices.Delete(w.timers, i, i+1)
	w.trace("== %s", due.what)
	due.do()
	w.judge.Watch()
}

// A kill lets so many calls at its point pass first.
type kill struct {
	at   point
	skip int
}

var errConflict = kerrors.NewConflict(schema.GroupResource{}, "", errors.New("it has changed"))

// update stores a member's next revision.
func (w *fleetWorld) update(m *judge.Member, change func(*revision)) *revision {
	next := *w.stored[m]
	next.annotations, next.version, next.at = maps.Clone(next.annotations), next.version+1, time.Now()
	change(&next)
	w.stored[m], w.log = &next, append(w.log, &next)
	return &next
}

func (w *fleetWorld) edit(m *judge.Member, f judge.Field, value string) {
	if r := w.stored[m]; r.wants[f] != value && !r.gone {
		w.trace("%s asks for %s", m.Name, m.Change(f, value))
		w.update(m, func(r *revision) { r.wants[f], r.before[f], r.generation = value, r.wants[f], r.generation+1 })
		w.judge.Edited(m, f, value)
	}
}

// updatePolicy stores a policy's next version, which every provider hears of. A deleted policy goes with its last finalizer.
func (w *fleetWorld) updatePolicy(i int, change func(*v1alpha1.RolloutPolicy)) {
	stored := w.policies[i]
	if stored == nil {
		return
	}
	change(stored)
	stored.ResourceVersion = nextVersion(stored.ResourceVersion)
	if stored.DeletionTimestamp != nil && len(stored.Finalizers) == 0 {
		w.trace("%s is gone", stored.Name)
		w.policies[i] = nil
	}
	for _, p := range w.providers {
		p.roundBy(time.Now())
	}
}

func (w *fleetWorld) editPolicy(i int, change func(*judge.Policy)) {
	change(w.rules[i])
	w.judge.SetPolicy(*w.rules[i])
	w.updatePolicy(i, func(p *v1alpha1.RolloutPolicy) {
		spec := specOf(w.rules[i])
		spec.Resumed = p.Spec.Resumed
		p.Spec, p.Generation = spec, p.Generation+1
	})
}

// run gives turns until a time, or until done.
func (w *fleetWorld) run(until time.Time, done func() bool) {
	for w.judge.Verdict().Breach == nil && !done() {
		now := time.Now()
		if i := slices.IndexFunc(w.timers, func(t timer) bool { return !t.at.After(now) }); i >= 0 {
			w.fire(i)
			continue
		}
		next := earliest(until, now.Add(longestSleep))
		for _, t := range w.timers {
			next = earliest(next, t.at)
		}
		if w.pods != nil {
			if !w.pods.NextStep().After(now) {
				w.pods.Step()
			}
			next = earliest(next, w.pods.NextStep())
		}
		var ready []*task
		for _, p := range w.providers {
			if w.down {
				break
			}
			next = earliest(next, p.startTasks())
			for _, t := range p.tasks {
				if next = earliest(next, t.at); !t.at.After(now) {
					ready = append(ready, t)
				}
			}
		}
		switch {
		case !now.Before(until):
			return
		case len(ready) > 0:
			w.turn(ready[w.random.IntN(len(ready))])
		default:
			time.Sleep(next.Sub(now))
			w.judge.Watch()
		}
	}
}

func (w *fleetWorld) turn(t *task) {
	at, alive := t.resume()
	if !alive {
		t.tasks = slices.DeleteFunc(t.tasks, func(other *task) bool { return other == t })
		return
	}
	// GKE cannot refuse a write whose slot has been freed, so a pass is never as slow as a round.
	if w.slow && t.member != nil && w.random.IntN(4) == 0 {
		t.at = time.Now().Add(time.Duration(w.random.Int64N(int64(judge.SlowestCall))))
	} else if w.slow && t.member == nil && w.random.IntN(6) == 0 {
		t.at = time.Now().Add(time.Duration(w.random.Int64N(int64(slowestRoundCall))))
	}
	i := slices.IndexFunc(w.kills, func(k kill) bool { return k.at == at })
	if i < 0 {
		return
	}
	if w.kills[i].skip--; w.kills[i].skip < 0 {
		w.kills = slices.Delete(w.kills, i, i+1)
		w.trace("provider %d dies before it can %s", t.id, at)
		t.restart()
	}
}

const (
	slowestRoundCall = 4 * time.Second
	// longestSleep keeps the judge's record of time close, even while nothing else happens.
	longestSleep = 15 * time.Second
)

// earliest takes a zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
