// Package capacity turns what GKE and Compute say about a pool into its
// status.capacity. It is pure. What is unknown is left out, never shown as 0.
package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

const mebibyte = 1 << 20

// Input is what is known about one pool.
type Input struct {
	Owner shared.SizeOwner
	// Pool is GKE's resource.
	Pool fields.Doc
	// Groups are the pool's instance groups. During a blue-green upgrade,
	// BlueGroups are the old ones and GreenGroups the new.
	Groups, BlueGroups, GreenGroups []gke.GroupName
	// Sizes has no entry for a group that does not exist.
	Sizes   map[gke.GroupName]gke.GroupSize
	SizeErr error
	// Idle is set unless GKE is at work on the pool. Shortage comes from the function of that name.
	Idle     bool
	Shortage string
	// Machine is zero if it was not looked up.
	Machine    gke.Machine
	MachineErr error
	// Nodes is nil if the cluster's API cannot be read.
	Nodes *Nodes
}

// Of returns a pool's capacity over all its zones.
func Of(in Input) *shared.Capacity {
	c := &shared.Capacity{SizeOwner: in.Owner}
	c.MinNodes, c.MaxNodes = limits(in)
	var notes []string
	c.Zones, c.Nodes, notes = size(in)

	if c.Nodes != nil {
		c.RunningNodes, c.GPUs = new(running(in)), gpus(in.Pool, *c.Nodes)
		notes = append(notes, missingNodes(in, c)...)
	}

	c.ReadyNodes = ready(in, c.RunningNodes)

	var cpu, maxCPU, memory, maxMemory *int64
	switch err := machineErr(in); {
	case err != nil:
		notes = append(notes, unreadable("CPU and memory are", "compute.machineTypes.get", err))
	case in.Machine.CPUs > 0:
		cpu, maxCPU = total(in, c.Nodes, func(m gke.Machine) int64 { return m.CPUs }), times(c.MaxNodes, in.Machine.CPUs)
		memory, maxMemory = total(in, c.Nodes, func(m gke.Machine) int64 { return m.MemoryMiB * mebibyte }), times(c.MaxNodes, in.Machine.MemoryMiB*mebibyte)
	}
	c.CPU, c.MaxCPU = quantity(cpu, resource.DecimalSI), quantity(maxCPU, resource.DecimalSI)
	c.Memory, c.MaxMemory = quantity(memory, resource.BinarySI), quantity(maxMemory, resource.BinarySI)
	c.Message = strings.Join(notes, " ")
	c.Display = shared.CapacityDisplay{
		Nodes:  display(c.Nodes, c.MaxNodes, count),
		CPU:    display(cpu, maxCPU, count),
		Memory: display(memory, maxMemory, binaryUnits),
	}
	return c
}

// limits returns the autoscaler's limits for the whole pool.
func limits(in Input) (lower, upper *int64) {
	autoscaling := in.Pool.Object("autoscaling")
	if !autoscaling.Flag("enabled") {
		return nil, nil
	}
	if total := int64(autoscaling.Number("totalMaxNodeCount")); total > 0 {
		return new(int64(autoscaling.Number("totalMinNodeCount"))), &total
	}
	zones := int64(cmp.Or(len(in.Pool.Items("locations")), len(groupsByZone(in))))
	perZone := int64(autoscaling.Number("maxNodeCount"))
	if zones == 0 || perZone == 0 {
		return nil, nil
	}
	return new(zones * int64(autoscaling.Number("minNodeCount"))), new(zones * perZone)
}

// size returns the zones whose size is known, and the total if all are.
func size(in Input) (zones []shared.ZoneCapacity, total *int64, notes []string) {
	if in.SizeErr != nil {
		return nil, nil, []string{unreadable("The size is", "compute.instanceGroupManagers.list", in.SizeErr)}
	}
	groups := groupsByZone(in)
	if len(groups) == 0 {
		return nil, nil, []string{"The size is unknown: GKE lists no instance groups for the pool."}
	}
	var sum, allBlue, allGreen int64
	var missing []string
	for _, zone := range slices.Sorted(maps.Keys(groups)) {
		blue, green, known := zoneSize(in, groups[zone])
		if !known {
			missing = append(missing, zone)
			continue
		}
		// One set takes over from the other and the limits apply to each, so
		// their sum would show a pool at twice its size and over its limit.
		nodes := max(blue, green)
		zones = append(zones, shared.ZoneCapacity{Zone: zone, Nodes: nodes})
		sum, allBlue, allGreen = sum+nodes, allBlue+blue, allGreen+green
	}
	if len(missing) > 0 {
		return zones, nil, []string{"The size is unknown: Compute does not have the pool's instance group in " + strings.Join(missing, ", ") + "."}
	}
	if len(in.GreenGroups) > 0 {
		notes = []string{fmt.Sprintf("A blue-green upgrade has %d old and %d new nodes; the larger set in each zone is counted.", allBlue, allGreen)}
	}
	return zones, &sum, notes
}

// zoneSize counts every node as blue unless a blue-green upgrade is running.
// Either set's group may then be missing, as it is made and removed midway.
func zoneSize(in Input, groups []gke.GroupName) (blue, green int64, known bool) {
	for _, g := range groups {
		nodes, exists := in.Sizes[g]
		known = known || exists
		if slices.Contains(in.GreenGroups, g) {
			green += nodes.Target
		} else {
			blue += nodes.Target
		}
	}
	return blue, green, known
}

func groupsByZone(in Input) map[string][]gke.GroupName {
	byZone := map[string][]gke.GroupName{}
	for _, g := range slices.Concat(in.Groups, in.BlueGroups, in.GreenGroups) {
		if !slices.Contains(byZone[g.Zone], g) {
			byZone[g.Zone] = append(byZone[g.Zone], g)
		}
	}
	return byZone
}

func unreadable(subject, permission string, err error) string {
	note := subject + " unknown: " + strings.TrimSuffix(err.Error(), ".") + "."
	if gke.KindOf(err) == gke.Denied && !strings.Contains(note, "roles/compute.viewer") {
		note += " Grant " + permission + ", which is in roles/compute.viewer."
	}
	return note
}

func times(nodes *int64, each int64) *int64 {
	if nodes == nil {
		return nil
	}
	return new(*nodes * each)
}

func quantity(n *int64, format resource.Format) *resource.Quantity {
	if n == nil {
		return nil
	}
	return resource.NewQuantity(*n, format)
}
