package explore

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/claims"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	managed "github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// This file models what the packages lifecycle, claims and objectindex do for the engine.

var crdStates = map[judge.CRD]managed.CRDState{judge.CRDStays: managed.CRDStays, judge.CRDGoes: managed.CRDGoes, judge.CRDUnknown: managed.CRDUnknown}

// reconcile runs the engine, unless the controller lets a deleted object go without it.
func (w *world) reconcile(o *object, retry journal.RetryPolicy) engine.Outcome {
	stored := o.stored()
	stored.AppliedAt = o.born
	if o.deleting {
		if o.deletionSeen.IsZero() {
			o.deletionSeen = time.Now()
		}
		stored.Deletion = managed.Deletion{Seen: o.deletionSeen, CRD: crdStates[w.crd], CRDProblem: "the API server does not answer"}
		if disposal := w.disposalWithoutGKE(o); disposal != "" {
			return engine.Outcome{Gone: true, Disposal: disposal}
		}
	}
	e := engine.Engine{
		GKE: w.client(o.Account), Host: w, Clock: clock.RealClock{}, Retry: retry, SharedAge: sharedAge, Project: judge.Project.Project, Credentials: o.Account,
	}
	if w.pods != nil {
		e.ClusterAPI = w.clusterAPI
	}
	outcome := e.Pass(w.ctx, stored)
	o.search = outcome.Search
	return outcome
}

// disposalWithoutGKE says why a deleted object goes before the engine sees it, or returns "".
func (w *world) disposalWithoutGKE(o *object) plan.Disposal {
	switch pinned := o.pinnedNames(); {
	case !o.MayWrite():
		return plan.LeaveByPolicy
	case o.journal().AutoscalerStopped:
		return ""
	case len(pinned) > 0 && w.findHeir(pinned).HasTakenOver:
		return plan.HandOver
	case w.crd == judge.CRDGoes:
		return plan.LeaveOnUninstall
	}
	return ""
}

// leavesUnfinished reports whether the controller tells of work that an object leaves undone.
func (o *object) leavesUnfinished(last engine.Outcome) bool {
	if last.Plan != nil {
		return last.Plan.Find(plan.LeftBehind).Reason != ""
	}
	return last.Disposal.Leaves() && o.status.PoolName != "" && o.journal().AutoscalerStopped
}

func (o *object) observedID() string { return o.status.AtProvider.Text("id") }

func (o *object) records() (_ journal.Records, own bool) {
	return journal.Own(o.uid, o.annotations, o.status.Status, o.observedID())
}

func (o *object) journal() (j journal.Journal) {
	if records, own := o.records(); own {
		j, _ = journal.Parse(records[shared.AnnotationJournal]) // The controller too takes a damaged one for none.
	}
	return j
}

func (o *object) stored() managed.Object {
	stored := objectOf(o.Manifest)
	stored.UID, stored.Generation, stored.Deleting, stored.Created = o.uid, o.generation, o.deleting, o.created
	stored.Annotations, stored.Status, stored.ObservedID, stored.Search = o.annotations, o.status.PoolStatus, o.observedID(), o.search
	stored.KnownAbsent = o.status.Drift == nil && o.reason(xpv2.TypeReady) != ""
	stored.Stalled = o.reason(status.TypeStalled) != ""
	return stored
}

func (o *object) contender() claims.Contender {
	return claims.Contender{
		UID: o.uid, Name: o.uid, Created: o.born, Config: o.Account, Annotations: o.annotations,
		Status: o.status.Status, ObservedID: o.observedID(), Tried: o.reason(xpv2.TypeSynced) != "", Deleted: o.deletedAt,
	}
}

// pinnedNames are an object's pin, then the real names that a replacement gave its pool.
func (o *object) pinnedNames() []string {
	records, _ := o.records()
	pin := records[shared.AnnotationPool] + records[shared.AnnotationCluster]
	if pin == "" {
		return nil
	}
	names := []string{pin}
	if o.status.Replacement != nil {
		names = append(names, judge.HostCluster.WithPool(o.status.Replacement.Successor).Path())
	}
	if o.status.PoolName != "" {
		names = append(names, judge.HostCluster.WithPool(o.status.PoolName).Path())
	}
	return names
}

// ownPins are the pinned names, unless the object has them from another that it is a copy of.
func (o *object) ownPins() []string {
	if _, own := o.records(); !own {
		return nil
	}
	return o.pinnedNames()
}

// keys are the names under which the claims find an object.
func (w *world) keys(o *object) []string {
	keys := o.ownPins()
	if len(keys) == 0 {
		keys = []string{o.Names().Path()}
	}
	return append(keys, paths(w.reservations[o.uid].Names)...)
}

