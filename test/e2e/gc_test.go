package e2e

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/orphans"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	gcGrace   = time.Second
	gcOptedIn = `{metadata: {annotations: {provider-gke/collect: "true"}}, forProvider: {nodeCount: 2}}`
	gcPlain   = `{forProvider: {nodeCount: 2}}`
	gcStamp   = "config.resourceLabels.provider-gke-owner"
)

func gcFlags(mode, interval string) harness.RunOption {
	return harness.Flags("--gc="+mode, "--gc-interval="+interval, "--gc-grace="+gcGrace.String())
}

// gcEntries returns the ledger's entries for the test's cluster, by pool.
func gcEntries(t *testing.T, e *harness.Env) map[string]corev1.ConfigMap {
	t.Helper()
	var list corev1.ConfigMapList
	e.Must(e.Client.List(t.Context(), &list, client.InNamespace(localstack.Namespace), client.HasLabels{orphans.LabelLedger}))
	entries := map[string]corev1.ConfigMap{}
	for _, entry := range list.Items {
		if entry.Data["cluster"] == e.ClusterPath() {
			entries[entry.Data["pool"]] = entry
		}
	}
	return entries
}

// gcForgetOtherTests deletes the entries of other clusters, for a test that counts all orphans. The demo leaves one.
// Call it after a restart, when no pass of an earlier test can write another.
func gcForgetOtherTests(t *testing.T, e *harness.Env) {
	t.Helper()
	var list corev1.ConfigMapList
	e.Must(e.Client.List(t.Context(), &list, client.InNamespace(localstack.Namespace), client.HasLabels{orphans.LabelLedger}))
	for _, entry := range list.Items {
		if entry.Data["cluster"] != e.ClusterPath() {
			e.Must(client.IgnoreNotFound(e.Client.Delete(t.Context(), &entry)))
		}
	}
}

// gcPool returns a settled NodePool and its ledger entry.
func gcPool(t *testing.T, e *harness.Env, name, spec string) (pool, entry *harness.Object) {
	t.Helper()
	pool = e.NodePool(name, spec)
	pool.WaitSettled()
	found, ok := gcEntries(t, e)[pool.Name]
	if !ok {
		t.Fatalf("%s has no ledger entry", pool)
	}
	return pool, e.Track(e.Object("v1", "ConfigMap", found.Namespace, found.Name))
}

// gcLose removes an object in one step, so that a running provider never sees
// it being deleted.
func gcLose(t *testing.T, e *harness.Env, o *harness.Object) {
	t.Helper()
	e.Eventually(func() error {
		u := o.Get().Unstructured()
		u.SetFinalizers(nil)
		if err := e.Client.Update(t.Context(), u); err != nil {
			return err
		}
		return e.Client.Delete(t.Context(), u, client.Preconditions{ResourceVersion: new(u.GetResourceVersion())})
	})
}

// gcClaimant applies another NodePool for a pool.
func gcClaimant(e *harness.Env, name string, pool *harness.Object, paused bool, spec string) *harness.Object {
	return e.NodePool(name, fmt.Sprintf(`{metadata: {annotations: {crossplane.io/external-name: %s, crossplane.io/paused: "%t"}}, %s}`, pool.Name, paused, spec))
}

func gcWaitVerdict(entry *harness.Object, part string) {
	entry.Eventually(func(s harness.Snapshot) error {
		if verdict := s.String("data.verdict"); !strings.Contains(verdict, part) {
			return fmt.Errorf("the verdict is %q, want %q in it", verdict, part)
		}
		return nil
	})
}

