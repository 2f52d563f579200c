package workload

import "testing"

func TestFitRemembersPodsThatCouldNotReturnToTheirNodes(t *testing.T) {
	const noSchedule = `{config.taints: [{key: d, value: x, effect: NO_SCHEDULE}]}`
	// The pods run on old, which has been tainted since. Only spare would take them again.
	cluster := func(w *world) (old, spare Pool) {
		w.run("checkout", `{cpu: 3}`, ``, "old-a-0", "old-a-1")
		return w.pool("old", "e2-standard-4", 2, noSchedule), w.pool("spare", "e2-standard-4", 2, ``)
	}
	for name, tc := range map[string]struct {
		edit     func(w *world, spare Pool) []Pool
		stranded int
	}{
		"NoChange":       {func(_ *world, spare Pool) []Pool { return []Pool{spare} }, 0},
		"ItIsRolled":     {func(_ *world, spare Pool) []Pool { return []Pool{rolled(spare)} }, 0},
		"ItIsTaintedToo": {func(w *world, spare Pool) []Pool { return []Pool{w.edit(spare, noSchedule)} }, 2},
		"ItShrinks":      {func(_ *world, spare Pool) []Pool { return []Pool{spare.Resized(1)} }, 1},
		"ItIsDeleted":    {func(*world, Pool) []Pool { return nil }, 2},
		"ItGetsSmallerMachines": {func(w *world, spare Pool) []Pool {
			return []Pool{w.edit(spare, `{config.machineType: e2-standard-2}`)}
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t}
			old, spare := cluster(w)
			got := w.fit(append(tc.edit(w, spare), old))
			if tc.stranded == 0 {
				if len(got) > 0 {
					t.Errorf("got %+v, want no impact", got)
				}
				return
			}
			if len(got) != 1 || got[0].Effect != Stranded || got[0].Pods != tc.stranded || !got[0].Latent || asJSON(t, got[0].Pools) != `["spare"]` {
				t.Errorf("got %+v, want %d pods stranded by spare when they are next created", got, tc.stranded)
			}
		})
	}

	runScenarios(t, map[string]scenario{
		"NoChangeIsBlamedForPodsThatHadNowhereToGo": {build: func(w *world) []Pool {
			w.run("checkout", `{cpu: 3}`, ``, "old-a-0", "old-a-1")
			return []Pool{w.pool("old", "e2-standard-4", 2, noSchedule), w.pool("small", "e2-standard-2", 2, ``).Resized(1)}
		}},
	})
}

func TestAnAutoscalerThatGetsNoMachinesOffersNoRoom(t *testing.T) {
	beside := func(lacksMachines bool) func(w *world) []Pool {
		return func(w *world) []Pool {
			spare := w.pool("spare", "e2-standard-4", 0, `{autoscaling.enabled: true, autoscaling.maxNodeCount: 5}`)
			spare.LacksMachines = lacksMachines
			return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-2}`), spare}
		}
	}
	runScenarios(t, map[string]scenario{
		"InStock": {build: beside(false)},
		"OutOfStock": {build: beside(true), want: []string{"Stranded checkout 3 [web]: needs 3 CPUs, and a node would have 1.93 free; " +
			"Compute cannot start machines for pool spare | e2-standard-4 would fit"}},
	})
}
