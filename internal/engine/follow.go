package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// Ended is a write that is over. A write that was cancelled, or of which GKE has no trace,
// has neither succeeded nor a failure.
type Ended struct {
	*journal.Write
	Succeeded bool
	// Failure says why its operation failed. An edit may have wiped that from the journal.
	Failure string
}

// follow brings the journal up to date with GKE's operations.
func (p *pass) follow(ctx context.Context) error {
	if p.in.ReconcileRequested {
		p.in.Journal = p.in.Journal.EndBackoffs()
	}
	if w := p.in.Journal.Write; w != nil && w.Operation == "" {
		if err := p.search(ctx, w); err != nil {
			return err
		}
	}
	w := p.in.Journal.Write
	if w == nil {
		p.followBlocker(ctx)
	}
	if w == nil || w.Operation == "" {
		return nil
	}
	op, err := p.GKE.Operation(ctx, p.out.Target.InCluster(), w.Operation)
	switch {
	case gke.KindOf(err) == gke.NotFound, gke.KindOf(err) == gke.Invalid:
		// GKE forgets operations after some days. The resource will tell.
		p.lose(w)
	case err != nil:
		return fmt.Errorf("cannot follow operation %s: %w", w.Operation, err)
	case op.Done:
		// The client shares its answer with other passes.
		op = new(*op)
		op.Failure = manifest.HideSecrets(p.in.Table, p.in.Spec, op.Failure)
		p.out.Ended = &Ended{Write: w, Succeeded: op.Failure == ""}
		switch {
		case op.Failure == "":
			p.noteEnd(p.out.Ended, shared.OutcomeSucceeded)
		case p.in.Journal.Cancelled(op):
			p.noteEnd(p.out.Ended, shared.OutcomeCancelled)
		default:
			p.out.Ended.Failure = op.Cause.Explain(op.Failure)
			p.noteEnd(p.out.Ended, shared.OutcomeFailed)
		}
		p.in.Journal = p.in.Journal.End(op, p.Clock.Now(), p.Retry)
	default:
		p.ownOperation = op
	}
	return nil
}

// lose closes a write of which GKE has no trace.
func (p *pass) lose(w *journal.Write) {
	p.in.Journal = p.in.Journal.Lose(p.Clock.Now(), p.Retry)
	p.out.Ended = &Ended{Write: w}
	p.noteEnd(p.out.Ended, shared.OutcomeUnknown)
}

// search looks for the operation of a write whose reply never reached the journal.
func (p *pass) search(ctx context.Context, w *journal.Write) error {
	asked := p.Clock.Now()
	ops, err := p.GKE.Operations(ctx, p.out.Target.InCluster(), gke.Fresh)
	if err != nil && gke.KindOf(err) != gke.NotFound {
		return fmt.Errorf("cannot find out whether GKE took the last request: %w", err)
	}
	switch at := slices.IndexFunc(ops, w.MayHaveStarted); {
	case at >= 0:
		p.noteStart(ctx, w, ops[at].Name)
		p.in.Journal = p.in.Journal.Follow(ops[at].Name, true)
	case !p.out.Search.WriteAt.Equal(w.At), asked.Before(p.out.Search.FirstMiss):
		// This is the first miss. The request may still be on its way, however long ago it began:
		// it may have timed out only just now, or its sender have died. So a later search must miss too.
		p.out.Search = journal.Search{WriteAt: w.At, FirstMiss: p.Clock.Now()}
	case asked.Sub(p.out.Search.FirstMiss) >= 2*p.Retry.Follow():
		p.lose(w)
	}
	return nil
}

// followBlocker watches the operation that made GKE turn us away. That is
// cheaper than asking again, and lets the call go as soon as it can.
func (p *pass) followBlocker(ctx context.Context) {
	_, h := p.in.Journal.FirstCall(func(h journal.CallHistory) bool { return h.Blocker != "" })
	if h.Blocker == "" {
		return
	}
	op, err := p.GKE.Operation(ctx, p.out.Target.InCluster(), h.Blocker)
	if err != nil {
		// The call's own backoff still applies.
		return
	}
	p.in.Journal = p.in.Journal.SeeBlocker(op)
	if !op.Done {
		p.in.Blocker = op
	}
}
