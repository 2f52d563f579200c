package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// Both kinds have the first two rows.
var (
	rowProject  = manifest.Row(fields.NodePool(), "project")
	rowLocation = manifest.Row(fields.NodePool(), "location")
	rowCluster  = manifest.Row(fields.NodePool(), "cluster")
)

var errNoProject = errors.New("no project: set spec.forProvider.project, or projectID in the ProviderConfig")

// locate sets the target. An object stays with the resource it was pinned to, or
// an edit could leave that one behind and make a second.
func (p *pass) locate(ctx context.Context) error {
	wanted, unnamed := p.object.name(p.Project)
	pinned, err := p.pin()
	p.out.Target = cmp.Or(pinned, wanted)
	switch {
	case err != nil:
		return err
	case p.in.Deleting && p.out.Target == nil:
		return errNotOurs
	case p.in.Deleting:
	case unnamed != nil:
		p.in.Stop = plan.Stall(plan.InvalidSpec, "%v", unnamed)
	case p.out.Target == wanted:
	case p.wouldLeaveBehind(ctx):
		p.in.Stop = plan.Stall(plan.InvalidSpec, "this object manages %s, but its project, location, cluster or external name now point at %s; revert that, or use a new object for the other one", pinned, wanted)
	default:
		p.out.Target, p.in.ManagedFields, p.in.Journal, p.in.Memory = wanted, journal.ManagedFields{}, journal.Journal{}, journal.Memory{}
		p.records, p.object.Created, p.object.Status.LastObserved = journal.Records{shared.AnnotationRecords: p.records[shared.AnnotationRecords]}, false, ""
	}
	// Nothing else is done for such a spec, but a stopped autoscaler is given back.
	if p.in.Stop.Reason != "" && (!p.in.Journal.AutoscalerStopped || p.out.Target == nil) {
		return p.in.Stop
	}
	conflictingOwner, err := p.Host.ConflictingOwner(ctx, p.out.Target)
	return p.yield(conflictingOwner, err)
}

// wouldLeaveBehind reports whether the pinned resource may exist, and be the object's own.
func (p *pass) wouldLeaveBehind(ctx context.Context) bool {
	if p.in.Memory.Stranger {
		return false
	}
	return p.in.Journal.MayHaveCreated() || p.decide(ctx, gke.Fresh) != nil || p.out.Plan.Exists()
}

// takeClaim also covers the pools that answer to the target's name.
func (p *pass) takeClaim(ctx context.Context) error {
	conflictingOwner, claim, err := p.Host.Claim(ctx, p.names...)
	p.claim = claim
	return p.yield(conflictingOwner, err)
}

// yield ends the pass if there is a rival.
func (p *pass) yield(conflictingOwner string, err error) error {
	switch {
	case err != nil || conflictingOwner == "":
		return err
	case p.in.Deleting:
		return errNotOurs
	}
	return plan.Stall(plan.AlreadyManaged, "%s already manages %s; if this object is to replace that one, delete that one, which hands the resource over; for another resource, change this object's annotation crossplane.io/external-name; otherwise delete this object, or give it managementPolicies [Observe]", conflictingOwner, p.out.Target)
}

func (o Object) isPool() bool { return o.Table == fields.NodePool() }

func (o Object) pinKey() string {
	if o.isPool() {
		return shared.AnnotationPool
	}
	return shared.AnnotationCluster
}

// pin returns the resource that the object is pinned to, or nil.
func (p *pass) pin() (name gke.Name, err error) {
	o := p.object
	switch text := strings.TrimSpace(p.records[o.pinKey()]); {
	case text == "":
	case o.isPool():
		name, err = gke.ParsePoolName(text)
	default:
		name, err = gke.ParseClusterName(text)
	}
	if err != nil {
		return nil, plan.Stall(plan.UnreadableAnnotation, "cannot read annotation %s: %v; correct or remove it", o.pinKey(), err)
	}
	return name, nil
}

// name returns the resource that the spec points at.
func (o Object) name(defaultProject string) (gke.Name, error) {
	text := func(doc fields.Doc, row *fields.Field) string { return strings.TrimSpace(doc.Text(row.Path)) }
	externalName := strings.TrimSpace(o.ExternalName)
	cluster := gke.ClusterName{
		Project:  cmp.Or(text(o.Spec.For, rowProject), text(o.Spec.Init, rowProject), defaultProject),
		Location: strings.ToLower(text(o.Spec.For, rowLocation)),
		Cluster:  externalName,
	}
	if o.isPool() {
		cluster.Cluster = text(o.Spec.For, rowCluster)
		return poolName(cluster, externalName)
	}
	if cluster.Location == "" {
		return nil, errors.New("spec.forProvider.location is not set")
	}
	if cluster.Project == "" {
		return nil, errNoProject
	}
	if err := cluster.Validate(); err != nil {
		return nil, err
	}
	return cluster, nil
}

// poolName also takes a cluster's full path, which gives the project and location too.
func poolName(cluster gke.ClusterName, pool string) (_ gke.Name, err error) {
	switch {
	case cluster.Cluster == "":
		return nil, errors.New("spec.forProvider.cluster is not set; set it, clusterRef or clusterSelector")
	case strings.Contains(cluster.Cluster, "/"):
		if cluster, err = gke.ParseClusterName(cluster.Cluster); err != nil {
			return nil, fmt.Errorf("spec.forProvider.cluster: %w", err)
		}
	case cluster.Location == "":
		return nil, errors.New("spec.forProvider.location is not set; set it, or give cluster as a full path")
	case cluster.Project == "":
		return nil, errNoProject
	}
	if err := cluster.Validate(); err != nil {
		return nil, fmt.Errorf("spec.forProvider: %w", err)
	}
	if err := cluster.Pool(pool).Validate(); err != nil {
		return nil, fmt.Errorf("%w; give the pool's name in the annotation crossplane.io/external-name", err)
	}
	return cluster.Pool(pool), nil
}

// LateInitialized returns what to add to forProvider: project and location, and
// never anything else. The spec must stay as it is in Git, and what the autoscaler
// owns must stay out.
func (o Outcome) LateInitialized() fields.Doc {
	missing, p := fields.Doc{}, o.Plan
	// It makes a new generation, which would wipe the calls' histories.
	if p == nil || !p.Exists() || p.Memory.Stranger || p.Input.Deleting || p.Input.Stop.Reason != "" || p.Next.Step() != nil || !p.Journal.Settled() {
		return missing
	}
	for row, value := range map[*fields.Field]string{rowProject: o.Target.InCluster().Project, rowLocation: o.Target.InCluster().Location} {
		if p.Input.Spec.For[row.Path] == nil && p.Input.Spec.Init[row.Path] == nil {
			missing[row.Path] = value
		}
	}
	return missing
}
