package rollouts

import (
	"context"
	"slices"

	kmeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/history/books"
	"github.com/providergke/provider-gke/internal/rollout"
)

// keepHistoryOfStops enters each stop's start and end until ctx ends. It runs beside the loop, so that no stop waits for it.
func (r *Rollouts) keepHistoryOfStops(ctx context.Context) {
	// entered is nil until the book has been read, since a stop may have been lifted while the provider was down.
	var entered []types.UID
	for {
		if inForce := r.stopsInForce(); inForce != nil && (entered == nil || !slices.Equal(inForce, entered)) {
			if err := r.enterStops(ctx); err == nil {
				entered = inForce
			} else if ctx.Err() == nil {
				r.log.Info("Cannot write the history of stops", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.wakeStops:
		case <-r.clock.After(r.pollInterval):
		}
	}
}

// stopsInForce returns nil while the policies are not known.
func (r *Rollouts) stopsInForce() []types.UID {
	policies, whyUnknown := r.policies.current()
	if whyUnknown != "" {
		return nil
	}
	inForce := []types.UID{}
	for _, p := range policies {
		if p.CancelsRolls() {
			inForce = append(inForce, p.UID)
		}
	}
	return inForce
}

func (r *Rollouts) enterStops(ctx context.Context) error {
	// The watch keeps no field managers, which name a stop's author.
	policies, err := r.store.Policies(ctx)
	if err != nil && !kmeta.IsNoMatchError(err) {
		return err
	}
	return books.Update(ctx, r.configMaps, r.log, history.Stops, func(book history.Book) history.Book {
		return rollout.EnterStops(book, policies, r.clock.Now())
	})
}
