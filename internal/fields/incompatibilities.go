package fields

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/machines"
)

// maxResourceManagerTags is how many Resource Manager tags GKE lets a pool have.
const maxResourceManagerTags = 5

// Paths that several rules name.
const (
	pathMachineType = "nodeConfig.machineType"
	pathFlexStart   = "nodeConfig.flexStart"
	pathTopology    = "placementPolicy.tpuTopology"
)

// An Incompatibility is a value that a pool cannot have beside its other values.
type Incompatibility struct {
	// Path is the field to change, and Problem follows it in a message.
	Path, Problem string
	// With are the fields that rule the value out.
	With []string
	// NeedsNewPool is set if the spec does not ask for the value, but no call can take it off a pool.
	NeedsNewPool bool
}

func (i Incompatibility) String() string { return i.Path + ": " + i.Problem }

// Incompatibilities returns the values of a resource that are known to fail together.
// The resource is in manifest shape: a spec, or a live resource with the spec's changes made.
func (t *Table) Incompatibilities(resource, spec Doc) []Incompatibility {
	check := compatibility{pool: resource, spec: spec, machine: machines.Of(resource.Text(pathMachineType))}
	check.bootDisk()
	check.localSSDs()
	check.gpus()
	check.windows()
	check.spot()
	check.tags()
	if t == NodePool() {
		check.flexStart()
		check.sliceSize()
		check.autoscaledRollout()
	} else if resource.Flag(pathFlexStart) {
		// A Cluster has only the nodeConfig of its first pool.
		check.refuse(pathFlexStart, "a flex-start pool needs autoscaling, which only a NodePool can set")
	}
	return check.found
}

// A compatibility check collects the incompatibilities of one pool.
type compatibility struct {
	pool, spec Doc
	machine    machines.Type
	found      []Incompatibility
}

func (c *compatibility) refuse(path, problem string, with ...string) {
	c.found = append(c.found, Incompatibility{Path: path, Problem: problem, With: with})
}

// refuseLasting is for a value that stays for the life of a pool.
func (c *compatibility) refuseLasting(path, problem string, with ...string) {
	c.found = append(c.found, Incompatibility{Path: path, Problem: problem, With: with, NeedsNewPool: c.spec.Get(path) == nil})
}

func (c *compatibility) bootDisk() {
	// A live pool shows the type twice, and the spec changes only the copy that it names.
	path := "nodeConfig.diskType"
	if c.spec.Get("nodeConfig.bootDisk.diskType") != nil {
		path = "nodeConfig.bootDisk.diskType"
	}
	disk := strings.ToLower(c.pool.Text(path))
	if c.machine.CanBootFrom(disk) {
		return
	}
	cannot := "cannot boot from " + disk
	if !c.machine.CanAttach(disk) {
		cannot += ", nor attach volumes of that type"
	}
	c.refuse(path, fmt.Sprintf("%s machines %s; set it to %s", c.machine.Family, cannot, strings.Join(c.machine.BootDisks(), " or ")), pathMachineType)
}

func (c *compatibility) localSSDs() {
	if c.machine.LocalSSDs() != machines.None {
		return
	}
	for _, path := range []string{
		"nodeConfig.localSsdCount", "nodeConfig.localNvmeSsdBlockConfig.localSsdCount",
		"nodeConfig.ephemeralStorageLocalSsdConfig.localSsdCount", "nodeConfig.ephemeralStorageLocalSsdConfig.dataCacheCount",
	} {
		if c.pool.Number(path) > 0 {
			c.refuseLasting(path, fmt.Sprintf("this %s machine type can have no local SSDs", c.machine.Family), pathMachineType)
		}
	}
}

func (c *compatibility) gpus() {
	const path = "nodeConfig.guestAccelerator"
	for _, item := range c.pool.Items(path) {
		gpu := AsDoc(item)
		// The model may be given by its path or URL.
		model := gpu.Text("type")
		model = strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
		if gpu.Number("count") == 0 || c.machine.CanHaveGPU(model) {
			continue
		}
		instead := "they take no GPU"
		if models := c.machine.GPUs(); len(models) > 0 {
			instead = "they take " + strings.Join(models, " or ")
		}
		c.refuseLasting(path, fmt.Sprintf("%s machines cannot have %s; %s", c.machine.Family, model, instead), pathMachineType)
	}
}

