package forecast_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

// A dimension is a field that the random edits vary.
type dimension struct {
	// path is the field's in the spec, and inGKE where the simulator keeps it.
	path, inGKE string
	values      []string
}

var (
	poolDimensions = []dimension{
		{"nodeConfig.machineType", "config.machineType", []string{"e2-medium", "e2-standard-4", "n2-standard-8"}},
		{"nodeConfig.diskSizeGb", "config.diskSizeGb", []string{"50", "100"}},
		{"nodeConfig.spot", "config.spot", []string{"false", "false", "true"}},
		{"nodeConfig.labels", "config.labels", []string{"{team: a}", "{team: b}"}},
		{"nodeConfig.gvnic", "config.gvnic", []string{"{enabled: false}", "{enabled: true}"}},
		{"nodeConfig.taint", "config.taints", []string{"[{key: k, value: a, effect: NO_SCHEDULE}]", "[{key: k, value: b, effect: NO_EXECUTE}]"}},
		{"upgradeSettings", "upgradeSettings", []string{
			"{strategy: SURGE, maxSurge: 1, maxUnavailable: 0}",
			"{strategy: SURGE, maxSurge: 2, maxUnavailable: 3}",
			"{strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 2}}}",
			"{strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.5}}}",
		}},
	}
	poolZones  = dimension{"nodeLocations", "locations", []string{"[us-central1-a]", "[us-central1-b]", "[us-central1-a, us-central1-f]", "[us-central1-a, us-central1-b]"}}
	fixedSize  = dimension{"nodeCount", "initialNodeCount", []string{"0", "1", "2", "5"}}
	autoscaled = dimension{"autoscaling", "autoscaling", []string{"{minNodeCount: 0, maxNodeCount: 9}", "{minNodeCount: 1, maxNodeCount: 20}"}}

	// The first value of each is the one that the cluster starts with.
	clusterDimensions = []dimension{
		{"minMasterVersion", "currentMasterVersion", []string{`"1.32"`, `"1.33"`, `"1.35"`}},
		{"enableShieldedNodes", "shieldedNodes.enabled", []string{"true", "false"}},
		{"nodeLocations", "locations", []string{"[us-central1-a, us-central1-b, us-central1-c]", "[us-central1-a, us-central1-b, us-central1-f]", "[us-central1-a, us-central1-c, us-central1-f]"}},
	}
)

// A randomObject is an object whose spec has one value in each of its dimensions.
type randomObject struct {
	*twin
	dimensions []dimension
	spec       fields.Doc
}

func (o *randomObject) set(t *testing.T, d dimension, value string) {
	t.Helper()
	o.spec.Set(d.path, rows.Parse(t, "{value: "+value+"}")["value"])
}

// backingPoolsOf returns a pool, even if it is gone, and then its successor if it has one.
func backingPoolsOf(sim *gkesim.Sim, pool gkesim.Ref) []gkesim.Ref {
	all := []gkesim.Ref{pool}
	for _, ref := range sim.Pools(pool.WithPool("")) {
		if ref != pool && strings.HasPrefix(ref.Pool, pool.Pool) {
			all = append(all, ref)
		}
	}
	return all
}

// live returns the cluster, or the pool that serves, as the simulator has it.
func (o *randomObject) live() fields.Doc {
	ref := o.Ref
	if ref.Pool != "" {
		backingPools := backingPoolsOf(o.sim, ref)
		ref = backingPools[len(backingPools)-1]
	}
	doc, _ := o.sim.Get(ref)
	return doc
}

