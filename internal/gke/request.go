// Package gke defines GKE's names, resources, operations and errors, and decodes
// them. It does no I/O: that is package client's.
package gke

import (
	"time"

	"github.com/providergke/provider-gke/internal/fields"
)

// Fresh as a maxAge asks for a request that starts after the call does. Its
// result refills the shared reads.
const Fresh time.Duration = 0

// A Request is one mutating call.
type Request struct {
	Method fields.Method
	// Target is what the call changes or creates. A method of the cluster that
	// changes one pool has that pool as its target.
	Target Name
	// Operation is the one that a cancel is for.
	Operation string
	// Body goes on the wire as it is, with its explicit zeros and any field
	// that we do not know.
	Body fields.Doc
}
