package workload

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// maxTrials limits how many other changes are judged in the search for cures.
const maxTrials = 24

// A doctor finds cures for a lack of room. It judges each candidate as a change of its own, so a cure that it names works.
type doctor struct {
	*placement

	after     []Pool
	entangled map[*tenant]bool
	// trials has, for each candidate's description, the workloads that would still lack room.
	trials map[string]map[Workload]bool
}

// cure returns the smallest edit of one pool that gives the workloads room, or "".
func (doc *doctor) cure(d *demand, workloads []Workload) string {
	for _, change := range doc.candidates(d) {
		remedies := []func(*poolChange, *demand, []Workload) string{doc.moreNodes, doc.largerMachine}
		if change.before != nil && change.before.MachineType() != change.after.MachineType() {
			slices.Reverse(remedies)
		}
		for _, remedy := range remedies {
			if cure := remedy(change, d, workloads); cure != "" {
				return cure
			}
		}
	}
	if d.first.change.after == nil {
		return "keep the pool, or first add one that fits"
	}
	return ""
}

// candidates returns the pools whose nodes would admit a demand's pods, the one that they leave first.
func (doc *doctor) candidates(d *demand) []*poolChange {
	var result []*poolChange
	if d.first.change.after != nil {
		result = append(result, d.first.change)
	}
	for _, s := range doc.slots {
		if s.change == nil || slices.Contains(result, s.change) {
			continue
		}
		if _, certainZones := s.admission(d.first.rules); certainZones > 0 {
			result = append(result, s.change)
		}
	}
	return result
}

// works reports whether the workloads have room with one pool edited further.
func (doc *doctor) works(description string, edited Pool, workloads []Workload) bool {
	id := edited.Name + " " + description
	if doc.trials[id] == nil {
		if len(doc.trials) == maxTrials {
			return false
		}
		after := slices.Clone(doc.after)
		after[slices.IndexFunc(after, func(p Pool) bool { return p.Name == edited.Name })] = edited
		trial, err := doc.place(after, doc.entangled)
		if err != nil {
			return false
		}
		doc.trials[id] = map[Workload]bool{}
		for _, u := range trial.unplaced() {
			doc.trials[id][u.workload] = slices.ContainsFunc(u.demands, func(d *demand) bool { return !d.hasRoom })
		}
	}
	return !slices.ContainsFunc(workloads, func(w Workload) bool { return doc.trials[id][w] })
}

// inPool names the pool of a cure, unless it is the pool that the pods leave.
func inPool(change *poolChange, d *demand) string {
	if change == d.first.change {
		return ""
	}
	return " in the pool " + change.after.Name
}

func (doc *doctor) moreNodes(change *poolChange, d *demand, workloads []Workload) string {
	pool := *change.after
	// GKE allows a pool 1,000 nodes in a zone.
	limit := int64(1000)
	var current int64
	var format string
	var grown func(int64) Pool
	switch {
	case pool.MaxTotal > 0:
		current, format, limit = pool.MaxTotal, "a totalMaxNodeCount of %d", limit*int64(max(len(pool.Zones), 1))
		grown = func(n int64) Pool { pool.MaxTotal = n; return pool }
	case pool.MaxPerZone > 0:
		current, format = pool.MaxPerZone, "a maxNodeCount of %d"
		grown = func(n int64) Pool { pool.MaxPerZone = n; return pool }
	case len(pool.Sizes) > 0:
		current, format, grown = slices.Max(slices.Collect(maps.Values(pool.Sizes))), "a nodeCount of %d", pool.Resized
	default:
		return ""
	}
	works := func(n int64) bool { return doc.works(fmt.Sprintf(format, n), grown(n), workloads) }
	if current >= limit || !works(limit) {
		return ""
	}
	// Most cures are small, so the step doubles from one before the gap is halved.
	failing, working := current, current+1
	for working < limit && !works(working) {
		failing, working = working, min(current+2*(working-current), limit)
	}
	smallest := failing + 1 + int64(sort.Search(int(working-failing-1), func(i int) bool { return works(failing + 1 + int64(i)) }))
	if smallest == limit {
		return ""
	}
	return fmt.Sprintf(format, smallest) + inPool(change, d) + " would fit"
}

func (doc *doctor) largerMachine(change *poolChange, d *demand, workloads []Workload) string {
	for _, larger := range largerMachines(change.after) {
		pool := *change.after
		pool.Doc = pool.Doc.Clone()
		pool.Doc.Set("config.machineType", larger.name)
		pool.Machine = larger.size
		if larger.size.CPUs*1000 > d.needs.MilliCPU && doc.works(larger.name, pool, workloads) {
			return larger.name + inPool(change, d) + " would fit"
		}
	}
	if change.before == nil || change.before.MachineType() == change.after.MachineType() {
		return ""
	}
	pool := *change.after
	pool.Doc = pool.Doc.Clone()
	pool.Doc.Set("config.machineType", change.before.MachineType())
	pool.Machine = change.before.Machine
	if doc.works(pool.MachineType(), pool, workloads) {
		return pool.MachineType() + inPool(change, d) + " would fit"
	}
	return ""
}

// cpusOfFamily has numbers of CPUs with which the standard, highmem and highcpu types of a family come.
var cpusOfFamily = map[string][]int64{
	"e2": {2, 4, 8, 16, 32}, "n1": {2, 4, 8, 16, 32, 64, 96}, "n2": {2, 4, 8, 16, 32, 48, 64, 80, 96},
	"n2d": {2, 4, 8, 16, 32, 48, 64, 80, 96}, "n4": {2, 4, 8, 16, 32, 48, 64, 80}, "t2d": {2, 4, 8, 16, 32, 48, 60},
	"t2a": {2, 4, 8, 16, 32, 48}, "c2": {4, 8, 16, 30, 60}, "c2d": {2, 4, 8, 16, 32, 56, 112}, "c3": {4, 8, 22, 44, 88, 176},
	"c3d": {4, 8, 16, 30, 60, 90, 180}, "c4": {2, 4, 8, 16, 32, 48, 96}, "c4a": {2, 4, 8, 16, 32, 48, 64, 72},
}

type machineType struct {
	name string
	size gke.Machine
}

// largerMachines returns the larger types of a pool's series, smallest first.
func largerMachines(pool *Pool) []machineType {
	parts := strings.Split(pool.MachineType(), "-")
	family, series, current := parts[0], "standard", pool.Machine
	isRegular := len(parts) == 3 && slices.Contains([]string{"standard", "highmem", "highcpu"}, parts[1])
	switch {
	case pool.isSharedCore():
		current = gke.Machine{CPUs: 1, MemoryMiB: 4096}
	case isRegular && current.CPUs > 0:
		series = parts[1]
	default:
		return nil
	}
	var result []machineType
	for _, cpus := range cpusOfFamily[family] {
		name := fmt.Sprintf("%s-%s-%d", family, series, cpus)
		if cpus > current.CPUs && name != "e2-highmem-32" {
			result = append(result, machineType{name, gke.Machine{CPUs: cpus, MemoryMiB: current.MemoryMiB * cpus / current.CPUs}})
		}
	}
	return result
}
