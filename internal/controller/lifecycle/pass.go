package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/changelog"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
)

// A pass is one reconcile of one object. It is the runtime's Hooks and the engine's Host.
type pass struct {
	*reconciler
	object     *adapter.Object
	memo       *memo
	policy     policy.Policy
	poll       time.Duration
	connection *connection.Connection
	engine     engine.Engine
	decision   *gate.RolloutDecision

	outcome engine.Outcome
	// heir names the object that takes a deleted one's resource over, if there is one.
	heir string
	// unchanged means that the last pass saw the same, so this one planned nothing.
	unchanged bool
}

// Connect gives the engine the object's credentials.
func (p *pass) Connect(ctx context.Context) error {
	deleted := meta.WasDeleted(p.object)
	owesAutoscaler := deleted && objectindex.Journal(p.object.Stored).AutoscalerStopped
	if deleted && !owesAutoscaler && p.leavesWithoutGKE(ctx) {
		return nil
	}
	err := p.connect(ctx)
	if err != nil && owesAutoscaler && p.leavesWithoutGKE(ctx) {
		return nil
	}
	return err
}

func (p *pass) connect(ctx context.Context) error {
	c, err := p.Connector.Connect(ctx, p.object.Managed)
	// A namespace or a prune takes the Secret along with the objects that need it.
	if errors.Is(err, connection.ErrMissing) && meta.WasDeleted(p.object) {
		if c, err = p.memo.worked, nil; c == nil || p.memo.config != connection.RefOf(p.object.Managed) {
			return p.noCredentials()
		}
	}
	if err != nil {
		return err
	}
	p.connection, p.engine.GKE, p.engine.Project, p.engine.Credentials = c, c.Client, c.Project, c.Source
	p.engine.Retry.BaseDelay, p.engine.Retry.MaxDelay = c.BaseDelay, c.MaxDelay
	return nil
}

// noCredentials gives ways out that work in a namespace which takes no new Secret.
func (p *pass) noCredentials() error {
	other := "ProviderConfig"
	if p.object.GetNamespace() != "" {
		other = "ClusterProviderConfig"
	}
	return plan.Stall(plan.CannotObserve, "%s or its Secret is gone. To keep the resource in GKE, set spec.managementPolicies to [Observe], which lets this object go. "+
		"To delete it, restore the credentials or, if their namespace is being deleted, point spec.providerConfigRef at another %s", connection.RefOf(p.object.Managed), other)
}

// Pass runs the engine, and stores its records.
func (p *pass) Pass(ctx context.Context) adapter.Observation {
	deleting := meta.WasDeleted(p.object)
	if deleting && !meta.FinalizerExists(p.object, managed.FinalizerName) {
		// We never took the resource on, or someone has told us to let it go.
		return adapter.Observation{Gone: true}
	}
	if p.outcome.Gone {
		// Connect has found that the object needs no credentials to go.
		return adapter.Observation{Gone: true}
	}
	p.decision = p.Rollouts.RolloutDecision(ctx, p.object.Managed)
	if p.checkUnchanged(ctx); p.unchanged || p.outcome.Err != nil {
		return adapter.Observation{Exists: p.unchanged}
	}
	p.checkReferences(ctx)
	object, err := p.engineObject()
	if err != nil {
		p.outcome.Err = err
		return adapter.Observation{}
	}
	if deleting {
		object.Deletion = p.deletion(ctx)
	}
	p.outcome = p.engine.Pass(ctx, object)
	o := &p.outcome
	if o.Plan != nil {
		p.memo.worked, p.memo.config = p.connection, connection.RefOf(p.object.Managed)
	}
	if p.memo.search = o.Search; o.Plan == nil || o.Gone {
		return adapter.Observation{Gone: o.Gone}
	}
	o.Err = errors.Join(o.Err, p.saveOutcome(ctx))
	seen := adapter.Observation{Exists: o.Err == nil && o.Plan.Exists() && !deleting, Updated: o.Sent != nil && o.Sent.Err == nil}
	if seen.Exists && p.kind.ConnectionDetails != nil {
		seen.Details, o.Err = p.kind.ConnectionDetails(o.Target.InCluster().Cluster, o.Plan.Live)
		seen.Exists = o.Err == nil
		p.noteMissingDetails(o.Plan)
	}
	return seen
}

// noteMissingDetails tells an object that asks for a connection Secret what it will lack.
func (p *pass) noteMissingDetails(current *plan.Plan) {
	if !adapter.PublishesDetails(p.object.Managed) || current.Status == gke.StatusProvisioning {
		return
	}
	current.Findings = append(current.Findings, p.kind.MissingDetails(current.Input.Spec.For, current.Live)...)
}

// checkUnchanged finds out whether anything has changed since an idle pass.
func (p *pass) checkUnchanged(ctx context.Context) {
	last := p.memo.idle
	if last.fingerprint == 0 || last.version != p.object.GetResourceVersion() || last.connection != p.connection || last.decision != p.decision || last.over(p.Clock.Now()) {
		return
	}
	if conflictingOwner, err := p.ConflictingOwner(ctx, last.target, p.realName(last.target)); conflictingOwner != "" || err != nil {
		return
	}
	p.outcome.Target = last.target
	p.outcome.Fingerprint, p.outcome.Err = p.engine.Fingerprint(ctx, last.target)
	p.unchanged = p.outcome.Err == nil && p.outcome.Fingerprint == last.fingerprint
}

