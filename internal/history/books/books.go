// Package books stores the histories that no object can hold, each in a ConfigMap.
package books

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/providergke/provider-gke/internal/history"
)

// Update changes a keeper's book in one write, which it skips if that adds no entry. It logs the new
// entries first, so that a crash can repeat a line but lose none.
func Update(ctx context.Context, api corev1client.ConfigMapInterface, log logging.Logger, keeper history.Keeper, change func(history.Book) history.Book) error {
	cm, err := api.Get(ctx, keeper.ConfigMap, metav1.GetOptions{})
	var before history.Book
	switch {
	case kerrors.IsNotFound(err):
		cm = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: keeper.ConfigMap}}
	case err != nil:
		return err
	default:
		if before, err = history.ParseBook(cm.Data); err != nil {
			return fmt.Errorf("cannot read ConfigMap %s: %w", keeper.ConfigMap, err)
		}
	}

	after := change(before)
	news := history.Since(before.Entries, after.Entries)
	if len(news) == 0 {
		return nil
	}
	for _, e := range news {
		log.Info(history.LogMessage, history.LogValues(keeper.Name, e)...)
	}

	cm.Data = after.Data()
	if cm.UID == "" {
		_, err = api.Create(ctx, cm, metav1.CreateOptions{})
	} else {
		_, err = api.Update(ctx, cm, metav1.UpdateOptions{})
	}
	return err
}