func paths(names []gke.Name) (all []string) {
	for _, name := range names {
		all = append(all, name.String())
	}
	return all
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

func (w *world) ConflictingOwner(_ context.Context, names ...gke.Name) (string, error) {
	var others []claims.Contender
	for _, o := range w.objects {
		if o != w.acting && o.MayWrite() && overlap(w.keys(o), paths(names)) {
			others = append(others, o.contender())
		}
	}
	if first, found := w.reservations.ConflictingOwner(w.acting.contender(), names[0], others); found && w.acting.MayWrite() {
		return first.Name, nil
	}
	return "", nil
}

func (w *world) Claim(ctx context.Context, names ...gke.Name) (conflictingOwner, claim string, err error) {
	if conflictingOwner, err = w.ConflictingOwner(ctx, names...); conflictingOwner == "" && w.acting.MayWrite() {
		claim = w.reservations.Reserve(w.acting.contender(), names, time.Now())
	}
	return conflictingOwner, claim, err
}

func (w *world) Heir(_ context.Context, target gke.Name) (managed.Heir, error) {
	return w.findHeir(append(w.acting.pinnedNames(), target.String())), nil
}

// findHeir also wakes the heir, once.
func (w *world) findHeir(names []string) managed.Heir {
	var heir *object
	hasTakenOver := false
	for _, o := range w.objects {
		isSeeking := len(o.ownPins()) == 0 || o.observedID() == ""
		isIndexed := overlap(o.ownPins(), names) || (isSeeking && slices.Contains(names, o.Names().Path()))
		if o.deleting || (!o.MayWrite() && !o.Create) || !isIndexed {
			continue
		}
		if overlap(o.pinnedNames(), names) && (o.contender().HasClaim() || !o.MayWrite()) {
			heir, hasTakenOver = o, true
			break
		}
		if heir == nil {
			heir = o
		}
	}
	if heir == nil {
		return managed.Heir{}
	}
	if w.acting.heir != heir {
		w.acting.heir = heir
		heir.wakeNow()
	}
	return managed.Heir{Name: heir.uid, HasTakenOver: hasTakenOver}
}

func (w *world) Bequest(_ context.Context, names ...gke.Name) (*engine.Bequest, error) {
	for _, o := range w.objects {
		if c := o.contender(); o.MayWrite() && c.HandsOver() && c.HasClaim() && overlap(o.ownPins(), paths(names)) {
			records, _ := o.records()
			return &engine.Bequest{From: o.uid, Records: records, Status: o.status.PoolStatus}, nil
		}
	}
	return nil, nil
}

// writers returns the objects that are pinned to a resource, and may change or delete it.
func (w *world) writers(name gke.Name) []*object {
	return slices.DeleteFunc(slices.Clone(w.objects), func(o *object) bool { return !o.MayWrite() || !slices.Contains(o.ownPins(), name.String()) })
}

func (w *world) Managers(_ context.Context, cluster gke.ClusterName, pools []string) (map[string][]managed.Manager, error) {
	managers := map[string][]managed.Manager{}
	for _, pool := range pools {
		for _, o := range w.writers(cluster.Pool(pool)) {
			if o.status.PoolName != "" {
				managers[pool] = append(managers[pool], o.stored().AsManager(o.uid))
			}
		}
	}
	return managers, nil
}

func (w *world) ClusterObject(_ context.Context, cluster gke.ClusterName) (managed.ClusterObject, error) {
	writers := w.writers(cluster)
	if len(writers) == 0 {
		return managed.ClusterObject{}, nil
	}
	// During a rename there are two, and the Cluster that is not deleted counts.
	o := writers[0]
	if live := slices.IndexFunc(writers, func(o *object) bool { return !o.deleting }); live >= 0 {
		o = writers[live]
	}
	hasHeir := slices.ContainsFunc(w.objects, func(heir *object) bool {
		return !heir.deleting && heir.MayInherit() && heir.Names().Path() == cluster.String()
	})
	return o.stored().AsClusterObject(o.uid, o.deleting && hasHeir), nil
}

func (w *world) Save(_ context.Context, records journal.Records, step *gate.Step) error {
	if w.crash == beforeSave {
		return errCrashed
	}
	o := w.acting
	records.Annotate(o.annotations)
	o.finalizer, o.created = true, o.created || step.Purpose == gate.Create
	w.judge.ClaimsCharge()
	if w.crash == afterSave {
		return errCrashed
	}
	return nil
}
