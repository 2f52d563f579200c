package plan

import (
	"strings"

	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// NewMachine returns the machine type that a write would give the pool, and the
// zones that the spec names. The type is "" if the pool has it already, so a
// pool that is in sync causes no read.
func (in PoolInput) NewMachine() (machineType string, zones []string) {
	spec, mayWrite := in.Spec.For, in.Policy.Update
	if len(in.Members) == 0 {
		spec, mayWrite = in.Spec.AtCreation(), in.Policy.Create
	}
	machineType = spec.Text(rowMachineType.Path)
	if in.Deleting || !mayWrite {
		return "", nil
	}
	for _, member := range in.Members {
		if strings.EqualFold(member.MachineType, machineType) {
			return "", nil
		}
	}
	return machineType, fields.AsStrings(spec[rowNodeLocations.Path])
}

// A MachineLookup is Compute's answer about the NewMachine in one of the pool's zones.
type MachineLookup struct {
	Zone string
	Err  error
}

// unknownMachine reports a NewMachine that Compute does not have. Any other failure
// of the lookup holds nothing, as the provider needs no access to Compute.
func (in PoolInput) unknownMachine() Finding {
	if gke.KindOf(in.MachineLookup.Err) != gke.NotFound {
		return Finding{}
	}
	machineType, _ := in.NewMachine()
	unknown := Stall(InvalidSpec, "%s: Compute Engine has no machine type %s in zone %s; correct it, or choose zones that have it",
		rowMachineType.Path, manifest.Show(rowMachineType, machineType), in.MachineLookup.Zone)
	unknown.Field = rowMachineType.Path
	return unknown
}
