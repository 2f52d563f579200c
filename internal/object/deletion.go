package object

import "time"

// A Deletion is what is known about why an object is going. The zero value allows no deletion in GKE.
type Deletion struct {
	// Seen is when the provider first saw that the object was deleted.
	Seen time.Time
	CRD  CRDState
	// CRDProblem says why the CRD's state is unknown.
	CRDProblem string
	Heir       Heir
}

// A CRDState says whether the CRD of an object's kind is being deleted, as by an uninstall.
// Kubernetes then deletes every object of the kind, and nobody has asked for any resource to go.
type CRDState uint8

// The states of a CRD.
const (
	CRDUnknown CRDState = iota
	CRDStays
	CRDGoes
)

// An Heir is a live object that may write, and that names the resource of a deleted one.
// The zero value is none.
type Heir struct {
	Name string
	// HasTakenOver is set once the heir has stored the resource's records as its own.
	HasTakenOver bool
}
