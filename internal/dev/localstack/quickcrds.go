package localstack

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// storeCRDs is InstallCRDs by way of etcd. Given a CRD to create, the API server goes
// through its whole schema once to check it, and again for each condition that it sets.
func (s *Stack) storeCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		crd = s.withOurWebhook(crd)
		for _, version := range crd.Spec.Versions {
			dropDescriptions(version.Schema.OpenAPIV3Schema)
		}
		establish(crd)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return fmt.Errorf("cannot encode CRD %s: %w", crd.Name, err)
		}
		if err := s.Restore(ctx, &unstructured.Unstructured{Object: content}); err != nil {
			return err
		}
	}
	return s.waitServed(ctx, crds)
}

// establish gives a CRD what the API server would have by the time that it serves it.
func establish(crd *apiextensionsv1.CustomResourceDefinition) {
	now := metav1.Now()
	crd.UID, crd.Generation, crd.CreationTimestamp = uuid.NewUUID(), 1, now
	// The defaults include status.storedVersions.
	apiextensionsv1.SetDefaults_CustomResourceDefinition(crd)
	crd.Status.AcceptedNames = crd.Spec.Names
	// With other words than its own, the API server would write the conditions again.
	crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{
		{
			Type: apiextensionsv1.NamesAccepted, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: now,
			Reason: "NoConflicts", Message: "no conflicts found",
		},
		{
			Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: now,
			Reason: "InitialNamesAccepted", Message: "the initial names have been accepted",
		},
	}
}

func dropDescriptions(schema *apiextensionsv1.JSONSchemaProps) {
	schema.Description = ""
	for name, property := range schema.Properties {
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		dropDescriptions(schema.Items.Schema)
	}
}
