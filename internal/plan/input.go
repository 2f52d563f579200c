package plan

import (
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
)

// Input is all that a plan rests on.
type Input struct {
	// Object is what is asked for.
	object.Object
	// Snapshot is what was read.
	observe.Snapshot

	// ManagedFields, Journal and Memory are what earlier passes have stored.
	ManagedFields journal.ManagedFields
	Journal       journal.Journal
	Memory        journal.Memory

	// Running is the operation in progress on the resource, the object's own or anyone's, or nil.
	Running *gke.Operation
	// Blocker is a running operation on something else, which has kept the object's last call from starting.
	Blocker *gke.Operation

	// Adopted is set if the object found its resource, and did not create it.
	Adopted bool
	// FirstSight is set if the object has neither created its resource nor seen it before.
	FirstSight bool
	// NewClaim is set if the object may update its resource, and has not had the claim on it so far.
	NewClaim bool

	// Stop, if set, says why the spec must not be acted on.
	Stop Finding
	// Notes are reported along with the plan's own findings.
	Notes []Finding

	Now   time.Time
	Retry journal.RetryPolicy
}

// externalName is the name of a NodePool's pool, as the object knows it. A successor has another name in GKE.
func (in *Input) externalName() string { return in.Target.PoolID() }

// replacesPool reports whether the spec allows a field that GKE cannot change to be changed with a new pool.
func (in *Input) replacesPool() bool {
	return in.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete
}

// earlierDrift returns the fields that the last pass showed as differing.
func (in *Input) earlierDrift() []shared.DriftedField {
	if in.Status.Drift == nil {
		return nil
	}
	return in.Status.Drift.Fields
}
