package rollouts

import (
	"context"
	"reflect"
	"sync"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A memberWatch keeps a rollout.Member for every cached NodePool and Cluster, so that
// a round need not convert them all again. It is stopped until the first refresh.
type memberWatch struct {
	indexes indexesByKind
	// onChange is called when an object changes, unless the watch is stopped.
	onChange func()
	// byUID is nil if the next refresh must load every object. Only the controller's
	// loop uses it, so it needs no lock.
	byUID map[string]*rollout.Member

	mu sync.Mutex
	// dirty holds the objects that have changed since the last refresh. It is nil while
	// the watch is stopped.
	dirty map[v1alpha1.Holder]bool
}

// A memberUpdate says what a refresh has found. Resizes are reported apart from all
// other changes, because autoscalers resize pools all day.
type memberUpdate struct {
	// changed is set if an object is new, is gone, or differs in more than its size.
	changed bool
	// resized is set if an object differs in its size alone.
	resized bool
}

func newMemberWatch(indexes indexesByKind, onChange func()) *memberWatch {
	w := &memberWatch{indexes: indexes, onChange: onChange}
	for _, index := range indexes {
		index.OnChange(func(mg shared.Managed, _ bool) { w.markDirty(mg) })
	}
	return w
}

func (w *memberWatch) markDirty(mg shared.Managed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dirty == nil {
		return
	}
	w.dirty[holderOf(mg)] = true
	w.onChange()
}

// takeDirty returns the objects that have changed since the last call. It also starts a stopped watch.
func (w *memberWatch) takeDirty() map[v1alpha1.Holder]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	dirty := w.dirty
	w.dirty = map[v1alpha1.Holder]bool{}
	return dirty
}

// stop forgets every object, and ignores changes until the next refresh.
func (w *memberWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byUID = nil
	w.dirty = nil
}

// refresh brings byUID up to date with the cache.
func (w *memberWatch) refresh(ctx context.Context) (memberUpdate, error) {
	// The watch starts before the objects are loaded, so that a change during the load is not lost.
	dirty := w.takeDirty()
	if w.byUID == nil {
		return memberUpdate{changed: true}, w.loadAll(ctx)
	}

	var update memberUpdate
	for holder := range dirty {
		before := w.byUID[holder.UID]
		if err := w.load(ctx, holder); err != nil {
			// The rest of the dirty objects are dropped here, so the next refresh must load everything.
			w.byUID = nil
			return memberUpdate{}, err
		}
		after := w.byUID[holder.UID]

		switch {
		case reflect.DeepEqual(before, after):
			// The object changed in nothing that a policy looks at.
		case before != nil && after != nil && reflect.DeepEqual(before.WithSizeOf(after), after):
			update.resized = true
		default:
			update.changed = true
		}
	}
	return update, nil
}

// load reads one object from the cache, and forgets the object if it is gone.
func (w *memberWatch) load(ctx context.Context, holder v1alpha1.Holder) error {
	mg, err := w.indexes[holder.Kind].Get(ctx, refOf(holder))
	if err != nil {
		return err
	}
	if mg == nil {
		delete(w.byUID, holder.UID)
		return nil
	}
	w.byUID[holder.UID] = memberOf(mg)
	return nil
}

// loadAll reads every object from the cache. It skips a scope whose CRD is not served yet.
// The first reconcile of an object in that scope starts its watch, which marks its objects dirty.
func (w *memberWatch) loadAll(ctx context.Context) error {
	byUID := map[string]*rollout.Member{}
	add := func(mg shared.Managed) { byUID[string(mg.GetUID())] = memberOf(mg) }
	for _, index := range w.indexes {
		if err := index.Each(ctx, add); err != nil {
			return err
		}
	}
	w.byUID = byUID
	return nil
}
