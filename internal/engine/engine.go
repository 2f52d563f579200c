// Package engine makes one pass over one object: it finds the resource, reads it,
// plans, and sends at most one write. It knows nothing of Kubernetes.
package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// GKE is what a pass asks of Google. Package client documents the methods.
type GKE interface {
	Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error)
	Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error)
	Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error)
	GroupSizes(ctx context.Context, groups []gke.GroupName, maxAge time.Duration) (map[gke.GroupName]gke.GroupSize, error)
	GroupError(ctx context.Context, group gke.GroupName, maxAge time.Duration) (gke.GroupError, error)
	UpgradeInfo(ctx context.Context, name gke.Name, version string) gke.UpgradeInfo
	Machine(ctx context.Context, project, zone, machineType string) (gke.Machine, error)
	Operations(ctx context.Context, cluster gke.ClusterName, maxAge time.Duration) ([]*gke.Operation, error)
	Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error)
	Writable(target gke.Name) error
	Write(ctx context.Context, step gate.Admitted) (*gke.Operation, error)
}

// A Host is what a pass asks of wherever the object is kept.
type Host interface {
	// ConflictingOwner names another object that came first to any of the names, or returns "".
	ConflictingOwner(ctx context.Context, names ...gke.Name) (string, error)
	// Claim is ConflictingOwner after a read, which is proof of access. It returns the claim to store.
	Claim(ctx context.Context, names ...gke.Name) (conflictingOwner, claim string, err error)
	// Managers returns the NodePools that manage a pool.
	Managers(ctx context.Context, pool gke.PoolName) ([]plan.Manager, error)
	// ClusterObject returns the Cluster that manages a cluster, or a zero one.
	ClusterObject(ctx context.Context, cluster gke.ClusterName) (plan.ClusterObject, error)
	// Heir returns the live object that names a deleted object's resource too, or a zero one.
	Heir(ctx context.Context, target gke.Name) (plan.Heir, error)
	// Bequest returns the records of a deleted object that is handing any of the names over, or nil.
	Bequest(ctx context.Context, names ...gke.Name) (*Bequest, error)
	// BeforeCreate enters a pool in the ledger, and returns its owner stamp or "".
	BeforeCreate(ctx context.Context, records journal.Records, pool gke.PoolName) (stamp string, err error)
	// Save stores the records before a step is sent. It must fail if the object has
	// changed since it was read, so that no call rests on a stale copy.
	Save(ctx context.Context, records journal.Records, step *gate.Step) error
}

// An Engine makes passes with one credential.
type Engine struct {
	GKE   GKE
	Host  Host
	Clock clock.PassiveClock
	Retry journal.RetryPolicy
	// TakeSlot makes a granted slot final, after the write is on record and before it is
	// sent. It fails if the slot has been taken back. Only a RolloutDecision needs it.
	TakeSlot func(context.Context, shared.SlotRequest) error
	// SharedAge is how old a shared read may be.
	SharedAge time.Duration
	// Project is the default one, and Credentials name theirs in messages.
	Project, Credentials string
}

// An Object is a NodePool or a Cluster, as far as a pass needs it.
type Object struct {
	// Table says which of the two it is.
	Table        *fields.Table
	UID          string
	ExternalName string
	Generation   int64
	Spec         manifest.Spec
	Disruption   shared.Disruption
	// RolloutDecision is nil unless a RolloutPolicy governs the object.
	RolloutDecision *gate.RolloutDecision
	// Protected is a NodePool's deletion protection.
	Protected bool
	Policy    gate.Policy
	Deleting  bool
	// Deletion is needed if Deleting is set. The pass fills in its Heir.
	Deletion plan.Deletion
	// Finalizers are those of other controllers.
	Finalizers []string
	// Notes are findings that the host has made.
	Notes []plan.Finding
	// ReconcileRequested ends every backoff, as someone has asked for a reconcile.
	ReconcileRequested bool
	// Edited is set if no pass has seen this generation.
	Edited bool

	Annotations map[string]string
	// Created is set if the object has ever asked for its resource to be created.
	Created bool
	// Status is what the last pass showed, and KnownAbsent that it found no resource.
	Status      shared.PoolStatus
	KnownAbsent bool
	ObservedID  string
	// Search comes from the last Outcome. Losing it only costs time.
	Search Search
}

// An Outcome is all that a pass found and did.
type Outcome struct {
	// Target is the object's resource, once that is known.
	Target gke.Name
	// Plan is as it stands after any write. It is nil if the pass did not get that far.
	Plan *plan.Plan
	// Records are to be stored, unless they are nil.
	Records journal.Records
	// Ended is the write whose operation the pass saw finish, and Sent the one it made.
	Ended *Ended
	Sent  *Sent
	// Gone lets a deleted object go.
	Gone bool
	// Disposal says what became of the resource of an object that is Gone, if there was one.
	Disposal plan.Disposal
	// Adopted is set if this pass took on a resource that the object did not create, and may write to.
	Adopted bool
	// InheritedFrom names the deleted object whose records this pass took over.
	InheritedFrom string
	// Fingerprint is Engine.Fingerprint of what was read.
	Fingerprint uint64
	Search      Search
	// Err is what cut the pass short. A plan.Finding says how to take it.
	Err error
}

// A pass is the state of one call of Pass.
type pass struct {
	*Engine
	object Object
	// records are those that the pass began with, and claim is the object's now.
	records journal.Records
	claim   string
	// copied is set if the records were written for another object.
	copied bool
	// names are the target, then the real names of the pools that were read.
	names []gke.Name
	in    plan.Input
	// planWith plans on what was last read.
	planWith func(plan.Input) (*plan.Plan, error)
	// readMore reads what only some plans need.
	readMore func(context.Context, time.Duration) error
	out      Outcome
}

// errNotOurs lets a deleted object go and leaves GKE alone.
var errNotOurs = errors.New("the object has no resource of its own")

// Pass makes one pass. It never waits for an operation.
func (e *Engine) Pass(ctx context.Context, o Object) Outcome {
	p := &pass{Engine: e, object: o, out: Outcome{Search: o.Search}}
	switch err := p.run(ctx); {
	case errors.Is(err, errNotOurs), errors.Is(err, errStays):
		return Outcome{Gone: true, Disposal: p.out.Disposal}
	case err != nil:
		return Outcome{Target: p.out.Target, Search: p.out.Search, Err: e.blame(err)}
	}
	return p.out
}

func (p *pass) run(ctx context.Context) error {
	if err := p.recall(); err != nil { // the records, if they are this object's
		return err
	}
	if err := p.locate(ctx); err != nil { // which resource, and whether another came first
		return err
	}
	if err := p.considerDeletion(ctx); err != nil { // whether a deleted object's resource stays
		return err
	}
	if err := p.follow(ctx); err != nil { // what became of the last write
		return err
	}
	if err := p.readAndPlan(ctx); err != nil { // afresh, if the plan would act
		return err
	}
	if err := p.takeClaim(ctx); err != nil { // the claim, now that we have shown access
		return err
	}
	if err := p.inherit(ctx); err != nil { // the records of a deleted object that had the claim
		return err
	}
	p.record()
	if p.out.Plan.Next.Step() == nil {
		return nil
	}
	return p.send(ctx) // save first, then the one write
}
