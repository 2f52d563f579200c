package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// slowPoll makes the wait of a deletion long enough for a busy machine to apply another object within it.
var slowPoll = harness.Flags("--poll=20s")

// sameResource applies an object under a new name, with the external name of an old one.
func sameResource(e *harness.Env, old *harness.Object, name, spec string) *harness.Object {
	spec = fmt.Sprintf(`{metadata: {annotations: {crossplane.io/external-name: %s}}, %s`, old.Name, strings.TrimPrefix(spec, "{"))
	return e.Apply(e.Manifest(old.Kind.Kind, name, spec))
}

func TestARenameTouchesNothing(t *testing.T) {
	eachKindAndScope(t, func(t *testing.T, e *harness.Env, k kind) {
		old := e.Apply(e.Manifest(k.name, "old", k.spec))
		old.WaitSettled()
		created := len(e.Writes())

		// The new object is in the other scope, as it is the furthest that one can move.
		e.Namespaced = !e.Namespaced
		renamed := sameResource(e, old, "new", k.spec)
		renamed.WaitFor(harness.NotSynced.Saying("already manages"))
		old.DeleteAndWait()
		renamed.WaitSettled()
		renamed.WaitEvent("Normal TookOver", old.Name)
		old.WaitEvent("Normal HandedOver", renamed.Name)
		renamed.Want("metadata.annotations[provider-gke/origin]", "Created")
		renamed.QuietFor(2)
		if writes := e.Writes()[created:]; len(writes) > 0 {
			t.Fatalf("the rename caused:\n%s", writes)
		}

		renamed.DeleteAndWait()
		if _, exists := e.Sim.Get(old.Ref()); exists {
			t.Error("an ordinary deletion left the resource")
		}
	})
}

func TestARenameTouchesNothingIfTheDeletionComesFirst(t *testing.T) {
	e := harness.New(t)
	const spec = `{forProvider: {autoscaling: {maxNodeCount: 40}}, initProvider: {initialNodeCount: 1}}`
	old, entry := gcPool(t, e, "old", spec)
	e.Must(e.Sim.Autoscale(old.Ref(), 30))
	e.Provider().Restart(slowPoll)

	old.Delete()
	old.WaitFor(harness.NotReady.Saying("half a poll"))
	renamed := sameResource(e, old, "new", spec)
	old.WaitGone()
	renamed.WaitSettled()
	entry.WaitValue("data.ownerUID", renamed.Get().String("metadata.uid"))
	e.WantWrites(gkesim.PoolsCreate)
}

func TestARenamedObjectKnowsWhatTheOldOneKnew(t *testing.T) {
	t.Parallel()
	for name, policies := range map[string]string{"MayDelete": `["*"]`, "MayNotDelete": `[Observe, Create, Update]`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			r := startRoll(e, `{managementPolicies: `+policies+`, forProvider: {nodeCount: 6, nodeConfig: {machineType: `+oldMachine+`, labels: {team: a}}}}`, 2)
			e.Sim.Cancel(r.Ref())
			e.Sim.Release(r.Ref())
			r.WaitFor(halted)

			renamed := sameResource(e, r.Object, "new", `{forProvider: {nodeCount: 6, nodeConfig: {machineType: `+newMachine+`}}}`)
			renamed.WaitFor(harness.NotSynced.Saying("already manages"))
			r.DeleteAndWait()
			// The label that left along with the rename is cleared, and the halted roll is not sent again.
			e.WaitLive(r.Ref(), "config.labels", "null")
			renamed.WaitFor(halted)
			e.NoWrites(3)
			e.WantWrites(create, update, update)
		})
	}
}

