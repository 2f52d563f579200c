package localstack

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KeyName is where a Secret made by AddProviderConfigs holds the key.
const KeyName = "credentials.json"

// Configs describes a ProviderConfig for each scope, with one Secret for both.
type Configs struct {
	// Name names all three objects. Namespace, which must exist, holds the Secret.
	Name, Namespace string
	Project         string
	// Tenant makes the second a ProviderConfig in Namespace, not a ClusterProviderConfig.
	Tenant bool
}

// AddProviderConfigs creates ProviderConfigs that sign in with Key, and leaves alone what exists.
func (s *Stack) AddProviderConfigs(ctx context.Context, c Configs) error {
	config := func(apiVersion, kind, namespace string) client.Object {
		u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "spec": map[string]any{
			"projectID": c.Project,
			"credentials": map[string]any{
				"source":    "Secret",
				"secretRef": map[string]any{"namespace": c.Namespace, "name": c.Name, "key": KeyName},
			},
		}}}
		u.SetName(c.Name)
		u.SetNamespace(namespace)
		return u
	}
	modern := config("gcp.m.upbound.io/v1beta1", "ClusterProviderConfig", "")
	if c.Tenant {
		modern = config("gcp.m.upbound.io/v1beta1", "ProviderConfig", c.Namespace)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: c.Name, Namespace: c.Namespace}, Data: map[string][]byte{KeyName: s.Key}}
	for _, o := range []client.Object{secret, config("gcp.upbound.io/v1beta1", "ProviderConfig", ""), modern} {
		// A stack may lack the CRDs of one scope on purpose.
		if err := client.IgnoreAlreadyExists(s.Client.Create(ctx, o)); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("cannot create ProviderConfig %s: %w", c.Name, err)
		}
	}
	return nil
}
