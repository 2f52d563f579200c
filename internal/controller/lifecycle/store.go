package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

var errBehind = errors.New("the cache does not show our last write yet")

// A store is the client that the managed reconciler uses. It turns the
// reconciler's whole-object updates into minimal patches, which leave the spec
// as its author wrote it and the observed status in place, and it skips the
// writes that would change nothing.
type store struct {
	client.Client
	r *reconciler
}

// Get starts a pass when it is asked for the managed resource.
func (s *store) Get(ctx context.Context, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
	mg, ours := o.(shared.Managed)
	if !ours {
		return s.Client.Get(ctx, key, o, opts...)
	}
	stored := clone(mg) // It is still empty.
	if err := s.Client.Get(ctx, key, stored, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	m := s.r.memo(key)
	if older(stored.GetResourceVersion(), m.version) && m.waits < maxWaitsForCache {
		m.waits++
		m.pass.behind = true
		return errBehind
	}
	m.version, m.waits = "", 0
	stored.GetObjectKind().SetGroupVersionKind(s.r.gvk) // The cache sets it only on its own copies.
	// One copy is enough: the reconciler gets it, and the cache's serves as Stored.
	reflect.ValueOf(mg).Elem().Set(reflect.ValueOf(clone(stored)).Elem())
	s.r.begin(m.pass, mg, stored)
	return nil
}

// maxWaitsForCache bounds how often a pass is put off, each time for twice as long,
// as a restored etcd can run backwards. A write that rests on an old copy is refused anyway.
const maxWaitsForCache = 8

func older(version, than string) bool {
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return errA == nil && errB == nil && a < b
}

// Update saves what the pass changed in the managed resource.
func (s *store) Update(ctx context.Context, o client.Object, opts ...client.UpdateOption) error {
	if _, ours := o.(shared.Managed); !ours {
		return s.Client.Update(ctx, o, opts...)
	}
	p := s.r.passOf(o)
	p.err = s.r.save(ctx, p, true)
	return p.err
}

// insist saves the pass's annotations even if the object was edited meanwhile.
func (s *store) insist(ctx context.Context, o client.Object) error {
	return s.r.insist(ctx, s.r.passOf(o))
}

func (r *reconciler) insist(ctx context.Context, p *Pass) error {
	if err := r.save(ctx, p, true); !kerrors.IsConflict(err) {
		return err
	}
	return r.save(ctx, p, false)
}

// save patches metadata and spec. Unless it is guarded, the pass keeps its old
// resourceVersion, since it has not seen whatever else changed.
func (r *reconciler) save(ctx context.Context, p *Pass, guarded bool) error {
	wanted, _ := p.Object.Parameters()
	stored, _ := p.Stored.Parameters()
	if maps.Equal(p.Object.GetAnnotations(), p.Stored.GetAnnotations()) &&
		slices.Equal(p.Object.GetFinalizers(), p.Stored.GetFinalizers()) && reflect.DeepEqual(wanted, stored) {
		return nil
	}
	text, err := client.MergeFrom(p.Stored).Data(p.Object)
	var patch fields.Doc
	if err == nil {
		err = json.Unmarshal(text, &patch)
	}
	if err != nil {
		return fmt.Errorf("cannot work out what to save: %w", err)
	}
	delete(patch, "status")
	// The UID keeps even an unguarded patch off a namesake.
	patch.Set("metadata.uid", p.Object.GetUID())
	patch.Delete("metadata.resourceVersion")
	if guarded {
		patch.Set("metadata.resourceVersion", p.Object.GetResourceVersion())
	}
	if text, err = json.Marshal(patch); err != nil {
		return fmt.Errorf("cannot work out what to save: %w", err)
	}
	saved := clone(p.Object)
	if err := r.client.Patch(ctx, saved, client.RawPatch(types.MergePatchType, text)); err != nil {
		return err
	}
	r.memo(client.ObjectKeyFromObject(saved)).version = saved.GetResourceVersion()
	if !guarded {
		p.Stored.SetAnnotations(maps.Clone(p.Object.GetAnnotations()))
		return nil
	}
	p.Object.SetResourceVersion(saved.GetResourceVersion())
	p.Object.SetGeneration(saved.GetGeneration())
	saved.SetManagedFields(nil)
	saved.GetObjectKind().SetGroupVersionKind(p.Object.GetObjectKind().GroupVersionKind())
	p.Stored = saved
	return nil
}

// Status returns the writer that ends a pass.
func (s *store) Status() client.SubResourceWriter { return statusWriter{s.Client.Status(), s.r} }

type statusWriter struct {
	client.SubResourceWriter
	r *reconciler
}

// Update completes the status and writes it if it changed, so that a quiet
// object costs no write and no event.
func (w statusWriter) Update(ctx context.Context, o client.Object, opts ...client.SubResourceUpdateOption) error {
	m := w.r.memo(client.ObjectKeyFromObject(o))
	p := m.pass
	if gke.KindOf(p.err) == gke.Pending || (p.unchanged && !p.failedElsewhere()) {
		return nil
	}
	m.calm = glance{}
	events, err := w.r.report(p)
	if err != nil {
		return err
	}
	before, errBefore := json.Marshal(p.Stored.StatusValue())
	after, errAfter := json.Marshal(p.Object.StatusValue())
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	if bytes.Equal(before, after) {
		if p.calm() {
			m.calm = p.glance()
		}
		return nil
	}
	if err := w.SubResourceWriter.Update(ctx, o, opts...); err != nil {
		p.err = err
		return client.IgnoreNotFound(err)
	}
	m.version = o.GetResourceVersion()
	p.Stored = p.Object
	for _, e := range events {
		w.r.events.Event(o, e)
	}
	return nil
}
