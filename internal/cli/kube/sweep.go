package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/history"
)

// SweepHistories returns the history of the sweep, by the namespace that the provider runs in.
func (f *Flags) SweepHistories(ctx context.Context) (map[string][]history.Entry, error) {
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if err := c.List(ctx, list, client.MatchingFields{"metadata.name": history.SweepConfigMap}); err != nil {
		return nil, err
	}
	histories := map[string][]history.Entry{}
	for _, cm := range list.Items {
		data, _, _ := unstructured.NestedStringMap(cm.Object, "data") // OfSweep complains if there is none.
		if histories[cm.GetNamespace()], err = history.OfSweep(data); err != nil {
			return nil, fmt.Errorf("cannot read ConfigMap %s/%s: %w", cm.GetNamespace(), cm.GetName(), err)
		}
	}
	return histories, nil
}
