// Package localstack runs all that the provider needs on loopback, without
// Docker or a Google account: a real API server and etcd, the CRDs, the GKE
// simulator, and providers that have only the rights Crossplane would give them.
package localstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	// Project is the GKE project of the ProviderConfigs named default.
	Project = "demo-project"
	// Identity is the Google account that Stack.Key belongs to.
	Identity = "provider-gke@" + Project + ".iam.gserviceaccount.com"
)

// Options change what Start sets up. The zero value gives everything.
type Options struct {
	// Bare leaves the control plane empty, for a package manager to fill: no
	// CRDs, no Account and no ProviderConfigs.
	Bare bool
	// WithoutCRDs names CRDs to leave out, as if they were not yet activated.
	WithoutCRDs []string
	// QuickCRDs halves the cost of starting: the CRDs go straight into etcd, without
	// descriptions. The API server does not check them, and kubectl explain says little.
	QuickCRDs bool
	// APIServerFlags override those of kube-apiserver.
	APIServerFlags []string
	// Sim are the simulator's options.
	Sim gkesim.Options
}

// A Stack is a control plane and a simulator. StartProvider adds providers.
// ProviderConfigUsages are deleted with their owners; no other garbage is collected.
type Stack struct {
	*ControlPlane

	// Sim plays GKE. It starts without clusters.
	Sim *gkesim.Sim
	// Key is a service account key that only Sim accepts.
	Key []byte
	// CRDs are all that package/crds holds, installed or not. Stacks share them, so change only a copy.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// Account has the rights that Crossplane grants the provider, and no others.
	Account *rest.Config

	webhooks  *service
	collector *usageCollector

	mu       sync.Mutex
	stoppers []func() error
}

// Start starts a stack. ctx bounds only the starting.
func Start(ctx context.Context, o Options) (*Stack, error) {
	s := &Stack{}
	if err := s.start(ctx, o); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, o Options) (err error) {
	if s.CRDs, err = shippedCRDs(); err != nil {
		return err
	}
	if s.Sim, err = gkesim.Start("", o.Sim); err != nil {
		return fmt.Errorf("cannot start the simulator: %w", err)
	}
	s.onStop(func() error { s.Sim.Close(); return nil })
	if s.Key, err = s.Sim.Key(Identity); err != nil {
		return fmt.Errorf("cannot make a key: %w", err)
	}
	if s.ControlPlane, err = StartControlPlane(ctx, o.APIServerFlags...); err != nil {
		return err
	}
	s.onStop(s.ControlPlane.Stop)
	if s.webhooks, err = startService(); err != nil {
		return err
	}
	s.onStop(s.webhooks.listener.Close)
	if s.collector, err = newUsageCollector(s.Config); err != nil {
		return err
	}
	s.onStop(func() error { s.collector.stop(); return nil })
	if o.Bare {
		return nil
	}
	return s.install(ctx, o)
}

func (s *Stack) install(ctx context.Context, o Options) (err error) {
	crds := slices.DeleteFunc(slices.Clone(s.CRDs), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return slices.Contains(o.WithoutCRDs, crd.Name)
	})
	if len(crds)+len(o.WithoutCRDs) != len(s.CRDs) {
		return fmt.Errorf("cannot leave out %q: not all are CRDs of ours", o.WithoutCRDs)
	}
	installCRDs := s.InstallCRDs
	if o.QuickCRDs {
		installCRDs = s.storeCRDs
	}
	if err := installCRDs(ctx, crds...); err != nil {
		return err
	}
	if s.Account, err = s.NewAccount(ctx, "provider-gke", ProviderRules(s.CRDs, true)); err != nil {
		return err
	}
	return s.AddProviderConfigs(ctx, Configs{Name: "default", Namespace: Namespace, Project: Project})
}

func (s *Stack) onStop(stop func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stoppers = append(s.stoppers, stop)
}

// Stop ends all that the stack started, and removes its files.
func (s *Stack) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, stop := range slices.Backward(s.stoppers) {
		errs = append(errs, stop())
	}
	s.stoppers = nil
	return errors.Join(errs...)
}
