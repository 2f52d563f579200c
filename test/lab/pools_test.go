package lab

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// scenarioLabel is on every Node of a scenario and in every pod's selector, which keeps the scenarios on one lab apart.
const scenarioLabel = "scenario"

type doc = gkesim.Doc

var (
	allZones    = []string{"us-central1-a", "us-central1-b", "us-central1-c"}
	x86Machines = []string{
		"e2-medium", "e2-standard-2", "e2-standard-4", "e2-standard-8", "e2-highmem-2", "n1-standard-4",
		"n2-standard-4", "n2-highmem-4", "n2-highcpu-8", "n2-standard-16", "t2d-standard-4",
	}
	armMachines = []string{"t2a-standard-2", "t2a-standard-4", "c4a-standard-8"}
)

// dice are a scenario's source of chance.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool          { return d.IntN(n) == 0 }
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// A scenario is a cluster, its workloads and an edit of its pools. It follows from its seed alone.
type scenario struct {
	seed  uint64
	pools []pool
	apps  []app
	edits []edit
	// keepsPending leaves the workloads that do not fit to begin with. Otherwise they are stopped.
	keepsPending bool
}

func (s *scenario) name() string { return fmt.Sprintf("s%d", s.seed) }

func newScenario(seed uint64) *scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := &scenario{seed: seed, keepsPending: d.oneIn(8)}
	zones := allZones[:pick(d, 1, 1, 2, 2, 3)]
	s.pools = []pool{s.newPool(d, "general", zones)}
	kinds := []string{"second", "dedicated", "spot", "arm", "gpu"}
	for _, i := range d.Perm(len(kinds))[:d.between(0, 2)] {
		s.pools = append(s.pools, s.newPool(d, kinds[i], zones[:d.between(1, len(zones))]))
	}
	s.apps = newApps(d, s.pools)
	s.edits = s.newEdits(d)
	return s
}

// A pool is a node pool as a scenario creates it.
type pool struct {
	name, machineType string
	zones             []string
	perZone           int
	labels            map[string]string
	taints            []any
	spot              bool
	gpus              int
	// autoscaling and upgradeSettings are in GKE's JSON, and may be nil.
	autoscaling, upgradeSettings doc
}

func taint(key, value, effect string) doc { return doc{"key": key, "value": value, "effect": effect} }

func (s *scenario) newPool(d dice, kind string, zones []string) pool {
	p := pool{
		name: kind, machineType: pick(d, x86Machines...), zones: zones, perZone: d.between(1, max(4/len(zones), 1)),
		labels: map[string]string{scenarioLabel: s.name(), "tier": pick(d, "web", "batch")},
	}
	if kind != "general" {
		p.perZone = min(p.perZone, 2)
	}
	switch kind {
	case "dedicated":
		p.labels["dedicated"], p.taints = "data", []any{taint("dedicated", "data", "NO_SCHEDULE")}
	case "spot":
		p.spot = true
	case "arm":
		p.machineType = pick(d, armMachines...)
	case "gpu":
		p.machineType, p.gpus = "n1-standard-8", d.between(1, 2)
	}
	if d.oneIn(3) {
		p.autoscaling = p.limits(d, d.between(0, 2))
	}
	p.upgradeSettings = pick(d, nil, nil, nil, doc{"maxUnavailable": 1},
		doc{"strategy": "BLUE_GREEN", "blueGreenSettings": doc{"standardRolloutPolicy": doc{"batchNodeCount": 2}}})
	return p
}

// limits lets the autoscaler add so many nodes, to each zone or in all.
func (p pool) limits(d dice, more int) doc {
	if d.oneIn(3) {
		return doc{"enabled": true, "totalMaxNodeCount": p.perZone*len(p.zones) + more}
	}
	return doc{"enabled": true, "maxNodeCount": p.perZone + more}
}

func (p pool) isArm() bool { return slices.Contains(armMachines, p.machineType) }

func accelerators(model string, count int) []any {
	return []any{doc{"acceleratorType": model, "acceleratorCount": fmt.Sprint(count)}}
}

// request is the pool as a create call carries it.
func (p pool) request() doc {
	config := doc{"machineType": p.machineType, "labels": p.labels, "taints": p.taints, "spot": p.spot}
	if p.gpus > 0 {
		config["accelerators"] = accelerators("nvidia-tesla-t4", p.gpus)
	}
	request := doc{"name": p.name, "initialNodeCount": p.perZone, "locations": p.zones, "config": config}
	maps.Copy(request, doc{"autoscaling": p.autoscaling, "upgradeSettings": p.upgradeSettings})
	return request
}
