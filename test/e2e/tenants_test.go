package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	tenantRefusal = "may not use the ClusterProviderConfig"
	// sharedConfig is the ClusterProviderConfig of addSharedConfig.
	sharedConfig = `providerConfigRef: {kind: ClusterProviderConfig, name: "${id}-shared"}`
)

func addSharedConfig(t *testing.T, e *harness.Env) {
	t.Helper()
	e.Must(e.Stack.AddProviderConfigs(t.Context(), localstack.Configs{Name: e.ID + "-shared", Namespace: e.ID, Project: e.Project}))
}

// applyTenantPolicy applies a copy of the shipped policy that sees only the test's namespace, and waits until it is in force.
func applyTenantPolicy(t *testing.T, e *harness.Env) {
	t.Helper()
	shipped, err := os.ReadFile("../../cluster/tenants/cluster-provider-configs.yaml")
	e.Must(err)
	e.ApplyAll(strings.ReplaceAll(string(shipped), "provider-gke-cluster-provider-configs", e.ID) +
		"  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " + e.ID + "}}}\n")
	waitCreation(e, "NodePool", `{`+sharedConfig+`}`, false)
}

// waitCreation waits until the API server admits a new object, or until the tenant policy refuses it.
func waitCreation(e *harness.Env, kind, spec string, admitted bool) {
	e.Eventually(func() error {
		out, err := e.TryKubectl(e.Manifest(kind, "new", spec), "create", "--dry-run=server", "--filename", "-")
		return wantAdmission(out, err, admitted)
	})
}

func wantAdmission(out string, err error, admitted bool) error {
	switch {
	case admitted:
		return err
	case err == nil:
		return errors.New("the request was admitted")
	case !strings.Contains(fmt.Sprint(out, err), tenantRefusal):
		return fmt.Errorf("the request failed for another reason: %w", err)
	}
	return nil
}

func TestANamespaceUsesOnlyTheClusterProviderConfigsThatItIsAllowed(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	applyTenantPolicy(t, e)
	const own, defaulted, shared = `{}`, `{providerConfigRef: null}`, `{` + sharedConfig + `}`
	for _, step := range []struct {
		allowed, kind, spec string
		admitted            bool
	}{
		{"", "NodePool", own, true},
		{"", "NodePool", defaulted, false},
		{"", "Cluster", defaulted, false},
		{"${id}-shared", "NodePool", shared, true},
		{"${id}-shared", "NodePool", defaulted, false},
		{"other, default", "Cluster", defaulted, true},
		{"other, default", "Cluster", shared, false},
		{"*", "NodePool", shared, true},
	} {
		e.Object("v1", "Namespace", "", e.ID).Annotate("provider-gke/cluster-provider-configs", e.Expand(step.allowed))
		waitCreation(e, step.kind, step.spec, step.admitted)
	}
}

func TestTheTenantPolicyFreezesAnOlderObjectAndWedgesNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	addSharedConfig(t, e)
	// The provider has yet to write to this pool's spec and annotations when the policy arrives.
	older := e.NodePool("older", `{metadata: {annotations: {crossplane.io/paused: "true"}}, `+sharedConfig+`, forProvider: {nodeCount: 1}}`)
	own := e.NodePool("own", `{forProvider: {nodeCount: 1}}`)
	e.ApplyAll(`
		{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: "${id}"},
		  rules: [{apiGroups: [container.gcp.m.upbound.io], resources: [nodepools, nodepools/status], verbs: [get, update, patch]}]}
		---
		{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: "${id}"},
		  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: User, name: tenant}]}`)
	applyTenantPolicy(t, e)

	older.Annotate("crossplane.io/paused", "")
	older.WaitValue("spec.forProvider.project", e.Project)
	older.WaitSettled()

	for name, edit := range map[string]struct {
		object   *harness.Object
		patch    string
		admitted bool
	}{
		"Resize":             {older, `{spec: {forProvider: {nodeCount: 2}}}`, false},
		"AddAConnection":     {older, `{spec: {writeConnectionSecretToRef: {name: out}}}`, false},
		"NameAnotherPool":    {older, `{metadata: {annotations: {crossplane.io/external-name: other}}}`, false},
		"DropThePin":         {older, `{metadata: {annotations: {provider-gke/pool: null}}}`, false},
		"ChangeToTheShared":  {own, `{spec: {` + sharedConfig + `}}`, false},
		"FallToTheDefault":   {own, `{spec: {providerConfigRef: null}}`, false},
		"RemoveTheFinalizer": {older, `{metadata: {finalizers: null}}`, true},
		"OnlyObserve":        {older, `{spec: {managementPolicies: [Observe]}}`, true},
		"ChangeToItsOwn":     {older, `{spec: {providerConfigRef: {kind: ProviderConfig, name: "${id}"}}}`, true},
	} {
		// The administrator stands for a GitOps tool, which applies what tenants commit.
		for _, user := range []string{"tenant", ""} {
			out, err := e.TryKubectl("", "patch", edit.object.String(), "--namespace", e.ID, "--as="+user,
				"--dry-run=server", "--type=merge", "--patch", string(e.Doc(edit.patch).JSON()))
			if err := wantAdmission(out, err, edit.admitted); err != nil {
				t.Errorf("%s as %q: %v", name, user, err)
			}
		}
	}

	older.DeleteAndWait()
	if _, exists := e.Sim.Get(older.Ref()); exists {
		t.Error("the deleted pool is still in GKE")
	}
}
