package engine

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// readNewMachine asks Compute about a machine type that none of the object's existing
// pools has. It fails only if the answer is on its way.
func (p *pass) readNewMachine(ctx context.Context, existing ...*gke.Pool) error {
	machine, cluster := p.in.FindNewMachine(existing...), p.out.Target.InCluster()
	if machine.Type == "" {
		return nil
	}
	var err error
	if machine.Zone == "" {
		machine.Zone, err = p.zoneOf(ctx, cluster)
	}
	if machine.Zone != "" {
		_, err = p.GKE.Machine(ctx, cluster.Project, machine.Zone, machine.Type)
		machine.Err = err
	}
	p.in.NewMachine = machine
	if gke.KindOf(err) == gke.Pending {
		return err
	}
	return nil
}

// zoneOf returns one of a cluster's zones, or "" for a regional cluster that is yet to be created.
func (p *pass) zoneOf(ctx context.Context, name gke.ClusterName) (string, error) {
	if name.Zonal() {
		return name.Location, nil
	}
	if !p.object.isPool() {
		return "", nil
	}
	cluster, err := p.GKE.Cluster(ctx, name, p.SharedAge)
	if err != nil {
		return "", err
	}
	doc, err := cluster.Doc()
	if zones := fields.AsStrings(doc["locations"]); len(zones) > 0 {
		return zones[0], nil
	}
	return "", err
}

// readDefaultPoolsMachine is readNewMachine for a Cluster that exists.
func (p *pass) readDefaultPoolsMachine(ctx context.Context, cluster *gke.Cluster) error {
	at := slices.IndexFunc(cluster.Pools, func(pool *gke.Pool) bool { return pool.Name == plan.DefaultPool })
	if at < 0 || cluster.Autopilot {
		return nil
	}
	return p.readNewMachine(ctx, cluster.Pools[at])
}
