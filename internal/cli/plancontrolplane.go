package cli

import (
	"context"
	"fmt"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	legacy "github.com/providergke/provider-gke/apis/cluster/v1beta1"
	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// readControlPlane takes what came before the change from Kubernetes. The selector and the
// namespace, if given, limit which of the objects that the files lack count as deleted.
func (app *App) readControlPlane(ctx context.Context, in *forecast.Input, selector, namespace string) error {
	selected, err := labels.Parse(selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	// All are listed if that is allowed, since a manifest may refer to any other object, move it or compete with it.
	listings, err := app.Kube.Read(ctx, kube.Query{Policies: true})
	switch {
	case kerrors.IsForbidden(err) && namespace == "":
		return fmt.Errorf("%w; to plan one namespace, give -n", err)
	case kerrors.IsForbidden(err):
		in.OnlyNamespace = namespace
		listings, err = app.readNamespace(ctx, in.Objects, namespace)
	}
	if err != nil {
		return err
	}
	in.Source, in.Before = forecast.ControlPlane, kube.Objects(listings)
	input.UseLiveNames(in.Objects, in.Before)
	in.PoliciesBefore, err = kube.Policies(listings)
	in.PoliciesForbidden = err != nil
	keepStoredConsent(in.Policies, in.PoliciesBefore)
	in.IsOutside = outsideTheChange(in.Objects, selected, namespace)
	return app.readProjects(ctx, in)
}

// keepStoredConsent gives a policy from the files the stored approvals and resumptions, unless it has
// its own. The approve and resume commands write those lists, and an apply leaves a field that its file lacks.
func keepStoredConsent(fromFiles, stored []*fleet.RolloutPolicy) {
	for _, policy := range fromFiles {
		at := slices.IndexFunc(stored, func(p *fleet.RolloutPolicy) bool { return p.Name == policy.Name })
		if at < 0 {
			continue
		}
		if policy.Spec.Approved == nil {
			policy.Spec.Approved = stored[at].Spec.Approved
		}
		if policy.Spec.Resumed == nil {
			policy.Spec.Resumed = stored[at].Spec.Resumed
		}
	}
}

// labelComposite is the label with which Crossplane names the composite that made an object.
const labelComposite = "crossplane.io/composite"

// A composite is the object whose Composition made a NodePool or a Cluster.
type composite struct{ namespace, kind, name string }

func compositeOf(mg shared.Managed) (composite, bool) {
	owner := metav1.GetControllerOf(mg)
	if owner == nil {
		return composite{}, false
	}
	return composite{namespace: mg.GetNamespace(), kind: owner.Kind, name: owner.Name}, true
}

// outsideTheChange returns a test of whether a stored object that the files lack is to stay.
// Rendered output speaks for all that its composites made, and for nothing else.
func outsideTheChange(manifests []shared.Managed, selected labels.Selector, namespace string) func(shared.Managed) bool {
	rendered := map[composite]bool{}
	onlyRendered := len(manifests) > 0
	for _, mg := range manifests {
		owner, composed := compositeOf(mg)
		rendered[owner] = composed
		onlyRendered = onlyRendered && composed
	}
	_, selectsComposite := selected.RequiresExactMatch(labelComposite)

	return func(mg shared.Managed) bool {
		if (namespace != "" && mg.GetNamespace() != namespace) || !selected.Matches(labels.Set(mg.GetLabels())) {
			return true
		}
		if owner, composed := compositeOf(mg); composed {
			return !rendered[owner] && !selectsComposite
		}
		return onlyRendered
	}
}

// readNamespace refuses a manifest whose stored object it cannot see, as that would pass for new.
func (app *App) readNamespace(ctx context.Context, manifests []shared.Managed, namespace string) ([]*kube.Listing, error) {
	listings, err := app.Kube.Read(ctx, kube.Query{Namespace: namespace, Policies: true})
	if err != nil {
		return nil, err
	}
	forbidden := kube.ForbiddenKinds(listings)
	for _, mg := range manifests {
		kind := fields.Cluster().Kind
		if _, isPool := mg.(shared.NodePool); isPool {
			kind = fields.NodePool().Kind
		}
		switch name := objectindex.RefOf(mg).Path(); {
		case mg.GetNamespace() != namespace:
			return nil, fmt.Errorf("cannot plan %s %s, as you may list only the namespace %s", kind, name, namespace)
		case slices.Contains(forbidden, kind):
			return nil, fmt.Errorf("cannot plan %s %s, as you may not list that kind", kind, name)
		}
	}
	return listings, nil
}

// readProjects gets the ProviderConfigs that are not among the files. One that the caller may
// not read fails only the objects that have no other way to their project.
func (app *App) readProjects(ctx context.Context, in *forecast.Input) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	in.ForbiddenConfigs = map[connection.ConfigRef]bool{}
	for _, mg := range slices.Concat(in.Objects, in.Before) {
		ref := connection.RefOf(mg)
		if _, known := in.Projects[ref]; known {
			continue
		}
		config := &unstructured.Unstructured{}
		config.SetGroupVersionKind(configVersion(ref).WithKind(ref.Kind))
		switch err := c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, config); {
		case kerrors.IsForbidden(err):
			in.ForbiddenConfigs[ref] = true
		case client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err):
			return fmt.Errorf("cannot read the project of %s: %w", ref, err)
		}
		in.Projects[ref] = projectOf(config)
	}
	return nil
}

func configVersion(ref connection.ConfigRef) schema.GroupVersion {
	if ref.Legacy {
		return legacy.SchemeGroupVersion
	}
	return v1beta1.SchemeGroupVersion
}
