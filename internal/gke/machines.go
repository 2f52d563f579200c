package gke

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A Machine is the size of a VM, which is more than Kubernetes can allocate.
type Machine struct{ CPUs, MemoryMiB int64 }

type machineName struct {
	zone zoneName
	name string
}

func (n machineName) String() string { return n.zone.String() + "/machineTypes/" + n.name }

// Machine returns the size of a machine type. Compute is asked once for each
// type that does not carry its size in its name.
func (c *Client) Machine(ctx context.Context, project, zone, machineType string) (Machine, error) {
	name := machineName{zone: zoneName{project: project, zone: zone}, name: strings.ToLower(machineType)}
	known, _ := c.machineSizes.Load(name.name)
	if m, ok := known.(Machine); ok {
		return m, nil
	}
	if m, ok := parseCustomMachine(name.name); ok {
		return m, nil
	}
	if err := firstError(name.zone.validate(), machineRule.check(name.name)); err != nil {
		return Machine{}, err
	}
	// The age matters only to a refusal, which someone may yet put right.
	o := c.machines.read(ctx, name, 2*c.timing.poll, 0)
	return o.value, o.err
}

func (c *Client) getMachine(ctx context.Context, name machineName, _ Machine) (Machine, error) {
	type machineJSON struct {
		CPUs      int64 `json:"guestCpus"`
		MemoryMiB int64 `json:"memoryMb"`
	}
	get := computeCall[machineJSON](c, "machineTypes.get", name.zone, name.String(), url.Values{"fields": {"guestCpus,memoryMb"}})
	get.check = func(m *machineJSON) error {
		if m.CPUs <= 0 || m.MemoryMiB <= 0 {
			return unavailable("Compute's reply gives no size for machine type " + name.name)
		}
		return nil
	}
	m, _, err := get.send(ctx, c)
	if err != nil {
		return Machine{}, naming(err, "compute.machineTypes.get", name.zone.project)
	}
	c.machineSizes.Store(name.name, Machine(*m))
	return Machine(*m), nil
}

var customMachine = regexp.MustCompile(`^(?:(?:[a-z][a-z0-9]*-)?custom-([1-9]\d{0,3})|e2-custom-(?:micro|small|medium))-([1-9]\d{0,8})(?:-ext)?$`)

func parseCustomMachine(name string) (Machine, bool) {
	parts := customMachine.FindStringSubmatch(name)
	if parts == nil {
		return Machine{}, false
	}
	// The pattern admits only numbers that fit.
	m := Machine{CPUs: 2} // A shared-core E2 shows two.
	if parts[1] != "" {
		m.CPUs, _ = strconv.ParseInt(parts[1], 10, 64)
	}
	m.MemoryMiB, _ = strconv.ParseInt(parts[2], 10, 64)
	return m, true
}
