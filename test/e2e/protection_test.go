package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	protectedPool = `{forProvider: {nodeCount: 1}, disruption: {deletionProtection: true}}`
	keepResource  = `{managementPolicies: [Observe]}`
)

// wantBothWaysOut checks that the harmless one comes first.
func wantBothWaysOut(t *testing.T, message, lift string) {
	t.Helper()
	if keep := strings.Index(message, "[Observe]"); keep < 0 || strings.Index(message, lift+".deletionProtection to false") < keep {
		t.Errorf("got the message %q", message)
	}
}

func TestAPruneLeavesWhatIsProtected(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		cluster := e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}}`)
		kept, lifted := e.NodePool("kept", protectedPool), e.NodePool("lifted", protectedPool)
		for _, o := range []*harness.Object{cluster, kept, lifted} {
			o.WaitSettled()
			o.Delete()
		}
		refused := harness.NotSynced.Saying("deletionProtection is on")
		for o, lift := range map[*harness.Object]string{cluster: "spec.forProvider", kept: "spec.disruption", lifted: "spec.disruption"} {
			wantBothWaysOut(t, o.WaitFor(refused).Condition("Synced").String("message"), lift)
		}
		lifted.PatchSpec(`{disruption: {deletionProtection: false}}`)
		lifted.WaitFor(refused.Saying(cluster.Name))

		// The cluster would take the protected pool with it.
		cluster.PatchSpec(`{forProvider: {deletionProtection: false}}`)
		lifted.WaitGone()
		cluster.WaitFor(refused.Saying(kept.Name))
		cluster.PatchSpec(keepResource)
		cluster.WaitGone()

		kept.PatchSpec(keepResource)
		kept.WaitGone()
		e.NodePool("kept", protectedPool).WaitSettled()
		wantPools(t, e, kept.Name)
		if facts := e.Sim.Facts(kept.Ref()); facts != (gkesim.Facts{Created: 1}) {
			t.Errorf("the kept pool had %+v", facts)
		}
	})
}

func TestTheFlagProtectsPoolsThatDoNotSay(t *testing.T) {
	e := harness.New(t)
	e.Provider().Restart(harness.Flags("--protect-node-pools", "--gc=delete", "--gc-interval=300ms", "--gc-grace=1ms"))
	silent, exempt := e.NodePool("silent", replaceableSpec), e.NodePool("exempt", `{disruption: {deletionProtection: false}}`)
	lost, entry := gcPool(t, e, "lost", gcOptedIn)
	exempt.WaitSettled()
	exempt.DeleteAndWait()
	gcLose(t, e, lost)
	gcWaitVerdict(entry, "did not allow deletion")

	silent.WaitSettled()
	silent.PatchSpec(replaceEdit)
	successor := silent.WaitSettled().String("status.poolName")
	silent.Delete()
	silent.WaitFor(harness.NotSynced.Saying("deletionProtection is on"))
	wantPools(t, e, successor, lost.Name)
	silent.PatchSpec(keepResource)
}

func TestTheAdmissionPolicyRefusesUpFront(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		shipped, err := os.ReadFile("../../cluster/policies/deletion-protection.yaml")
		e.Must(err)
		// This copy sees only the test's own objects.
		mine := `{labels: {test: "${id}"}}`
		policy := strings.ReplaceAll(string(shipped), "provider-gke-deletion-protection", e.ID) + "  matchResources: {objectSelector: {matchLabels: {test: " + e.ID + "}}}\n"
		apply := func(policy string) {
			_, err := e.TryKubectl(policy, "apply", "--filename", "-")
			e.Must(err)
		}
		apply(policy)
		defer e.Kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", e.ID)
		want := func(o *harness.Object, lift string) {
			t.Helper()
			e.Eventually(func() error {
				out, err := e.TryKubectl("", "delete", o.String(), "--namespace", e.ID, "--dry-run=server")
				if lift == "" {
					return err
				} else if err == nil {
					return errors.New(o.Name + " may be deleted")
				}
				wantBothWaysOut(t, fmt.Sprint(out, err), lift)
				return nil
			})
		}
		cluster := e.Cluster("c", `{metadata: `+mine+`, forProvider: {enableAutopilot: true}}`)
		pool, plain := e.NodePool("web", `{metadata: `+mine+`, `+protectedPool[1:]), e.NodePool("plain", `{metadata: `+mine+`}`)
		never := e.NodePool("never", `{metadata: `+mine+`, forProvider: {cluster: absent}, disruption: {deletionProtection: true}}`)
		refused := e.NodePool("refused", `{metadata: `+mine+`, forProvider: {nodeConfig: {diskSizeGb: 1}}, disruption: {deletionProtection: true}}`)
		refused.WaitFor(harness.NotSynced.Saying("boot disk must be at least"))
		cluster.WaitSettled()
		plain.WaitSettled()
		twin := recreate(t, e, pool.WaitSettled(), renamed(e.ID+"-twin", pool.Name))
		twin.WaitFor(harness.NotSynced.Saying("already manages"))

		// Refusing a Cluster would hide a prune from the provider, which would then delete its pools.
		want(cluster, "")
		want(pool, "spec.disruption")
		want(pool.As("v1beta1"), "spec.disruption")
		want(plain, "")
		want(never, "")
		want(refused, "")
		want(twin, "")
		twin.DeleteAndWait()
		apply(strings.Replace(policy, `expression: "false"`, `expression: "true"`, 1))
		want(plain, "spec.disruption")

		pool.PatchSpec(keepResource)
		want(pool, "")
		if !e.Namespaced {
			plain.PatchSpec(`{deletionPolicy: Orphan}`)
			want(plain, "")
		}
	})
}

// deleteNamespace does what Kubernetes' namespace controller would, in the worst order.
func deleteNamespace(e *harness.Env) {
	e.Kubectl("delete", "namespace", e.ID, "--wait=false")
	e.Kubectl("delete", "secrets,providerconfigs.gcp.m.upbound.io,providerconfigusages.gcp.m.upbound.io", "--all", "--namespace", e.ID, "--wait=false")
}

func TestANamespaceTakesTheSecretWithIt(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	objects := []*harness.Object{e.NodePool("a", gcPlain), e.NodePool("b", gcPlain), e.Cluster("c", kinds[1].spec)}
	for _, o := range objects {
		o.WaitSettled()
	}
	deleteNamespace(e)
	objects[0].WaitFor(harness.NotSynced.Saying("does not exist"))
	for _, o := range objects {
		o.DeleteAndWait()
		if _, exists := e.Sim.Get(o.Ref()); exists {
			t.Errorf("%s is still in GKE", o.Name)
		}
	}
	e.Object("gcp.m.upbound.io/v1beta1", "ProviderConfig", e.ID, e.ID).WaitGone()
}

func TestWaysOutOfANamespaceWhoseCredentialsAreForgotten(t *testing.T) {
	e := harness.New(t, harness.Namespaced)
	kept, deleted := e.NodePool("kept", gcPlain), e.NodePool("deleted", gcPlain)
	kept.WaitSettled()
	deleted.WaitSettled()
	key, err := e.Sim.Key("admin@example.com")
	e.Must(err)
	e.Apply(string(harness.Doc{"apiVersion": "v1", "kind": "Secret", "metadata": harness.Doc{"name": e.ID, "namespace": "default"}, "stringData": harness.Doc{"key": string(key)}}.JSON()))
	e.Apply(`{apiVersion: gcp.m.upbound.io/v1beta1, kind: ClusterProviderConfig, metadata: {name: "${id}"},
		spec: {projectID: "${project}", credentials: {source: Secret, secretRef: {namespace: default, name: "${id}", key: key}}}}`)
	e.Provider().Stop()
	deleteNamespace(e)
	kept.Delete()
	deleted.Delete()
	e.Provider().Start()

	advice := harness.NotSynced.Saying("[Observe]", "ClusterProviderConfig")
	kept.WaitFor(advice)
	deleted.WaitFor(advice)
	kept.PatchSpec(keepResource)
	deleted.PatchSpec(`{providerConfigRef: {kind: ClusterProviderConfig}}`)
	kept.WaitGone()
	deleted.WaitGone()
	wantPools(t, e, kept.Name)
}
