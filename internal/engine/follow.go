package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Search says when we first looked in vain for the operation of a write.
type Search struct{ write, missed time.Time }

// Ended is a write that is over. One that was cancelled, or of which GKE has no trace,
// neither went well nor has a failure.
type Ended struct {
	*journal.Write
	Succeeded bool
	// Failure says why its operation failed. An edit may have wiped that from the journal.
	Failure string
}

// follow brings the journal up to date with GKE's operations.
func (p *pass) follow(ctx context.Context) error {
	if p.object.ReconcileRequested {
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
		p.in.Journal, p.out.Ended = p.in.Journal.Lose(p.Clock.Now(), p.Retry), &Ended{Write: w}
	case err != nil:
		return fmt.Errorf("cannot follow operation %s: %w", w.Operation, err)
	case op.Done:
		p.out.Ended = &Ended{Write: w, Succeeded: op.Failure == ""}
		if op.Failure != "" && !p.in.Journal.Cancelled(op) {
			p.out.Ended.Failure = op.Cause.Explain(op.Failure)
		}
		p.in.Journal = p.in.Journal.End(op, p.Clock.Now(), p.Retry)
	default:
		p.in.Running = op
	}
	return nil
}

// search looks for the operation of a write whose reply never reached the journal.
func (p *pass) search(ctx context.Context, w *journal.Write) error {
	asked := p.Clock.Now()
	ops, err := p.GKE.Operations(ctx, p.out.Target.InCluster(), gke.Fresh)
	if err != nil && gke.KindOf(err) != gke.NotFound {
		return fmt.Errorf("cannot find out whether GKE took the last request: %w", err)
	}
	switch at := slices.IndexFunc(ops, w.MayBe); {
	case at >= 0:
		p.in.Journal = p.in.Journal.Follow(ops[at].Name, true)
	case !p.out.Search.write.Equal(w.At), asked.Before(p.out.Search.missed):
		// The request may still be on its way, however long ago it began: it may
		// have timed out, or its sender have died, only just now.
		p.out.Search = Search{write: w.At, missed: p.Clock.Now()}
	case asked.Sub(p.out.Search.missed) >= 2*p.Retry.Follow():
		p.in.Journal, p.out.Ended = p.in.Journal.Lose(p.Clock.Now(), p.Retry), &Ended{Write: w}
	}
	return nil
}

// followBlocker watches the operation that made GKE turn us away. That is
// cheaper than asking again, and lets the call go as soon as it can.
func (p *pass) followBlocker(ctx context.Context) {
	_, h := p.in.Journal.First(func(h journal.CallHistory) bool { return h.Blocker != "" })
	if h.Blocker == "" {
		return
	}
	// If it cannot be read, the call's own backoff still applies.
	if op, err := p.GKE.Operation(ctx, p.out.Target.InCluster(), h.Blocker); err == nil {
		if p.in.Journal = p.in.Journal.SeeBlocker(op); !op.Done {
			p.in.Blocker = op
		}
	}
}
