package gkecluster

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/plan"
)

// Keys of the connection Secret, as provider-upjet-gcp names them.
const (
	keyKubeconfig = "kubeconfig"
	keyClientKey  = "attribute.master_auth.0.client_key"
)

// connectionDetails returns a kubeconfig that holds no credential but the client
// certificate, if GKE issued one. Consumers bring their own Google identity.
func connectionDetails(name string, live fields.Doc) (managed.ConnectionDetails, error) {
	endpoint := live.Text("endpoint")
	if endpoint == "" {
		return nil, nil
	}
	server, user := &api.Cluster{Server: "https://" + endpoint}, &api.AuthInfo{}
	for name, into := range map[string]*[]byte{
		"clusterCaCertificate": &server.CertificateAuthorityData,
		"clientCertificate":    &user.ClientCertificateData,
		"clientKey":            &user.ClientKeyData,
	} {
		var err error
		if *into, err = base64.StdEncoding.DecodeString(live.Text("masterAuth." + name)); err != nil {
			return nil, fmt.Errorf("cannot decode the cluster's masterAuth.%s: %w", name, err)
		}
	}
	// The DNS endpoint has a publicly trusted certificate, which the cluster's CA
	// would reject.
	if strings.EqualFold(endpoint, live.Text("controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint")) {
		server.CertificateAuthorityData = nil
	}
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: server},
		AuthInfos:      map[string]*api.AuthInfo{name: user},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot write the kubeconfig: %w", err)
	}
	return managed.ConnectionDetails{keyKubeconfig: kubeconfig, keyClientKey: []byte(live.Text("masterAuth.clientKey"))}, nil
}

// missingDetails reports a client key that should be there. GKE leaves it out, with
// no error, for a caller who may not read it.
func missingDetails(wanted, live fields.Doc) []plan.Finding {
	const issue = "masterAuth.clientCertificateConfig.issueClientCertificate"
	issued := wanted.Flag(issue) || live.Flag(issue) || live.Text("masterAuth.clientCertificate") != ""
	if !issued || live.Text("masterAuth.clientKey") != "" {
		return nil
	}
	return []plan.Finding{{
		Severity: plan.Note, Reason: plan.ClientKeyMissing, Field: issue,
		Message: "GKE returns no client key, so the connection Secret has none. " +
			"If the cluster was created with a client certificate, grant the credentials container.clusters.getCredentials, which roles/container.admin has",
	}}
}
