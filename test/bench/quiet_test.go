package bench

import (
	"testing"

	"github.com/providergke/provider-gke/test/kubeapi"
)

// quietPools are polled 30 times while they are measured, so every cluster's Nodes fall due.
const quietPools = 162

// BenchmarkQuietFleet measures what looking at the clusters costs a realistic fleet that nobody edits.
func BenchmarkQuietFleet(b *testing.B) {
	b.Run("Unreachable", func(b *testing.B) { benchmarkQuietFleet(b, false) })
	b.Run("Seen", func(b *testing.B) { benchmarkQuietFleet(b, true) })
}

func benchmarkQuietFleet(b *testing.B, seen bool) {
	f := newFleet(b, realistic)
	var apis []*kubeapi.API
	if seen {
		apis = f.serveAPIs(b, quietPools)
	}
	// GKE answers at once here. With so short a poll, a slow list would serve two polls, as it never does at the default.
	f.applyPolicy(b)
	p := f.restartedAt(b, quietPools)
	defer p.Kill()

	count := func(resource string) (requests int) {
		for _, api := range apis {
			requests += api.Requests(resource)
		}
		return requests
	}
	before := count("nodes")
	f.measure(b, p)
	b.ReportMetric(float64(count("nodes")-before)/float64(f.clusters()), "node-lists/cluster")
	if pods := count("pods"); pods > 0 {
		b.Errorf("a quiet fleet listed pods %d times", pods)
	}
}

// serveAPIs gives the clusters of the first n pools an API, in which each pool has six Nodes.
func (f *fleet) serveAPIs(b *testing.B, n int) (apis []*kubeapi.API) {
	b.Helper()
	f.addClusters(b, n)
	for i := range n {
		if i%f.perCluster == 0 {
			api := &kubeapi.API{}
			_, err := f.Sim.ServeAPI(f.ref(i).WithPool(""), api)
			must(b, err)
			apis = append(apis, api)
		}
		labels := map[string]string{}
		for key, value := range dozen("example.com/label", i) {
			labels[key], _ = value.(string)
		}
		apis[len(apis)-1].AddNodes(6, kubeapi.Machine{Pool: f.ref(i).Pool, Zone: zone, CPUs: 4, Labels: labels})
	}
	return apis
}
