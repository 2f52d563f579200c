package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
)

const (
	gkeLabel          = "cloud.google.com/"
	labelComputeClass = gkeLabel + "compute-class"
	labelDiskType     = "disk-type.gke.io/"
	// newNodeName is the host name of a predicted node. No real node can have it.
	newNodeName = "(new)"
)

// A prediction is what the new nodes of a pool would be like. It starts from
// the live nodes of the pool, and changes only what the edit changes.
type prediction struct {
	pool *Pool
	// labels are certain, but for those of the zone. A node may or may not have the doubtful ones.
	labels, doubtful map[string]string
	taints           []corev1.Taint
	allocatable      span
}

// predict describes new nodes of a pool. The origin is the pool as it is, or nil for a new pool.
func (c *cluster) predict(origin, pool *Pool) prediction {
	p := prediction{pool: pool, labels: map[string]string{}, doubtful: map[string]string{}}
	c.inheritLabels(&p, origin)
	for name, value := range builtInLabels(pool) {
		p.labels[name] = value
		delete(p.doubtful, name)
		if value == "" {
			delete(p.labels, name)
		}
	}
	maps.Copy(p.labels, pool.Labels())
	p.taints = c.predictTaints(origin, pool)
	p.allocatable = c.predictAllocatable(origin, pool)
	return p
}

// inheritLabels adds the labels that live nodes have, and that no pool's config explains.
func (c *cluster) inheritLabels(p *prediction, origin *Pool) {
	models := c.samples
	hasOwnNodes := origin != nil && len(c.nodesOf[origin.Name]) > 0
	if hasOwnNodes {
		models = c.samplesOf[origin.Name]
	}
	for label, nodes := range c.unexplainedLabels(models) {
		onAll := nodes == len(models)
		switch {
		case isSystemLabel(label.name) && onAll:
			p.labels[label.name] = label.value
		case isSystemLabel(label.name) || onAll:
			// A label that is not GKE's was set by hand, and is lost, or by an agent, which will set it again.
			p.doubtful[label.name] = max(p.doubtful[label.name], label.value)
		}
	}
	if hasOwnNodes && origin.MachineType() == p.pool.MachineType() {
		return
	}
	for name, value := range p.labels {
		if diskType, isDiskLabel := strings.CutPrefix(name, labelDiskType); isDiskLabel {
			delete(p.labels, name)
			if machines.Of(p.pool.MachineType()).CanAttach(diskType) {
				p.labels[name] = value
			}
		}
	}
}

type label struct{ name, value string }

// unexplainedLabels counts the nodes that have each label which their pool's config does not set.
func (c *cluster) unexplainedLabels(nodes []*Node) map[label]int {
	counts := map[label]int{}
	configured := map[string]map[string]string{}
	for name, pool := range c.before {
		configured[name] = pool.Labels()
	}
	for _, node := range nodes {
		for name, value := range node.Labels {
			_, isConfigured := configured[node.Pool][name]
			if !isConfigured && name != corev1.LabelHostname {
				counts[label{name, value}]++
			}
		}
	}
	return counts
}

func isSystemLabel(name string) bool {
	domain, _, hasDomain := strings.Cut(name, "/")
	if !hasDomain || domain == "node-role.kubernetes.io" || strings.HasPrefix(domain, "feature.node.") {
		return false
	}
	return slices.ContainsFunc([]string{"kubernetes.io", "gke.io", "cloud.google.com"}, func(suffix string) bool {
		return strings.HasSuffix("."+domain, "."+suffix)
	})
}

