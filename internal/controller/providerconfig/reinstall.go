package providerconfig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	kmeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/internal/connection"
)

const (
	// annotationMissingCRDs is set on the webhook's Secret, only so that the Secret changes.
	annotationMissingCRDs = "provider-gke/missing-crds"
	// webhookSecretSuffix follows the Provider's name in the name of the Secret that Crossplane makes for it.
	webhookSecretSuffix = "-tls-server"

	reinstallCheckInterval = 2 * time.Second
)

// FinishReinstall has Crossplane create the ProviderConfig CRDs again after the Provider
// of that name was deleted and installed anew.
//
// The old installation's CRDs stay Terminating until this process has released their
// objects, so they vanish after Crossplane has taken them for installed. Crossplane does
// not watch them, and would notice only at its hourly resync. It does watch the Secret
// of the provider's webhook, which is the one object of the package that we may write.
func FinishReinstall(mgr manager.Manager, namespace, provider string) error {
	log := mgr.GetLogger().WithName("reinstall")
	secret := client.ObjectKey{Namespace: namespace, Name: provider + webhookSecretSuffix}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		started := time.Now().UTC().Format(time.RFC3339)
		// The poll fails only when the provider is told to stop.
		_ = wait.PollUntilContextCancel(ctx, reinstallCheckInterval, true, func(ctx context.Context) (bool, error) {
			missing, terminating, err := unusableCRDs(ctx, mgr.GetAPIReader())
			if err == nil && len(missing) > 0 {
				// The same value is no change, so Crossplane is woken once for each set of CRDs.
				err = annotate(ctx, mgr.GetClient(), secret, strings.Join(missing, ",")+" since "+started)
			}
			if err != nil {
				// Crossplane starts the pod and binds its role in either order.
				log.V(1).Info("Cannot check that the ProviderConfig CRDs are installed", "error", err.Error())
				return false, nil
			}
			return len(missing)+len(terminating) == 0, nil
		})
		return nil
	}))
}

// unusableCRDs names the CRDs of configurations and usages that do not exist, and those that are being deleted.
func unusableCRDs(ctx context.Context, live client.Reader) (missing, terminating []string, err error) {
	for _, name := range crdNames() {
		crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
		err := live.Get(ctx, client.ObjectKey{Name: name}, crd)
		switch {
		case kerrors.IsNotFound(err):
			missing = append(missing, name)
		case err != nil:
			return nil, nil, fmt.Errorf("cannot read the CRD %s: %w", name, err)
		case meta.WasDeleted(crd):
			terminating = append(terminating, name)
		}
	}
	return missing, terminating, nil
}

func crdNames() []string {
	var names []string
	for _, kind := range connection.ConfigKinds {
		for _, gvk := range []schema.GroupVersionKind{kind.Config, kind.Usage} {
			plural, _ := kmeta.UnsafeGuessKindToResource(gvk)
			names = append(names, plural.GroupResource().String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func annotate(ctx context.Context, c client.Client, secret client.ObjectKey, value string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, annotationMissingCRDs, value)
	target := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name}}
	if err := c.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("cannot annotate the Secret %s: %w", secret, err)
	}
	return nil
}
