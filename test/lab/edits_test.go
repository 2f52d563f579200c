package lab

import (
	"maps"
	"slices"
)

// An edit is a change of one pool.
type edit struct {
	kind, pool string
	// update is the body of an update call, and shows is what it changes in the pool's JSON, by dotted path.
	update, shows doc
	rebuilds      bool
	autoscaling   doc
	// resize is the new number of nodes in each zone.
	resize *int
	// successor is created first. If replaces is set, Fit is told that it succeeds the pool.
	successor        *pool
	replaces, delete bool
}

// An editor makes one kind of edit, or returns false if that kind does not apply to the pool.
type editor func(d dice, p pool) (edit, bool)

var editors = map[string]editor{
	"machine type": editMachine,
	"boot disk":    editDisk,
	"image":        editImage,
	"taint":        editTaints,
	"label":        editLabels,
	"zones":        editZones,
	"shrink":       editSize,
	"deletion":     func(dice, pool) (edit, bool) { return edit{delete: true}, true },
	"architecture": editArchitecture,
	"GPUs":         editGPUs,
	"limits":       editLimits,
	"new pool":     editToNewPool,
}

// newEdits edits one pool, or in a third of the clusters that have several, two or three at once.
func (s *scenario) newEdits(d dice) []edit {
	count := 1
	if len(s.pools) > 1 && d.oneIn(3) {
		count = d.between(2, len(s.pools))
	}
	// The commonest edit, and the one that applies to the fewest pools, get more turns.
	kinds := append(slices.Sorted(maps.Keys(editors)), "machine type", "machine type", "GPUs", "GPUs", "GPUs")
	var edits []edit
	for _, i := range d.Perm(len(s.pools))[:count] {
		for {
			kind := pick(d, kinds...)
			if e, applies := editors[kind](d, s.pools[i]); applies {
				e.kind, e.pool = kind, s.pools[i].name
				edits = append(edits, e)
				break
			}
		}
	}
	return edits
}

// rollTo rolls fields that have the same name in the update call and in the pool's config.
func rollTo(fields doc) edit {
	e := edit{update: fields, shows: doc{}, rebuilds: true}
	for name, value := range fields {
		e.shows["config."+name] = value
	}
	return e
}

func editMachine(d dice, p pool) (edit, bool) {
	fields := doc{"machineType": pick(d, x86Machines...)}
	switch {
	case p.isArm():
		fields = doc{"machineType": pick(d, "t2a-standard-1", "t2a-standard-2", "t2a-standard-8"), "diskType": "pd-balanced"}
	case p.gpus > 0:
		fields = doc{"machineType": pick(d, "n1-standard-2", "n1-standard-4", "n1-highmem-8")}
	case d.oneIn(10):
		fields = doc{"machineType": "n4-standard-4", "diskType": "hyperdisk-balanced"}
	}
	return rollTo(fields), fields["machineType"] != p.machineType
}

func editDisk(d dice, _ pool) (edit, bool) {
	size := pick(d, 30, 50, 200)
	e := rollTo(doc{"diskSizeGb": size})
	e.shows["config.bootDisk.sizeGb"] = size
	return e, true
}

func editImage(dice, pool) (edit, bool) { return rollTo(doc{"imageType": "UBUNTU_CONTAINERD"}), true }

func editGPUs(d dice, p pool) (edit, bool) {
	return rollTo(doc{"accelerators": pick(d, accelerators("nvidia-tesla-t4", 3-p.gpus), accelerators("nvidia-tesla-v100", p.gpus))}), p.gpus > 0
}

func editTaints(d dice, p pool) (edit, bool) {
	taints := append(slices.Clone(p.taints), taint("team", "ml", pick(d, "NO_SCHEDULE", "NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE")))
	return edit{update: doc{"taints": doc{"taints": taints}}, shows: doc{"config.taints": taints}}, true
}

func editLabels(d dice, p pool) (edit, bool) {
	labels := maps.Clone(p.labels)
	delete(labels, pick(d, "tier", "tier", "dedicated"))
	if d.oneIn(2) {
		labels["tier"] = pick(d, "web", "batch", "other")
	}
	return edit{update: doc{"labels": doc{"labels": labels}}, shows: doc{"config.labels": labels}}, !maps.Equal(labels, p.labels)
}

func editZones(d dice, p pool) (edit, bool) {
	zones := slices.Clone(p.zones)
	dropped := d.IntN(len(zones))
	zones = slices.Delete(zones, dropped, dropped+1)
	if len(zones) == 0 || d.oneIn(3) {
		zones = append(zones, "us-central1-f")
	}
	return edit{update: doc{"locations": zones}, shows: doc{"locations": zones}}, true
}

func editSize(d dice, p pool) (edit, bool) {
	size := d.between(min(p.perZone-1, 1), p.perZone-1)
	return edit{resize: &size}, true
}

// editLimits sets the autoscaler's limits, along with a change that makes them matter.
func editLimits(d dice, p pool) (edit, bool) {
	e, applies := pick(d, editMachine, editSize, editZones)(d, p)
	e.autoscaling = pick(d, p.limits(d, 0), p.limits(d, 1), p.limits(d, 3), doc{"enabled": false})
	return e, applies
}

// editArchitecture takes a replacement, since GKE cannot roll a pool between x86 and Arm.
func editArchitecture(d dice, p pool) (edit, bool) {
	successor := p
	successor.name, successor.machineType = p.name+"-2", pick(d, armMachines...)
	if p.isArm() {
		successor.machineType = pick(d, x86Machines...)
	}
	return edit{successor: &successor, replaces: true, delete: true}, p.gpus == 0
}

// editToNewPool is a commit that deletes one pool and adds another.
func editToNewPool(d dice, p pool) (edit, bool) {
	successor := p
	successor.name = p.name + "-new"
	switch {
	case p.gpus > 0:
		successor.gpus = d.between(0, 2)
	case !p.isArm():
		successor.machineType, successor.spot = pick(d, x86Machines...), d.oneIn(4)
	}
	if successor.autoscaling != nil {
		successor.perZone = d.between(0, p.perZone)
	}
	return edit{successor: &successor, delete: true}, true
}