// builtInLabels returns the labels that GKE derives from a pool's config. An empty value means that nodes lack the label.
func builtInLabels(pool *Pool) map[string]string {
	machine := machines.Of(pool.MachineType())
	family, _, _ := strings.Cut(machine.Family, "-")
	arch, system := "amd64", "linux"
	if machine.Arm() {
		arch = "arm64"
	}
	if pool.isWindows() {
		system = "windows"
	}
	distribution, _, _ := strings.Cut(strings.ToLower(cmp.Or(pool.Doc.Text("config.imageType"), "cos")), "_")
	labels := map[string]string{
		LabelPool:                          pool.Name,
		corev1.LabelArchStable:             arch,
		"beta.kubernetes.io/arch":          arch,
		corev1.LabelOSStable:               system,
		"beta.kubernetes.io/os":            system,
		corev1.LabelInstanceTypeStable:     pool.MachineType(),
		corev1.LabelInstanceType:           pool.MachineType(),
		gkeLabel + "machine-family":        family,
		gkeLabel + "gke-os-distribution":   distribution,
		gkeLabel + "gke-boot-disk":         cmp.Or(pool.Doc.Text("config.diskType"), machine.UsualDisk()),
		gkeLabel + "gke-max-pods-per-node": strconv.FormatInt(pool.maxPods(), 10),
		gkeLabel + "gke-provisioning":      "standard",
		gkeLabel + "gke-spot":              "",
		gkeLabel + "gke-preemptible":       "",
		gkeLabel + "gke-accelerator":       pool.gpuModel(),
		"sandbox.gke.io/runtime":           "",
		labelComputeClass:                  "",
	}
	for _, model := range []string{"spot", "preemptible"} {
		if pool.Doc.Flag("config." + model) {
			labels[gkeLabel+"gke-"+model] = "true"
			labels[gkeLabel+"gke-provisioning"] = model
		}
	}
	if pool.isSandboxed() {
		labels["sandbox.gke.io/runtime"] = "gvisor"
	}
	if pool.Machine.CPUs > 0 {
		labels[gkeLabel+"gke-cpu-scaling-level"] = strconv.FormatInt(pool.Machine.CPUs, 10)
		labels[gkeLabel+"gke-memory-gb-scaling-level"] = strconv.FormatInt(pool.Machine.MemoryMiB/1024, 10)
	}
	return labels
}

func (p Pool) isSandboxed() bool {
	return strings.EqualFold(p.Doc.Text("config.sandboxConfig.type"), "gvisor")
}

func (p Pool) gpuModel() string {
	if accelerators := p.Doc.Items("config.accelerators"); len(accelerators) > 0 {
		return fields.AsDoc(accelerators[0]).Text("acceleratorType")
	}
	machine := machines.Of(p.MachineType())
	if machine.HasBuiltInGPUs() && len(machine.GPUs()) > 0 {
		return machine.GPUs()[0]
	}
	return ""
}

// labelsIn returns the labels of a new node in a zone, without and with the doubtful ones.
func (p *prediction) labelsIn(zone string) []map[string]string {
	certain, all := maps.Clone(p.labels), maps.Clone(p.doubtful)
	region := zone[:max(strings.LastIndex(zone, "-"), 0)]
	maps.Copy(certain, map[string]string{
		corev1.LabelHostname:     newNodeName,
		corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone, "topology.gke.io/zone": zone,
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,
	})
	maps.Copy(all, certain)
	if len(all) == len(certain) {
		return []map[string]string{certain}
	}
	return []map[string]string{certain, all}
}

