package engine

import (
	"context"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
)

// A Host is what a pass asks of wherever the object is kept, along with the other objects.
type Host interface {
	observe.Objects

	// ConflictingOwner names another object that came first to any of the names, or returns "".
	ConflictingOwner(ctx context.Context, names ...gke.Name) (string, error)
	// Claim is ConflictingOwner after a read, which is proof of access. It also returns the claim to store.
	Claim(ctx context.Context, names ...gke.Name) (conflictingOwner, claim string, err error)
	// Heir returns the live object that names a deleted object's resource too, or the zero value.
	Heir(ctx context.Context, target gke.Name) (object.Heir, error)
	// Bequest returns the records of a deleted object that is handing any of the names over, or nil.
	Bequest(ctx context.Context, names ...gke.Name) (*Bequest, error)
	// BeforeCreate enters a pool in the ledger, and returns its owner stamp or "".
	BeforeCreate(ctx context.Context, records journal.Records, pool gke.PoolName) (stamp string, err error)
	// Save stores the records before a step is sent. It must fail if the object has
	// changed since it was read, so that no call rests on a stale copy.
	Save(ctx context.Context, records journal.Records, step *gate.Step) error
	// Author says who last set one of some places in the object, as far as that can be told.
	Author(ctx context.Context, places ...history.Place) history.Author
}

// Alone is the Host of an object that has no other objects around it, no ledger, and no place
// to store its records. Programs that run the engine without Kubernetes embed it.
type Alone struct{}

// Managers finds none.
func (Alone) Managers(context.Context, gke.ClusterName, []string) (map[string][]object.Manager, error) {
	return nil, nil
}

// ClusterObject finds none.
func (Alone) ClusterObject(context.Context, gke.ClusterName) (object.ClusterObject, error) {
	return object.ClusterObject{}, nil
}

// ConflictingOwner finds none.
func (Alone) ConflictingOwner(context.Context, ...gke.Name) (string, error) { return "", nil }

// Claim finds no other owner, and gives no claim.
func (Alone) Claim(context.Context, ...gke.Name) (conflictingOwner, claim string, _ error) {
	return "", "", nil
}

// Heir finds none.
func (Alone) Heir(context.Context, gke.Name) (object.Heir, error) { return object.Heir{}, nil }

// Bequest finds none.
func (Alone) Bequest(context.Context, ...gke.Name) (*Bequest, error) { return nil, nil }

// BeforeCreate gives no stamp.
func (Alone) BeforeCreate(context.Context, journal.Records, gke.PoolName) (string, error) {
	return "", nil
}

// Save stores nothing. The Outcome has the records too.
func (Alone) Save(context.Context, journal.Records, *gate.Step) error { return nil }

// Author knows of none.
func (Alone) Author(context.Context, ...history.Place) history.Author { return history.Author{} }