// changed returns the paths of the dimensions in which the simulator differs from an earlier state.
func (o *randomObject) changed(earlier fields.Doc) (paths []string) {
	for _, d := range o.dimensions {
		if !reflect.DeepEqual(earlier.Get(d.inGKE), o.live().Get(d.inGKE)) {
			paths = append(paths, d.path)
		}
	}
	// A successor with fewer zones starts with more nodes in each, and is then resized to the old count.
	for _, backingPool := range backingPoolsOf(o.sim, o.Ref)[1:] {
		if o.Ref.Pool != "" && o.sim.Facts(backingPool).Resized > 0 {
			paths = append(paths, fixedSize.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// listed returns the paths of a plan's fields, each as that of the dimension which it is in.
func (o *randomObject) listed(planned *forecast.Object) (paths []string) {
	for _, f := range planned.Fields {
		path := f.Path
		for _, d := range o.dimensions {
			if strings.HasPrefix(f.Path, d.path+".") {
				path = d.path
			}
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A randomFleet is a regional Cluster, which comes first, and its pools.
type randomFleet []*randomObject

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func newRandomFleet(t *testing.T, random *rand.Rand) randomFleet {
	t.Helper()
	world := rows.NewWorld(t)
	ref := gkesim.Ref{Project: rows.Project, Location: "us-central1", Cluster: "prod"}
	add := func(table *fields.Table, name string, ref gkesim.Ref, dimensions []dimension) *randomObject {
		resource := world.Resource(t, table, name)
		resource.Ref = ref
		return &randomObject{twin: &twin{Resource: resource, sim: world.Sim, table: table}, dimensions: dimensions, spec: fields.Doc{}}
	}

	cluster := add(fields.Cluster(), "prod", ref, clusterDimensions)
	for _, d := range clusterDimensions {
		cluster.set(t, d, d.values[0])
	}
	must(t, world.Sim.AddCluster(ref, gkesim.Doc{"initialClusterVersion": "1.32", "locations": cluster.spec["nodeLocations"]}))
	cluster.Converge(t, cluster.spec)
	fleet := randomFleet{cluster}

	for _, name := range []string{"api", "db", "web"} {
		size := pick(random, []dimension{fixedSize, fixedSize, autoscaled})
		dimensions := append(slices.Clone(poolDimensions), size)
		if random.IntN(3) == 0 {
			dimensions = append(dimensions, poolZones)
		}
		pool := add(fields.NodePool(), name, ref.WithPool(name), dimensions)
		for _, d := range dimensions {
			pool.set(t, d, pick(random, d.values))
		}
		// The plan may list the version, which no edit sets.
		pool.dimensions = slices.Concat(dimensions, []dimension{{path: "version", inGKE: "version"}})
		pool.Disruption = shared.Disruption{ReplacePolicy: shared.ReplaceCreateBeforeDelete, FollowControlPlane: random.IntN(5) > 0}
		pool.Converge(t, pool.spec)
		if size.path == autoscaled.path {
			sizes := make([]int64, len(pool.live().Items("locations")))
			for i := range sizes {
				sizes[i] = 1 + random.Int64N(6)
			}
			must(t, world.Sim.Autoscale(pool.Ref, sizes...))
		}
		fleet = append(fleet, pool)
	}
	return fleet
}

func (fleet randomFleet) manifests(t *testing.T) (all []shared.Managed) {
	t.Helper()
	for _, o := range fleet {
		all = append(all, o.manifest(t, o.spec))
	}
	return all
}

// edit draws some of each pool's values again, and at most one of the Cluster's.
func (fleet randomFleet) edit(t *testing.T, random *rand.Rand) {
	t.Helper()
	if random.IntN(2) == 0 {
		d := pick(random, clusterDimensions)
		fleet[0].set(t, d, pick(random, d.values[1:]))
	}
	for _, pool := range fleet[1:] {
		for _, d := range pool.dimensions {
			if len(d.values) > 0 && random.IntN(3) == 0 {
				pool.set(t, d, pick(random, d.values))
			}
		}
	}
}

// settle lets the real engine work on each object in turn, until none has anything to send.
func (fleet randomFleet) settle(t *testing.T) {
	t.Helper()
	for sent := true; sent; {
		sent = false
		for _, o := range fleet {
			out := o.Apply(t, o.spec)
			if strings.HasPrefix(out.Problem, "GKE refused") {
				t.Fatalf("%s: %s", o.Ref, out.Problem)
			}
			sent = sent || len(out.Requests) > 0
		}
	}
}

// countReplacedNodes counts the nodes of deleted pools for which a successor has one. The
// simulator counts those as removed, and a plan as rolled.
func countReplacedNodes(sim *gkesim.Sim) *atomic.Int64 {
	var count atomic.Int64
	sim.Hook(gkesim.Match{Method: gkesim.PoolsDelete}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase != gkesim.Before {
			return
		}
		successor := backingPoolsOf(sim, r.Ref)[1]
		var inSharedZones int64
		for zone := range sim.Sizes(successor) {
			inSharedZones += sim.Sizes(r.Ref)[zone]
		}
		count.Add(min(inSharedZones, sim.Nodes(successor)))
	})
	return &count
}

func TestAForecastEqualsWhatTheSimulatorThenSees(t *testing.T) {
	seeds := uint64(24)
	if testing.Short() {
		seeds = 8
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			fleet := newRandomFleet(t, random)
			cluster, sim := fleet[0], fleet[0].sim
			base := fleet.manifests(t)
			fleet.edit(t, random)
			planned := forecastOn(t, sim, forecast.Input{Objects: fleet.manifests(t), Before: base, Source: forecast.Manifests, Project: rows.Project}).Objects

			replaced := countReplacedNodes(sim)
			// The Cluster goes first, so that its doing can be told from that of the pools.
			earlier := []fields.Doc{cluster.live()}
			cluster.Apply(t, cluster.spec)
			outByCluster := make([]int64, len(fleet))
			for i, pool := range fleet[1:] {
				earlier = append(earlier, pool.live())
				outByCluster[i+1] = sim.Disruption(pool.Ref).MostAtOnce
				outByCluster[0] += outByCluster[i+1]
			}
			fleet.settle(t)

			var total gkesim.Disruption
			for i, o := range fleet {
				p := planned[i]
				must(t, p.Err)
				total.Rebuilt += p.NodesRolled
				total.Removed += p.NodesRemoved
				total.Evicted += p.NodesEvicted

				plannedOut, seenOut := p.NodesOut, outByCluster[0]
				if o != cluster {
					plannedOut, seenOut = max(p.NodesOut, outByCluster[i]), 0
					for _, backingPool := range backingPoolsOf(sim, o.Ref) {
						seenOut = max(seenOut, sim.Disruption(backingPool).MostAtOnce)
					}
				}
				if plannedOut != seenOut {
					t.Errorf("%s: planned %d nodes out at once, and GKE had %d", o.Ref, plannedOut, seenOut)
				}
				listed, changed := o.listed(p), o.changed(earlier[i])
				// A blocked object lists the fields that it cannot get to as well.
				if p.Action == forecast.Blocked {
					listed = slices.DeleteFunc(listed, func(path string) bool { return !slices.Contains(changed, path) })
				}
				if !slices.Equal(listed, changed) {
					t.Errorf("%s: the plan lists %q, and GKE changed %q", o.Ref, listed, changed)
				}
			}

			seen := sim.Disruption(cluster.Ref)
			seen.MostAtOnce = 0
			seen.Removed -= replaced.Load()
			seen.Rebuilt += replaced.Load()
			if diff := cmp.Diff(seen, total); diff != "" {
				t.Errorf("the nodes differ (-seen +planned):\n%s", diff)
			}
			if t.Failed() {
				for i, o := range fleet {
					was, _ := json.Marshal(base[i])
					t.Logf("%s: %s %+v %q\nfrom %s\nto %v", o.Ref, planned[i].Action, planned[i].Impact, planned[i].Blockers, was, o.spec)
				}
			}
		})
	}
}
