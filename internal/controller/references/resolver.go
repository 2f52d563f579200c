// Package references fills fields from the objects that their Ref or Selector
// names, following the rows of a field table.
package references

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

// A waitingError says that a target does not exist yet or has no value yet.
type waitingError string

func (e waitingError) Error() string { return string(e) }

// IsWaiting reports whether an error means only that a referenced object does
// not exist yet or has no value yet. Its message says what is awaited.
func IsWaiting(err error) bool {
	_, ok := errors.AsType[waitingError](err)
	return ok
}

// An unreadableError says that a kind is not installed or may not be read.
type unreadableError string

func (e unreadableError) Error() string { return string(e) }

// A Resolver is the runtime's ReferenceResolver.
type Resolver struct {
	cached   client.Client
	uncached client.Reader
	rows     []row
}

// NewResolver returns a resolver for the objects of one table, in either scope.
// Kinds in the client's scheme are read from the cache, and others directly.
func NewResolver(cached client.Client, uncached client.Reader, table *fields.Table) *Resolver {
	r := &Resolver{cached: cached, uncached: uncached}
	for f := range table.Rows() {
		if f.Ref != nil {
			r.rows = append(r.rows, newRow(f))
		}
	}
	return r
}

// ResolveReferences fills what it can, and reports the first thing that it cannot.
func (r *Resolver) ResolveReferences(ctx context.Context, mg resource.Managed) error {
	m, ok := mg.(shared.Managed)
	if !ok {
		return fmt.Errorf("cannot resolve the references of a %T", mg)
	}
	if meta.WasDeleted(mg) {
		return nil
	}
	forProvider, initProvider := m.Parameters()
	patch := fields.Doc{}
	var first error
	for _, side := range []struct {
		path       string
		parameters any
	}{{"spec.forProvider.", forProvider}, {"spec.initProvider.", initProvider}} {
		for _, row := range r.rows {
			s := row.read(side.parameters)
			if !s.needsResolving() {
				continue
			}
			err := r.resolve(ctx, mg, link{row.Ref, side.path + row.Path, s}, patch)
			// What needs a person is shown ahead of what needs only time.
			if err != nil && (first == nil || (IsWaiting(first) && !IsWaiting(err))) {
				first = err
			}
		}
	}
	if err := r.save(ctx, mg, patch); err != nil {
		return err
	}
	return first
}

// ResolvesAgain reports whether any reference would be resolved on the next pass too.
func (r *Resolver) ResolvesAgain(mg shared.Managed) bool {
	forProvider, initProvider := mg.Parameters()
	return slices.ContainsFunc(r.rows, func(row row) bool {
		return row.read(forProvider).needsResolving() || row.read(initProvider).needsResolving()
	})
}

// selects reports whether the Selector, rather than the Ref, picks the target.
func (s slot) selects() bool {
	return s.selector != nil && (s.ref == nil || s.selector.Policy.IsResolvePolicyAlways())
}

func (s slot) policy() *xpv2.Policy {
	if s.selects() {
		return s.selector.Policy
	}
	return s.ref.Policy
}

func (s slot) needsResolving() bool {
	switch {
	case s.ref == nil && s.selector == nil:
		return false
	case s.value == "":
		return true
	case s.selector != nil:
		return s.selector.Policy.IsResolvePolicyAlways()
	}
	return s.ref.Policy.IsResolvePolicyAlways()
}

// A link is a slot with its place in the object and the kind that it points at.
type link struct {
	to   *fields.Reference
	path string
	slot
}

func (l link) String() string {
	if l.selects() {
		return l.path + "Selector"
	}
	return l.path + "Ref"
}

// resolve adds what has changed about one slot to the patch. It never clears a
// value, since an empty field would be taken for a removed one.
func (r *Resolver) resolve(ctx context.Context, mg resource.Managed, l link, patch fields.Doc) error {
	target, value, err := r.follow(ctx, mg, l)
	_, unreadable := errors.AsType[unreadableError](err)
	switch {
	case IsWaiting(err) && l.policy().IsResolutionPolicyOptional(), unreadable && l.value != "":
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", l, err)
	}
	if value != l.value {
		patch.Set(l.path, value)
	}
	if l.selects() && (l.ref == nil || l.ref.Name != target.Name || l.ref.Namespace != target.Namespace) {
		patch.Set(l.path+"Ref", xpv2.NamespacedReference{Name: target.Name, Namespace: target.Namespace})
	}
	return nil
}

func (r *Resolver) save(ctx context.Context, mg resource.Managed, patch fields.Doc) error {
	if len(patch) == 0 {
		return nil
	}
	// Without this, a value could land beside a Ref that was edited meanwhile.
	patch.Set("metadata.resourceVersion", mg.GetResourceVersion())
	body, err := json.Marshal(patch)
	if err == nil {
		err = r.cached.Patch(ctx, mg, client.RawPatch(types.MergePatchType, body))
	}
	if err != nil {
		return fmt.Errorf("cannot save resolved references: %w", err)
	}
	return nil
}
