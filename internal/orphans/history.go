package orphans

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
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
	if err := s.appendToHistory(context.WithoutCancel(ctx), entry); err != nil {
		s.Logger.Info("Cannot write the sweep's history", "error", err, "pool", entry.Pool, "outcome", string(outcome))
	}
}

func (s *sweeper) appendToHistory(ctx context.Context, entry history.Entry) error {
	api := s.configMaps.api
	cm, err := api.Get(ctx, history.SweepConfigMap, metav1.GetOptions{})
	var entries []history.Entry
	switch {
	case kerrors.IsNotFound(err):
		cm = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: history.SweepConfigMap}}
	case err != nil:
		return err
	default:
		if entries, err = history.OfSweep(cm.Data); err != nil {
			return fmt.Errorf("cannot read ConfigMap %s: %w", history.SweepConfigMap, err)
		}
	}
	if isAnotherTry(entries, entry) {
		return nil
	}

	entries = history.Append(entries, entry, s.clock.Now())
	s.Logger.Info(history.LogMessage, history.LogValues(history.SweepObject, entries[len(entries)-1])...)
	cm.Data = history.SweepData(entries)
	if cm.UID == "" {
		_, err = api.Create(ctx, cm, metav1.CreateOptions{})
	} else {
		_, err = api.Update(ctx, cm, metav1.UpdateOptions{})
	}
	return err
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