// builtInTaints returns the taints that GKE gives this kind of pool.
func builtInTaints(pool *Pool) []corev1.Taint {
	machine := machines.Of(pool.MachineType())
	var taints []corev1.Taint
	add := func(applies bool, key, value string) {
		if applies {
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	armUntainted := strings.EqualFold(pool.Doc.Text("config.taintConfig.architectureTaintBehavior"), "NONE")
	add(machine.Arm() && !armUntainted, corev1.LabelArchStable, "arm64")
	add(pool.gpus() > 0, string(ResourceGPU), "present")
	add(machine.TPU(), resourceTPU, "present")
	add(pool.isSandboxed(), "sandbox.gke.io/runtime", "gvisor")
	add(pool.isWindows(), "node.kubernetes.io/os", "windows")
	return taints
}

func (c *cluster) predictTaints(origin, pool *Pool) []corev1.Taint {
	taints := pool.Taints()
	builtIn := builtInTaints(pool)
	if origin != nil {
		// GKE lists its own taints in the config, and takes them out when their cause goes.
		former := builtInTaints(origin)
		taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool { return hasTaint(former, t) && !hasTaint(builtIn, t) })
	}
	for _, taint := range builtIn {
		isWaived := taint.Key == string(ResourceGPU) && !c.getsGPUTaint(origin, taint)
		if !isWaived && !hasTaint(taints, taint) {
			taints = append(taints, taint)
		}
	}
	return taints
}

// getsGPUTaint follows GKE, which taints a GPU pool only if the cluster had a pool without GPUs at the time.
func (c *cluster) getsGPUTaint(origin *Pool, taint corev1.Taint) bool {
	if origin != nil && origin.gpus() > 0 && len(c.nodesOf[origin.Name]) > 0 {
		return hasTaint(c.nodesOf[origin.Name][0].Taints, taint)
	}
	return slices.ContainsFunc(c.all, func(node *Node) bool { return node.Capacity.Of(ResourceGPU) == 0 })
}

func hasTaint(taints []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool {
		return t.Key == taint.Key && t.Value == taint.Value && t.Effect == taint.Effect
	})
}

// predictAllocatable prefers what live nodes of a like pool offer to an estimate.
func (c *cluster) predictAllocatable(origin, pool *Pool) span {
	result := estimateAllocatable(pool)
	estimate := result
	// The pool's own nodes come last, so that they have the last word.
	models := slices.SortedFunc(maps.Values(c.before), func(a, b *Pool) int { return cmp.Compare(a.Name, b.Name) })
	if origin != nil {
		models = append(models, origin)
	}
	for _, model := range models {
		seen, isSeen := c.allocatable[model.Name]
		if !isSeen {
			continue
		}
		if sameStorage(model, pool) {
			result.least.Storage, result.most.Storage = seen.least.Storage, seen.most.Storage
		}
		if sameCompute(model, pool) {
			result.least.MilliCPU, result.most.MilliCPU = seen.least.MilliCPU, seen.most.MilliCPU
			result.least.Memory, result.most.Memory = seen.least.Memory, seen.most.Memory
			result.least.Pods, result.most.Pods = seen.least.Pods, seen.most.Pods
		}
		if model == origin {
			inheritExtended(&result, seen, origin, pool)
		}
	}
	if pool.mayReserveLess() && (origin == nil || origin.Name != pool.Name) {
		// A live node may be of a pool that was created before the rule changed.
		result.most = result.most.higher(estimate.most)
	}
	return result
}

// inheritExtended carries over what device plugins offer on the live nodes.
func inheritExtended(result *span, seen span, origin, pool *Pool) {
	sameDevices := sameCompute(origin, pool) && samePaths(origin, pool, "config.accelerators")
	for name, amount := range seen.most.Extended {
		followsConfig := name == ResourceGPU || name == resourceTPU
		if sameDevices {
			result.least, result.most = result.least.with(name, seen.least.Of(name)), result.most.with(name, amount)
		} else if !followsConfig {
			result.most = result.most.with(name, plenty)
		}
	}
}

// allocatableOf returns what a pool's nodes offer. It passes over those that a roll has left with another machine type.
func (c *cluster) allocatableOf(pool *Pool) (span, bool) {
	var result span
	isSeen := false
	for _, node := range c.nodesOf[pool.Name] {
		if !node.Ready || node.MachineType() != pool.MachineType() {
			continue
		}
		own := span{node.Allocatable, node.Allocatable}
		if !isSeen {
			result = own
		}
		result, isSeen = result.widen(own), true
	}
	return result, isSeen
}