// gcWantNoDeletion lets the grace period pass, and then two whole sweeps.
func gcWantNoDeletion(t *testing.T, e *harness.Env) {
	t.Helper()
	began := time.Now()
	e.WaitUntil("the grace period is over", func() bool { return time.Since(began) > gcGrace+time.Second })
	sweeps := func() float64 {
		n, _ := e.Metrics().Sum("provider_gke_sweeps_total")
		return n
	}
	want := sweeps() + 3
	e.WaitUntil("more sweeps have run", func() bool { return sweeps() >= want })
	if deletions := e.Writes().Of(gkesim.PoolsDelete); len(deletions) > 0 {
		t.Fatalf("a pool was deleted:\n%s", deletions)
	}
}

// gcReport runs the command that the manual gives, and returns a pool's row.
func gcReport(t *testing.T, e *harness.Env, pool string) []string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/orphans.md")
	e.Must(err)
	command := regexp.MustCompile(`(?m)^kubectl (get .*)$`).FindSubmatch(manual)
	if command == nil {
		t.Fatal("docs/orphans.md has no kubectl get command")
	}
	for _, row := range statusTable(e.Kubectl(strings.Fields(string(command[1]))...)) {
		if row["POOL"] == pool {
			return []string{row["CLUSTER"], row["LAST-OWNER"], row["NODES"], row["VERDICT"], row["SINCE"], row["ENTRY"]}
		}
	}
	return nil
}

// The shared provider runs with the default flags, and so sweeps once an hour.
func TestOrphanIsReportedSoonThenAdoptedAndDismissed(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool, entry := gcPool(t, e, "web", gcOptedIn)
		if row := gcReport(t, e, pool.Name); row != nil {
			t.Fatalf("a pool with an owner is reported: %q", row)
		}
		lost := time.Now().Truncate(time.Second)
		gcLose(t, e, pool)
		entry.WaitEvent("Warning OrphanedNodePool", e.ClusterPath()+"/nodePools/"+pool.Name, "adopt")

		row := gcReport(t, e, pool.Name)
		owner := strings.TrimPrefix(pool.Namespace+"/"+pool.Name, "/")
		if len(row) == 0 {
			t.Fatal("the orphan is not listed")
		}
		if diff := cmp.Diff([]string{e.ClusterPath(), owner, "2", "Kept: the provider runs without --gc=delete"}, row[:4]); diff != "" {
			t.Errorf("report: -want +got:\n%s", diff)
		}
		if since, err := time.Parse(time.RFC3339, row[4]); err != nil || since.Before(lost) {
			t.Errorf("orphaned since %q, but lost at %s", row[4], lost)
		}
		if n, _ := e.Metrics().Sum("provider_gke_orphaned_node_pools"); n < 1 {
			t.Errorf("the gauge counts %v orphans", n)
		}

		e.Namespaced = !e.Namespaced
		adopter := gcClaimant(e, "adopter", pool, false, `forProvider: {nodeCount: 2}`)
		adopter.WaitSettled()
		e.WaitUntil("the report is withdrawn", func() bool { return gcReport(t, e, pool.Name) == nil })

		gcLose(t, e, adopter)
		gcWaitVerdict(entry, "another object took it over")
		entry.Want("data.owner", strings.TrimPrefix(adopter.Namespace+"/"+adopter.Name, "/"))
		e.Kubectl("delete", "configmap", "-n", "crossplane-system", row[5])
		gcClaimant(e, "third", pool, false, `forProvider: {nodeCount: 2}`).WaitSettled()
		if entry.Exists() {
			t.Error("a dismissed entry came back")
		}
		e.WantWrites(gkesim.PoolsCreate)
	})
}

