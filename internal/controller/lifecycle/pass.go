package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/controller/adapter"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A pass is one reconcile of one object. crossplane-runtime calls it as its adapter.Hooks, in the
// order Connect, Pass and, for an object that is going, Release. The engine calls it as its Host.
type pass struct {
	*reconciler
	object *adapter.Object
	memo   *memo
	policy policy.Policy
	// poll is the object's own poll interval.
	poll time.Duration
	// freeWorker lets the pass go on without the controller's worker.
	freeWorker func()

	// Connect sets connection, and gives the engine its client.
	connection *connection.Connection
	engine     engine.Engine

	// Pass sets the rest.
	decision *gate.RolloutDecision
	outcome  engine.Outcome
	// heir names the object that takes a deleted object's resource over, if there is one.
	heir string
	// unchanged is set if the engine was skipped, because nothing has changed since an idle pass.
	unchanged bool

	// statusIsStored is set by conclude, once the object has the status that follows from the outcome.
	statusIsStored bool
}

// Connect gives the engine the object's credentials. A deleted object that leaves its resource
// running needs none, and may well have lost them.
func (p *pass) Connect(ctx context.Context) error {
	if !meta.WasDeleted(p.object) {
		return p.connect(ctx)
	}
	if !objectindex.Journal(p.object.Stored).OwesCleanup() {
		if goes := p.tryToGoWithoutGKE(ctx); goes {
			return nil
		}
		return p.connect(ctx)
	}

	// The object should give the autoscaler and the Nodes back first, and goes without that only if it cannot connect.
	err := p.connect(ctx)
	if err == nil {
		return nil
	}
	if goes := p.tryToGoWithoutGKE(ctx); goes {
		return nil
	}
	return err
}

func (p *pass) connect(ctx context.Context) error {
	c, err := p.Connector.Connect(ctx, p.object.Managed)
	// Deleting a namespace, or a prune, takes the Secret along with the objects that need it.
	if errors.Is(err, connection.ErrMissing) && meta.WasDeleted(p.object) {
		c, err = p.lastWorkingConnection()
	}
	if err != nil {
		return err
	}
	p.connection = c
	p.engine.GKE, p.engine.Project, p.engine.Credentials = c.Client, c.Project, c.Source
	// Checks can be turned off in mid-drain, and the cordons must still be lifted.
	if shared.DisruptionOf(p.object.Stored).WorkloadChecks() != shared.ChecksNever || objectindex.Journal(p.object.Stored).Drain != nil {
		p.engine.ClusterAPI = c.ClusterAPI
	}
	p.engine.Retry.BaseDelay, p.engine.Retry.MaxDelay = c.BaseDelay, c.MaxDelay
	return nil
}

func (p *pass) lastWorkingConnection() (*connection.Connection, error) {
	if p.memo.lastWorking == nil || p.memo.lastConfig != connection.RefOf(p.object.Managed) {
		return nil, p.noCredentials()
	}
	return p.memo.lastWorking, nil
}

// noCredentials explains a deletion that has no credentials. Its ways out work even in a namespace
// that is being deleted, and so takes no new Secret.
func (p *pass) noCredentials() error {
	other := "ProviderConfig"
	if p.object.GetNamespace() != "" {
		other = "ClusterProviderConfig"
	}
	return plan.Stall(plan.CannotObserve, "%s or its Secret is gone. To keep the resource in GKE, set spec.managementPolicies to [Observe], which lets this object go. "+
		"To delete it, restore the credentials or, if their namespace is being deleted, point spec.providerConfigRef at another %s", connection.RefOf(p.object.Managed), other)
}

// Pass runs the engine, and stores its records. Any error goes into the outcome, for conclude to report.
func (p *pass) Pass(ctx context.Context) adapter.Observation {
	if meta.WasDeleted(p.object) && !meta.FinalizerExists(p.object, managed.FinalizerName) {
		// We never took the resource on, or someone has told us to let it go.
		return adapter.Observation{Gone: true}
	}
	if p.outcome.Gone {
		// Connect has found that the object needs no credentials to go.
		return adapter.Observation{Gone: true}
	}
	p.decision = p.Rollouts.RolloutDecision(ctx, p.object.Managed)

	p.unchanged, p.outcome.Err = p.isUnchanged(ctx)
	if p.unchanged || p.outcome.Err != nil {
		p.outcome.Target = p.memo.idle.target
		return adapter.Observation{Exists: p.unchanged}
	}

	o, err := p.engineObject(ctx)
	if err != nil {
		p.outcome.Err = err
		return adapter.Observation{}
	}
	p.outcome = p.engine.Pass(ctx, o)
	p.memo.search = p.outcome.Search
	if p.outcome.Plan != nil {
		p.memo.lastWorking, p.memo.lastConfig = p.connection, connection.RefOf(p.object.Managed)
	}
	if p.outcome.Plan == nil || p.outcome.Gone {
		return adapter.Observation{Gone: p.outcome.Gone}
	}
	p.outcome.Err = errors.Join(p.outcome.Err, p.saveOutcome(ctx))
	return p.observation()
}

// observation tells crossplane-runtime of a pass that has made a plan.
func (p *pass) observation() adapter.Observation {
	o := &p.outcome
	seen := adapter.Observation{
		Exists:  o.Err == nil && o.Plan.Exists() && !meta.WasDeleted(p.object),
		Updated: o.Sent != nil && o.Sent.Err == nil,
	}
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

// convert returns an object as the engine takes it, under the provider's flags.
func (r *reconciler) convert(mg shared.Managed) (object.Object, error) {
	return object.From(mg, object.Options{
		ManagementPolicies: r.Features.Enabled(feature.EnableBetaManagementPolicies),
		ProtectPools:       r.ProtectPools,
	})
}

// engineObject returns the pass's object, with its surroundings.
func (p *pass) engineObject(ctx context.Context) (object.Object, error) {
	// crossplane-runtime has changed the status of the working copy by now, so the stored object is used.
	o, err := p.convert(p.object.Stored)
	if err != nil {
		return object.Object{}, err
	}
	o.RolloutDecision, o.Search = p.decision, p.memo.search
	o.UnusedReferences = p.unusedReferences(ctx)
	if o.Deleting {
		o.Deletion = p.deletion(ctx)
	}
	return o, nil
}

// unusedReferences looks for Refs that have no effect. That takes requests, so it is done only
// after an edit, and then for as long as there is such a Ref.
func (p *pass) unusedReferences(ctx context.Context) []object.UnusedReference {
	m := p.memo
	if m.referencesCheckedAt == p.object.GetGeneration() && len(m.unusedReferences) == 0 {
		return nil
	}
	m.referencesCheckedAt, m.unusedReferences = p.object.GetGeneration(), nil
	for _, unused := range p.resolver.Unused(ctx, p.object.Managed) {
		m.unusedReferences = append(m.unusedReferences, object.UnusedReference{Path: unused.Path, Message: unused.Message})
	}
	return m.unusedReferences
}

func (p *pass) takeSlot(ctx context.Context) error {
	return p.Rollouts.TakeSlot(ctx, p.object.Managed, p.decision)
}

// noteSighting tells the RolloutPolicies that the pass has read the resource.
func (p *pass) noteSighting(report *shared.Rollout) {
	p.Rollouts.Saw(p.object.GetUID(), rollout.Read{At: p.Clock.Now(), Poll: p.poll, MaxAge: p.engine.SharedAge}, report)
}