// checkReferences looks for Refs that have no effect: after each edit, and for as long as there is one.
func (p *pass) checkReferences(ctx context.Context) {
	if p.memo.checked == p.object.GetGeneration() && len(p.memo.notes) == 0 {
		return
	}
	p.memo.checked, p.memo.notes = p.object.GetGeneration(), nil
	for _, unused := range p.resolver.Unused(ctx, p.object.Managed) {
		p.memo.notes = append(p.memo.notes, plan.Finding{Severity: plan.Note, Reason: plan.NoEffect, Field: unused.Path, Message: unused.Message})
	}
}

func (p *pass) realName(target gke.Name) gke.Name {
	return target.InCluster().Pool(shared.PoolStatusOf(p.object.Stored).PoolName)
}

func (p *pass) engineObject() (engine.Object, error) {
	mg, stored := p.object.Managed, p.object.Stored
	spec, err := specOf(p.kind.Table, mg)
	token, asked := meta.GetReconcileRequest(mg)
	o := engine.Object{
		Table: p.kind.Table, UID: string(mg.GetUID()), ExternalName: meta.GetExternalName(mg), Generation: mg.GetGeneration(),
		Spec: spec, Policy: p.policy.Policy, Deleting: meta.WasDeleted(mg),
		Finalizers:         slices.DeleteFunc(meta.NonGCFinalizers(mg), func(f string) bool { return f == managed.FinalizerName }),
		Edited:             stored.GetCondition(xpv2.TypeSynced).ObservedGeneration != mg.GetGeneration(),
		ReconcileRequested: asked && stored.CrossplaneStatus().GetLastHandledReconcileAt() != token,
		Disruption:         shared.DisruptionOf(mg), RolloutDecision: p.decision, Notes: p.memo.notes,
		Annotations: stored.GetAnnotations(), Status: shared.PoolStatusOf(stored), Search: p.memo.search,
		Protected: policy.Protected(mg, p.ProtectPools), ObservedID: stored.ObservedID(),
		Created:     !meta.GetExternalCreatePending(mg).IsZero() || !meta.GetExternalCreateSucceeded(mg).IsZero(),
		KnownAbsent: stored.SharedStatus().Drift == nil && stored.GetCondition(xpv2.TypeReady).Reason != "",
	}
	return o, err
}

func specOf(t *fields.Table, mg shared.Managed) (manifest.Spec, error) {
	forProvider, initProvider := mg.Parameters()
	wanted, wantedErr := toDoc(forProvider)
	initial, initialErr := toDoc(initProvider)
	return manifest.NewSpec(t, wanted, initial), errors.Join(wantedErr, initialErr)
}

// Save stores the records, and the finalizer that a write must not go without.
func (p *pass) Save(ctx context.Context, records journal.Records, step *gate.Step) error {
	if step.Purpose == gate.Create {
		if err := p.saveFinalizer(ctx); err != nil {
			return err
		}
		meta.SetExternalCreatePending(p.object, p.Clock.Now())
	}
	p.annotate(records)
	meta.AddFinalizer(p.object, managed.FinalizerName)
	return p.object.Save(ctx)
}

// saveFinalizer comes before all else that a create stores. A delete that the API server
// has begun disregards a finalizer added meanwhile, and only a later save finds out.
func (p *pass) saveFinalizer(ctx context.Context) error {
	if meta.FinalizerExists(p.object, managed.FinalizerName) {
		return nil
	}
	meta.AddFinalizer(p.object, managed.FinalizerName)
	return p.object.Save(ctx)
}

func (p *pass) takeSlot(ctx context.Context, d shared.SlotRequest) error {
	return p.Rollouts.TakeSlot(ctx, p.object.Managed, p.decision, d)
}

// saveOutcome stores the records after the engine has finished.
func (p *pass) saveOutcome(ctx context.Context) error {
	p.annotate(p.outcome.Records)
	sent := p.outcome.Sent
	if sent == nil {
		if missing := p.outcome.LateInitialized(); p.policy.LateInitialize && len(missing) > 0 {
			forProvider, _ := p.object.Parameters()
			if err := fromDoc(missing, forProvider); err != nil {
				return err
			}
		}
		return p.object.Save(ctx)
	}
	if sent.Purpose == gate.Create && sent.Err == nil {
		meta.SetExternalCreateSucceeded(p.object, p.Clock.Now())
	} else if sent.Purpose == gate.Create {
		meta.SetExternalCreateFailed(p.object, p.Clock.Now())
	}
	// What GKE answered must be kept, whatever has happened to the object since.
	err := p.object.SaveUnguarded(ctx, journal.RecordKeys)
	changelog.Write(ctx, p.Options.Options, p.object.Managed, sent.Step, sent.Err)
	return err
}

func (p *pass) annotate(records journal.Records) {
	meta.RemoveAnnotations(p.object, journal.RecordKeys...)
	meta.AddAnnotations(p.object, maps.Clone(records))
}