func TestLedgerIsFreeWhileQuietAndGoesWithItsObject(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	pool, entry := gcPool(t, e, "web", gcPlain)
	entry.Want("data.format", `"1"`)
	if text := string(entry.Get().JSON()); strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "gserviceaccount") {
		t.Errorf("the entry holds credentials: %s", text)
	}
	before := len(entry.KubeRequests())
	pool.Quiet()
	if requests := entry.KubeRequests()[before:]; len(requests) > 0 {
		t.Errorf("quiet passes made ledger requests: %v", requests)
	}

	// A stamp added now would roll the nodes.
	pool.Annotate("provider-gke/collect", "true")
	pool.QuietFor(2)
	e.WantLive(pool.Ref(), gcStamp, "null")

	pool.DeleteAndWait()
	left, _ := gcPool(t, e, "left", gcOptedIn)
	left.PatchSpec(`{managementPolicies: [Observe, Create, Update]}`)
	left.DeleteAndWait()
	if entries := gcEntries(t, e); len(entries) > 0 {
		t.Errorf("entries outlive objects that were deleted normally: %v", entries)
	}
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete, gkesim.PoolsCreate)
}

func TestRefusedCreateLeavesNoLedgerEntry(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsCreate}, Status: 400, Message: "no such machine"})
	e.NodePool("web", gcOptedIn).WaitFor(harness.NotSynced.Saying("no such machine"))
	e.WaitUntil("the entry is dropped", func() bool { return len(gcEntries(t, e)) == 0 })
}

func TestADeleteBetweenLedgerAndCreateTakesTheEntryAlong(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	deleted := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(deleted) })
	defer goOn()
	e.HookKube(localstack.KubeHook{After: func(r localstack.KubeRequest) int {
		if r.Resource == "configmaps" && bytes.Contains(r.Body, []byte(e.ID+"-web")) {
			<-deleted
		}
		return 0
	}})
	pool := e.NodePool("web", gcPlain)
	e.WaitUntil("the entry is written", func() bool { return len(gcEntries(t, e)) == 1 })
	pool.Delete()
	if !pool.Exists() {
		t.Fatal("the object went before its entry")
	}
	goOn()
	pool.WaitGone()
	if left := gcEntries(t, e); len(left) != 0 {
		t.Errorf("entries remain: %v", left)
	}
	e.WantWrites()
}

func TestKillBetweenLedgerAndCreate(t *testing.T) {
	e := harness.New(t)
	provider := e.Provider()
	// killed applies a NodePool, and kills the provider once its nonce is stored.
	killed := func(name string) (*harness.Object, string) {
		remove := e.HookKube(localstack.KubeHook{After: func(r localstack.KubeRequest) int {
			if body := string(r.Body); r.Resource == "configmaps" && strings.Contains(body, `"nonce":"`) && strings.Contains(body, e.ID+"-"+name) {
				provider.Kill()
			}
			return 0
		}})
		defer remove()
		pool := e.NodePool(name, gcOptedIn)
		e.WaitUntil("the provider is killed", func() bool { return !provider.Running() })
		nonce := gcEntries(t, e)[pool.Name].Data["nonce"]
		if _, exists := e.Sim.Get(pool.Ref()); exists || nonce == "" {
			t.Fatalf("the kill missed: the pool exists: %t, nonce %q", exists, nonce)
		}
		return pool, nonce
	}

	resumed, nonce := killed("resumed")
	provider.Start(gcFlags("delete", "300ms"))
	resumed.WaitSettled()
	e.WantLive(resumed.Ref(), gcStamp, `"`+nonce+`"`)

	lost, _ := killed("lost")
	lost.Strip()
	provider.Start()
	e.WaitUntil("only the pool that exists has an entry", func() bool {
		entries := gcEntries(t, e)
		return len(entries) == 1 && entries[resumed.Name].Name != ""
	})
	e.WantWrites(gkesim.PoolsCreate)
}

func TestAdoptedPoolIsNotCollectedAfterAnObserverLeaves(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool, entry := gcPool(t, e, "web", gcOptedIn)
	observer := gcClaimant(e, "observer", pool, false, `managementPolicies: [Observe]`)
	observer.WaitSettled()
	entry.Want("data.keep", "null")

	gcLose(t, e, pool)
	entry.WaitValue("data.keep", "another object took it over from the one that created it")
	observer.DeleteAndWait()
	gcWaitVerdict(entry, "Kept: another object took it over")
}
