package capacity

import "github.com/providergke/provider-gke/internal/gke"

// Nodes is what a pool's Kubernetes Nodes show.
type Nodes struct {
	Ready int64
	// Others are the Nodes that do not have the pool's machine type, as after a roll that stopped part-way.
	Others []OtherMachines
}

// OtherMachines are some Nodes of one machine type. Err says why its size is unknown.
type OtherMachines struct {
	Count   int64
	Machine gke.Machine
	Err     error
}

// machineErr says why the size of some machine of the pool is unknown, or returns nil.
func machineErr(in Input) error {
	if in.MachineErr != nil || in.Nodes == nil {
		return in.MachineErr
	}
	for _, others := range in.Nodes.Others {
		if others.Err != nil {
			return others.Err
		}
	}
	return nil
}

// total adds up the machines of a pool that has so many nodes, or returns nil if that number is unknown.
// The nodes that have no other machine type have the pool's.
func total(in Input, nodes *int64, of func(gke.Machine) int64) *int64 {
	if nodes == nil {
		return nil
	}
	sum, left := int64(0), *nodes
	if in.Nodes != nil {
		for _, others := range in.Nodes.Others {
			count := min(others.Count, left)
			sum += count * of(others.Machine)
			left -= count
		}
	}
	return new(sum + left*of(in.Machine))
}

// ready counts the Ready Nodes. Those may have been counted before the pool last shrank, so they are limited to its machines.
func ready(in Input, running *int64) *int64 {
	switch {
	case in.Nodes == nil:
		return nil
	case running == nil:
		return new(in.Nodes.Ready)
	}
	return new(min(in.Nodes.Ready, *running))
}
