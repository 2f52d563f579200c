package lifecycle

import (
	"context"
	"errors"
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

// errNotYet keeps an object that may not delete its resource, until its heir has the
// records or its pool has its autoscaler back. Nobody sees it.
var errNotYet = errors.New("the object may not go yet")

// deletion returns what the engine must know of a deleted object's circumstances.
func (p *pass) deletion(ctx context.Context) object.Deletion {
	now := p.Clock.Now()
	// The deletionTimestamp has whole seconds only, and is by another machine's clock.
	if p.memo.deletion.uid != p.object.GetUID() {
		p.memo.deletion = deletionSeen{uid: p.object.GetUID(), at: now}
	}
	d := object.Deletion{Seen: p.memo.deletion.at}

	// The CRD's state must have been read after the object's deletion, and within the last poll.
	// Once the wait for the rest of the sync is over, it must have been read after that too, since
	// an uninstall that is part of the same sync may begin at any time during the wait.
	needed := []time.Time{d.Seen, now.Add(-p.PollInterval)}
	if waited := d.Seen.Add(plan.SyncWait(p.PollInterval)); !now.Before(waited) {
		needed = append(needed, waited)
	}
	var err error
	if d.CRD, err = p.crd.read(ctx, slices.MaxFunc(needed, time.Time.Compare)); err != nil {
		d.CRDProblem = gke.StableText(err.Error())
	}
	return d
}

// Heir finds the object that takes a deleted one's resource over, and has it look at once.
func (p *pass) Heir(ctx context.Context, target gke.Name) (object.Heir, error) {
	names := append(objectindex.PinnedNames(p.object.Stored), target)
	heir, err := p.claims.Heir(ctx, p.object.Managed, names, p.defaultProject)
	if heir == nil {
		return object.Heir{}, err
	}
	if p.memo.deletion.heir != heir.Ref {
		// It has been refused as a second object, and may be a poll away from its next try.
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

// Bequest returns what a deleted object that has the claim on a resource knows of it.
func (p *pass) Bequest(ctx context.Context, names ...gke.Name) (*engine.Bequest, error) {
	former, name, err := p.claims.FormerOwner(ctx, names...)
	if former == nil {
		return nil, err
	}
	records, _ := objectindex.Records(former)
	return &engine.Bequest{From: name, Records: records, Status: shared.PoolStatusOf(former)}, nil
}

// tryToLeaveWithoutGKE ends the pass of a deleted object that may go with no word to GKE, and reports
// whether it did. After an uninstall or a move to another namespace, its credentials are often gone before it is.
func (p *pass) tryToLeaveWithoutGKE(ctx context.Context) bool {
	pinned := objectindex.PinnedNames(p.object.Stored)
	d := p.deletion(ctx)
	if len(pinned) > 0 {
		d.Heir, _ = p.Heir(ctx, pinned[0]) // Without an answer the object stays.
	}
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

// Release comes just before the object goes. It reports what stays, and updates the ledger.
func (p *pass) Release(ctx context.Context) error {
	if !p.policy.Delete {
		if err := p.passWhileOrphaning(ctx); err != nil {
			return err
		}
	}
	disposal := p.outcome.Disposal
	if disposal == "" && !p.policy.Delete {
		disposal = plan.LeaveByPolicy
	}
	if e, says := status.Departure(disposal, p.heir); says {
		p.emit(e)
	}

	var unfinished string
	var pools []gke.PoolName
	if disposal.Leaves() {
		if roll := plan.UnfinishedRoll(objectindex.Journal(p.object.Stored)); roll != "" {
			p.leftBehind(roll)
		}
		pools, unfinished = objectindex.Unfinished(p.object.Stored)
		if p.outcome.Plan != nil {
			unfinished = p.outcome.Plan.Find(plan.LeftBehind).Message
		}
	}

	switch {
	case p.pool() == nil:
		return nil
	case unfinished != "":
		p.leftBehind(unfinished)
		return p.Ledger.Leave(ctx, p.pool(), pools, unfinished)
	case disposal == plan.HandOver, disposal.Leaves() && disposal != plan.LeaveByPolicy:
		// Nobody chose to be rid of the pool's entry, so the sweep goes on watching over it.
		return p.Ledger.Keep(ctx, p.pool(), disposal)
	}
	return p.Ledger.Release(ctx, p.pool())
}

func (p *pass) leftBehind(what string) {
	p.emit(status.Event{Warning: true, Reason: string(plan.LeftBehind), Message: "The object is gone, but " + what})
}

// passWhileOrphaning gives a pass to a deleted object that may update its resource but not
// delete it. The runtime gives it none, though it may have an heir, or owe its pool a write.
func (p *pass) passWhileOrphaning(ctx context.Context) error {
	if !p.policy.Update || !meta.FinalizerExists(p.object, managed.FinalizerName) {
		return nil
	}
	owesAutoscaler := objectindex.Journal(p.object.Stored).AutoscalerStopped
	if err := p.Connect(ctx); err != nil {
		if !owesAutoscaler {
			return nil
		}
		_, unfinished := objectindex.Unfinished(p.object.Stored)
		return errors.Join(errors.New(unfinished+"; to leave it so, set spec.managementPolicies to [Observe]"), err)
	}
	if !p.Pass(ctx).Gone {
		return errNotYet
	}
	return nil
}