func (c *compatibility) windows() {
	const path = "nodeConfig.imageType"
	if IsWindows(c.pool.Text(path)) && c.machine.Known && c.machine.Arm() {
		c.refuse(path, fmt.Sprintf("Windows does not run on %s machines, which are Arm", c.machine.Family), pathMachineType)
	}
}

// IsWindows reports whether an image type is one of Windows Server.
func IsWindows(imageType string) bool {
	return strings.HasPrefix(strings.ToUpper(imageType), "WINDOWS")
}

func (c *compatibility) spot() {
	if c.pool.Flag("nodeConfig.spot") && c.pool.Flag("nodeConfig.preemptible") {
		c.refuse("nodeConfig.preemptible", "nodes cannot be both spot and preemptible; remove one", "nodeConfig.spot")
	}
}

func (c *compatibility) tags() {
	const path = "nodeConfig.resourceManagerTags"
	if len(c.pool.Object(path)) > maxResourceManagerTags {
		c.refuse(path, fmt.Sprintf("a pool takes at most %d tags, with any that others have given it", maxResourceManagerTags))
	}
}

func (c *compatibility) flexStart() {
	for _, cause := range []string{pathFlexStart, "queuedProvisioning.enabled"} {
		if c.pool.Flag(cause) {
			c.scheduledCapacity(cause)
			break
		}
	}
	if !c.pool.Flag(pathFlexStart) {
		return
	}
	if c.pool.Get("autoscaling") == nil {
		c.refuse(pathFlexStart, "a flex-start pool needs autoscaling", "autoscaling")
	}
	for _, path := range []string{"nodeCount", "initialNodeCount"} {
		if c.pool.Number(path) > 0 {
			c.refuse(path, "a flex-start pool must start with no nodes; set it to 0, or remove it", pathFlexStart)
		}
	}
}

// scheduledCapacity has the rules of the Dynamic Workload Scheduler, which
// provides the nodes of flex-start pools and of queued ones.
func (c *compatibility) scheduledCapacity(cause string) {
	const (
		policy      = "autoscaling.locationPolicy"
		reservation = "nodeConfig.reservationAffinity.consumeReservationType"
	)
	if strings.EqualFold(c.pool.Text(policy), "BALANCED") {
		c.refuse(policy, "must be ANY beside "+cause, cause)
	}
	if c.pool.Flag("nodeConfig.spot") {
		c.refuseLasting("nodeConfig.spot", "cannot be true beside "+cause, cause)
	}
	if !slices.Contains([]string{"", "UNSPECIFIED", "NO_RESERVATION"}, strings.ToUpper(c.pool.Text(reservation))) {
		c.refuseLasting(reservation, "must be NO_RESERVATION beside "+cause, cause)
	}
}

// sliceSize holds a multi-host TPU slice to all of its nodes or none.
func (c *compatibility) sliceSize() {
	shape := c.pool.Text(pathTopology)
	hosts := float64(c.machine.SliceHosts(shape))
	if hosts == 0 {
		return
	}
	for _, path := range []string{"nodeCount", "initialNodeCount", "autoscaling.maxNodeCount", "autoscaling.totalMaxNodeCount"} {
		if count := c.pool.Number(path); count != 0 && count != hosts {
			c.refuse(path, fmt.Sprintf("must be %v, which is the number of nodes in a TPU slice of %s", hosts, shape), pathTopology, pathMachineType)
		}
	}
}

func (c *compatibility) autoscaledRollout() {
	const path = "upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy"
	// A policy that only lingers in GKE does not keep the autoscaler on. It holds the next roll instead.
	if c.spec.Get(path) != nil && c.pool.Get(path) != nil && c.pool.Get("autoscaling") == nil {
		c.refuse(path, "needs autoscaling, as only the autoscaler adds the new nodes", "autoscaling")
	}
}
