package localstack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// ReadCRDs reads the CRDs in package/crds.
func ReadCRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, "package", "crds")
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot list the CRDs; run make generate: %w", err)
	}
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err == nil {
			err = yaml.UnmarshalStrict(content, &crds[i])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read CRD %s: %w", file.Name(), err)
		}
	}
	return crds, nil
}

// shippedCRDs spares all but the first stack of a process the parsing.
var shippedCRDs = sync.OnceValues(ReadCRDs)

// InstallCRDs creates CRDs, with their conversion webhook pointed at whichever
// provider runs, and waits until they are served.
func (s *Stack) InstallCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := s.Client.Create(ctx, s.withOurWebhook(crd)); err != nil {
			return fmt.Errorf("cannot create CRD %s: %w", crd.Name, err)
		}
	}
	return s.waitServed(ctx, crds)
}

// withOurWebhook returns a copy of a CRD whose conversions go to the stack's providers.
func (s *Stack) withOurWebhook(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	crd = crd.DeepCopy()
	if c := crd.Spec.Conversion; c != nil && c.Webhook != nil {
		c.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{
			URL:      new("https://" + s.webhooks.address() + "/convert"),
			CABundle: s.Config.CAData,
		}
	}
	return crd
}

func (s *Stack) waitServed(ctx context.Context, crds []*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := retry(ctx, func(ctx context.Context) error { return s.served(ctx, crd) }); err != nil {
			return fmt.Errorf("CRD %s is not served: %w", crd.Name, err)
		}
		s.collector.follow(crd)
	}
	return nil
}

func (s *Stack) served(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind + "List"})
		if err := s.Client.List(ctx, list, client.Limit(1)); err != nil {
			return err
		}
	}
	return nil
}
