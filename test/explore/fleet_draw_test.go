package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// dice draw the parts of a fleet's script.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) oneOf(from ...int) int { return from[d.IntN(len(from))] }

func (d dice) seconds(from ...int) time.Duration {
	return time.Duration(d.oneOf(from...)) * time.Second
}

func (d dice) action(from ...*fleetAction) *fleetAction {
	var deck []*fleetAction
	for _, a := range from {
		deck = append(deck, slices.Repeat([]*fleetAction{a}, a.weight)...)
	}
	return deck[d.IntN(len(deck))]
}

// newFleetScript draws a script. Every other seed varies a story, and the rest owe nothing to the stories.
func newFleetScript(seed uint64) fleetScript {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	var s fleetScript
	mishaps := 1 + d.IntN(5)
	if seed%2 == 0 {
		s, mishaps = fleetStories[int(seed/2)%len(fleetStories)].script(), d.oneOf(0, 1, 1, 2, 3)
	} else {
		s = d.fleet()
	}

	s.turns, s.slow = d.Uint64(), d.oneIn(4)
	lags := []time.Duration{d.seconds(0, 0, 2), d.seconds(0, 3, 20)}[:d.oneOf(1, 1, 1, 1, 2)]
	if s.lags == nil {
		s.lags = lags
	}
	s.settings.StatusTrails, s.settings.ChangeAtStart, s.settings.SerialOperations = d.oneIn(3), d.oneIn(3), d.oneIn(6)
	for range mishaps {
		st := fleetStep{
			action: d.action(fleetActions...), member: d.IntN(len(s.members)), n: d.IntN(4 * len(points)),
			wait: d.seconds(0, 3, 12, 12, 70, 200), untilWrite: d.oneOf(0, 1, 1, 2),
		}
		// Most mishaps come once something is under way.
		at := max(d.IntN(len(s.steps)+1), d.IntN(len(s.steps)+1))
		s.steps = slices.Insert(s.steps, at, st)
	}
	return s
}

func clusterIn(env int) judge.Member {
	name := fmt.Sprint("cluster", env)
	return judge.Member{Name: name, Env: env, Web: true, Ref: gkesim.Ref{Project: judge.Project.Project, Location: judge.FleetZones[0], Cluster: name}}
}

func poolIn(env, number int) judge.Member {
	name := fmt.Sprint("pool", number)
	return judge.Member{Name: name, Env: env, Web: true, Nodes: 2, Ref: clusterIn(env).Ref.WithPool(name)}
}

// fleet draws members, policies and commits. Each environment has one GKE cluster.
func (d dice) fleet() fleetScript {
	s := fleetScript{settings: gkesim.Settings{OperationDuration: d.seconds(4, 4, 8, 8, 30)}}
	envs, edits := d.oneOf(2, 2, 2, 3), []*fleetAction{editMachine, editPods, editSize, editVersion}
	upgrades, dropsZones := false, false
	switch d.IntN(8) {
	case 0, 1:
		envs, edits, upgrades = 2, []*fleetAction{editVersion}, true
	case 2:
		envs, edits, dropsZones = 2, []*fleetAction{dropZone}, true
	}
	for env := range envs {
		cluster := clusterIn(env)
		cluster.Web, cluster.Emulates, cluster.HasAllZones = !dropsZones && !d.oneIn(4), upgrades && d.oneIn(3), dropsZones
		if upgrades || dropsZones {
			s.members = append(s.members, cluster)
		}
	}
	for i := range d.oneOf(2, 3, 3) {
		pool := poolIn(i, i)
		if i >= envs {
			pool = poolIn(d.IntN(envs), i)
		}
		pool.Web, pool.Nodes, pool.Follows = !d.oneIn(5), d.oneOf(1, 2, 2, 3), upgrades && !d.oneIn(5)
		pool.Outgrown = !dropsZones && d.oneIn(4)
		s.members = append(s.members, pool)
	}
	s.rules = d.policies(envs, dropsZones)

	// A commit reaches the members in any order, and may overtake the one before.
	for commit := range d.oneOf(1, 1, 2) {
		edit, n, from := d.action(edits...), d.IntN(2), d.oneOf(0, len(s.steps), len(s.steps))
		if commit > 0 && d.oneIn(2) {
			edit, from = revertMember, len(s.steps)
		}
		for m := range s.members {
			if !d.oneIn(8) {
				st := fleetStep{action: edit, member: m, n: d.oneOf(n, n, n, n, n, n, n, n+1), wait: d.seconds(0, 0, 1, 6, 6, 70)}
				s.steps = slices.Insert(s.steps, from+d.IntN(len(s.steps)-from+1), st)
			}
		}
	}
	return s
}

// policies draws budgets that every demand fits, so that no member may wait for ever.
func (d dice) policies(envs int, dropsZones bool) (all []judge.Policy) {
	for i := range d.oneOf(1, 1, 1, 2) {
		r := judge.Policy{
			Name: fmt.Sprint("policy", i), OnlyWeb: i > 0 || dropsZones, Stages: d.oneOf(0, 2, envs, envs), Always: d.oneIn(6), Soak: d.seconds(0, 20, 20, 40, 200),
			Rolls: d.oneOf(0, 1, 1, 2), Percent: d.oneOf(0, 0, 0, 30), PerCluster: d.oneOf(0, 0, 1),
		}
		if !dropsZones {
			r.Nodes = d.oneOf(0, 0, 3, 4)
		}
		if r.Stages == 0 {
			r.Soak = 0
		}
		all = append(all, r)
	}
	return all
}