func TestADeletionWaitsForAnHeirWithASlipInItsCluster(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	old := e.NodePool("old", gcPlain)
	old.WaitSettled()
	renamed := sameResource(e, old, "new", `{forProvider: {cluster: slip, nodeCount: 2}}`)
	renamed.WaitFor(harness.NotSynced.Saying("was not found"))

	old.Delete()
	old.WaitFor(harness.NotReady.Saying(renamed.Name))
	renamed.PatchSpec(`{forProvider: {cluster: "${cluster}"}}`)
	old.WaitGone()
	renamed.WaitSettled()
	e.WantWrites(gkesim.PoolsCreate)
}

func TestADeletionWaitsForAnHeirThatCannotReadYet(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	old := e.NodePool("old", gcPlain)
	old.WaitSettled()
	renamed := sameResource(e, old, "new", `{providerConfigRef: {name: "${id}-late"}, forProvider: {nodeCount: 2}}`)
	renamed.WaitFor(harness.NotSynced.Saying("does not exist"))

	old.Delete()
	old.WaitFor(harness.NotSynced.Saying(renamed.Name, "has not taken it over"))
	renamed.PatchSpec(`{providerConfigRef: {name: "${id}"}}`)
	old.WaitGone()
	renamed.WaitSettled()
	e.WantWrites(gkesim.PoolsCreate)
}

func TestAnOrphaningObjectWithoutCredentialsWaitsForItsHeir(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const loseCredentials = `{managementPolicies: [Observe, Create, Update], providerConfigRef: {name: "${id}-gone"}}`
	old := e.NodePool("old", gcPlain)
	old.WaitSettled()
	old.PatchSpec(loseCredentials)
	renamed := gcClaimant(e, "new", old, true, `forProvider: {nodeCount: 2}`)

	old.Delete()
	old.WaitFor(harness.NotSynced.Saying(renamed.Name))
	renamed.Annotate("crossplane.io/paused", "false")
	renamed.WaitEvent("Normal TookOver", old.Name)
	old.WaitGone()

	// With no heir, such an object goes.
	renamed.PatchSpec(loseCredentials)
	renamed.DeleteAndWait()
	e.WantWrites(gkesim.PoolsCreate)
}

