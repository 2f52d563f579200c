package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// locate sets the target. An object stays with the resource that it is pinned to. Otherwise an edit
// of its name could leave that resource behind, and create a second.
func (p *pass) locate(ctx context.Context) error {
	wanted, namingErr := p.in.Naming().Resolve(p.Project)
	pinned, err := p.pin()
	p.out.Target = cmp.Or(pinned, wanted)
	switch {
	case err != nil:
		return err
	case p.in.Deleting && p.out.Target == nil:
		return errNotOurs
	case p.in.Deleting:
		// A deletion goes by the pin, whatever the spec says.
	case namingErr != nil:
		p.in.Stop = plan.Stall(plan.InvalidSpec, "%v", namingErr)
	case p.out.Target == wanted:
	case p.wouldLeaveBehind(ctx):
		p.in.Stop = plan.Stall(plan.InvalidSpec,
			"this object manages %s, but its project, location, cluster or external name now point at %s; revert that, or use a new object for the other one", pinned, wanted)
	default:
		p.startAfresh(wanted)
	}

	// Nothing is done for such a spec, except that a stopped autoscaler is restored.
	owesAutoscaler := p.in.Journal.AutoscalerStopped && p.out.Target != nil
	if p.in.Stop.Reason != "" && !owesAutoscaler {
		return p.in.Stop
	}
	conflictingOwner, err := p.Host.ConflictingOwner(ctx, p.out.Target)
	if err != nil {
		return err
	}
	return p.yieldTo(conflictingOwner)
}

// wouldLeaveBehind reports whether the pinned resource may exist, and be the object's own.
func (p *pass) wouldLeaveBehind(ctx context.Context) bool {
	if p.in.Memory.Stranger {
		return false
	}
	if p.in.Journal.MayHaveCreated() || p.observe(ctx, gke.Fresh) != nil || p.makePlan() != nil {
		return true
	}
	return p.out.Plan.Exists()
}

// startAfresh moves the object to another resource, and forgets all that it knew of the last one.
func (p *pass) startAfresh(target gke.Name) {
	p.out.Target = target
	p.records = journal.Records{shared.AnnotationRecords: p.records[shared.AnnotationRecords]}
	p.in.ManagedFields, p.in.Journal, p.in.Memory = journal.ManagedFields{}, journal.Journal{}, journal.Memory{}
	p.in.Created, p.in.Status.LastObserved = false, ""
}

// takeClaim takes the right to write to the resource, under every name that it has.
func (p *pass) takeClaim(ctx context.Context) error {
	conflictingOwner, claim, err := p.Host.Claim(ctx, p.names()...)
	if err != nil {
		return err
	}
	p.claim = claim
	return p.yieldTo(conflictingOwner)
}

// yieldTo ends the pass if another object came first to the resource.
func (p *pass) yieldTo(conflictingOwner string) error {
	if conflictingOwner == "" {
		return nil
	}
	if p.in.Deleting {
		return errNotOurs
	}
	return plan.Stall(plan.AlreadyManaged, "%s already manages %s; if this object is to replace that one, delete that one, which hands the resource over; "+
		"for another resource, change this object's annotation crossplane.io/external-name; otherwise delete this object, or give it managementPolicies [Observe]",
		conflictingOwner, p.out.Target)
}

// pin returns the resource that the object is pinned to, or nil.
func (p *pass) pin() (name gke.Name, err error) {
	switch text := strings.TrimSpace(p.records[p.in.PinKey()]); {
	case text == "":
	case p.in.IsPool():
		name, err = gke.ParsePoolName(text)
	default:
		name, err = gke.ParseClusterName(text)
	}
	if err != nil {
		return nil, plan.Stall(plan.UnreadableAnnotation, "cannot read annotation %s: %v; correct or remove it", p.in.PinKey(), err)
	}
	return name, nil
}

// LateInitialized returns what to add to forProvider: project and location, and never anything
// else. The spec must stay as it is in Git, and what the autoscaler owns must stay out of it.
func (o Outcome) LateInitialized() fields.Doc {
	missing, p := fields.Doc{}, o.Plan
	if p == nil || !p.Exists() || p.Memory.Stranger || p.Input.Deleting || p.Input.Stop.Reason != "" {
		return missing
	}
	// Filling a field in makes a new generation, which would wipe the histories of the calls.
	if p.Next.Step() != nil || !p.Journal.Settled() {
		return missing
	}
	cluster := o.Target.InCluster()
	for path, value := range map[string]string{"project": cluster.Project, "location": cluster.Location} {
		if p.Input.Spec.For[path] == nil && p.Input.Spec.Init[path] == nil {
			missing[path] = value
		}
	}
	return missing
}
