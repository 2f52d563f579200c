package released

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// watchedPolls is how long the provider is given to make a call that it should not.
const watchedPolls = 6

var stalled = harness.Cond{Type: "Stalled", Status: "True"}

// newEnv returns a stack whose names are the same in every run.
func newEnv(t *testing.T) *harness.Env {
	t.Helper()
	e := harness.Private(t, localstack.Options{}, harness.NoCluster)
	e.ID, e.Project = "released", "released-project"
	e.Must(e.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.ID}}))
	e.Must(e.Stack.AddProviderConfigs(t.Context(), localstack.Configs{Name: e.ID, Namespace: e.ID, Project: e.Project, Tenant: true}))
	return e
}

// TestUpgrade starts the provider on what each release left behind. That must cause
// no GKE write, and hold no object that was in sync. Unfinished work must then go on.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	if *record != "" {
		recordScenes(t, release(*record))
		return
	}
	eachRelease(t, func(t *testing.T, r release) {
		t.Parallel()
		e, rec := newEnv(t), r.recording(t)
		played := slices.DeleteFunc(slices.Clone(scenes), func(s scene) bool { return !slices.Contains(rec.Scenes, s.name) })
		if len(played) != len(rec.Scenes) {
			t.Fatalf("the scenes %v were recorded, and not all are still here", rec.Scenes)
		}
		for _, s := range played {
			s.prepareGKE(e)
		}
		rec.replay(t, e)
		for _, s := range played {
			if s.meanwhile != nil {
				s.enter(e)
				s.meanwhile(e)
			}
		}
		r.restore(t, e, rec)
		before, wereInSync := lastingParts(t, e), objectsInSync(t, e)

		e.Provider().Start()
		for _, s := range played {
			s.enter(e)
			s.found(e)
		}
		e.WaitPolls(watchedPolls)
		if writes := e.Writes()[len(rec.Calls):]; len(writes) > 0 {
			t.Fatalf("the upgrade caused GKE writes:\n%s", writes)
		}
		for _, s := range played {
			s.enter(e)
			s.found(e) // The first look may have seen the release's own status.
		}
		if diff := cmp.Diff(before, lastingParts(t, e)); diff != "" {
			t.Errorf("the upgrade changed objects (-before +after):\n%s", diff)
		}
		for _, o := range wereInSync {
			if err := notHeld(o.Get()); err != nil {
				t.Errorf("%s was in sync before the upgrade: %v", o, err)
			}
		}

		e.Provider().Stop()
		for _, s := range played {
			if s.enter(e); s.edit != nil {
				s.edit(e)
			}
		}
		e.Sim.Release(e.Scope())
		e.Provider().Start(harness.Flags("--gc=delete", "--gc-grace=1ms", "--gc-interval="+harness.Poll.String()))
		for _, s := range played {
			s.enter(e)
			s.goOn(e)
		}
		e.WaitPolls(watchedPolls)
		for _, s := range played {
			s.enter(e)
			writes := slices.DeleteFunc(e.Writes()[len(rec.Calls):], func(w gkesim.Request) bool { return w.Cluster != e.ClusterName })
			if !slices.Equal(writes.Methods(), s.remaining) {
				t.Errorf("%s: want the calls %v, got:\n%s", s.name, s.remaining, writes)
			}
		}

		raiseMetrics(e)
		e.Eventually(func() error { return r.kept(t, metricsFile, servedMetrics(e)) })
	})
}

// lasting is what an upgrade must leave alone in an object.
type lasting struct {
	UID          types.UID
	Generation   int64
	Spec         string
	ExternalName string
	// ChangeIDs are those of a RolloutPolicy. Approvals in Git hold them.
	ChangeIDs []string
}

// lastingParts covers each NodePool, Cluster and RolloutPolicy, by kind and name.
func lastingParts(t *testing.T, e *harness.Env) map[string]lasting {
	t.Helper()
	parts := map[string]lasting{}
	for _, o := range stored(t, e) {
		if !slices.Contains([]string{"NodePool", "Cluster", "RolloutPolicy"}, o.GetKind()) {
			continue
		}
		parts[o.GetKind()+"/"+o.GetName()] = lasting{
			UID: o.GetUID(), Generation: o.GetGeneration(), Spec: harness.Doc(o.Object).String("spec"),
			ExternalName: o.GetAnnotations()["crossplane.io/external-name"], ChangeIDs: changeIDs(o.Object),
		}
	}
	return parts
}

// objectsInSync returns the NodePools and Clusters whose status says that GKE matches their spec.
func objectsInSync(t *testing.T, e *harness.Env) []*harness.Object {
	t.Helper()
	var objects []*harness.Object
	for _, o := range stored(t, e) {
		status := harness.Snapshot{Doc: o.Object}
		if status.Meets(harness.Synced, harness.InSync) == nil {
			objects = append(objects, e.Object(o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()))
		}
	}
	if len(objects) == 0 {
		t.Fatal("the recording has no object that is in sync")
	}
	return objects
}

// notHeld returns an error unless an object is in sync, and waits for nobody.
func notHeld(s harness.Snapshot) error {
	var held error
	if s.Meets(stalled) == nil {
		held = fmt.Errorf("it is stalled: %s", s.Condition(stalled.Type).String("message"))
	}
	return errors.Join(held, s.Meets(harness.Synced, harness.InSync))
}

func recordScenes(t *testing.T, r release) {
	t.Helper()
	e := newEnv(t)
	e.Provider().Start()
	var names []string
	for _, s := range scenes {
		s.prepareGKE(e)
		s.play(e)
		names = append(names, s.name)
	}
	e.Provider().Kill()
	r.save(t, e, names)

	e.Provider().Start()
	raiseMetrics(e)
	e.WaitPolls(watchedPolls)
	r.writeList(t, metricsFile, servedMetrics(e))
}
