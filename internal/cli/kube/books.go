package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/history"
)

// Books returns a keeper's history, by the namespace that the provider runs in.
func (f *Flags) Books(ctx context.Context, keeper history.Keeper) (map[string]history.Book, error) {
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if err := c.List(ctx, list, client.MatchingFields{"metadata.name": keeper.ConfigMap}); err != nil {
		return nil, err
	}
	books := map[string]history.Book{}
	for _, cm := range list.Items {
		data, _, _ := unstructured.NestedStringMap(cm.Object, "data") // ParseBook complains if there is none.
		if books[cm.GetNamespace()], err = history.ParseBook(data); err != nil {
			return nil, fmt.Errorf("cannot read ConfigMap %s/%s: %w", cm.GetNamespace(), cm.GetName(), err)
		}
	}
	return books, nil
}
