package input_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/cli/crds"
	"github.com/providergke/provider-gke/internal/cli/input"
)

// referents gives the kind that each reference names. DOMAIN stands for that of the referring kind.
var referents = map[string]string{
	"clusterRef":                   "apiVersion: container.DOMAIN/v1beta1, kind: Cluster",
	"providerConfigRef":            "apiVersion: DOMAIN/v1beta1, kind: ProviderConfig",
	"serviceAccountRef":            "apiVersion: cloudplatform.DOMAIN/v1beta1, kind: ServiceAccount",
	"networkRef":                   "apiVersion: compute.DOMAIN/v1beta1, kind: Network",
	"subnetworkRef":                "apiVersion: compute.DOMAIN/v1beta1, kind: Subnetwork",
	"privateEndpointSubnetworkRef": "apiVersion: compute.DOMAIN/v1beta1, kind: Subnetwork",
	"secretRef":                    "apiVersion: v1, kind: Secret",
}

// withReferences returns a value of a schema in which only the references are set, each
// to prefix and its own field's name in lower case. It returns nil if there is none.
func withReferences(s *structural.Structural, prefix string) any {
	if s.Items != nil {
		if item := withReferences(s.Items, prefix); item != nil {
			return []any{item}
		}
		return nil
	}
	fields := map[string]any{}
	for name, child := range s.Properties {
		// The connection Secret is made by the provider, so kustomize has no object to follow.
		if strings.HasSuffix(name, "Ref") && child.Type == "object" && name != "writeConnectionSecretToRef" {
			fields[name] = map[string]any{"name": prefix + strings.ToLower(name)}
		} else if value := withReferences(&child, prefix); value != nil {
			fields[name] = value
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return fields
}

// buildWithComponent builds manifests under the prefix prod-, with the shipped configuration in their base.
func buildWithComponent(t *testing.T, component files, manifests string) []input.Object {
	t.Helper()
	inFolder(t, component.and(files{
		"base/kustomization.yaml": "resources: [all.yaml]\ncomponents: [../references]",
		"base/all.yaml":           manifests,
		"prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base]",
	}))
	objects, err := input.Load([]string{"prod"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func shippedComponent(t *testing.T) files {
	t.Helper()
	component := files{}
	for _, name := range []string{"kustomization.yaml", "references.yaml"} {
		text, err := os.ReadFile(filepath.Join("../../../examples/kustomize", name))
		if err != nil {
			t.Fatal(err)
		}
		component["references/"+name] = string(text)
	}
	return component
}

func TestEveryReferenceFollowsANamePrefix(t *testing.T) {
	component := shippedComponent(t)
	for _, kind := range crds.Kinds() {
		for _, version := range kind.Versions() {
			spec := version.Structural.Properties["spec"]
			if withReferences(&spec, "") == nil {
				continue
			}
			t.Run(version.String(), func(t *testing.T) {
				u := &unstructured.Unstructured{Object: map[string]any{"spec": withReferences(&spec, "")}}
				u.SetGroupVersionKind(version.GroupVersionKind)
				u.SetName("subject")
				manifests, err := yaml.Marshal(u.Object)
				if err != nil {
					t.Fatal(err)
				}
				for field, referent := range referents {
					referent = strings.ReplaceAll(referent, "DOMAIN", strings.TrimPrefix(kind.Group, "container."))
					manifests = fmt.Appendf(manifests, "---\n{%s, metadata: {name: %s}}\n", referent, strings.ToLower(field))
				}
				built := buildWithComponent(t, component, string(manifests))[0]
				if diff := cmp.Diff(withReferences(&spec, "prod-"), built.Raw.Object["spec"]); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
			})
		}
	}
}

func TestOnlyReferencesToObjectsOfTheBuildChange(t *testing.T) {
	built := buildWithComponent(t, shippedComponent(t), `
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata: {name: web}
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: shared}
  forProvider: {clusterRef: {name: elsewhere}}
---
{apiVersion: gcp.m.upbound.io/v1beta1, kind: ClusterProviderConfig, metadata: {name: shared}}
`)
	config, _, _ := unstructured.NestedString(built[0].Raw.Object, "spec", "providerConfigRef", "name")
	cluster, _, _ := unstructured.NestedString(built[0].Raw.Object, "spec", "forProvider", "clusterRef", "name")
	if config != "prod-shared" || cluster != "elsewhere" {
		t.Errorf("got the configuration %q and the cluster %q", config, cluster)
	}
}

// Kustomize takes every custom kind for namespaced. docs/gitops.md tells what follows from that.
func TestAReferenceIsFollowedOnlyWithinOneNamespace(t *testing.T) {
	component := shippedComponent(t)
	for namespace, want := range map[string]string{"": "key", "crossplane-system": "prod-key"} {
		built := buildWithComponent(t, component, fmt.Sprintf(`
apiVersion: gcp.upbound.io/v1beta1
kind: ProviderConfig
metadata: {name: default, namespace: %q}
spec: {credentials: {secretRef: {namespace: crossplane-system, name: key}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: crossplane-system}}
`, namespace))
		if got, _, _ := unstructured.NestedString(built[0].Raw.Object, "spec", "credentials", "secretRef", "name"); got != want {
			t.Errorf("with the namespace %q got %q, want %q", namespace, got, want)
		}
	}
}

func TestAPatchReplacesAListWhole(t *testing.T) {
	const policy = "apiVersion: fleet.provider-gke.dev/v1alpha1\nkind: RolloutPolicy\nmetadata: {name: web}\n"
	inFolder(t, shippedComponent(t).and(files{
		"kustomization.yaml": "resources: [policy.yaml]\ncomponents: [references]\npatches: [{path: patch.yaml}]",
		"policy.yaml":        policy + "spec: {stages: [{name: canary}, {name: prod}]}",
		"patch.yaml":         policy + "spec: {stages: [{name: prod}]}",
	}))
	objects, err := input.Load([]string{"."}, nil)
	if err != nil {
		t.Fatal(err)
	}
	stages, _, _ := unstructured.NestedSlice(objects[0].Raw.Object, "spec", "stages")
	if diff := cmp.Diff([]any{map[string]any{"name": "prod"}}, stages); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
