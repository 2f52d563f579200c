package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const clientKeyInSecret = "data[attribute.master_auth.0.client_key]"

// clusterWithSecret applies a Cluster that writes its connection details to the test's namespace.
func clusterWithSecret(e *harness.Env, forProvider string) (cluster, secret *harness.Object) {
	ref := `{name: kc, namespace: "${namespace}"}`
	if e.Namespaced {
		ref = `{name: kc}`
	}
	return e.Cluster("c", `{writeConnectionSecretToRef: `+ref+`, forProvider: `+forProvider+`}`), e.Object("v1", "Secret", e.ID, "kc")
}

func fromBase64(e *harness.Env, text string) []byte {
	decoded, err := base64.StdEncoding.DecodeString(text)
	e.Must(err)
	return decoded
}

// waitKubeconfig waits for a kubeconfig that holds this and nothing else, so no token.
func waitKubeconfig(e *harness.Env, secret *harness.Object, name string, server api.Cluster, user api.AuthInfo) {
	want := &api.Config{
		Clusters: map[string]*api.Cluster{name: &server}, AuthInfos: map[string]*api.AuthInfo{name: &user},
		Contexts: map[string]*api.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	}
	secret.Eventually(func(s harness.Snapshot) error {
		got, err := clientcmd.Load(fromBase64(e, s.String("data.kubeconfig")))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err == nil && diff != "" {
			return fmt.Errorf("kubeconfig (-want +got):\n%s", diff)
		}
		return err
	})
}

func TestTheKubeconfigFitsTheEndpoint(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		t.Helper()
		cluster, secret := clusterWithSecret(e, `{enableAutopilot: true,
			controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true}, ipEndpointsConfig: {enabled: false}}}`)
		cluster.WaitSettled()
		live := func(path string) string { return e.Live(cluster.Ref()).String(path) }
		waitKubeconfig(e, secret, cluster.Name, api.Cluster{Server: "https://" + live("controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint")}, api.AuthInfo{})

		ca := fromBase64(e, live("masterAuth.clusterCaCertificate"))
		for _, step := range []struct{ edit, address string }{
			{`{controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: true}}}`, "publicEndpoint"},
			{`{masterAuthorizedNetworksConfig: {}, privateClusterConfig: {enablePrivateEndpoint: true}}`, "privateEndpoint"},
		} {
			cluster.PatchSpec(`{forProvider: ` + step.edit + `}`)
			cluster.WaitSettled()
			server := "https://" + live("controlPlaneEndpointsConfig.ipEndpointsConfig."+step.address)
			waitKubeconfig(e, secret, cluster.Name, api.Cluster{Server: server, CertificateAuthorityData: ca}, api.AuthInfo{})
		}
		if data, _ := secret.Get().Value("data").(map[string]any); len(data) > 2 || secret.Get().String(clientKeyInSecret) != "" {
			t.Errorf("the Secret holds more than a kubeconfig: %v", data)
		}

		writes := func() int {
			return len(e.KubeRequests().Writes().Where(func(r localstack.KubeRequest) bool { return r.Resource == "secrets" && r.Namespace == e.ID }))
		}
		before := writes()
		cluster.Quiet()
		if n := writes() - before; before == 0 || n > 0 {
			t.Errorf("the Secret was written %d times, then %d times by quiet passes", before, n)
		}
	}, harness.NoCluster, harness.Location("us-central1"))
}

func TestAClientCertificateGoesOnlyToTheSecret(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster, secret := clusterWithSecret(e, `{masterAuth: {clientCertificateConfig: {issueClientCertificate: true}}}`)
	cluster.WaitSettled()
	live := e.Live(cluster.Ref())
	decoded := func(name string) []byte { return fromBase64(e, live.String("masterAuth."+name)) }
	server := api.Cluster{Server: "https://" + live.String("endpoint"), CertificateAuthorityData: decoded("clusterCaCertificate")}
	user := api.AuthInfo{ClientCertificateData: decoded("clientCertificate"), ClientKeyData: decoded("clientKey")}
	waitKubeconfig(e, secret, cluster.Name, server, user)
	key := live.String("masterAuth.clientKey")
	if got := string(fromBase64(e, secret.Get().String(clientKeyInSecret))); got != key || key == "" {
		t.Errorf("the Secret has the client key %q, want %q", got, key)
	}
	wantNoLeak(t, e, cluster, key)

	secret.Delete()
	waitKubeconfig(e, secret, cluster.Name, server, user)
}

func TestAMissingClientKeyNamesThePermission(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster, harness.Namespaced)
	const permission = "container.clusters.getCredentials"
	cluster, secret := clusterWithSecret(e, `{masterAuth: {clientCertificateConfig: {issueClientCertificate: true}}}`)
	cluster.WaitSettled()
	if n := cluster.CountEvents(permission); n > 0 {
		t.Errorf("%d events ask for a permission that is there", n)
	}

	// This is how GKE answers a caller without the permission.
	key := e.Live(cluster.Ref()).String("masterAuth.clientKey")
	e.ChangeInGKE(cluster.Ref(), `{masterAuth: {clientKey: null}}`)
	cluster.WaitEvent("Warning ClientKeyMissing", permission)
	cluster.WaitValue("status.findings[0].reason", "ClientKeyMissing")
	cluster.WaitSettled()

	e.ChangeInGKE(cluster.Ref(), `{masterAuth: {clientKey: "`+key+`"}}`)
	secret.WaitValue(clientKeyInSecret, base64.StdEncoding.EncodeToString([]byte(key)))
	cluster.WaitValue("status.findings[0].reason", "")
}
