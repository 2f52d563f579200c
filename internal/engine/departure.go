package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// errStays lets a deleted object go and leaves its resource running. Outcome.Disposal says why.
var errStays = errors.New("the resource stays")

// considerDeletion finds out what else is happening around a deleted object. If the resource
// is to stay, the pass ends before GKE is asked anything, so that no outage keeps the object.
func (p *pass) considerDeletion(ctx context.Context) error {
	if !p.in.Deleting {
		return nil
	}
	heir, err := p.Host.Heir(ctx, p.out.Target)
	if err != nil {
		return fmt.Errorf("cannot look for another object that names the resource: %w", err)
	}
	p.in.Deletion.Heir = heir
	if p.in.IsPool() {
		cluster := p.out.Target.InCluster()
		cluster.Project = cmp.Or(p.in.Memory.ProjectID, cluster.Project)
		if p.in.ClusterObject, err = p.Host.ClusterObject(ctx, cluster); err != nil {
			return fmt.Errorf("cannot look for the pool's Cluster: %w", err)
		}
	}

	p.in.Now = p.Clock.Now()
	disposal := p.in.Disposal(p.in.IsProtected())
	if disposal == plan.HandOver || (disposal.Leaves() && !p.in.Journal.OwesCleanup()) {
		p.out.Disposal = disposal
		return errStays
	}
	return nil
}

// A Bequest is what a deleted object leaves to another that names the same resource.
type Bequest struct {
	// From names the deleted object.
	From    string
	Records journal.Records
	Status  shared.PoolStatus
}

// inherit gives the object the records of a deleted one whose resource it has just claimed,
// and plans again with those. Without them a renamed object would send a halted roll again,
// and not know which fields to clear.
func (p *pass) inherit(ctx context.Context) error {
	isNewClaim := p.claim != "" && p.claim != p.records[shared.AnnotationClaim]
	if !isNewClaim || p.in.Deleting {
		return nil
	}
	bequest, err := p.Host.Bequest(ctx, p.names()...)
	if err != nil || bequest == nil {
		return err
	}

	inherited := journal.Records{p.in.PinKey(): p.out.Target.String()}
	for _, key := range []string{shared.AnnotationOrigin, shared.AnnotationManagedFields, shared.AnnotationJournal, shared.AnnotationMemory} {
		inherited[key] = bequest.Records[key]
	}
	// A record that cannot be read is passed on as it is, for recall to judge.
	if j, err := journal.Parse(inherited[shared.AnnotationJournal]); err == nil {
		j = j.KeepCalls(func(call string, _ journal.CallHistory) bool { return call != journal.CallDelete })
		inherited[shared.AnnotationJournal] = j.AtGeneration(p.in.Generation, p.in.SpecHash(p.Credentials), true).String()
	}
	if m, err := journal.ParseMemory(inherited[shared.AnnotationMemory]); err == nil {
		m.Spared, m.ProtectedPools = false, nil
		inherited[shared.AnnotationMemory] = m.String()
	}

	o := &p.in.Object
	// What this pass has entered so far is dropped, with the records that it rested on.
	outbox := history.Open(p.records[shared.AnnotationHistory], o.Status.History)
	outbox.Inherit(history.Open(bequest.Records[shared.AnnotationHistory], bequest.Status.History))
	outbox.Add(history.Entry{Action: shared.ActionTakeOver, Outcome: shared.OutcomeSucceeded, Revision: o.Revision, Message: "from " + bequest.From}, p.Clock.Now())
	inherited[shared.AnnotationHistory] = outbox.String()
	ownHistory := o.Status.History

	annotations := map[string]string{}
	maps.Copy(annotations, o.Annotations)
	p.records.With(o.UID, inherited).Annotate(annotations)
	o.Annotations, o.Status = annotations, bequest.Status
	o.Status.Records, o.Status.History = nil, ownHistory

	p.ownOperation = nil
	p.out = Outcome{Target: p.out.Target, Search: p.out.Search, InheritedFrom: bequest.From}
	if err := p.recall(); err != nil {
		return err
	}
	if err := p.follow(ctx); err != nil {
		return err
	}
	return p.observeAndPlan(ctx)
}
