package workload

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// The search for cures judges other changes, each of which goes through all the pods. So a large cluster gets fewer trials.
const (
	mostTrials, fewestTrials = 32, 6
	podsOverAllTrials        = 900_000
	comparisonsForCures      = 500_000
)

// A doctor finds cures for a lack of room. It judges each candidate as a change of its own, so a cure that it names works.
type doctor struct {
	*placement

	after []Pool
	// trials has the candidates that have been placed, by description.
	trials    map[string]*trial
	maxTrials int
	// maxComparisons ends the search. Stranded workloads are cured first.
	maxComparisons int
}

type trial struct {
	*placement

	demandsOf map[Workload][]*demand
}

func newDoctor(p *placement, after []Pool) *doctor {
	pods := 1
	for _, t := range p.tenants {
		pods += len(t.Pods)
	}
	return &doctor{
		placement: p, after: after, trials: map[string]*trial{},
		maxTrials: min(max(podsOverAllTrials/pods, fewestTrials), mostTrials), maxComparisons: p.comparisons + comparisonsForCures,
	}
}

// cure returns the smallest edit of one pool that gives the workloads room, or "".
func (doc *doctor) cure(d *demand, workloads []Workload) string {
	for _, change := range doc.candidates(d) {
		if doc.comparisons > doc.maxComparisons {
			break
		}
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
func (doc *doctor) works(change *poolChange, description string, edit func(Pool) Pool, workloads []Workload) bool {
	if doc.comparisons > doc.maxComparisons {
		return false
	}
	id := change.after.Name + " " + description
	if _, isTried := doc.trials[id]; !isTried && len(doc.trials) < doc.maxTrials {
		doc.trials[id] = doc.try(edit(*change.after))
	}
	t := doc.trials[id]
	return t != nil && all(workloads, func(w Workload) bool { return all(t.demandsOf[w], t.findsRoom) })
}

// try returns nil if the candidate is too large to judge.
func (doc *doctor) try(edited Pool) *trial {
	after := slices.Clone(doc.after)
	after[slices.IndexFunc(after, func(p Pool) bool { return p.Name == edited.Name })] = edited
	p, err := doc.place(after)
	if err != nil {
		return nil
	}
	t := &trial{placement: p, demandsOf: map[Workload][]*demand{}}
	for _, d := range p.demands {
		for _, m := range d.movers {
			if p.isJudged(m) {
				t.demandsOf[m.Workload] = append(t.demandsOf[m.Workload], d)
			}
		}
	}
	return t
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
	works := func(n int64) bool {
		return doc.works(change, fmt.Sprintf(format, n), func(Pool) Pool { return grown(n) }, workloads)
	}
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
		if larger.size.CPUs*1000 > d.needs.MilliCPU && doc.works(change, larger.name, larger.give, workloads) {
			return larger.name + inPool(change, d) + " would fit"
		}
	}
	if change.before == nil || change.before.MachineType() == change.after.MachineType() {
		return ""
	}
	former := machineType{change.before.MachineType(), change.before.Machine}
	if doc.works(change, former.name, former.give, workloads) {
		return former.name + inPool(change, d) + " would fit"
	}
	return ""
}

// give returns a pool with this machine type.
func (machine machineType) give(p Pool) Pool {
	p.Doc, p.Machine = p.Doc.Clone(), machine.size
	p.Doc.Set("config.machineType", machine.name)
	return p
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
