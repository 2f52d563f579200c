package plan

import (
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// unknownMachine reports a machine type that Compute does not have. Any other failure
// of the lookup holds nothing, as the provider also works without access to Compute.
func (in *Input) unknownMachine() Finding {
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
