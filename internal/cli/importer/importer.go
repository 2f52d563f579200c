// Package importer writes manifests for clusters and node pools that exist. It only reads.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/inventory"
	"github.com/providergke/provider-gke/internal/replace"
)

const (
	// clustersAtOnce stays well within GKE's quota for reads.
	clustersAtOnce = 8
	// readAge lets one read serve a whole run.
	readAge = time.Minute
)

// Options say what to import, and how.
type Options struct {
	// Scopes may overlap.
	Scopes []Scope
	Settings
	// Existing are the objects whose resources are to be left out.
	Existing []shared.Managed
}

// A Manifest is one object, which has been checked to plan as empty.
type Manifest struct {
	Resource   gke.Name
	Kind, Name string
	YAML       []byte
	// Notes say what the manifest lacks, and why.
	Notes []string
}

// An Omission is something that got no manifest.
type Omission struct{ What, Why string }

// A Result accounts for everything in the scopes, by scope, then by cluster and then by pool.
type Result struct {
	Manifests []Manifest
	// Skipped were left out on purpose, and Failed were not.
	Skipped, Failed []Omission
}

func (r *Result) skip(what fmt.Stringer, why string) {
	r.Skipped = append(r.Skipped, Omission{what.String(), why})
}

func (r *Result) fail(what fmt.Stringer, err error) {
	r.Failed = append(r.Failed, Omission{what.String(), err.Error()})
}

