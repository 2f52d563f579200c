// Package object turns a NodePool or a Cluster into what the engine works on. The
// controller and the kubectl plugin both use it, so the two cannot disagree on what an
// object asks for, which resource it names, or whether it has been edited.
package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/policy"
)

// TypeStalled is the condition that is True while an object needs a person.
const TypeStalled xpv2.ConditionType = "Stalled"

// TypeDrifted is the condition that is True while GKE differs from the spec.
const TypeDrifted xpv2.ConditionType = "Drifted"

// An Object is a NodePool or a Cluster, in either scope.
type Object struct {
	// Table has the fields of the object's kind, and so says which kind that is.
	Table        *fields.Table
	UID          string
	ExternalName string
	Generation   int64
	Annotations  map[string]string
	// AppliedAt is when the object was created. It is zero for a manifest.
	AppliedAt time.Time
	// Revision is the Git revision that the object carries, or "".
	Revision string
	// Finalizers are those of other controllers. A deletion in GKE waits for them.
	Finalizers []string
	Deleting   bool

	Spec       manifest.Spec
	Disruption shared.Disruption
	Policy     gate.Policy
	// ProtectsPool is a NodePool's deletion protection. IsProtected answers for both kinds.
	ProtectsPool bool
	// ReconcileRequested is set if someone has asked for a reconcile. That ends every backoff.
	ReconcileRequested bool

	// Status is what the last pass showed.
	Status shared.PoolStatus
	// ObservedID is the full name of the resource that the last pass found, or "".
	ObservedID string
	// ObservedVersion is the version that the last pass found: a pool's, or a cluster's control plane's.
	ObservedVersion string
	// DriftIsOfThisSpec is set if the drift in Status was found at this generation of the spec.
	DriftIsOfThisSpec bool
	// KnownAbsent is set if the last pass found no resource.
	KnownAbsent bool
	// Stalled is set if the last pass found that the object needs a person.
	Stalled bool
	// NewGeneration is set if no pass has seen this generation of the spec.
	NewGeneration bool
	// Created is set if the object has ever asked GKE to create its resource.
	Created bool

	Surroundings
}

// Surroundings are what only the program that runs the engine knows of an object.
// From leaves them empty.
type Surroundings struct {
	// RolloutDecision is nil unless a RolloutPolicy governs the object.
	RolloutDecision *gate.RolloutDecision
	// Deletion is needed if the object is deleted. The engine fills in its Heir.
	Deletion Deletion
	// UnusedReferences are the Ref and Selector fields that have no effect.
	UnusedReferences []UnusedReference
	// Search comes from the outcome of the last pass. Losing it only costs time.
	Search journal.Search
}

// An UnusedReference is a Ref or Selector field that has no effect, and the reason for that.
type UnusedReference struct{ Path, Message string }

// Options are the provider's flags that change what an object means.
type Options struct {
	// ManagementPolicies is --enable-management-policies.
	ManagementPolicies bool
	// ProtectPools is the deletion protection of a NodePool that sets none.
	ProtectPools bool
}

// From converts a Kubernetes object, or a manifest. The result shares the annotations and
// the status of mg, so copy those before changing them.
func From(mg shared.Managed, options Options) (Object, error) {
	forProvider, initProvider, err := Parameters(mg)
	if err != nil {
		return Object{}, err
	}
	table := tableOf(mg)
	requestedAt, isRequested := meta.GetReconcileRequest(mg)
	isOurs := func(finalizer string) bool { return finalizer == managed.FinalizerName }

	return Object{
		Table:        table,
		UID:          string(mg.GetUID()),
		ExternalName: ExternalName(mg),
		Generation:   mg.GetGeneration(),
		Annotations:  mg.GetAnnotations(),
		AppliedAt:    mg.GetCreationTimestamp().Time,
		Revision:     history.Revision(mg.GetAnnotations(), mg.GetLabels()),
		Finalizers:   slices.DeleteFunc(meta.NonGCFinalizers(mg), isOurs),
		Deleting:     meta.WasDeleted(mg),

		Spec:               manifest.NewSpec(table, forProvider, initProvider),
		Disruption:         shared.DisruptionOf(mg),
		Policy:             policy.Of(mg, options.ManagementPolicies).Policy,
		ProtectsPool:       policy.Protected(mg, options.ProtectPools),
		ReconcileRequested: isRequested && mg.CrossplaneStatus().GetLastHandledReconcileAt() != requestedAt,

		Status:            shared.PoolStatusOf(mg),
		ObservedID:        mg.ObservedID(),
		ObservedVersion:   mg.ObservedVersion(),
		DriftIsOfThisSpec: mg.GetCondition(TypeDrifted).ObservedGeneration == mg.GetGeneration(),
		KnownAbsent:       mg.SharedStatus().Drift == nil && mg.GetCondition(xpv2.TypeReady).Reason != "",
		Stalled:           mg.GetCondition(TypeStalled).Status == corev1.ConditionTrue,
		NewGeneration:     mg.GetCondition(xpv2.TypeSynced).ObservedGeneration != mg.GetGeneration(),
		Created:           !meta.GetExternalCreatePending(mg).IsZero() || !meta.GetExternalCreateSucceeded(mg).IsZero(),
	}, nil
}

func tableOf(mg shared.Managed) *fields.Table {
	if _, isPool := mg.(shared.NodePool); isPool {
		return fields.NodePool()
	}
	return fields.Cluster()
}

// ExternalName returns an object's external name, which defaults to the object's own name.
func ExternalName(mg shared.Managed) string { return cmp.Or(meta.GetExternalName(mg), mg.GetName()) }

// Parameters returns spec.forProvider and spec.initProvider as they are written, with their
// Ref and Selector fields.
func Parameters(mg shared.Managed) (forProvider, initProvider fields.Doc, _ error) {
	typedFor, typedInit := mg.Parameters()
	forProvider, forErr := ToDoc(typedFor)
	initProvider, initErr := ToDoc(typedInit)
	return forProvider, initProvider, errors.Join(forErr, initErr)
}

// ToDoc returns a part of a typed object in its JSON form.
func ToDoc(typed any) (fields.Doc, error) {
	var doc fields.Doc
	if err := convert(typed, &doc); err != nil {
		return nil, fmt.Errorf("cannot read the object: %w", err)
	}
	return doc, nil
}

// FromDoc sets the fields that a document has in a part of a typed object.
func FromDoc(doc fields.Doc, typed any) error {
	if err := convert(doc, typed); err != nil {
		return fmt.Errorf("cannot fill in the object: %w", err)
	}
	return nil
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// IsPool reports whether the object is a NodePool.
func (o Object) IsPool() bool { return o.Table == fields.NodePool() }

// IsProtected reports whether deletion protection keeps the object's resource. A Cluster is
// protected unless its spec says otherwise.
func (o Object) IsProtected() bool {
	if o.IsPool() {
		return o.ProtectsPool
	}
	return o.Spec.For[pathDeletionProtection] != false
}

// PinKey returns the annotation that holds the full name of the object's resource.
func (o Object) PinKey() string {
	if o.IsPool() {
		return shared.AnnotationPool
	}
	return shared.AnnotationCluster
}
