package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
)

// BenchmarkSlowGKE has every call take two seconds, under the default flags.
func BenchmarkSlowGKE(b *testing.B) {
	const pools = 500
	s := realistic
	s.perCluster, s.latency = 50, 2*time.Second
	f := newFleet(b, s)
	f.addClusters(b, pools)
	f.slowDown(b)
	f.start(b, time.Minute)

	b.Run("NewPools", func(b *testing.B) {
		seen := f.watchConditions(b)
		started, applied := time.Now(), map[string]time.Time{}
		for i := range pools {
			must(b, f.apply(b.Context(), f.manifest(i)))
			applied[f.ref(i).Pool] = time.Now()
		}
		b.ReportMetric(time.Since(started).Seconds(), "apply-s")
		await(b, 200*time.Millisecond, func() bool { return seen.allReady(pools) })
		b.ReportMetric(time.Since(started).Seconds(), "all-ready-s")
		var slowest time.Duration
		for name, at := range applied {
			slowest = max(slowest, seen.first[name].Sub(at))
		}
		b.ReportMetric(slowest.Seconds(), "slowest-condition-s")
		b.ReportMetric(float64(f.Sim.Count(gkesim.Match{}))/pools, "cloud-requests/pool")
	})
	editAll := func(b *testing.B, from, to int, value string) time.Duration {
		started, calls := time.Now(), []<-chan time.Time(nil)
		for i := from; i < to; i++ {
			calls = append(calls, f.edit(b, i, fmt.Sprintf(`{"labels":{"edit":%q}}`, value)))
		}
		var last []time.Time
		for _, called := range calls {
			last = append(last, <-called)
		}
		return slices.MaxFunc(last, time.Time.Compare).Sub(started)
	}
	b.Run("FiftyEditsInOneCluster", func(b *testing.B) {
		time.Sleep(15 * time.Second) // The creations have used up the burst of --max-write-rate.
		b.ReportMetric(editAll(b, 0, s.perCluster, "a").Seconds(), "all-sent-s")
	})
	b.Run("BesideHangingClusters", func(b *testing.B) {
		alone := editAll(b, pools-1, pools, "b")
		for i := 0; i < pools/2; i += s.perCluster {
			b.Cleanup(f.Sim.Hook(gkesim.Match{Ref: f.ref(i).WithPool("")}, func(gkesim.Phase, gkesim.Request) { <-b.Context().Done() }))
		}
		for i := range pools / 2 {
			f.edit(b, i, `{"labels":{"edit":"c"}}`)
		}
		time.Sleep(5 * time.Second)
		b.ReportMetric(float64(editAll(b, pools-2, pools-1, "d"))/float64(alone), "times-an-edit-alone")
	})
}

// conditionTimes holds when each pool first had a condition, and which are ready.
type conditionTimes struct {
	mu    sync.Mutex
	first map[string]time.Time
	ready map[string]bool
}

func (f *fleet) watchConditions(b *testing.B) *conditionTimes {
	b.Helper()
	c, err := dynamic.NewForConfig(f.Config)
	must(b, err)
	pools := f.object(0).GroupVersionKind().GroupVersion().WithResource("nodepools")
	informer := dynamicinformer.NewFilteredDynamicInformer(c, pools, "", 0, nil, nil).Informer()
	seen := &conditionTimes{first: map[string]time.Time{}, ready: map[string]bool{}}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: seen.note, UpdateFunc: func(_, pool any) { seen.note(pool) }})
	must(b, err)
	go informer.RunWithContext(b.Context())
	cache.WaitForCacheSync(b.Context().Done(), informer.HasSynced)
	return seen
}

func (t *conditionTimes) note(object any) {
	pool, ok := object.(*unstructured.Unstructured)
	if !ok {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range fields.Doc(pool.Object).Items("status.conditions") {
		if t.first[pool.GetName()].IsZero() {
			t.first[pool.GetName()] = time.Now()
		}
		if fields.AsDoc(c).Text("type") == "Ready" && fields.AsDoc(c).Text("status") == "True" {
			t.ready[pool.GetName()] = true
		}
	}
}

func (t *conditionTimes) allReady(pools int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.ready) == pools
}
