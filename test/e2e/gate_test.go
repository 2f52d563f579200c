package e2e

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// Crossplane makes the Deployment, and its RBAC manager the role. Neither waits for the other.
func TestAPodThatStartsBeforeItsRoleWaitsForCRDs(t *testing.T) {
	t.Parallel()
	const inactive = "nodepools.container.gcp.m.upbound.io"
	e := harness.Private(t, localstack.Options{WithoutCRDs: []string{inactive}})
	account, err := e.Stack.NewAccount(t.Context(), e.ID, nil)
	e.Must(err)
	e.Provider().Start(harness.Account(account))

	// The role gives no right to CRDs, as waiting for them takes none.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: e.ID}, Rules: localstack.ProviderRules(e.Stack.CRDs, false)}
	e.Must(e.Client.Update(t.Context(), role))
	e.NodePool("first", `{forProvider: {nodeCount: 1}}`).WaitSettled()

	i := slices.IndexFunc(e.Stack.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == inactive })
	e.Must(e.Stack.InstallCRDs(t.Context(), e.Stack.CRDs[i]))
	e.Namespaced = true
	e.NodePool("second", `{forProvider: {nodeCount: 1}}`).WaitSettled()
}

func TestTheProviderStopsCleanlyJustAfterItStarts(t *testing.T) {
	e := harness.New(t, harness.NoCluster)
	for range 5 {
		e.Provider().Restart() // This fails the test unless SIGTERM ends the provider with status 0.
	}
	if strings.Contains(e.Log(), "stop procedure is already engaged") {
		t.Error("a controller was added to a manager that was stopping")
	}
}