func TestAPrunedFolderKeepsAProtectedClustersPools(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		wayOut string
		stays  bool
	}{
		"TheClusterIsLetGo":     {wayOut: keepResource, stays: true},
		"ItsProtectionIsLifted": {wayOut: `{forProvider: {deletionProtection: false}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			cluster := e.Cluster("c", `{metadata: {annotations: {crossplane.io/external-name: "${cluster}"}}}`)
			e.Namespaced = true
			pool, entry := gcPool(t, e, "web", gcPlain)
			cluster.WaitSettled()
			cluster.Delete()
			cluster.WaitFor(harness.NotSynced)
			pool.Delete()
			pool.WaitFor(harness.NotSynced.Saying("the pool stays", cluster.Name))

			cluster.PatchSpec(tc.wayOut)
			cluster.WaitGone()
			pool.WaitGone()
			if _, exists := e.Sim.Get(pool.Ref()); exists != tc.stays {
				t.Errorf("the pool exists: %t, want %t", exists, tc.stays)
			}
			if tc.stays {
				e.WantWrites(gkesim.PoolsCreate)
				pool.WaitEvent("Warning ResourceKept", "protected Cluster")
				gcWaitVerdict(entry, "along with a protected Cluster")
			}
		})
	}
}

func TestAPoolIsDeletedWithItsPodDisruptionBudgetsRespected(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", gcPlain)
	pool.WaitSettled()
	pool.DeleteAndWait()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
	e.Check(e.Writes().Of(gkesim.PoolsUpdate).LastBody().Is("nodeDrainConfig", "{respectPdbDuringNodePoolDeletion: true}"))
}

func TestDeletingTheCRDsDeletesNothingInGKE(t *testing.T) {
	t.Parallel()
	e := harness.Private(t, localstack.Options{})
	account, err := e.Stack.NewAccount(t.Context(), e.ID, localstack.ProviderRules(e.Stack.CRDs, false))
	e.Must(err)
	e.Provider().Start(harness.Account(account))
	early, _ := gcPool(t, e, "early", gcPlain)
	plain, entry := gcPool(t, e, "plain", gcOptedIn)
	objects := []*harness.Object{early, plain, e.NodePool("protected", protectedPool), e.Cluster("c", kinds[1].spec)}
	for _, o := range objects {
		o.WaitSettled()
	}
	created := len(e.Writes())

	// A provider that may not read CRDs cannot tell a deletion from an uninstall.
	early.Delete()
	early.WaitFor(harness.NotSynced.Saying("nothing is deleted", "may not get the CustomResourceDefinition"))

	// The ProviderConfig's Secret is gone too, as it may be by then.
	e.Kubectl("delete", "secret", e.ID, "--namespace", e.ID)
	crds := slices.DeleteFunc(slices.Clone(e.Stack.CRDs), func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Group != early.Kind.Group })
	for _, crd := range crds {
		e.Kubectl("delete", "crd", crd.Name, "--wait=false")
	}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: e.ID}, Rules: localstack.ProviderRules(e.Stack.CRDs, true)}
	e.Must(e.Client.Update(t.Context(), role))
	for _, crd := range crds {
		e.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", crd.Name).WaitGone()
	}

	if writes := e.Writes()[created:]; len(writes) > 0 {
		t.Errorf("the uninstall caused:\n%s", writes)
	}
	entry.Want("data.keep", "its owner went with its CRD")
}

func TestANamesakeIsLeftAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const spec = `{forProvider: {nodeCount: 1, nodeConfig: {machineType: e2-small, labels: {team: a}}}}`
	held := func(name string) *harness.Object {
		e.AddPool("${id}-"+name, `{initialNodeCount: 15, config: {machineType: e2-standard-16}}`)
		pool := e.NodePool(name, spec)
		pool.WaitFor(harness.Drifted.Because("AdoptionDiffers"), harness.Cond{Type: "Stalled", Status: "True", Reason: "AdoptionDiffers"})
		pool.WaitEvent("Warning AdoptionDiffers")
		return pool
	}
	deleted, repointed, accepted := held("deleted"), held("repointed"), held("accepted")
	deleted.DeleteAndWait()
	e.WantWrites()

	repointed.Annotate("crossplane.io/external-name", "other")
	e.WaitLive(e.PoolRef("other"), "config.machineType", "e2-small")
	repointed.WaitSettled()
	e.WantWrites(gkesim.PoolsCreate)

	accepted.Annotate(shared.AnnotationAccept, accepted.Get().String("status.findings[0].accept"))
	e.WaitLive(accepted.Ref(), "config.machineType", "e2-small")
	accepted.WaitSettled()
	for pool, want := range map[*harness.Object]int64{deleted: 15, repointed: 15, accepted: 1} {
		if got := e.Sim.Nodes(pool.Ref()); got != want {
			t.Errorf("%s has %d nodes, want %d", pool.Name, got, want)
		}
	}
}

func TestAProjectsNumberAndItsIDAreOneProject(t *testing.T) {
	eachKindAndScope(t, func(_ *testing.T, e *harness.Env, k kind) {
		byID := k.spec
		byNumber := strings.Replace(k.spec, "forProvider: {", `forProvider: {project: "`+gkesim.ProjectNumber(e.Project)+`", `, 1)
		if e.Namespaced {
			byID, byNumber = byNumber, byID
		}
		first := e.Apply(e.Manifest(k.name, "first", byID))
		first.WaitSettled()
		created := len(e.Writes())

		second := sameResource(e, first, "second", strings.Replace(byNumber, "team: a", "team: b", 1))
		second.WaitFor(harness.NotSynced.Saying(first.Name, "already manages"))
		e.NoWrites(2)
		first.DeleteAndWait()
		second.WaitSettled()
		e.WantLive(first.Ref(), k.label, "b")
		e.WaitUntil("only the label was written", func() bool { return len(e.Writes()) == created+1 })
	})
}
