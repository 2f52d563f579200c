package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/changelog"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// Save stores the records before the engine sends a write, along with the finalizer that no write
// may go without. It fails if the object has changed since it was read.
func (p *pass) Save(ctx context.Context, records journal.Records, step *gate.Step) error {
	if step.Request.Method == fields.CancelOperation {
		// In a stop of the fleet, the other cancels must not wait while this pass writes its status.
		p.freeWorker()
	}
	if step.Purpose == gate.Create {
		if err := p.saveFinalizer(ctx); err != nil {
			return err
		}
		meta.SetExternalCreatePending(p.object, p.Clock.Now())
	}
	p.annotate(records)
	meta.AddFinalizer(p.object, managed.FinalizerName)
	if err := p.object.Save(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(step.Patches, drain.Patch.TakesOut) {
		return p.announceNodesOut(ctx)
	}
	return nil
}

// announceNodesOut has status count the Nodes that the stored drain is about to take out. It comes
// before they are patched, so that status tells of them even if the provider dies and stays down.
func (p *pass) announceNodesOut(ctx context.Context) error {
	var out int64
	for _, nodes := range objectindex.Journal(p.object.Managed).Drain.Out {
		out += int64(nodes)
	}
	if meta.WasDeleted(p.object) {
		p.object.SetConditions(xpv2.Deleting().WithMessage(fmt.Sprintf("Draining (Nodes tainted or cordoned: %d)", out)))
		return p.object.SaveStatusEarly(ctx)
	}

	stored := p.nodePool().SharedPoolStatus()
	shown := ptr.Deref(stored.Replacement, shared.ReplacementStatus{Step: shared.StepDraining})
	shown.CordonedNodes = out
	stored.Replacement = &shown
	return p.object.SaveStatusEarly(ctx)
}

// saveFinalizer adds the finalizer in a write of its own, before anything else that a creation stores.
// If the API server has just begun to delete the object, it accepts the finalizer and removes the
// object all the same. Only the next write finds that out, and so keeps us from creating a resource with no object.
func (p *pass) saveFinalizer(ctx context.Context) error {
	if meta.FinalizerExists(p.object, managed.FinalizerName) {
		return nil
	}
	meta.AddFinalizer(p.object, managed.FinalizerName)
	return p.object.Save(ctx)
}

// saveOutcome stores the records after the engine has finished.
func (p *pass) saveOutcome(ctx context.Context) error {
	p.annotate(p.outcome.Records)
	sent := p.outcome.Sent
	if sent == nil {
		if err := p.lateInitialize(); err != nil {
			return err
		}
		return p.object.Save(ctx)
	}

	if sent.Purpose == gate.Create && sent.Err == nil {
		meta.SetExternalCreateSucceeded(p.object, p.Clock.Now())
	} else if sent.Purpose == gate.Create {
		meta.SetExternalCreateFailed(p.object, p.Clock.Now())
	}
	// What GKE answered must be kept, whatever has happened to the object since.
	err := p.object.SaveUnguarded(ctx, journal.RecordKeys)
	changelog.Write(ctx, p.Options.Options, p.object.Managed, sent.Step, sent.Err)
	return err
}

// lateInitialize fills project and location into the working copy, if the policies allow that.
func (p *pass) lateInitialize() error {
	missing := p.outcome.LateInitialized()
	if !p.policy.LateInitialize || len(missing) == 0 {
		return nil
	}
	forProvider, _ := p.object.Parameters()
	return object.FromDoc(missing, forProvider)
}

// annotate makes the working copy's annotations hold exactly these records.
func (p *pass) annotate(records journal.Records) {
	meta.RemoveAnnotations(p.object, journal.RecordKeys...)
	meta.AddAnnotations(p.object, maps.Clone(records))
}
