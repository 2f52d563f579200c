package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// A deleted object goes through this file in this order:
//
//  1. Connect calls tryToGoWithoutGKE, which ends the pass if the resource stays whatever GKE says.
//  2. Otherwise Pass runs the engine, with the facts from deletion. The engine calls Heir, and its
//     plan decides the disposal: destroy the resource, hand it over, or leave it.
//  3. Once p.outcome says that the object may go, crossplane-runtime calls Release, and then removes the finalizer.
//
// An object with no Delete policy gets only step 3 from crossplane-runtime, so Release runs the
// first two itself. The outcome has no disposal if the object had no resource left.
// An object "owes cleanup" if it has turned a pool's autoscaler off, or has marked Nodes for a drain.

// errNotYet makes crossplane-runtime keep the finalizer of a deleted object that has no Delete policy.
// The object must wait until its heir has the records, or its pool has its autoscaler and Nodes back. The
// error is never shown: the plan's findings say what the object waits for.
var errNotYet = errors.New("the object may not go yet")

// deletion returns what the engine must know of a deleted object's circumstances.
func (p *pass) deletion(ctx context.Context) object.Deletion {
	// The deletionTimestamp has whole seconds only, and is by another machine's clock.
	if p.memo.deletion.uid != p.object.GetUID() {
		p.memo.deletion = deletionSeen{uid: p.object.GetUID(), at: p.Clock.Now()}
	}
	d := object.Deletion{Seen: p.memo.deletion.at}

	var err error
	if d.CRD, err = p.crd.read(ctx, p.oldestUsefulCRDRead(d.Seen)); err != nil {
		// Ports and request IDs are taken out, or each pass would write a new status.
		d.CRDProblem = gke.StableText(err.Error())
	}
	return d
}

// oldestUsefulCRDRead returns the time after which the CRD must have been read, for that read to
// show that an object was not deleted by an uninstall.
//
// The read must be later than the deletion, and at most a poll old. Also, Flux or Argo CD may delete
// the object and then the Provider in one sync. The plan makes a deletion wait for that, and once the wait is over
// the read must be later than the wait.
func (p *pass) oldestUsefulCRDRead(deletionSeen time.Time) time.Time {
	now := p.Clock.Now()
	bounds := []time.Time{deletionSeen, now.Add(-p.PollInterval)}
	if endOfWait := deletionSeen.Add(plan.SyncWait(p.PollInterval)); !now.Before(endOfWait) {
		bounds = append(bounds, endOfWait)
	}
	return slices.MaxFunc(bounds, time.Time.Compare)
}

// Heir is for the pass of a deleted object. It finds the object that takes the resource over, and wakes it.
func (p *pass) Heir(ctx context.Context, target gke.Name) (object.Heir, error) {
	names := append(objectindex.PinnedNames(p.object.Stored), target)
	heir, err := p.claims.Heir(ctx, p.object.Managed, names, p.defaultProject)
	if heir == nil {
		return object.Heir{}, err
	}
	if p.memo.deletion.heir != heir.Ref {
		// The heir has been told that the resource is already managed, and may be a poll away from its next try.
		p.Queues.wake(p.kind.GVK.Kind, heir.Ref)
	}
	p.memo.deletion.heir, p.heir = heir.Ref, heir.Name
	return object.Heir{Name: heir.Name, HasTakenOver: heir.HasTakenOver}, nil
}

func (p *pass) defaultProject(ctx context.Context, mg shared.Managed) string {
	c, err := p.Connector.Open(ctx, connection.RefOf(mg))
	if err != nil {
		return ""
	}
	return c.Project
}

// Bequest is for the pass of an heir. It returns the records of the deleted object that had the claim on the resource.
func (p *pass) Bequest(ctx context.Context, names ...gke.Name) (*engine.Bequest, error) {
	former, name, err := p.claims.FormerOwner(ctx, names...)
	if former == nil {
		return nil, err
	}
	records, _ := objectindex.Records(former) // They are its own, or it would have no claim.
	return &engine.Bequest{From: name, Records: records, Status: shared.PoolStatusOf(former)}, nil
}

// tryToGoWithoutGKE ends the pass of a deleted object that may go with no word to GKE, and reports
// whether it did. After an uninstall or a move to another namespace, its credentials are often gone before it is.
func (p *pass) tryToGoWithoutGKE(ctx context.Context) bool {
	pinned := objectindex.PinnedNames(p.object.Stored)
	d := p.deletion(ctx)
	if len(pinned) > 0 {
		d.Heir, _ = p.Heir(ctx, pinned[0]) // An error counts as no heir, which allows no handover.
	}
	// CRDGoes means that the CRD is being deleted, as by an uninstall.
	switch {
	case d.Heir.HasTakenOver && !objectindex.Journal(p.object.Stored).DeletionBegun():
		p.outcome = engine.Outcome{Gone: true, Disposal: plan.HandOver}
	case d.CRD == object.CRDGoes && len(pinned) == 0:
		p.outcome = engine.Outcome{Gone: true}
	case d.CRD == object.CRDGoes:
		p.outcome = engine.Outcome{Gone: true, Disposal: plan.LeaveOnUninstall}
	}
	return p.outcome.Gone
}

