package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A NewMachine is a machine type that a write would give a pool which does not have it yet.
// The zero value stands for none, so an object that is in sync causes no read.
type NewMachine struct {
	Type string
	// Zone is one of the pool's. It is "" if the pool is to get its cluster's zones.
	Zone string
	// Err is Compute's answer.
	Err error
}

// FindNewMachine returns the machine type to ask Compute about. existing are the
// pools that the object has, and none for a resource that is yet to be created.
func (in Input) FindNewMachine(existing ...*gke.Pool) NewMachine {
	spec, mayWrite := in.Spec.For, in.Policy.Update
	if len(existing) == 0 {
		spec, mayWrite = in.Spec.AtCreation(), in.Policy.Create
	}
	machine := NewMachine{Type: spec.Text(rowMachineType.Path)}
	hasIt := func(pool *gke.Pool) bool { return strings.EqualFold(pool.MachineType, machine.Type) }
	if machine.Type == "" || in.Deleting || !mayWrite || slices.ContainsFunc(existing, hasIt) {
		return NewMachine{}
	}

	if zones := fields.AsStrings(spec[rowNodeLocations.Path]); len(zones) > 0 {
		machine.Zone = strings.ToLower(zones[0])
	} else if len(existing) > 0 && len(existing[0].Groups) > 0 {
		machine.Zone = existing[0].Groups[0].Zone
	}
	return machine
}

// unknownMachine reports a machine type that Compute does not have. Any other failure
// of the lookup holds nothing, as the provider also works without access to Compute.
func (in Input) unknownMachine() Finding {
	machine := in.NewMachine
	if gke.KindOf(machine.Err) != gke.NotFound {
		return Finding{}
	}
	unknown := Stall(InvalidSpec, "%s: Compute Engine has no machine type %s in zone %s; correct it, or choose zones that have it",
		rowMachineType.Path, manifest.Show(rowMachineType, machine.Type), machine.Zone)
	unknown.Field = rowMachineType.Path
	return unknown
}

// checkMachineType holds back a change to an unknown machine type. Call it once the changes have their states.
func (p *Plan) checkMachineType() {
	if unknown := p.Input.unknownMachine(); unknown.Reason != "" {
		p.Changes.at([]string{rowMachineType.Path}).set(Invalid, unknown)
	}
}
