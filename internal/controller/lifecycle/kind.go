package lifecycle

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// A Kind is what differs between NodePool and Cluster. It serves both scopes.
type Kind interface {
	Table() *fields.Table
	// Pin is the annotation that records the resource's full name.
	Pin() string
	// Locate returns the resource that the spec points at. For a cluster, Pool
	// is empty.
	Locate(p *Pass) (gke.PoolName, error)
	// Read looks at p.Target, with reads no older than maxAge. If only the
	// Fingerprint is wanted, p.Input has no spec or records yet.
	Read(ctx context.Context, p *Pass, maxAge time.Duration) (Snapshot, error)
	// Passed is called after each pass that found the object, paused or not.
	Passed(ctx context.Context, p *Pass) error
	// Release is called before the object's finalizer goes.
	Release(ctx context.Context, mg shared.Managed) error
}

// A Snapshot is what one Read found.
type Snapshot interface {
	// Fingerprint is the same for two snapshots that must lead to the same plan
	// and status. It is 0 if that cannot be promised.
	Fingerprint() uint64
	// Decide plans on the snapshot. It does no I/O.
	Decide(in plan.Input) (*plan.Plan, error)
	// Describe fills in the Kind's own status from the last Decide, and returns
	// the rest.
	Describe() Description
	// Around is given each step, and the function that sends it.
	Around(ctx context.Context, step *plan.Step, send func() error) error
	ConnectionDetails() (managed.ConnectionDetails, error)
}

// A Description is what status shows of a resource, beside its plan.
type Description struct {
	// Status is GKE's, and Problem its explanation.
	Status, Problem string
	// AtProvider holds the values of status.atProvider that no row can read.
	AtProvider fields.Doc
	// DriftedNodes is status.drift.nodes.
	DriftedNodes *int64
	// Warning is a note that deserves an event when it first appears.
	Warning string
	// Wake is how soon something changes with time alone; 0 if nothing does.
	Wake time.Duration
}
