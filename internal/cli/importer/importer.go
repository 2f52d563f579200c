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
	Scope Scope
	// Namespace, if set, gives namespaced objects.
	Namespace string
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

// A Result accounts for everything in the scope, by cluster and then by pool.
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

// Import reads the scope. It returns an error only if it cannot tell what is in it.
func Import(ctx context.Context, c *cloud.Cloud, o Options) (*Result, error) {
	all := &Result{}
	var names []gke.ClusterName
	if o.Scope.Name != nil {
		names = append(names, o.Scope.Name.InCluster())
	} else {
		list, err := c.Client.ListClusters(ctx, o.Scope.Project)
		if err != nil {
			return nil, fmt.Errorf("cannot list the clusters of project %s with the credentials of %s: %w", o.Scope.Project, c.Credentials, err)
		}
		names = list.Names
		for _, zone := range list.MissingZones {
			all.fail(gke.ZoneName{Project: o.Scope.Project, Zone: zone}, errors.New("GKE could not reach this zone, so its clusters may be missing; try again"))
		}
	}
	slices.SortFunc(names, func(a, b gke.ClusterName) int { return strings.Compare(a.String(), b.String()) })

	existing := indexExisting(o.Existing)
	results := make([]Result, len(names))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, name := range names {
		group.Go(func() error {
			run := clusterImport{cloud: c, options: o, existing: existing, name: name, Result: &results[i]}
			if err := run.run(ctx); err != nil {
				run.fail(name, err)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, r := range results {
		all.Manifests, all.Skipped, all.Failed = append(all.Manifests, r.Manifests...), append(all.Skipped, r.Skipped...), append(all.Failed, r.Failed...)
	}
	return all, nil
}

// A clusterImport is the part of an import that one cluster takes.
type clusterImport struct {
	*Result
	cloud    *cloud.Cloud
	options  Options
	existing existing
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
	if c.options.Scope.pool() == "" && c.isNew(c.name) {
		c.drafts = append(c.drafts, clusterDraft(c.name, c.live))
	}
	if err := c.draftPools(ctx); err != nil {
		return err
	}
	return c.check(ctx)
}

func (c *clusterImport) draftPools(ctx context.Context) error {
	wanted := c.options.Scope.pool()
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
	object := c.existing.objectFor(name)
	if object != "" {
		c.skip(name, "the control plane has it, as "+object)
	}
	return object == ""
}

// leaveOut skips a resource, which is a failure if it is all that was asked for.
func (c *clusterImport) leaveOut(name gke.Name, why string) {
	if scope := c.options.Scope; scope.pool() != "" || (scope.Name != nil && name.PoolID() == "") {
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
