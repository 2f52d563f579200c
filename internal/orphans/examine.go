package orphans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/capacity"
	"github.com/providergke/provider-gke/internal/changelog"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/plan"
)

const unknownSize = "unknown"

// examine decides about one entry whose owner is not in the cache, and acts.
func (s *sweeper) examine(ctx context.Context, e *stored, refs references) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	v := evidence{mode: s.Mode, grace: s.Grace, interval: s.Interval, deletionsLeft: s.deletionsLeft, entry: e, references: refs, nodes: unknownSize}
	client := s.readPool(ctx, &v)
	d := v.decide(s.clock.Now())
	if (d.action == deleteNow || d.action == waitForLimit) && e.deletionSent() {
		v.beingDeleted = beingDeleted(ctx, client, e.pool)
		d = v.decide(s.clock.Now())
	}
	err := s.act(ctx, client, v, d)
	if kerrors.IsConflict(err) || kerrors.IsNotFound(err) {
		// The entry was adopted, dismissed or released meanwhile.
		s.revisitIn(batchDelay)
		return nil
	}
	if client != nil && d.action == keep {
		// A failed read fails the sweep. A missing ProviderConfig does not.
		return errors.Join(v.unreadable, err)
	}
	return err
}

// readPool adds what GKE says to v, unless an object is pinned to the pool. It
// returns the client that it asked, if any.
func (s *sweeper) readPool(ctx context.Context, v *evidence) *gkeclient.Client {
	if claimant, _ := v.references.claimant(v.entry.entry); claimant.certain(v.entry.entry) {
		return nil
	}
	conn, err := s.Connector.Open(ctx, v.entry.config)
	if err != nil {
		// Its text alone: no kind of error from here is GKE's word on the pool.
		v.unreadable = errors.New(err.Error())
		return nil
	}
	if v.live, v.unreadable = conn.Client.Pool(ctx, v.entry.pool); v.live != nil {
		in := capacity.Input{Groups: v.live.Groups, BlueGroups: v.live.BlueGroups, GreenGroups: v.live.GreenGroups}
		in.Sizes, in.SizeErr = conn.Client.GroupSizes(ctx, slices.Concat(in.Groups, in.BlueGroups, in.GreenGroups), min(recheckDelay, s.Interval))
		v.nodes = capacity.Of(in).Display.Nodes
	}
	return conn.Client
}

// beingDeleted asks the operations, because a pool's status trails them.
func beingDeleted(ctx context.Context, client *gkeclient.Client, pool gke.PoolName) bool {
	operations, err := client.Operations(ctx, pool.ClusterName, gke.Fresh)
	return err == nil && slices.ContainsFunc(operations, func(o *gke.Operation) bool {
		// One that has just succeeded counts too: the pool was read before it.
		return o.Deletes(pool.Pool) && o.Failure == ""
	})
}

func (s *sweeper) act(ctx context.Context, client *gkeclient.Client, v evidence, d verdict) error {
	if d.action == lookAgain || d.action == waitForGrace {
		s.revisitIn(d.until.Sub(s.clock.Now()))
	}
	switch d.action {
	case withdraw:
		next := v.entry.entry
		next.report, next.keep = report{}, d.reason
		return s.configMaps.update(ctx, v.entry, next)
	case drop:
		return s.configMaps.remove(ctx, v.entry)
	case lookAgain:
		return nil
	case deleteNow:
		return s.collect(ctx, client, v)
	}
	return s.publish(ctx, v, d)
}

// publish writes a verdict to its entry, with an event if it is new.
func (s *sweeper) publish(ctx context.Context, v evidence, d verdict) error {
	e, next := v.entry, v.entry.entry
	next.report = report{orphanedSince: cmp.Or(e.orphanedSince, roundUp(s.clock.Now())), collectableSince: d.since, nodes: v.nodes, verdict: d.String()}
	if err := s.configMaps.update(ctx, e, next); err != nil {
		return err
	}
	if next.verdict != e.verdict && d.action != deleting {
		s.emit(e, corev1.EventTypeWarning, "OrphanedNodePool", fmt.Sprintf(
			"Node pool %s has lost its owner, %s. %s. Apply a NodePool with external name %q to adopt it, or delete this ConfigMap to dismiss it.",
			e.pool, e.owner, d, e.externalName))
	}
	return nil
}

// A pendingDeletion is aborted if an object that may want the pool turns up after
// its scope was listed, such as while the call waits for a token or its turn.
type pendingDeletion struct {
	entry entry
	abort context.CancelFunc
}

