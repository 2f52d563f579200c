package localstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// TestStack shares one stack among its parts, since starting one is the slow bit.
func TestStack(t *testing.T) {
	ctrllog.SetLogger(logr.Discard())
	s, err := Start(t.Context(), Options{QuickCRDs: true})
	if errors.Is(err, ErrNoAssets) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, s.Stop()) })

	t.Run("TheAccountHasOnlyCrossplanesGrants", func(t *testing.T) { testAccount(t, s) })
	t.Run("TheProxyRecordsAndInterferes", func(t *testing.T) { testProxy(t, s) })
	t.Run("UsagesGoWithTheirOwner", func(t *testing.T) { testCollector(t, s) })
	t.Run("DataSurvivesAnAPIServerRestart", func(t *testing.T) {
		key := client.ObjectKey{Namespace: Namespace, Name: "default"}
		s.KillAPIServer()
		if err := s.Client.Get(t.Context(), key, &corev1.Secret{}); err == nil {
			t.Fatal("a killed API server answered")
		}
		must(t, s.StartAPIServer(t.Context()))
		must(t, s.Client.Get(t.Context(), key, &corev1.Secret{}))
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testAccount(t *testing.T, s *Stack) {
	c, err := client.New(s.Account, client.Options{})
	must(t, err)
	type access = authorizationv1.ResourceAttributes
	const pools = "container.gcp.upbound.io"
	for _, tc := range []struct {
		access access
		want   bool
	}{
		{access{Verb: "patch", Group: pools, Resource: "nodepools", Subresource: "status"}, true},
		{access{Verb: "update", Group: pools, Resource: "nodepools", Subresource: "finalizers"}, true},
		{access{Verb: "delete", Resource: "configmaps"}, true},
		{access{Verb: "create", Group: "coordination.k8s.io", Resource: "leases"}, true},
		{access{Verb: "watch", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}, true},
		{access{Verb: "delete", Group: pools, Resource: "nodepools"}, false},
		{access{Verb: "delete", Group: "gcp.upbound.io", Resource: "providerconfigusages"}, false},
		{access{Verb: "create", Group: "events.k8s.io", Resource: "events"}, false},
		{access{Verb: "get", Resource: "namespaces"}, false},
		{access{Verb: "create", Resource: "serviceaccounts", Subresource: "token"}, false},
		{access{Verb: "update", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}, false},
		{access{Verb: "get", Group: "compute.gcp.upbound.io", Resource: "networks"}, false},
	} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &tc.access}}
		must(t, c.Create(t.Context(), review))
		if review.Status.Allowed != tc.want {
			t.Errorf("%+v: allowed is %t, want %t", tc.access, review.Status.Allowed, tc.want)
		}
	}
}

func testProxy(t *testing.T, s *Stack) {
	p, err := s.StartProxy()
	must(t, err)
	defer func() { must(t, p.Close()) }()
	config := rest.CopyConfig(s.Account)
	config.Host = p.URL
	c, err := client.New(config, client.Options{})
	must(t, err)
	entry := func() client.Object {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "a"}}
	}
	key := client.ObjectKeyFromObject(entry())
	fail := func(KubeRequest) int { return http.StatusServiceUnavailable }

	for _, tc := range []struct {
		hook    KubeHook
		applied bool
	}{{KubeHook{Before: fail}, false}, {KubeHook{After: fail}, true}} {
		remove := p.Hook(tc.hook)
		if err := c.Create(t.Context(), entry()); !apierrors.IsServiceUnavailable(err) {
			t.Errorf("a hooked create gave %v, want 503", err)
		}
		remove()
		if err := c.Get(t.Context(), key, entry()); (err == nil) != tc.applied {
			t.Errorf("reading it back gave %v, want applied=%t", err, tc.applied)
		}
	}
	if err := c.List(t.Context(), &corev1.NamespaceList{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing namespaces gave %v; the proxy must not add rights", err)
	}
	want := "[create configmaps/crossplane-system: 503 get configmaps/crossplane-system/a: 404 " +
		"create configmaps/crossplane-system: 201 get configmaps/crossplane-system/a: 200 list namespaces: 403]"
	if diff := cmp.Diff(want, fmt.Sprint(p.Requests())); diff != "" {
		t.Errorf("requests (-want +got):\n%s", diff)
	}
}

func testCollector(t *testing.T, s *Stack) {
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		out, err := s.Kubectl(t.Context(), stdin, args...)
		must(t, err)
		return out
	}
	uid := kubectl(`{"apiVersion": "container.gcp.upbound.io/v1beta2", "kind": "NodePool", "metadata": {"name": "a"},
		"spec": {"forProvider": {"cluster": "c", "location": "us-central1-a"}}}`, "create", "-f-", "-o=jsonpath={.metadata.uid}")
	for _, name := range []string{uid, "other"} {
		kubectl(`{"apiVersion": "gcp.upbound.io/v1beta1", "kind": "ProviderConfigUsage", "metadata": {"name": "`+name+`"},
			"providerConfigRef": {"name": "default"}, "resourceRef": {"apiVersion": "v1", "kind": "K", "name": "a"}}`, "create", "-f-")
	}
	kubectl("", "delete", "nodepools.container.gcp.upbound.io", "a")
	must(t, retry(t.Context(), func(context.Context) error {
		if left := kubectl("", "get", "providerconfigusages.gcp.upbound.io", "-o=jsonpath={..metadata.name}"); left != "other" {
			return fmt.Errorf("the usages are %q, want only other", left)
		}
		return nil
	}))
}

func TestLastOfEachFlag(t *testing.T) {
	got := lastOfEachFlag([]string{"--poll=1s", "--debug", "--poll-state-metric=1s", "--poll=2s", "--no-debug"})
	if diff := cmp.Diff([]string{"--poll-state-metric=1s", "--poll=2s", "--no-debug"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
