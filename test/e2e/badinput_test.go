package e2e

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// Admission sees forProvider and initProvider apart, so only the controller can catch this.
func TestBadAutoscalingAcrossInitProviderIsReported(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {autoscaling: {maxNodeCount: 2}}, initProvider: {autoscaling: {minNodeCount: 5}}}`)
	pool.WaitFor(harness.NotSynced.Saying("autoscaling"))
	wantPools(t, e)

	pool.PatchSpec(`{initProvider: {autoscaling: {minNodeCount: 1}}}`)
	pool.WaitSettled()
}

func TestAnUnknownClusterIsNamed(t *testing.T) {
	t.Parallel()
	const spec = `{forProvider: {cluster: typo, nodeCount: 1}}`
	for name, correct := range map[string]func(*harness.Env, *harness.Object){
		"AndTheSpecIsCorrected": func(_ *harness.Env, pool *harness.Object) { pool.PatchSpec(`{forProvider: {cluster: "${cluster}"}}`) },
		"AndThenAppears":        func(e *harness.Env, _ *harness.Object) { e.AddCluster("typo", e.Location) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool := e.NodePool("web", spec)
			pool.WaitFor(harness.NotSynced.Saying("cluster", "typo"))
			wantPools(t, e)
			correct(e, pool)
			pool.WaitSettled()
			wantPools(t, e, pool.Name)
		})
	}
	t.Run("AndTheObjectCanBeDeleted", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", spec)
		pool.WaitFor(harness.NotSynced.Saying("typo"))
		pool.DeleteAndWait()
	})
}

// badNameSpec is a spec with one part of the pool's full name set to value.
func badNameSpec(field, value string) string {
	if field == "name" {
		return fmt.Sprintf(`{metadata: {annotations: {crossplane.io/external-name: %q}}, forProvider: {nodeCount: 1}}`, value)
	}
	return fmt.Sprintf(`{forProvider: {nodeCount: 1, %s: %q}}`, field, value)
}

func TestABadNameNeverReachesGKE(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPool("victim", `{initialNodeCount: 3}`)
	pools := map[*harness.Object]string{}
	for field, values := range map[string][]string{
		"name": {
			"Upper", "9lives", "under_score", "dot.ted", "trailing-", strings.Repeat("a", 41), "pöol", "two words", "victim\nx",
			"..", "../nodePools/victim", "x/../victim", "victim/", "victim?alt=json", "victim#", "victim:setSize", "%76ictim", "x%2F..%2Fvictim",
		},
		"cluster":  {"..", "c/nodePools/victim", "c/../c", "c?x=", "c#", "c%2FnodePools%2Fvictim", e.ClusterPath() + "/nodePools/victim", e.ClusterPath() + "/../c"},
		"location": {"-", "..", "us-central1-a/clusters/c/nodePools/victim?", "us-central1-a#"},
		"project":  {"..", e.Project + "/locations/us-central1-a/clusters/c/nodePools/victim?", e.Project + "#", e.Project + "/"},
	} {
		for _, value := range values {
			pool, err := e.TryNodePool(fmt.Sprint("p", len(pools)), badNameSpec(field, value))
			if apierrors.IsInvalid(err) && strings.Contains(err.Error(), field) {
				continue
			}
			e.Must(err)
			pools[pool] = field
		}
	}
	for pool, field := range pools {
		pool.WaitFor(harness.NotSynced.Saying(field))
		pool.Delete()
	}
	for pool := range pools {
		pool.WaitGone()
	}
	if calls := append(e.Reads(), e.Writes()...); len(calls) > 0 {
		t.Errorf("want no call, got:\n%s", calls)
	}
	for _, call := range e.Sim.Requests(gkesim.Match{Method: gkesim.Unknown}) {
		if strings.Contains(call.Path, e.Project) || strings.Contains(call.Path, "victim") {
			t.Errorf("a name made the path %s", call.Path)
		}
	}
	wantPools(t, e, "victim")
}

func TestCorrectingAPoolNameRecovers(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// Kubernetes allows this name and GKE does not.
	pool := e.NodePool("web.example.com", `{forProvider: {nodeCount: 1}}`)
	pool.WaitFor(harness.NotSynced.Saying(pool.Name, "external-name"))
	e.WantWrites()

	pool.Annotate("crossplane.io/external-name", "web")
	pool.WaitSettled()
	wantPools(t, e, "web")
}
