package provider

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	webhookconversion "sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	listshaped "github.com/providergke/provider-gke/apis/cluster/container/v1beta1"
	stored "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

// newConverter returns the conversion webhook. It does without the Go types, which
// would add required fields to a partial object and drop empty lists and maps.
func newConverter() (http.Handler, error) {
	scheme, registry := runtime.NewScheme(), webhookconversion.NewRegistry()
	for _, t := range fields.Tables() {
		kind := stored.CRDGroupVersion.WithKind(t.Kind)
		scheme.AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		scheme.AddKnownTypeWithName(listshaped.CRDGroupVersion.WithKind(t.Kind), &unstructured.Unstructured{})
		if err := registry.RegisterConverter(kind.GroupKind(), kindConverter{t}); err != nil {
			return nil, fmt.Errorf("cannot convert %s: %w", t.Kind, err)
		}
	}
	return webhookconversion.NewWebhookHandler(scheme, registry), nil
}

type kindConverter struct{ table *fields.Table }

// ConvertObject fills dst from src, which is of the kind's other version.
func (c kindConverter) ConvertObject(_ context.Context, src, dst runtime.Object) error {
	// The webhook's scheme holds no other type.
	from, to := src.(*unstructured.Unstructured), dst.(*unstructured.Unstructured)
	if to.GroupVersionKind().GroupVersion() == stored.CRDGroupVersion {
		return conversion.ToObjects(c.table, from, to)
	}
	return conversion.ToLists(c.table, from, to)
}
