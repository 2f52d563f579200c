// Package orphans finds the pools that we created and whose object is gone.
//
// The Ledger remembers each such pool outside its object, so that the sweep can
// find it when the object vanishes without its finalizer running. That is also
// how people move a pool to another control plane, and nothing tells the two
// apart, so the sweep reports whenever it is in doubt and deletes only on proof.
package orphans

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
)

// A Ledger has an entry for each pool that we created. It leaves alone any
// entry that it cannot read.
type Ledger struct {
	configMaps *configMaps
	objects    *objectindex.Index
	clock      clock.Clock
}

// NewLedger returns a ledger in namespace, whose cache runs with mgr.
func NewLedger(mgr manager.Manager, index *objectindex.Index, clk clock.Clock, namespace string) (*Ledger, error) {
	if namespace == "" {
		return nil, errors.New("the ledger needs a namespace: set --namespace")
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("cannot create the ledger's client: %w", err)
	}
	s, err := newConfigMaps(core, namespace)
	if err == nil {
		err = mgr.Add(s)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot set up the ledger's cache: %w", err)
	}
	return &Ledger{configMaps: s, objects: index, clock: clk}, nil
}

// Record notes that mg is about to create pool, which a fresh read has shown
// not to exist. It must come before the create call: a pool made first would be
// unknown for good if we were killed in between. It returns the value for
// shared.LabelOwner, the same on each retry, or "" if mg does not ask for one.
func (l *Ledger) Record(ctx context.Context, mg shared.Managed, pool gke.PoolName, deletable bool) (stamp string, err error) {
	return l.write(ctx, l.newEntry(mg, pool, deletable))
}

func (l *Ledger) newEntry(mg shared.Managed, pool gke.PoolName, deletable bool) entry {
	e := entry{pool: pool, externalName: object.ExternalName(mg), recordedAt: roundUp(l.clock.Now())}.ownedBy(mg, deletable, false)
	if pin, ok := objectindex.Pin(mg); ok {
		e.externalName = pin.Pool
	}
	return e
}

func (l *Ledger) write(ctx context.Context, e entry) (stamp string, err error) {
	err = retry.OnError(retry.DefaultBackoff, func(err error) bool { return kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) }, func() error {
		stamp, err = l.record(ctx, e)
		return err
	})
	return stamp, err
}

func (l *Ledger) record(ctx context.Context, e entry) (string, error) {
	old, err := l.configMaps.read(ctx, entryName(e.pool))
	if kerrors.IsNotFound(err) {
		old, err = l.configMaps.create(ctx, e)
	}
	if err != nil || old.damage != nil {
		return "", err
	}
	// An earlier attempt may yet land with its nonce. Any other entry is about a
	// pool that is gone, and its nonce must not vouch for the new one.
	if old.owner == e.owner && old.entryUID == old.uid {
		e.nonce = old.nonce
	}
	if e.collect && e.nonce == "" {
		e.nonce = strings.ToLower(rand.Text())
	}
	e.entryUID = old.uid
	if err := l.configMaps.update(ctx, old, e); err != nil || !e.collect {
		return "", err
	}
	return e.nonce, nil
}

// Disown drops mg's entry for one pool, whose creation was refused or which was
// deleted.
func (l *Ledger) Disown(ctx context.Context, mg shared.Managed, pool gke.PoolName) error {
	return l.withFresh(ctx, entryName(pool), func(s *stored) error {
		if s.owner.UID != mg.GetUID() {
			return nil
		}
		return l.configMaps.remove(ctx, s)
	})
}

// Refresh keeps the entries of mg's pools in step with mg. It makes no request
// unless something changed, and never adds an entry.
func (l *Ledger) Refresh(ctx context.Context, mg shared.Managed, deletable, paused bool) error {
	entries, err := l.entriesOf(ctx, mg)
	for _, cached := range entries {
		if e, err := l.revised(ctx, cached.entry, mg, deletable, paused); err == nil && e == cached.entry {
			continue
		}
		err = errors.Join(err, l.withFresh(ctx, cached.name, func(s *stored) error {
			e, err := l.revised(ctx, s.entry, mg, deletable, paused)
			if err == nil {
				err = l.configMaps.update(ctx, s, e)
			}
			return err
		}))
	}
	return err
}

// Release drops the entries of mg's pools, which were deleted or are left on
// purpose. It must come before mg's finalizer goes.
func (l *Ledger) Release(ctx context.Context, mg shared.Managed) error {
	entries, err := l.entriesOf(ctx, mg)
	if err == nil && slices.ContainsFunc(entries, func(s *stored) bool { return !s.isOwner(mg) }) {
		// An object that adopted a pool a moment ago releases it too.
		err = l.Refresh(ctx, mg, false, false)
	}
	if err != nil {
		return err
	}
	for _, s := range l.configMaps.find(string(mg.GetUID())) {
		if !s.isOwner(mg) {
			continue
		}
		if err := l.Disown(ctx, mg, s.pool); err != nil {
			return err
		}
	}
	return nil
}