// Import reads the scopes. What cannot be read is in Failed, so that it hides nothing else.
// The error is that of a context which has ended.
func Import(ctx context.Context, c *cloud.Cloud, o Options) (*Result, error) {
	existing := inventory.NewIndex(o.Existing)
	var (
		parts []*Result
		group errgroup.Group
	)
	group.SetLimit(clustersAtOnce)
	for _, scope := range o.Scopes {
		names, unlisted := clustersIn(ctx, c, scope)
		parts = append(parts, &Result{Failed: unlisted})
		if len(names) == 0 && len(unlisted) == 0 {
			parts = append(parts, &Result{Skipped: []Omission{{"projects/" + scope.Project, "it has no clusters"}}})
		}
		for _, name := range names {
			run := clusterImport{cloud: c, scope: scope, settings: o.Settings, existing: existing, name: name, Result: &Result{}}
			parts = append(parts, run.Result)
			group.Go(func() error {
				if err := run.run(ctx); err != nil {
					run.fail(name, err)
				}
				return ctx.Err()
			})
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return merge(parts), nil
}

// clustersIn returns a scope's clusters in order, and the places that could not be searched for any.
func clustersIn(ctx context.Context, c *cloud.Cloud, scope Scope) (_ []gke.ClusterName, unlisted []Omission) {
	if scope.Name != nil {
		return []gke.ClusterName{scope.Name.InCluster()}, nil
	}
	list, err := c.Client.ListClusters(ctx, scope.Project)
	if err != nil {
		return nil, []Omission{{"projects/" + scope.Project, fmt.Sprintf("cannot list its clusters with the credentials of %s: %v", c.Credentials, err)}}
	}
	for _, zone := range list.MissingZones {
		place := gke.ZoneName{Project: scope.Project, Zone: zone}
		unlisted = append(unlisted, Omission{place.String(), "GKE could not reach this zone, so its clusters may be missing; try again"})
	}
	byPath := func(a, b gke.ClusterName) int { return strings.Compare(a.String(), b.String()) }
	return slices.SortedFunc(slices.Values(list.Names), byPath), unlisted
}

// merge keeps one manifest for each resource, and one resource for each object name.
func merge(parts []*Result) *Result {
	all := &Result{}
	owners := map[string]gke.Name{}
	for _, part := range parts {
		all.Skipped, all.Failed = appendNew(all.Skipped, part.Skipped), appendNew(all.Failed, part.Failed)
		for _, m := range part.Manifests {
			switch owner, isTaken := owners[m.Name]; {
			case !isTaken:
				owners[m.Name] = m.Resource
				all.Manifests = append(all.Manifests, m)
			case owner != m.Resource:
				// The hash in a name is short. Applied, the second object would replace the first.
				all.fail(m.Resource, fmt.Errorf("its object would be named %s, like that of %s; import it by itself, and rename it", m.Name, owner))
			}
		}
	}
	return all
}

func appendNew(known, more []Omission) []Omission {
	for _, o := range more {
		if !slices.Contains(known, o) {
			known = append(known, o)
		}
	}
	return known
}

// A clusterImport is the part of an import that one cluster takes.
type clusterImport struct {
	*Result
	cloud    *cloud.Cloud
	scope    Scope
	settings Settings
	existing inventory.Index
	name     gke.ClusterName

	cluster *gke.Cluster
	live    fields.Doc
	drafts  []*draft
}

func (c *clusterImport) run(ctx context.Context) (err error) {
	if c.cluster, err = c.cloud.Client.Cluster(ctx, c.name, readAge); err != nil {
		return fmt.Errorf("cannot read the cluster: %w", err)
	}
	if c.live, err = c.cluster.Doc(); err != nil {
		return err
	}
	// Objects and GKE's own paths name a project by its ID, and the user may have given its number.
	if link, err := gke.ParseClusterName(c.live.Text("selfLink")); err == nil && strings.Trim(c.name.Project, "0123456789") == "" {
		c.name.Project = link.Project
	}
	if why := whyNotNow(c.cluster.Status); why != "" {
		c.leaveOut(c.name, "the cluster is "+why)
		return nil
	}
	if c.scope.pool() == "" && c.isNew(c.name) {
		c.drafts = append(c.drafts, clusterDraft(c.name, c.live))
	}
	if err := c.draftPools(ctx); err != nil {
		return err
	}
	return c.check(ctx)
}

func (c *clusterImport) draftPools(ctx context.Context) error {
	wanted := c.scope.pool()
	if c.cluster.Autopilot {
		c.leaveOut(c.name.Pool(cmp.Or(wanted, "*")), "GKE manages the pools of an Autopilot cluster")
		return nil
	}
	// GKE's order is kept, as it taints a GPU pool only if another kind came first.
	var names []string
	byName := map[string][]*gke.Pool{}
	for _, pool := range c.cluster.Pools {
		name := externalName(pool)
		if byName[name] == nil {
			names = append(names, name)
		}
		if byName[name] = append(byName[name], pool); pool.Name == wanted {
			wanted = name
		}
	}
	if wanted != "" {
		if byName[wanted] == nil {
			c.fail(c.name.Pool(wanted), fmt.Errorf("there is no such node pool; the cluster has %s", cmp.Or(strings.Join(names, ", "), "none")))
			return nil
		}
		names = []string{wanted}
	}
	for _, name := range names {
		if err := c.draftPool(ctx, c.name.Pool(name), byName[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *clusterImport) draftPool(ctx context.Context, name gke.PoolName, members []*gke.Pool) error {
	pool := members[0]
	live, err := pool.Doc()
	switch {
	case err != nil:
		return err
	case !c.isNew(name):
	case live.Flag("autoscaling.autoprovisioned"), live.Flag("autopilotConfig.enabled"):
		c.leaveOut(name, "it is auto-provisioned, so GKE creates and deletes it")
	case len(members) > 1:
		c.leaveOut(name, fmt.Sprintf("a replacement is under way, and both %s and %s exist; import it when that is over", pool.Name, members[1].Name))
	case whyNotNow(pool.Status) != "":
		c.leaveOut(name, "it is "+whyNotNow(pool.Status))
	default:
		d := poolDraft(name, live, c.live)
		if d.spec.For["autoscaling"] == nil {
			sizes, err := c.cloud.Client.GroupSizes(ctx, pool.Groups, readAge)
			d.setSize(pool, live, sizes, err)
		}
		c.drafts = append(c.drafts, d)
	}
	return nil
}

// isNew skips a resource that the control plane has.
func (c *clusterImport) isNew(name gke.Name) bool {
	object := c.existing.ObjectFor(name)
	if object != "" {
		c.skip(name, "the control plane has it, as "+object)
	}
	return object == ""
}

// leaveOut skips a resource, which is a failure if it is all that was asked for.
func (c *clusterImport) leaveOut(name gke.Name, why string) {
	if c.scope.pool() != "" || (c.scope.Name != nil && name.PoolID() == "") {
		c.fail(name, errors.New(why))
		return
	}
	c.skip(name, why)
}

// whyNotNow says why a resource in this status is not worth describing, or returns "".
func whyNotNow(status string) string {
	switch status {
	case gke.StatusProvisioning:
		return "still being created"
	case gke.StatusStopping:
		return "being deleted"
	}
	return ""
}

// externalName is the name that a pool answers to: for a successor, that of its lineage.
func externalName(pool *gke.Pool) string {
	if lineage := pool.OwnLabels[shared.LabelLineage]; len(replace.BackingPools([]*gke.Pool{pool}, lineage)) > 0 {
		return lineage
	}
	return pool.Name
}
