package observe

import (
	"context"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A NewMachine is a machine type that a write would give a pool which does not have it yet.
// The zero value stands for none, so an object that is in sync causes no read.
type NewMachine struct {
	Type string
	// Zone is where Compute was asked. It is "" if none of the pool's zones is known yet.
	Zone string
	// Err is Compute's answer.
	Err error
}

// readNewMachine asks Compute about a machine type that none of the existing pools has. It fails
// only if the answer is on its way.
func (r *reading) readNewMachine(ctx context.Context, existing ...*gke.Pool) error {
	machine := r.findNewMachine(existing)
	if machine.Type == "" {
		return nil
	}
	if machine.Zone == "" {
		zone, err := r.zoneOfCluster(ctx)
		if zone == "" {
			r.snapshot.NewMachine = machine
			return ifPending(err)
		}
		machine.Zone = zone
	}
	_, machine.Err = r.GKE.Machine(ctx, r.Target.InCluster().Project, machine.Zone, machine.Type)
	r.snapshot.NewMachine = machine
	return ifPending(machine.Err)
}

// findNewMachine returns the machine type to ask about. existing is empty for a resource that is yet to be created.
func (r *reading) findNewMachine(existing []*gke.Pool) NewMachine {
	o := r.Object
	spec, mayWrite := o.Spec.For, o.Policy.Update
	if len(existing) == 0 {
		spec, mayWrite = o.Spec.AtCreation(), o.Policy.Create
	}
	machine := NewMachine{Type: spec.Text("nodeConfig.machineType")}
	hasIt := func(pool *gke.Pool) bool { return strings.EqualFold(pool.MachineType, machine.Type) }
	if machine.Type == "" || o.Deleting || !mayWrite || slices.ContainsFunc(existing, hasIt) {
		return NewMachine{}
	}

	if zones := fields.AsStrings(spec["nodeLocations"]); len(zones) > 0 {
		machine.Zone = strings.ToLower(zones[0])
	} else if len(existing) > 0 && len(existing[0].Groups) > 0 {
		machine.Zone = existing[0].Groups[0].Zone
	}
	return machine
}

// zoneOfCluster returns one of the cluster's zones, or "" for a regional cluster that is yet to be created.
func (r *reading) zoneOfCluster(ctx context.Context) (string, error) {
	name := r.Target.InCluster()
	if name.Zonal() {
		return name.Location, nil
	}
	if !r.Object.IsPool() {
		return "", nil
	}
	cluster, err := r.GKE.Cluster(ctx, name, r.SharedAge)
	if err != nil {
		return "", err
	}
	doc, err := cluster.Doc()
	if zones := fields.AsStrings(doc["locations"]); len(zones) > 0 {
		return zones[0], nil
	}
	return "", err
}
