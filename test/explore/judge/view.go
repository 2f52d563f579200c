package judge

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// lineageLabel is the label in GKE that names the pool which a successor replaces.
const lineageLabel = "provider-gke-lineage"

// A View is a pool or a cluster as the simulator has it.
type View struct {
	Ref                       gkesim.Ref
	Exists, Autoscaled, Mixed bool
	Lineage, Machine, Label   string
	Pods, Version, Status     string
	// Sizes holds the nodes of each zone.
	Sizes map[string]int64
	// Nodes is the target size, Running the machines that there are, and Ceiling the autoscaler's limit.
	Nodes, Running, Ceiling int64
}

func at(d gkesim.Doc, path ...string) (v any) {
	for _, key := range path {
		v = d[key]
		d, _ = v.(gkesim.Doc)
	}
	return v
}

func text(d gkesim.Doc, path ...string) string {
	s, _ := at(d, path...).(string)
	return s
}

func number(d gkesim.Doc, path ...string) int64 {
	n, _ := at(d, path...).(float64)
	return int64(n)
}

// Look returns a pool or a cluster. A cluster has the machine type of its default pool.
func (j *Judge) Look(ref gkesim.Ref) View {
	d, exists := j.sim.Get(ref)
	if !exists {
		return View{Ref: ref}
	}
	v := View{
		Ref: ref, Exists: true, Mixed: j.sim.Mixed(ref), Autoscaled: at(d, "autoscaling", "enabled") == true,
		Sizes: j.sim.Sizes(ref), Nodes: j.sim.Nodes(ref), Running: j.sim.Running(ref),
		Lineage: cmp.Or(text(d, "config", "resourceLabels", lineageLabel), ref.Pool),
		Pods:    text(d, "maxPodsConstraint", "maxPodsPerNode"),
		Machine: text(d, "config", "machineType"),
		Label:   cmp.Or(text(d, "config", "labels", "team"), text(d, "resourceLabels", "team")),
		Version: cmp.Or(text(d, "version"), text(d, "currentMasterVersion")),
		Status:  text(d, "status"),
	}
	if ref.Pool == "" {
		v.Machine = j.Look(ref.WithPool(defaultPool)).Machine
	}
	v.Ceiling = number(d, "autoscaling", "maxNodeCount") * int64(len(v.Sizes))
	return v
}

// Resources returns what answers to a name, oldest first: a cluster, or a NodePool's backing pools.
func (j *Judge) Resources(name gkesim.Ref) []gkesim.Ref {
	if name.Pool != "" {
		return slices.DeleteFunc(j.sim.Pools(HostCluster), func(ref gkesim.Ref) bool { return ref != name && j.lineageOf(ref) != name.Pool })
	}
	if _, exists := j.sim.Get(name); !exists {
		return nil
	}
	return []gkesim.Ref{name}
}

// RollablePools returns the pools whose nodes a manifest describes.
func (j *Judge) RollablePools(m Manifest) []gkesim.Ref {
	if m.IsCluster {
		return j.sim.Pools(m.Names().WithPool(defaultPool))
	}
	return j.Resources(m.Names())
}

// lineageOf returns the name that a pool was built to answer to. Reading a pool is slow, so the name is kept.
func (j *Judge) lineageOf(ref gkesim.Ref) string {
	if j.lineages[ref] == "" {
		j.lineages[ref] = j.Look(ref).Lineage
	}
	return j.lineages[ref]
}

// soleResource returns what answers to a name, unless a replacement or a roll is half done.
func (j *Judge) soleResource(name gkesim.Ref) (View, bool) {
	all := j.Resources(name)
	if len(all) != 1 {
		return View{}, false
	}
	v := j.Look(all[0])
	return v, !v.Mixed
}

// IsBusy reports whether GKE is running any operation.
func (j *Judge) IsBusy() bool {
	return slices.ContainsFunc(j.sim.Operations(Project), func(op gkesim.Operation) bool { return !op.Done })
}

func (j *Judge) anyOperationFailed() bool {
	return slices.ContainsFunc(j.sim.Operations(Project), func(op gkesim.Operation) bool { return op.Error != "" })
}
