package gkesim_test

import (
	"net/http"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	tpuSlice   = `"config": {"machineType": "ct5p-hightpu-4t"}, "placementPolicy": {"tpuTopology": "2x2x4"}`
	autoscaled = `"autoscaling": {"enabled": true, "maxNodeCount": 50}`
	flexStart  = `"config": {"flexStart": true}`
)

func TestWhatKindsOfPoolRefuse(t *testing.T) {
	const autoscaledRoll = `"upgradeSettings": {"strategy": "BLUE_GREEN", "blueGreenSettings": {"autoscaledRolloutPolicy": {}}}`
	cases := map[string]change{
		"PersistentDiskOnN4":  {create: `{"config": {"machineType": "n4-standard-4", "diskType": "pd-balanced"}}`, refusal: "cannot be used by machine type"},
		"LocalSSDsOnN4":       {create: `{"config": {"machineType": "n4-standard-4", "localSsdCount": 1}}`, refusal: "local SSDs"},
		"L4OnN2":              {create: `{"config": {"machineType": "n2-standard-4", "accelerators": [{"acceleratorType": "nvidia-l4", "acceleratorCount": 1}]}}`, refusal: "not compatible"},
		"WindowsOnArm":        {create: `{"config": {"machineType": "t2a-standard-4", "imageType": "WINDOWS_LTSC_CONTAINERD"}}`, refusal: "Windows"},
		"X86ToArm":            {update: `{"machineType": "t2a-standard-4"}`, refusal: "architecture"},
		"SixTags":             {update: `{"resourceManagerTags": {"tags": {"a": "v", "b": "v", "c": "v", "d": "v", "e": "v", "f": "v"}}}`, refusal: "at most 5"},
		"PartOfASlice":        {create: `{"initialNodeCount": 3, ` + tpuSlice + `}`, refusal: "not a valid size"},
		"ResizeOfASlice":      {create: `{"initialNodeCount": 4, ` + tpuSlice + `}`, setter: ":setSize", update: `{"nodeCount": 2}`, refusal: "not a valid size"},
		"FixedFlexStart":      {create: `{` + flexStart + `}`, refusal: "require autoscaling"},
		"FlexStartWithNodes":  {create: `{"initialNodeCount": 1, ` + autoscaled + `, ` + flexStart + `}`, refusal: "initial node count"},
		"SpotFlexStart":       {create: `{` + autoscaled + `, "config": {"flexStart": true, "spot": true}}`, refusal: "Spot"},
		"FlexStartNeverSurge": {create: `{` + autoscaled + `, ` + flexStart + `}`, update: `{"upgradeSettings": {"maxSurge": 1}}`, want: `{"upgradeSettings": {"strategy": "SHORT_LIVED"}}`},
		"RollWithNoAutoscale": {create: `{` + autoscaledRoll + `}`, update: `{"diskSizeGb": "50"}`, refusal: "autoscaling to be enabled"},
		"RollOnAnOldMaster":   {create: `{` + autoscaled + `, ` + autoscaledRoll + `}`, update: `{"diskSizeGb": "50"}`, refusal: "master version 1.34"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t, zonal.WithPool("new"), at(zonal)+"/nodePools", "nodePool") })
	}
}

func TestARollToAMachineThatCannotHaveTheDiskFailsLater(t *testing.T) {
	w := newWorld(t, gkesim.Options{})
	op := w.poll(w.started(w.pools.Update(pool.Path(), &container.UpdateNodePoolRequest{MachineType: "n4-standard-4"}).Do()))
	w.equal("names the cause", true, strings.Contains(op.StatusMessage, "UNSUPPORTED_OPERATION"))
	w.shows(pool, `{"config.machineType": "e2-medium"}`)
}

func TestDisruption(t *testing.T) {
	const roll = `{"diskSizeGb": "50"}`
	blueGreen := func(policy string) string {
		return `"upgradeSettings": {"strategy": "BLUE_GREEN", "blueGreenSettings": {` + policy + `}}`
	}
	cases := map[string]struct {
		nodes        int
		pool, update string
		want         gkesim.Disruption
	}{
		"Surge":       {9, `"upgradeSettings": {"maxSurge": 2, "maxUnavailable": 1}`, roll, gkesim.Disruption{Rebuilt: 9, MostAtOnce: 3}},
		"BlueGreen":   {9, blueGreen(``), roll, gkesim.Disruption{Rebuilt: 9, MostAtOnce: 1}},
		"SoaksRunOut": {9, blueGreen(`"standardRolloutPolicy": {"batchNodeCount": 1, "batchSoakDuration": "345600s"}`), roll, gkesim.Disruption{Rebuilt: 9, MostAtOnce: 7}},
		"Autoscaled":  {30, autoscaled + `, ` + blueGreen(`"autoscaledRolloutPolicy": {}`), roll, gkesim.Disruption{Rebuilt: 30, MostAtOnce: 20}},
		"Slice":       {4, tpuSlice, roll, gkesim.Disruption{Rebuilt: 4, MostAtOnce: 4}},
		"NoExecute":   {9, ``, `{"taints": {"taints": [{"key": "a", "effect": "NO_EXECUTE"}]}}`, gkesim.Disruption{Evicted: 9, MostAtOnce: 9}},
		"NoSchedule":  {9, ``, `{"taints": {"taints": [{"key": "a", "effect": "NO_SCHEDULE"}]}}`, gkesim.Disruption{}},
		"OtherZone":   {9, ``, `{"locations": ["us-central1-b"]}`, gkesim.Disruption{Removed: 9, MostAtOnce: 9}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w, ref, spec := newWorld(t, gkesim.Options{}), zonal.WithPool("new"), parse(t, "{"+tc.pool+"}")
			spec["initialNodeCount"] = tc.nodes
			w.must(w.Patch(zonal, doc{"currentMasterVersion": "1.34.3-gke.1300"}))
			w.must(w.AddPool(ref, spec))
			w.call(http.MethodPut, at(ref), tc.update)
			w.equal("disruption", tc.want, w.Disruption(zonal))
		})
	}
}

func TestOnlyAnOrdinaryUpgradeKeepsItsMachinesInAStockOut(t *testing.T) {
	const upgrade = `{"nodeVersion": "1.33"}`
	cases := map[string]struct {
		config, update string
		running        int64
	}{
		"Upgrade":       {`{}`, upgrade, 3},
		"UpgradeOfSpot": {`{"spot": true}`, upgrade, 2},
		"OtherRoll":     {`{}`, `{"diskSizeGb": "50"}`, 2},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w, ref := newWorld(t, gkesim.Options{}), zonal.WithPool("new")
			w.must(w.AddPool(ref, parse(t, `{"initialNodeCount": 3, "version": "1.32", "upgradeSettings": {"maxUnavailable": 1}, "config": `+tc.config+`}`)))
			w.StockOut(ref, "", "")
			w.call(http.MethodPut, at(ref), tc.update)
			w.equal("machines that run", tc.running, w.Running(ref))
		})
	}
}
