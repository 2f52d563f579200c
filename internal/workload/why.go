package workload

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// whyNowhere explains why no slot takes a demand's pods, with a cure unless
// that is more room. The pool that they leave explains it best, if it remains.
func (p *placement) whyNowhere(d *demand, m *mover) (why, cure string) {
	anywhere, nearestVariant := p.nearestMiss(m.rules, func(*slot) bool { return true })
	nearest := anywhere
	own, ownVariant := p.nearestMiss(m.rules, func(s *slot) bool { return s.change == m.change })
	switch {
	case own != notJudged:
		nearest, nearestVariant = own, ownVariant
	case m.change.after != nil && anywhere != admitted:
		return "its pool would have no node, and it can use no other", ""
	case anywhere == notJudged:
		return "the cluster would have no node", "add a pool first"
	}
	switch nearest {
	case refusedBySelector:
		why, cure = whySelector(m, nearestVariant)
	case refusedByVolume:
		volume := m.Volumes[m.rules.unreachableVolume(nearestVariant)]
		places := placesOf(volume)
		why = fmt.Sprintf("its volume %s is in %s, where it would have no node", cmp.Or(volume.Claim, volume.Name), places)
		cure = fmt.Sprintf("keep a node in %s, or move the data first", places)
	case refusedByTaint:
		taint, _ := m.rules.untolerated(nearestVariant.node.Spec.Taints)
		why, cure = "does not tolerate the taint "+taint.ToString(), "add the toleration first"
		if taint.Key == corev1.LabelArchStable {
			cure = "build it for Arm and add the toleration first, or keep an x86 machine type"
		}
	case refusedByDisk:
		volume := m.Volumes[m.rules.unattachableVolume(nearestVariant)]
		why = fmt.Sprintf("its volume %s is a %s disk, which %s cannot attach", cmp.Or(volume.Claim, volume.Name), volume.DiskType, nearestVariant.machineType())
		cure = "move the data to another type of disk, or choose a machine family that attaches " + volume.DiskType
	case admitted, notJudged:
		return p.whyTooBig(d)
	}
	if anywhere == admitted {
		why += ", and no other node has room for it"
	}
	return why, cure
}

// nearestMiss returns the best verdict on some slots, passing over cordoned nodes if there are others.
func (p *placement) nearestMiss(r *rules, includes func(*slot) bool) (verdict, *variant) {
	var nearest verdict
	var nearestVariant *variant
	for _, s := range p.slots {
		if !includes(s) {
			continue
		}
		for _, variants := range s.options {
			for _, v := range variants {
				isBetter := r.judge(v) > nearest || r.judge(v) == nearest && isCordoned(nearestVariant)
				if isBetter {
					nearest, nearestVariant = r.judge(v), v
				}
			}
		}
	}
	return nearest, nearestVariant
}