// collect deletes a pool if the evidence is as good when it is read again.
func (s *sweeper) collect(ctx context.Context, client *gkeclient.Client, v evidence) error {
	e := v.entry
	abortable, abort := context.WithCancel(ctx)
	defer abort()
	s.pending.Store(&pendingDeletion{entry: e.entry, abort: abort})
	defer s.pending.Store(nil)

	s.noteDeletion(ctx, e, shared.OutcomeRequested, "")
	err := s.deletePool(abortable, client, v)
	switch kind := gke.KindOf(err); {
	case err == nil:
		s.noteDeletion(ctx, e, shared.OutcomeStarted, "")
		s.metrics.deleted.Inc()
		s.emit(e, corev1.EventTypeNormal, "CollectedNodePool", fmt.Sprintf("Deleting node pool %s, whose owner, %s, is gone.", e.pool, e.owner))
		s.revisitIn(recheckDelay)
		return s.publish(ctx, v, verdict{action: deleting, since: e.collectableSince})
	case errors.Is(err, errEvidenceChanged), abortable.Err() != nil && ctx.Err() == nil, kind == gke.NotFound, kind == gke.Stale:
		// Something changed, and the next sweep will say what.
		s.noteDeletion(ctx, e, shared.OutcomeCancelled, "the pool or its ledger entry has changed, or an object may want it")
		s.revisitIn(batchDelay)
		return nil
	case kind == gke.Busy, kind == gke.Pending, kind == gke.Throttled:
		s.revisitIn(recheckDelay)
		return nil
	}
	s.noteDeletion(ctx, e, shared.OutcomeRefused, gke.AsError(err).Message)
	failed := verdict{action: deletionFailed, detail: gke.AsError(err).Message, since: e.collectableSince}
	return errors.Join(fmt.Errorf("cannot delete %s: %w", e.pool, err), s.publish(ctx, v, failed))
}

var errEvidenceChanged = errors.New("the entry has changed, or something now speaks against the deletion")

// reread fails unless the evidence still allows the deletion. It takes the objects last, as they are what can change fastest.
func (s *sweeper) reread(ctx context.Context, client *gkeclient.Client, v evidence) (_ evidence, err error) {
	version := v.entry.version
	if err := client.Writable(v.entry.pool); err != nil {
		return v, err
	}
	if v.live, err = client.Pool(ctx, v.entry.pool); err != nil {
		return v, err
	}
	// Protects a pool whose entry was dismissed while this sweep ran.
	if v.entry, err = s.configMaps.read(ctx, v.entry.name); err != nil {
		return v, err
	}
	if v.references, err = listReferences(ctx, s.objects); err != nil {
		return v, err
	}
	if v.entry.version != version || v.objection().reason != "" {
		return v, errEvidenceChanged
	}
	return v, nil
}

// deletePool has GKE respect PodDisruptionBudgets, and then delete the pool. It reads the evidence again before each write.
func (s *sweeper) deletePool(ctx context.Context, client *gkeclient.Client, v evidence) (err error) {
	if v, err = s.reread(ctx, client, v); err != nil {
		return err
	}
	var unprotected string
	if v.ignoresPDBs() {
		if unprotected, err = s.respectPDBs(ctx, client, v); err != nil {
			return err
		}
		if v, err = s.reread(ctx, client, v); err != nil {
			return err
		}
	}

	e := v.entry
	_, err = s.send(ctx, client, v, gate.Step{Request: gke.Request{Method: fields.DeleteNodePool, Target: e.pool}, Purpose: gate.Collect})
	if mayHaveDeleted(err) {
		s.deletionsLeft--
	}
	if err == nil && unprotected != "" {
		s.emit(e, corev1.EventTypeWarning, string(plan.UnprotectedDrain),
			fmt.Sprintf("Node pool %s is deleted without regard for PodDisruptionBudgets, as %s.", e.pool, unprotected))
	}
	return err
}

// send makes each of the sweep's writes to GKE.
func (s *sweeper) send(ctx context.Context, client *gkeclient.Client, v evidence, step gate.Step) (*gke.Operation, error) {
	admitted, hold := gate.Admit(step, s.factsOf(v))
	if hold != nil {
		return nil, gke.Invalidf("%s is %s", step.Request.Method, hold)
	}
	operation, err := client.Write(ctx, admitted)
	if s.ChangeLogOptions != nil {
		// The object is gone, so the log gets only what the entry knows of it.
		owner := s.objects.Named(v.entry.owner)
		meta.SetExternalName(owner, v.entry.externalName)
		changelog.Write(context.WithoutCancel(ctx), s.Options, owner, admitted.Step(), err)
	}
	return operation, err
}

// factsOf tells the gate about an orphaned pool. Its object has gone, and with that its budgets
// and its RolloutPolicies. The ledger has kept the object's management policies.
func (s *sweeper) factsOf(v evidence) gate.Facts {
	e := v.entry
	var own []gke.Name
	if e.nonce != "" && v.live.OwnLabels[shared.LabelOwner] == e.nonce {
		own = append(own, e.pool)
	}
	return gate.Facts{
		Policy:          gate.Known(gate.Policy{Update: e.updatable, Delete: e.deletable, Paused: e.paused}),
		Deleting:        gate.Known(false),
		Stranger:        gate.Known(false),
		Own:             gate.Known(own),
		Sizes:           gate.Known(gate.Sizes{}),
		Budgets:         gate.Known[[]shared.Budget](nil),
		Managers:        gate.Known[[]gate.Manager](nil),
		Now:             gate.Known(s.clock.Now()),
		RolloutDecision: gate.Known[*gate.RolloutDecision](nil),
	}
}

// mayHaveDeleted is true of a call whose reply was lost too. A refused one does
// not count, or a few such pools would keep the rest waiting for good.
func mayHaveDeleted(err error) bool {
	return err == nil || gke.KindOf(err) == gke.Unavailable && !gke.AsError(err).NotSent
}
