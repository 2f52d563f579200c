package client

import (
	"context"
	"net/url"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// Machine returns the size of a machine type. Compute is asked once for each
// type that does not carry its size in its name.
func (c *Client) Machine(ctx context.Context, project, zone, machineType string) (gke.Machine, error) {
	name := gke.MachineName{ZoneName: gke.ZoneName{Project: project, Zone: zone}, Type: strings.ToLower(machineType)}
	stored, _ := c.machineSizes.Load(name.Type)
	if machine, ok := stored.(gke.Machine); ok {
		return machine, nil
	}
	if machine, ok := gke.ParseCustomMachine(name.Type); ok {
		return machine, nil
	}
	if err := name.Validate(); err != nil {
		return gke.Machine{}, err
	}
	// A size is kept for good, so this age applies only to a refusal, whose cause someone may yet put right.
	result := c.machines.read(ctx, name, 2*c.poll, beforeAll)
	return result.value, result.err
}

type machineJSON struct {
	CPUs      int64 `json:"guestCpus"`
	MemoryMiB int64 `json:"memoryMb"`
}

func (c *Client) getMachine(ctx context.Context, name gke.MachineName, _ gke.Machine) (gke.Machine, error) {
	call := c.computeCall("machineTypes.get", name.ZoneName, name.String(), url.Values{"fields": {"guestCpus,memoryMb"}})
	machine, err := send(ctx, c, call, func(body []byte) (gke.Machine, error) {
		size, err := decodeObject[machineJSON](body)
		if err != nil {
			return gke.Machine{}, err
		}
		if size.CPUs <= 0 || size.MemoryMiB <= 0 {
			return gke.Machine{}, gke.Unavailablef("Compute's reply gives no size for machine type %s", name.Type)
		}
		return gke.Machine(size), nil
	})
	if err != nil {
		return gke.Machine{}, explainDenial(err, call.method, name.Project)
	}
	c.machineSizes.Store(name.Type, machine)
	return machine, nil
}