// Release comes just before the object goes. It updates the ledger, and reports a resource that stays.
func (p *pass) Release(ctx context.Context) error {
	if !p.policy.Delete {
		if err := p.runEngineDespiteOrphaning(ctx); err != nil {
			return err
		}
	}
	disposal := p.outcome.Disposal
	if disposal == "" && !p.policy.Delete {
		disposal = plan.LeaveByPolicy
	}
	pools, unfinished := p.unfinishedReplacement(disposal)
	if err := p.closeLedger(ctx, disposal, pools, unfinished); err != nil {
		return err
	}

	p.logLastEntries(disposal)
	if e, hasEvent := status.Departure(disposal, p.heir); hasEvent {
		p.emit(e)
	}
	if roll := plan.UnfinishedRoll(objectindex.Journal(p.object.Stored)); roll != "" && disposal.Leaves() {
		p.leftBehind(roll)
	}
	if unfinished != "" {
		p.leftBehind(unfinished)
	}
	return nil
}

// unfinishedReplacement returns the pools that the object leaves running with no object, and says
// what of their replacement is unfinished. That is "" if nothing is, or if an heir carries on.
func (p *pass) unfinishedReplacement(disposal plan.Disposal) (pools []gke.PoolName, what string) {
	if !disposal.Leaves() {
		return nil, ""
	}
	pools, what = objectindex.Unfinished(p.object.Stored)
	if p.outcome.Plan != nil {
		// The plan rests on a read of GKE, and so is newer than the stored status.
		what = p.outcome.Plan.Find(plan.LeftBehind).Message
	}
	return pools, what
}

// closeLedger updates the ledger's entries of a NodePool that is going. A Cluster has none.
func (p *pass) closeLedger(ctx context.Context, disposal plan.Disposal, pools []gke.PoolName, unfinished string) error {
	nodePool := p.nodePool()
	poolStays := disposal == plan.HandOver || disposal.Leaves()
	switch {
	case nodePool == nil:
		return nil
	case unfinished != "":
		// The entries stay, and say what a person must finish.
		return p.Ledger.Leave(ctx, nodePool, pools, unfinished)
	case poolStays && disposal != plan.LeaveByPolicy:
		// Nobody chose to orphan the pool, so its entry stays, and the sweep goes on watching over it.
		return p.Ledger.Keep(ctx, nodePool, disposal)
	}
	// The pool has been deleted, or orphaned on purpose. Its entries go.
	return p.Ledger.Release(ctx, nodePool)
}

func (p *pass) leftBehind(what string) {
	p.emit(status.Event{Warning: true, Reason: string(plan.LeftBehind), Message: "The object is gone, but " + what})
}

// runEngineDespiteOrphaning runs the engine on a deleted object that may update its resource, but not
// delete it. crossplane-runtime would let such an object go at once, although it may have an heir,
// or owe cleanup.
func (p *pass) runEngineDespiteOrphaning(ctx context.Context) error {
	if !p.policy.Update || !meta.FinalizerExists(p.object, managed.FinalizerName) {
		return nil
	}
	if err := p.Connect(ctx); err != nil {
		// Orphaning must work without credentials, and handing the records over needs none.
		if !objectindex.Journal(p.object.Stored).OwesCleanup() {
			return p.awaitHeir(ctx)
		}
		_, unfinished := objectindex.Unfinished(p.object.Stored)
		return errors.Join(errors.New(unfinished+"; to leave it so, set spec.managementPolicies to [Observe]"), err)
	}
	if !p.Pass(ctx).Gone {
		return errNotYet
	}
	return nil
}

// awaitHeir keeps an object that has no credentials for as long as an heir may want its records.
// Without them, the heir would send a halted roll again, or be held as a stranger.
func (p *pass) awaitHeir(ctx context.Context) error {
	pinned := objectindex.PinnedNames(p.object.Stored)
	if len(pinned) == 0 {
		// The object has no records.
		return nil
	}
	o, err := p.convert(p.object.Stored)
	if err != nil {
		return err
	}
	o.Deletion = p.deletion(ctx)
	if o.Deletion.Heir, err = p.Heir(ctx, pinned[0]); err != nil {
		return fmt.Errorf("cannot look for another object that names the resource: %w", err)
	}

	wait := plan.WaitForHeir(plan.Input{Object: o, Journal: objectindex.Journal(p.object.Stored), Now: p.Clock.Now(), Retry: p.engine.Retry})
	if wait.Reason == "" {
		return nil
	}
	p.outcome.Err = wait
	return errNotYet
}
