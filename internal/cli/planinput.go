package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	legacy "github.com/providergke/provider-gke/apis/cluster/v1beta1"
	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/cli/validate"
	"github.com/providergke/provider-gke/internal/connection"
)

// planInput reads both sides of the change. Invalid manifests end it before any request.
func (app *App) planInput(ctx context.Context, o planOptions) (in forecast.Input, err error) {
	in = forecast.Input{Project: o.project, ProtectPools: o.protectPools, ProviderDrains: o.providerDrains, Projects: map[connection.ConfigRef]string{}}
	base, err := input.Read(o.base, input.Options{Stdin: app.In, AllowEmptyFolder: true})
	if err != nil {
		return in, fmt.Errorf("--base: %w", err)
	}
	// Removing the last manifest leaves an empty folder, and the plan then shows the deletions.
	after, err := input.Read(o.paths, input.Options{Stdin: app.In, AllowEmptyFolder: !base.Empty || o.controlPlane, Bases: base.Bases})
	if err != nil {
		return in, err
	}
	manifests := after.Objects
	if problems := validate.Check(manifests); len(problems) > 0 {
		for _, p := range problems {
			fmt.Fprintln(app.Err, p)
		}
		return in, fmt.Errorf("cannot plan, as the manifests have %s", text.Count(len(problems), "problem"))
	}
	// The context's namespace is only a default for manifests, and limits nothing.
	onlyNamespace := o.namespace
	if o.controlPlane && o.namespace == "" {
		if o.namespace, err = app.Kube.Namespace(); err != nil {
			return in, err
		}
	}
	namespace := cmp.Or(o.namespace, metav1.NamespaceDefault)
	if len(o.base) > 0 {
		// These are not validated, as the change may be the very one that corrects them.
		in.Before, err = managedIn(base.Objects, namespace, in.Projects)
		if err == nil {
			in.PoliciesBefore, err = policiesIn(base.Objects)
		}
		if err != nil {
			return in, fmt.Errorf("--base: %w", err)
		}
		in.Source = forecast.Manifests
	}
	if in.Policies, err = policiesIn(manifests); err != nil {
		return in, err
	}
	if in.Objects, err = managedIn(manifests, namespace, in.Projects); err != nil || !o.controlPlane {
		return in, err
	}
	err = app.readControlPlane(ctx, &in, o.selector, onlyNamespace)
	return in, err
}

// managedIn returns the NodePools and Clusters, and notes the projects of the ProviderConfigs.
func managedIn(manifests []input.Object, namespace string, projects map[connection.ConfigRef]string) (all []shared.Managed, _ error) {
	for _, m := range manifests {
		mg, err := m.Managed()
		if err != nil {
			return nil, err
		}
		if m.Raw.GroupVersionKind() == fleet.RolloutPolicyGroupVersionKind {
			continue
		}
		if mg == nil {
			ref := connection.ConfigRef{Kind: m.Raw.GetKind(), Name: m.Raw.GetName(), Legacy: m.Raw.GroupVersionKind().Group == legacy.SchemeGroupVersion.Group}
			if !ref.Legacy && ref.Kind == v1beta1.ProviderConfigGroupVersionKind.Kind {
				ref.Namespace = cmp.Or(m.Raw.GetNamespace(), namespace)
			}
			projects[ref] = projectOf(m.Raw)
			continue
		}
		if _, namespaced := mg.(resource.ModernManaged); namespaced {
			mg.SetNamespace(cmp.Or(mg.GetNamespace(), namespace))
		} else {
			mg.SetNamespace("") // Kustomize adds one to every kind that it does not know.
		}
		all = append(all, mg)
	}
	return all, nil
}

func policiesIn(manifests []input.Object) (all []*fleet.RolloutPolicy, _ error) {
	for _, m := range manifests {
		if policy, err := m.Policy(); err != nil {
			return nil, err
		} else if policy != nil {
			all = append(all, policy)
		}
	}
	return all, nil
}

func projectOf(config *unstructured.Unstructured) string {
	project, _, _ := unstructured.NestedString(config.Object, "spec", "projectID")
	return strings.TrimSpace(project)
}
