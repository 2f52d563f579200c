package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/test/harness"
)

// standardsLabel keeps the policies away from the objects of other tests.
const standardsLabel = "standards"

// TestExampleStandards follows docs/standards.md.
func TestExampleStandards(t *testing.T) {
	t.Parallel()
	const (
		account   = "serviceAccount: nodes@p.iam.gserviceaccount.com"
		boot      = "shieldedInstanceConfig: {enableSecureBoot: true}"
		metadata  = "workloadMetadataConfig: {mode: gke_metadata}"
		good      = "nodeConfig: {" + account + ", " + boot + ", " + metadata + "}"
		noAccount = boot + ", " + metadata
		identity  = "workloadIdentityConfig: {workloadPool: p.svc.id.goog}"
		noPool    = "removeDefaultNodePool: true, " + identity

		needsAccount  = "set nodeConfig.serviceAccount"
		needsBoot     = "set nodeConfig.shieldedInstanceConfig"
		needsMetadata = "set nodeConfig.workloadMetadataConfig"
		needsIdentity = "turn Workload Identity on"
		needsDefaults = "set clusterAutoscaling.autoProvisioningDefaults."
	)
	e := harness.New(t)
	labelled := "metadata: {labels: {" + standardsLabel + ": " + e.ID + "}}"
	older := e.NodePool("older", "{"+labelled+", forProvider: {nodeCount: 1, nodeConfig: {"+boot+"}}}")
	observer := e.NodePool("observer", "{"+labelled+", managementPolicies: [Observe]}")
	applyStandards(t, e)

	// create is a dry run. An empty refusal means that the object must be admitted.
	create := func(manifest, refusal string) error {
		object := &unstructured.Unstructured{}
		e.Must(object.UnmarshalJSON([]byte(manifest)))
		return wantRefusal(e.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")), refusal)
	}
	for i, tc := range []struct{ kind, spec, refusal string }{
		// The first three wait for a policy each, as the API server takes a moment to enforce them.
		{"NodePool", "forProvider: {nodeConfig: {" + noAccount + "}}", needsAccount},
		{"NodePool", "forProvider: {nodeConfig: {" + account + ", " + metadata + "}}", needsBoot},
		{"NodePool", "forProvider: {nodeConfig: {" + account + ", " + boot + "}}", needsMetadata},

		{"NodePool", "forProvider: {" + good + "}", ""},
		{"NodePool", "initProvider: {" + good + "}", ""},
		{"NodePool", "managementPolicies: [Observe]", ""},
		{"NodePool", "forProvider: {nodeConfig: {serviceAccount: Default}}, initProvider: {" + good + "}", needsAccount},
		{"NodePool", "forProvider: {nodeConfig: {shieldedInstanceConfig: {enableSecureBoot: false}}}, initProvider: {" + good + "}", needsBoot},
		{"NodePool", "forProvider: {nodeConfig: {workloadMetadataConfig: {mode: GCE_METADATA}}}, initProvider: {" + good + "}", needsMetadata},
		{"NodePool", "initProvider: {nodeConfig: {serviceAccount: 12-compute@developer.gserviceaccount.com, " + noAccount + "}}", needsAccount},
		{"NodePool", "forProvider: {nodeConfig: {serviceAccountRef: {name: a}, " + noAccount + "}}", ""},
		{"NodePool", "forProvider: {nodeConfig: {serviceAccountRef: {name: a}, serviceAccount: default, " + noAccount + "}}", needsAccount},
		{"NodePool", "forProvider: {nodeConfig: {serviceAccountSelector: {policy: {resolution: Optional}}, " + noAccount + "}}", needsAccount},

		{"Cluster", "forProvider: {" + identity + ", nodeConfig: {" + account + ", " + boot + "}}", ""},
		{"Cluster", "initProvider: {" + noPool + "}", ""},
		{"Cluster", "forProvider: {" + identity + ", nodeConfig: {" + boot + "}}", needsAccount},
		{"Cluster", "forProvider: {" + noPool + ", nodeConfig: {" + account + "}}", needsBoot},
		{"Cluster", "forProvider: {" + identity + ", nodeConfig: {workloadMetadataConfig: {mode: GCE_METADATA}}}, initProvider: {" + good + "}", needsMetadata},
		{"Cluster", "forProvider: {" + good + "}", needsIdentity},
		{"Cluster", "forProvider: {" + good + ", workloadIdentityConfig: {enabled: false, workloadPool: p.svc.id.goog}}", needsIdentity},
		{"Cluster", "forProvider: {enableAutopilot: true}", needsDefaults + "serviceAccount"},
		{"Cluster", "forProvider: {enableAutopilot: true, nodeConfig: {" + account + "}}", ""},
		{"Cluster", "forProvider: {" + noPool + ", clusterAutoscaling: {enabled: true, autoProvisioningDefaults: {" + account + ", " + boot + "}}}", ""},
		{"Cluster", "forProvider: {" + noPool + ", clusterAutoscaling: {enabled: true, autoProvisioningDefaults: {" + boot + "}}}", needsDefaults + "serviceAccount"},
		{"Cluster", "forProvider: {" + noPool + ", clusterAutoscaling: {enabled: true, autoProvisioningDefaults: {" + account + "}}}", needsDefaults + "shielded"},
	} {
		for _, e.Namespaced = range []bool{false, true} {
			manifest := e.Manifest(tc.kind, "new", "{"+labelled+", "+tc.spec+"}")
			if i < 3 {
				e.Eventually(func() error { return create(manifest, tc.refusal) })
			} else if err := create(manifest, tc.refusal); err != nil {
				t.Errorf("%s {%s}, namespaced=%t: %v", tc.kind, tc.spec, e.Namespaced, err)
			}
		}
	}

	e.Namespaced = false
	for kind, others := range map[string]string{"NodePool": "", "Cluster": "workloadIdentityConfig: [{workloadPool: p.svc.id.goog}], "} {
		for isOn, refusal := range map[bool]string{true: "", false: needsBoot} {
			withLists := fmt.Sprintf("{%s, forProvider: {%snodeConfig: [{%s, shieldedInstanceConfig: [{enableSecureBoot: %t}], workloadMetadataConfig: [{mode: GKE_METADATA}]}]}}",
				labelled, others, account, isOn)
			e.Check(create(strings.Replace(e.Manifest(kind, "new", withLists), "/v1beta2", "/v1beta1", 1), refusal))
		}
	}

	e.Check(wantRefusal(observer.TryPatchSpec(`{managementPolicies: ["*"]}`), "denied request"))
	e.Check(wantRefusal(older.TryPatchSpec(`{forProvider: {nodeConfig: {shieldedInstanceConfig: {enableSecureBoot: false}}}}`), needsBoot))
	// The edit and the deletion each take writes of the provider's, to an object that breaks two standards.
	older.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	older.WaitSettled()
	older.DeleteAndWait()
}

func wantRefusal(err error, refusal string) error {
	switch {
	case refusal == "":
		return err
	case err == nil:
		return fmt.Errorf("it was admitted, want the refusal %q", refusal)
	case !strings.Contains(err.Error(), refusal):
		return fmt.Errorf("want the refusal %q, got: %w", refusal, err)
	}
	return nil
}

// applyStandards applies the examples, to the objects that have the test's standardsLabel alone.
func applyStandards(t *testing.T, e *harness.Env) {
	t.Helper()
	paths, err := filepath.Glob("../../examples/standards/*.yaml")
	e.Must(err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		e.Must(err)
		policyText, bindingText, _ := strings.Cut(string(text), "\n---\n")
		policy, binding := &admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{}
		e.Must(yaml.UnmarshalStrict([]byte(policyText), policy))
		e.Must(yaml.UnmarshalStrict([]byte(bindingText), binding))
		policy.Spec.MatchConstraints.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{standardsLabel: e.ID}}
		for _, object := range []client.Object{policy, binding} {
			e.Must(e.Client.Create(t.Context(), object))
			t.Cleanup(func() { e.Check(e.Client.Delete(context.Background(), object)) })
		}
	}
}
