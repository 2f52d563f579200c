package kube

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// showEvery gathers the events of a busy fleet into one report.
const showEvery = 250 * time.Millisecond

// Watch calls show with the listings that Read gave for the query, and again when they may have
// changed, until ctx ends. It outlasts an outage of the API server, and calls lost once for each.
func (f *Flags) Watch(ctx context.Context, q Query, first []*Listing, show func([]*Listing), lost func(error)) error {
	// Reflectors log their errors, which would garble the table.
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	defer cancel()
	watches, err := f.startWatches(ctx, q, first)
	if err != nil {
		return err
	}
	show(first)

	ticker := time.NewTicker(showEvery)
	defer ticker.Stop()
	wasOutOfDate := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}

		var outage error
		changed := false
		for _, w := range watches {
			if err := w.refusal(); err != nil {
				return err
			}
			outage = cmp.Or(outage, w.outage())
			if w.takeChanged() {
				changed = true
			}
		}
		if changed {
			listings, err := currentListings(watches)
			if err != nil {
				return err
			}
			show(listings)
		}
		if outage != nil && !wasOutOfDate {
			lost(outage)
		}
		wasOutOfDate = outage != nil
	}
}

// startWatches follows every kind that the query covers, even a kind that is not installed or not allowed yet.
func (f *Flags) startWatches(ctx context.Context, q Query, first []*Listing) ([]*kindWatch, error) {
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	wanted, err := q.emptyListings()
	if err != nil {
		return nil, err
	}
	if q.Policies {
		wanted = append(wanted, &Listing{kind: policyKind})
	}
	var watches []*kindWatch
	for _, listing := range wanted {
		read := slices.IndexFunc(first, func(l *Listing) bool { return l.kind.GroupVersionKind == listing.kind.GroupVersionKind })
		if read >= 0 {
			listing = first[read]
		}
		w, err := newKindWatch(c, listing)
		if err != nil {
			return nil, err
		}
		go w.reflector.RunWithContext(ctx)
		watches = append(watches, w)
	}
	return watches, nil
}

func currentListings(watches []*kindWatch) ([]*Listing, error) {
	var listings []*Listing
	for _, w := range watches {
		listing, err := w.listing()
		if err != nil {
			return nil, err
		}
		listings = append(listings, listing)
	}
	return listings, nil
}