// Keep leaves the entries of mg's pools in the ledger, and has the sweep never collect those
// pools. It is for an object that goes without anyone having chosen to be rid of its pool.
func (l *Ledger) Keep(ctx context.Context, mg shared.Managed, why plan.Disposal) error {
	entries, err := l.entriesOf(ctx, mg)
	for _, cached := range entries {
		err = errors.Join(err, l.withFresh(ctx, cached.name, func(s *stored) error {
			if !s.isOwner(mg) {
				return nil
			}
			e := s.entry
			e.keep = keptOn[why]
			return l.configMaps.update(ctx, s, e)
		}))
	}
	return err
}

// keptOn gives the reason to keep a pool that an object has left.
var keptOn = map[plan.Disposal]reason{
	plan.HandOver:         adopted,
	plan.LeaveAsStranger:  adopted,
	plan.LeaveOnUninstall: uninstalled,
	plan.LeaveWithCluster: withCluster,
}

// Leave has the sweep report the pools of an object that goes in mid-replacement,
// and never collect them.
func (l *Ledger) Leave(ctx context.Context, mg shared.Managed, pools []gke.PoolName, why string) error {
	for _, pool := range pools {
		e := l.newEntry(mg, pool, false)
		e.keep = reason("its owner went, but " + why)
		if _, err := l.write(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// revised returns e as it should be, given an object that owns or names its pool.
func (l *Ledger) revised(ctx context.Context, e entry, mg shared.Managed, deletable, paused bool) (entry, error) {
	if e.isOwner(mg) {
		return l.unlessStale(ctx, e, e.ownedBy(mg, deletable, paused))
	}
	if e.owner.UID == mg.GetUID() {
		// Whoever re-points an object has chosen to leave its old pool running.
		e.keep = abandoned
		return e, nil
	}
	if e.keep != "" && !claims.MayWrite(mg) {
		return e, nil
	}
	if err := l.objects.Watch(ctx, e.owner.Namespace); err != nil {
		return e, err
	}
	owner, err := l.objects.Get(ctx, e.owner)
	if err != nil || owner != nil && e.isOwner(owner) {
		// An observer or a refused rival has no say while the owner is there.
		return e, err
	}
	// The opt-in was given by the object that created the pool, and ends with it.
	e.keep, e.report = adopted, report{}
	if pin, ok := objectindex.Pin(mg); ok && claims.MayWrite(mg) {
		e.externalName = pin.Pool
		e = e.ownedBy(mg, deletable, paused)
	}
	return e, nil
}

// unlessStale lets an owner that is gone only tighten its policy. A pass that
// began before the owner was set to Orphan and removed would otherwise undo that.
func (l *Ledger) unlessStale(ctx context.Context, old, next entry) (entry, error) {
	if next.consent == old.consent {
		return next, nil
	}
	owner, err := l.objects.Get(ctx, old.owner)
	if owner == nil {
		next.consent = consent{
			deletable: old.deletable && next.deletable, paused: old.paused || next.paused, collect: old.collect && next.collect,
			updatable: old.updatable && next.updatable, waivesPDBs: old.waivesPDBs && next.waivesPDBs,
		}
	}
	return next, err
}

// entriesOf returns the cached entries that mg owns or is pinned to.
func (l *Ledger) entriesOf(ctx context.Context, mg shared.Managed) ([]*stored, error) {
	// The sweep learns of a vanished object only through this watch.
	if err := errors.Join(l.configMaps.ready(ctx), l.objects.Watch(ctx, mg.GetNamespace())); err != nil {
		return nil, err
	}
	entries := l.configMaps.find(string(mg.GetUID()))
	named := slices.DeleteFunc(l.configMaps.find(ownPin(mg)), func(s *stored) bool { return s.owner.UID == mg.GetUID() })
	return append(entries, named...), nil
}

// ownPin is "" for a copy, which has no say in the entries of its original.
func ownPin(mg shared.Managed) string {
	if records, own := objectindex.Records(mg); own {
		return records[shared.AnnotationPool]
	}
	return ""
}

// withFresh acts on an entry as the API server has it, if it is there and readable.
func (l *Ledger) withFresh(ctx context.Context, name string, act func(*stored) error) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		s, err := l.configMaps.read(ctx, name)
		if err != nil || s.damage != nil {
			return err
		}
		return act(s)
	}))
}

// isOwner is false for an owner that has since been pinned to another pool.
func (e entry) isOwner(mg shared.Managed) bool {
	if e.owner.UID != mg.GetUID() {
		return false
	}
	if pin := ownPin(mg); pin == "" || pin == e.lineage().String() {
		return true
	}
	pin, ok := objectindex.Pin(mg)
	return !ok || e.answersTo(pin)
}

func (e entry) ownedBy(mg shared.Managed, deletable, paused bool) entry {
	e.owner, e.config, e.report = objectindex.RefOf(mg), connection.RefOf(mg), report{}
	e.consent = consent{deletable: deletable, paused: paused, collect: strings.EqualFold(strings.TrimSpace(mg.GetAnnotations()[shared.AnnotationCollect]), "true")}
	if !e.collect {
		return e
	}
	// An object that cannot be converted allows no update, and waives nothing.
	if o, err := object.From(mg, object.Options{ManagementPolicies: true}); err == nil {
		e.updatable, e.waivesPDBs = o.Policy.Update, plan.WaivesPDBs(o.Spec)
	}
	return e
}