func isCordoned(v *variant) bool {
	return hasTaint(v.node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
}

func whySelector(m *mover, v *variant) (why, cure string) {
	for _, name := range slices.Sorted(maps.Keys(m.Shape.NodeSelector)) {
		value := m.Shape.NodeSelector[name]
		if actual, found := v.node.Labels[name]; found && actual == value {
			continue
		}
		cure = "keep nodes with that label, or change the selector first"
		if name == LabelPool {
			cure = "select a label of your own in place of the pool's name"
		}
		return fmt.Sprintf("selects %s=%s, which the nodes would not have", name, value), cure
	}
	var names []string
	for _, requirement := range requirementsOf(m.Shape.NodeAffinity) {
		names = append(names, requirement.Key)
	}
	slices.Sort(names)
	why = fmt.Sprintf("has a node affinity on %s, which the nodes would not match", strings.Join(slices.Compact(names), " and "))
	return why, "keep nodes that match, or change the affinity first"
}

// placesOf names the zones or nodes in which a volume can be used.
func placesOf(volume *Volume) string {
	var places []string
	for _, requirement := range requirementsOf(volume.NodeAffinity) {
		places = append(places, requirement.Values...)
	}
	return strings.Join(places, " or ")
}

// whyTooBig explains why the slots that admit a demand's pods have no room for one.
func (p *placement) whyTooBig(d *demand) (why, cure string) {
	best := map[corev1.ResourceName]int64{}
	for i, s := range p.slots {
		if nearest, _ := s.admission(d.first.rules); nearest != admitted {
			continue
		}
		if mayGrow, _ := p.growsFor(s, d.first.rules); !mayGrow {
			class, pool := d.first.Shape.NodeSelector[labelComputeClass], s.change.after.Name
			return fmt.Sprintf("its ComputeClass %s does not name the pool %s, so the autoscaler would add no node for it", class, pool),
				"add " + pool + " to the ComputeClass first"
		}
		for _, name := range d.names {
			best[name] = max(best[name], d.mostRoom[i].free(name))
		}
	}
	for _, name := range d.names {
		switch {
		case best[name] >= d.needs.Of(name):
		case name == corev1.ResourcePods:
			return "every node would have all the pods that it may", ""
		case strings.HasPrefix(string(name), exclusivePrefix):
			return "needs " + exclusiveText(name) + ", and none would be left", ""
		case best[name] == 0:
			return fmt.Sprintf("needs %s, and no node would have any free", amountText(name, d.needs.Of(name))), ""
		default:
			return fmt.Sprintf("needs %s, and a node would have %s free", amountText(name, d.needs.Of(name)), numberText(name, best[name])), ""
		}
	}
	return fmt.Sprintf("needs %s, and no node would have all of that free", needsText(d)), ""
}

func whyShort(d *demand, short shortage, rivals []Workload) string {
	subject := "needs"
	if len(rivals) > 0 {
		subject = "together with " + listText(rivals) + ", needs"
	}
	if short.resource == "" || strings.HasPrefix(string(short.resource), exclusivePrefix) {
		return fmt.Sprintf("%s room for %d pods of %s, and there would be room for %d", subject, short.needed, needsText(d), short.free)
	}
	return fmt.Sprintf("%s %s in all, and the nodes would have %s free", subject, amountText(short.resource, short.needed), numberText(short.resource, short.free))
}

// whyUnsure explains why a demand's pods may or may not find room.
func (p *placement) whyUnsure(d *demand) string {
	if !d.certain.isEmpty() {
		return fmt.Sprintf("needs %s, and whether that is left depends on how the scheduler packs the other pods", needsText(d))
	}
	for i := range d.possible.each {
		s := p.slots[i]
		_, certainZones := s.admission(d.first.rules)
		_, willGrow := p.growsFor(s, d.first.rules)
		switch {
		case s.doubtful:
			return "fits only on nodes that are not Ready"
		case certainZones == 0 && s == d.first.survivors:
			return "can use only some of the pool's nodes, and GKE picks those that go at random"
		case certainZones == 0:
			return "depends on a label that new nodes may not get"
		case !willGrow:
			return "has a ComputeClass that could not be read, and that may not name the pool " + s.change.after.Name
		case s.room.most.MilliCPU > plenty/2:
			return "would move to " + s.change.after.MachineType() + ", whose size is not known"
		case s.room.most.holds(d.needs, d.names) == 0:
			return fmt.Sprintf("needs %s, and fits only by preempting other pods", needsText(d))
		}
	}
	return fmt.Sprintf("needs %s, which is too near to what a node would have free to tell", needsText(d))
}

// needsText says what one pod needs.
func needsText(d *demand) string {
	var parts []string
	for _, name := range d.names {
		if strings.HasPrefix(string(name), exclusivePrefix) {
			parts = append(parts, exclusiveText(name))
		} else if name != corev1.ResourcePods {
			parts = append(parts, amountText(name, d.needs.Of(name)))
		}
	}
	if len(parts) == 0 {
		return "no requests"
	}
	return strings.Join(parts, " and ")
}

func exclusiveText(name corev1.ResourceName) string {
	if port, isPort := strings.CutPrefix(string(name), portPrefix); isPort {
		return "a node with the host port " + port + " free"
	}
	return "a node without another replica"
}

func numberText(name corev1.ResourceName, amount int64) string {
	decimal := func(value float64) string { return strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64) }
	isBytes := name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
	switch {
	case name == corev1.ResourceCPU:
		return decimal(float64(amount) / 1000)
	case isBytes && amount >= gibibyte:
		return decimal(math.Round(float64(amount)/gibibyte*100)/100) + " GiB"
	case isBytes:
		return strconv.FormatInt(amount/mebibyte, 10) + " MiB"
	}
	return strconv.FormatInt(amount, 10)
}

func amountText(name corev1.ResourceName, amount int64) string {
	number := numberText(name, amount)
	units := map[corev1.ResourceName]string{corev1.ResourceCPU: "CPU", ResourceGPU: "GPU", corev1.ResourcePods: "pod"}
	switch {
	case units[name] == "":
		return number + " of " + string(name)
	case number == "1":
		return "1 " + units[name]
	}
	return number + " " + units[name] + "s"
}

func listText(workloads []Workload) string {
	const most = 3
	var names []string
	for _, workload := range workloads[:min(len(workloads), most)] {
		names = append(names, workload.String())
	}
	if len(workloads) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(workloads)-most)
	}
	return strings.Join(names, " and ")
}
