package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A subject is an object as the engine takes it, and its forecast.
type subject struct {
	*Object
	object object.Object
	// identity is Resource with the project's ID, even if the object gives its number.
	identity gke.Name
	// project is the default one.
	project string
	// references are the Ref and Selector fields that are yet to be resolved.
	references []reference
	// before is the same object before the change, or the one that it takes over from, if that is known.
	before *subject
	// staying is set for an object outside the change, which others may refer to.
	staying bool
	// member is nil unless a RolloutPolicy governs the object.
	member *member
	// assumedTokens are those that the forecast has accepted, to see what follows.
	assumedTokens []string
}

type key struct{ kind, namespace, name string }

func (k key) String() string { return k.kind + " " + path.Join(k.namespace, k.name) }

func (s *subject) key() key { return key{s.Kind, s.Managed.GetNamespace(), s.Managed.GetName()} }

// copy returns a subject whose passes leave this one as it is.
func (s *subject) copy() *subject {
	c, forecast := *s, *s.Object
	c.Object = &forecast
	c.Unknown = slices.Clone(s.Unknown)
	c.object.Annotations = maps.Clone(s.object.Annotations)
	if s.member != nil {
		m := *s.member
		c.member = &m
	}
	return &c
}

func (s *subject) isPool() bool { return s.object.IsPool() }

func (s *subject) writes() bool {
	p := s.object.Policy
	return p.Create || p.Update || p.Delete
}

func (s *subject) String() string {
	return fmt.Sprintf("%s %q", s.Kind, objectindex.RefOf(s.Managed).Path())
}

// subjects returns the objects after the change, and then those that only came before it.
func (f *forecaster) subjects() ([]*subject, error) {
	after, afterErr := f.newSubjects(f.Objects)
	before, beforeErr := f.newSubjects(f.Before)
	if err := errors.Join(afterErr, beforeErr); err != nil {
		return nil, err
	}
	left := map[key]*subject{}
	for _, s := range before {
		left[s.key()] = s
	}
	for _, s := range after {
		if s.before = left[s.key()]; s.before != nil && f.Source == ControlPlane {
			s.appliedOver(s.before)
		}
		delete(left, s.key())
	}
	for _, s := range before {
		if left[s.key()] != nil {
			s.staying = f.Staying != nil && f.Staying(s.Managed)
			s.object.Deleting = s.object.Deleting || !s.staying
			after = append(after, s)
		}
	}
	return after, nil
}

func (f *forecaster) newSubjects(objects []shared.Managed) ([]*subject, error) {
	var all []*subject
	for _, mg := range objects {
		s, err := f.newSubject(mg)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", mg.GetName(), err)
		}
		all = append(all, s)
	}
	return all, nil
}

func (f *forecaster) newSubject(mg shared.Managed) (*subject, error) {
	o, err := object.From(mg, object.Options{ManagementPolicies: true, ProtectPools: f.ProtectPools})
	if err != nil {
		return nil, err
	}
	forProvider, initProvider, err := object.Parameters(mg)
	if err != nil {
		return nil, err
	}
	// The passes write their records into the annotations.
	o.Annotations = map[string]string{}
	maps.Copy(o.Annotations, mg.GetAnnotations())
	// A forecast takes a deletion as meant, and not as part of an uninstall.
	o.Deletion.CRD = object.CRDStays
	// A request for a reconcile holds for one pass, and a forecast makes many.
	o.ReconcileRequested = false

	return &subject{
		Object:     &Object{Managed: mg, Kind: o.Table.Kind, Action: None},
		object:     o,
		project:    f.defaultProject(connection.RefOf(mg)),
		references: referencesIn(o.Table, forProvider, initProvider),
	}, nil
}

// defaultProject returns the project of an object whose spec names none.
func (f *forecaster) defaultProject(config connection.ConfigRef) string {
	// The caller's own project says nothing of what such a ProviderConfig holds.
	if f.ForbiddenConfigs[config] {
		return f.Project
	}
	return cmp.Or(f.Projects[config], f.Project, f.cloud.Project)
}

// appliedOver keeps what applying a manifest leaves of the stored object.
func (s *subject) appliedOver(stored *subject) {
	o, was := &s.object, stored.object
	o.UID, o.Generation, o.Status, o.ObservedID, o.Created, o.Deleting = was.UID, was.Generation, was.Status, was.ObservedID, was.Created, was.Deleting
	for _, name := range journal.RecordKeys {
		delete(o.Annotations, name)
		if was.Annotations[name] != "" {
			o.Annotations[name] = was.Annotations[name]
		}
	}
	// Applying a manifest leaves the tokens that the accept command has set.
	if _, given := o.Annotations[shared.AnnotationAccept]; !given {
		o.Annotations[shared.AnnotationAccept] = was.Annotations[shared.AnnotationAccept]
	}
	if meta.GetExternalName(s.Managed) == "" {
		o.ExternalName = was.ExternalName
	}
	if was.Policy.Paused && !o.Policy.Paused {
		s.Unknown = append(s.Unknown, "The object is paused in the control plane, and nothing happens until that is lifted.")
	}
	// The provider has filled the project in, and applying the manifest leaves it there.
	s.project = cmp.Or(was.Spec.For.Text("project"), s.project)
	s.keepResolved(was.Spec)
	if s.edited() {
		o.Generation++
	}
}

// edited reports whether the change touches the object's spec.
func (s *subject) edited() bool { return object.Edited(s.before.object, s.object) }
