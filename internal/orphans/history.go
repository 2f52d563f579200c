package orphans

import (
	"context"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/history/books"
)

// noteDeletion enters a step of a pool's deletion in the sweep's history, and logs it. A deletion is entered
// as Requested before it is sent, so that no crash can hide it. detail may be "".
func (s *sweeper) noteDeletion(ctx context.Context, e *stored, outcome shared.HistoryOutcome, detail string) {
	entry := history.Entry{
		Action: shared.ActionDelete, Outcome: outcome, Pool: e.pool.String(), Message: fmt.Sprintf("its owner, %s, is gone", e.owner),
	}
	if detail != "" {
		entry.Message = detail
	}
	err := books.Update(context.WithoutCancel(ctx), s.configMaps.api, s.Logger, history.Sweep, func(book history.Book) history.Book {
		if !isAnotherTry(book.Entries, entry) {
			book.Entries = history.Append(book.Entries, entry, s.clock.Now())
		}
		return book
	})
	if err != nil {
		s.Logger.Info("Cannot write the sweep's history", "error", err, "pool", entry.Pool, "outcome", string(outcome))
	}
}

// isAnotherTry reports whether an entry adds nothing to the last one of its pool. A deletion that GKE
// keeps refusing must not push the others out of the history.
func isAnotherTry(entries []history.Entry, next history.Entry) bool {
	for _, last := range slices.Backward(entries) {
		if last.Pool == next.Pool {
			return history.SayTheSame(last, next) || (last.Outcome == shared.OutcomeRefused && next.Outcome == shared.OutcomeRequested)
		}
	}
	return false
}
