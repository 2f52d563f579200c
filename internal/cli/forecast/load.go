package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
)

// trackObjects converts the input, and pairs each manifest with its version in the base.
// It returns the manifests' objects, followed by the objects that only the base has.
func (f *forecaster) trackObjects() ([]*trackedObject, error) {
	objects, objectsErr := f.trackAll(f.Objects)
	base, baseErr := f.trackAll(f.Before)
	if err := errors.Join(objectsErr, baseErr); err != nil {
		return nil, err
	}

	unpaired := map[objectKey]*trackedObject{}
	for _, o := range base {
		unpaired[o.key()] = o
	}
	for _, o := range objects {
		o.before = unpaired[o.key()]
		delete(unpaired, o.key())
		if o.before != nil && f.Source == ControlPlane {
			o.applyOver(o.before)
		}
	}

	for _, o := range base {
		if unpaired[o.key()] == nil {
			continue
		}
		o.outsideEdit = f.IsOutside != nil && f.IsOutside(o.result.Managed)
		if !o.outsideEdit {
			o.state.Deleting = true
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (f *forecaster) trackAll(managed []shared.Managed) ([]*trackedObject, error) {
	var objects []*trackedObject
	for _, mg := range managed {
		o, err := f.track(mg)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", mg.GetName(), err)
		}
		objects = append(objects, o)
	}
	return objects, nil
}

func (f *forecaster) track(mg shared.Managed) (*trackedObject, error) {
	state, err := object.From(mg, object.Options{ManagementPolicies: true, ProtectPools: f.ProtectPools})
	if err != nil {
		return nil, err
	}
	forProvider, initProvider, err := object.Parameters(mg)
	if err != nil {
		return nil, err
	}
	// The passes write their records into the annotations, so they need a map of their own.
	state.Annotations = map[string]string{}
	maps.Copy(state.Annotations, mg.GetAnnotations())
	// A forecast takes a deletion as meant, and not as part of an uninstall.
	state.Deletion.CRD = object.CRDStays
	// A request for a reconcile is good for one pass. Left set, it would end the backoffs in every pass.
	state.ReconcileRequested = false

	return &trackedObject{
		state:          state,
		result:         &Object{Managed: mg, Kind: state.Table.Kind, Action: None},
		defaultProject: f.defaultProjectOf(connection.RefOf(mg)),
		unresolved:     unresolvedReferences(state.Table, forProvider, initProvider),
	}, nil
}

// defaultProjectOf returns the project of an object that uses a ProviderConfig, and whose spec names none.
func (f *forecaster) defaultProjectOf(config connection.ConfigRef) string {
	// A ProviderConfig that cannot be read may name any project, so the project of the
	// caller's own credentials would be a guess.
	if f.ForbiddenConfigs[config] {
		return f.Project
	}
	return cmp.Or(f.Projects[config], f.Project, f.cloud.Project)
}

// applyOver turns a manifest into the object that `kubectl apply` would leave in the control plane.
// That object has the manifest's spec, and keeps all that the provider has stored.
func (o *trackedObject) applyOver(stored *trackedObject) {
	state, was := &o.state, stored.state
	state.UID = was.UID
	state.Generation = was.Generation
	state.Status = was.Status
	state.ObservedID = was.ObservedID
	state.Created = was.Created
	state.Deleting = was.Deleting
	for _, key := range journal.RecordKeys {
		delete(state.Annotations, key)
		if was.Annotations[key] != "" {
			state.Annotations[key] = was.Annotations[key]
		}
	}
	// Applying a manifest leaves the tokens that the accept command has set.
	if _, given := state.Annotations[shared.AnnotationAccept]; !given {
		state.Annotations[shared.AnnotationAccept] = was.Annotations[shared.AnnotationAccept]
	}
	if meta.GetExternalName(o.result.Managed) == "" {
		state.ExternalName = was.ExternalName
	}
	if was.Policy.Paused && !state.Policy.Paused {
		o.result.Unknown = append(o.result.Unknown, "The object is paused in the control plane, and nothing happens until that is lifted.")
	}
	// The provider has filled in the project and the references, and applying the manifest leaves them there.
	o.defaultProject = cmp.Or(was.Spec.For.Text("project"), o.defaultProject)
	o.keepResolvedValues(was.Spec)
	if o.specEdited() {
		state.Generation++
	}
}
