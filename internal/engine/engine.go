// Package engine makes one pass over one object: it finds the resource, reads it,
// plans, and sends at most one write. It has no Kubernetes client.
package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// GKE is what a pass asks of Google. Package client documents the methods.
type GKE interface {
	observe.GKE
	Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error)
	Writable(target gke.Name) error
	Write(ctx context.Context, step gate.Admitted) (*gke.Operation, error)
}

// An Engine makes passes with one credential.
type Engine struct {
	GKE GKE
	// ClusterAPI is nil in a program that does not read clusters. Every cluster is then unseen.
	ClusterAPI ClusterAPI
	// Workloads, if set, stands in for every read of the pods. It is for a forecast, which has no ClusterAPI.
	Workloads *observe.Workloads
	Host      Host
	Clock     clock.PassiveClock
	Retry     journal.RetryPolicy
	// TakeSlot makes a granted slot final, after the write is on record and before it is sent. It
	// fails if the slot has been taken back. It is needed only for an object that has a RolloutDecision.
	TakeSlot func(context.Context) error
	// SharedAge is how old a shared read may be.
	SharedAge time.Duration
	// Project is the project of an object that names none.
	Project string
	// Credentials names the credential in messages.
	Credentials string
}

// An Outcome is all that a pass found and did.
type Outcome struct {
	// Target is the object's resource, once that is known.
	Target gke.Name
	// Plan is as it stands after any write. It is nil if the pass did not get that far.
	Plan *plan.Plan
	// Records are to be stored, unless they are nil.
	Records journal.Records
	// History has the entries of Records that the object's status has yet to show.
	History []history.Entry
	// Ended is the write whose operation the pass saw finish, and Sent the write that it made.
	Ended *Ended
	Sent  *Sent
	// Gone lets a deleted object go.
	Gone bool
	// Disposal says what became of the resource of an object that is Gone, if there was a resource.
	Disposal plan.Disposal
	// Adopted is set if this pass took on a resource that the object did not create, and may write to.
	Adopted bool
	// InheritedFrom names the deleted object whose records this pass took over.
	InheritedFrom string
	// Search is for the object's next pass.
	Search journal.Search
	// Err is what cut the pass short. A plan.Finding says how to take it.
	Err error
}

// A pass is the state of one call of Pass.
type pass struct {
	*Engine
	// in is the input of the plan. Each step of the pass fills in more of it.
	in plan.Input
	// ownOperation is the running operation of the journal's write, or nil.
	ownOperation *gke.Operation

	// records are those that the pass began with.
	records journal.Records
	// recordsAreCopied is set if the records were written for another object.
	recordsAreCopied bool
	// history takes the entries that go into the records.
	history history.Outbox
	// was is what the object was doing when the pass began.
	was activity
	// claim is the object's claim after this pass.
	claim string
	// unlockCluster is nil unless the pass has its cluster's lock.
	unlockCluster func()

	out Outcome
}

// errNotOurs lets a deleted object go, and leaves GKE alone.
var errNotOurs = errors.New("the object has no resource of its own")

// Pass makes one pass. It never waits for an operation.
func (e *Engine) Pass(ctx context.Context, o object.Object) Outcome {
	p := &pass{Engine: e, in: plan.Input{Object: o}, out: Outcome{Search: o.Search}}
	defer p.unlock()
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
	if err := p.locate(ctx); err != nil { // which resource, and whether another object came first
		return err
	}
	if err := p.considerDeletion(ctx); err != nil { // whether a deleted object's resource stays
		return err
	}
	if err := p.follow(ctx); err != nil { // what became of the last write
		return err
	}
	if err := p.observeAndPlan(ctx); err != nil { // again on a fresh read, if the plan would act
		return err
	}
	if err := p.takeClaim(ctx); err != nil { // the claim, now that a read has shown access
		return err
	}
	if err := p.inherit(ctx); err != nil { // the records of a deleted object that had the claim
		return err
	}
	p.record(ctx)
	if p.out.Plan.Next.Step() == nil {
		return nil
	}
	return p.send(ctx) // save first, then the one write
}
