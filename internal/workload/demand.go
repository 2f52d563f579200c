package workload

import (
	"fmt"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/machines"
)

// MaxMovingShapes limits the kinds of pod that one change may move, since each is compared with each.
const MaxMovingShapes = 10_000

// A slotSet is a set of indexes of a future's slots.
type slotSet []uint64

func newSlotSet(slots int) slotSet { return make(slotSet, slots/64+1) }

func (s slotSet) add(i int)      { s[i/64] |= 1 << (i % 64) }
func (s slotSet) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

func (s slotSet) isEmpty() bool { return !s.overlaps(s) }

func (s slotSet) overlaps(other slotSet) bool {
	for i, word := range s {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s slotSet) contains(other slotSet) bool {
	for i, word := range s {
		if other[i]&^word != 0 {
			return false
		}
	}
	return true
}

// each yields the indexes in rising order.
func (s slotSet) each(yield func(int) bool) {
	for i, word := range s {
		for word != 0 {
			lowest := bits.TrailingZeros64(word)
			if !yield(i*64 + lowest) {
				return
			}
			word &^= 1 << lowest
		}
	}
}

// A demand is the moving pods that the scheduler cannot tell apart.
type demand struct {
	// first stands for all the movers in needs, rules, priority and the pool that they leave.
	first  *mover
	movers []*mover
	pods   int64
	needs  Resources
	names  []corev1.ResourceName

	// possible has the slots that may take such a pod, and certain those that do while they have room.
	possible, certain slotSet
	// mostRoom is the room of each slot if the pods preempt all that they may.
	mostRoom []Resources
	// doubt is a reason to be unsure even where there is room.
	doubt string
	// hasRoom is the answer of findsRoom.
	hasRoom bool
}

func (d *demand) isSafe() bool { return d.hasRoom && d.doubt == "" }

// rank is the priority below which the demand's pods preempt others.
func (d *demand) rank() int64 {
	if !d.first.Shape.Preempts {
		return -1 << 32
	}
	return int64(d.first.Shape.Priority)
}

func (f *future) demands() ([]*demand, error) {
	type demandID struct {
		shape     *Shape
		rules     *rules
		needs     string
		doubt     string
		change    *poolChange
		survivors *slot
	}
	var demands []*demand
	known := map[demandID]*demand{}
	for _, m := range f.movers {
		if m.Workload.Kind == KindPod && (m.departure == drained || m.departure == expelled) {
			continue
		}
		id := demandID{m.Shape, m.rules, string(key{}.resources(m.needs)), f.doubtAbout(m), m.change, m.survivors}
		if known[id] == nil {
			known[id] = &demand{first: m, needs: m.needs, names: m.needs.names(), doubt: id.doubt}
			demands = append(demands, known[id])
		}
		known[id].movers = append(known[id].movers, m)
		known[id].pods += m.pods
	}
	if len(demands) > MaxMovingShapes {
		return nil, fmt.Errorf("%w: the change moves more than %d kinds of pod", ErrTooLarge, MaxMovingShapes)
	}

	roomAtRank := map[int64][]Resources{}
	for _, d := range demands {
		if roomAtRank[d.rank()] == nil {
			roomAtRank[d.rank()] = f.roomAfterPreempting(d.rank())
		}
		d.mostRoom = roomAtRank[d.rank()]
		f.findSlots(d)
	}
	return demands, nil
}

func (f *future) doubtAbout(m *mover) string {
	switch {
	case m.Shape.Unmodelled != "":
		return "has " + m.Shape.Unmodelled + ", which this check does not work out"
	case f.entangled[m.tenant]:
		return "is subject to pod anti-affinity, which this check works out only among replicas on one node"
	case m.from == nil || m.change.after == nil:
		return ""
	}
	usualDisk := machines.Of(m.from.MachineType()).UsualDisk()
	for _, volume := range m.Volumes {
		if volume.IsDisk && volume.DiskType == "" && !machines.Of(m.change.after.MachineType()).CanAttach(usualDisk) {
			return fmt.Sprintf("has a disk that may be a %s, which %s cannot attach", usualDisk, m.change.after.MachineType())
		}
	}
	return ""
}

func (f *future) roomAfterPreempting(rank int64) []Resources {
	rooms := make([]Resources, len(f.slots))
	for i, s := range f.slots {
		rooms[i].add(s.room.most)
		for _, resident := range s.residents {
			if int64(resident.Shape.Priority) < rank && resident.Workload.Kind != KindStaticPod {
				rooms[i].add(resident.needs)
			}
		}
	}
	return rooms
}

func (f *future) findSlots(d *demand) {
	d.possible, d.certain = newSlotSet(len(f.slots)), newSlotSet(len(f.slots))
	rules := d.first.rules
	for i, s := range f.slots {
		nearest, certainZones := s.admission(rules)
		fits := d.mostRoom[i].holds(d.needs, d.names) > 0
		if nearest == refusedByDisk && fits && d.doubt == "" {
			d.doubt = "may be placed on a machine that cannot attach its disk"
		}
		mayGrow, willGrow := f.growsFor(s, rules)
		mayTake := nearest == admitted && mayGrow || s == d.first.survivors
		if !mayTake || !fits {
			continue
		}
		d.possible.add(i)
		if certainZones > 0 && willGrow && !s.doubtful && s.room.least.holds(d.needs, d.names) > 0 {
			d.certain.add(i)
		}
	}
}

// admission returns the best verdict on any variant, and the number of zones in which all variants are admitted.
func (s *slot) admission(r *rules) (nearest verdict, certainZones int) {
	for _, variants := range s.options {
		worst := admitted
		for _, v := range variants {
			verdict := r.judge(v)
			nearest, worst = max(nearest, verdict), min(worst, verdict)
		}
		if worst == admitted {
			certainZones++
		}
	}
	return nearest, certainZones
}

// growsFor says whether the autoscaler may, and whether it will, add a slot's
// nodes for a pod. For a pod of a ComputeClass that names pools, it grows only those.
func (f *future) growsFor(s *slot, r *rules) (may, will bool) {
	if !s.onDemand {
		return true, true
	}
	name := r.shape.NodeSelector[labelComputeClass]
	class, wasRead := f.summary.ComputeClasses[name]
	if name != "" && !wasRead {
		return true, f.before[s.change.after.Name] != nil
	}
	grows := len(class.Pools) == 0 || slices.Contains(class.Pools, s.change.after.Name)
	return grows, grows
}
