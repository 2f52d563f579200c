package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A Pool describes a node pool as it is, or as it would be.
type Pool struct {
	// Name is the pool's name in GKE, which its nodes have as a label.
	Name string
	// Doc is GKE's JSON of the pool. Fit reads config, version, maxPodsConstraint and upgradeSettings.
	Doc fields.Doc
	// Zones are where the pool has nodes, or may get some.
	Zones []string
	// Sizes is the number of nodes in each zone. For a zone that it lacks, Fit counts the Nodes.
	Sizes map[string]int64
	// MaxPerZone and MaxTotal are the autoscaler's limits. At most one is set, and none without autoscaling.
	MaxPerZone, MaxTotal int64
	// LacksMachines is set if Compute has lately failed to start the pool's machines. Its autoscaler then offers no room.
	LacksMachines bool
	// Machine is the size of the machine type. It may be zero if a Node of that type exists.
	Machine gke.Machine

	// Rebuilt, in a pool as it would be, says that every node is made anew. Fit
	// assumes so by itself if the machine type, image type or version differs.
	Rebuilt bool
	// Replaces, in a pool as it would be, names the pool whose successor it is.
	Replaces string
}

// DescribePool describes a pool from GKE's JSON. Sizes may be nil.
func DescribePool(doc fields.Doc, sizes map[string]int64, machine gke.Machine) Pool {
	pool := Pool{Name: doc.Text("name"), Doc: doc, Zones: fields.AsStrings(doc.Get("locations")), Sizes: sizes, Machine: machine}
	if !doc.Flag("autoscaling.enabled") {
		return pool
	}
	pool.MaxTotal = int64(doc.Number("autoscaling.totalMaxNodeCount"))
	if pool.MaxTotal == 0 {
		pool.MaxPerZone = int64(doc.Number("autoscaling.maxNodeCount"))
	}
	return pool
}

// Edited describes the pool as it would be with other JSON. Its zones keep
// their sizes, and a new zone gets as many nodes as the largest has now.
func (p Pool) Edited(doc fields.Doc, machine gke.Machine) Pool {
	edited := DescribePool(doc, map[string]int64{}, machine)
	var largest int64
	for _, size := range p.Sizes {
		largest = max(largest, size)
	}
	for _, zone := range edited.Zones {
		size, isKnown := p.Sizes[zone]
		if isKnown {
			edited.Sizes[zone] = size
		} else if len(p.Sizes) > 0 {
			edited.Sizes[zone] = largest
		}
	}
	return edited
}

// Resized describes the pool with the same number of nodes in each of its zones.
func (p Pool) Resized(perZone int64) Pool {
	p.Sizes = map[string]int64{}
	for _, zone := range p.Zones {
		p.Sizes[zone] = perZone
	}
	return p
}

// MachineType returns the pool's machine type, or GKE's default.
func (p Pool) MachineType() string {
	if name := p.Doc.Text("config.machineType"); name != "" {
		return strings.ToLower(name)
	}
	return "e2-medium"
}

// Labels returns the Kubernetes labels that the pool's config gives its nodes.
func (p Pool) Labels() map[string]string {
	labels := map[string]string{}
	for name, value := range p.Doc.Object("config.labels") {
		labels[name], _ = value.(string)
	}
	return labels
}

var taintEffects = map[string]corev1.TaintEffect{
	"NO_SCHEDULE":        corev1.TaintEffectNoSchedule,
	"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
	"NO_EXECUTE":         corev1.TaintEffectNoExecute,
}

// Taints returns the taints that the pool's config gives its nodes.
func (p Pool) Taints() []corev1.Taint {
	var taints []corev1.Taint
	for _, item := range p.Doc.Items("config.taints") {
		taint := fields.AsDoc(item)
		taints = append(taints, corev1.Taint{Key: taint.Text("key"), Value: taint.Text("value"), Effect: taintEffects[taint.Text("effect")]})
	}
	return taints
}
