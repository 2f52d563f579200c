package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// A line is one line of a group's details, with nothing in it that a terminal would act on.
type line struct {
	text string
	// grave lines stand out.
	grave bool
}

// effectOf says what a change of a field does, and whether that disrupts anything. It returns "" for a creation.
func effectOf(f forecast.Field, replaces bool) (words string, grave bool) {
	switch {
	case f.IsControlPlaneVersion() && f.Effect != fields.CreateOnly:
		return "upgrades the control plane", true
	case f.Effect == fields.Replace && replaces:
		return "replaces the pool", true
	case f.Effect == fields.Replace:
		return "cannot be changed", true
	case f.Reason == fields.ReasonResize:
		return "removes nodes", true
	case f.Reason == fields.ReasonZones:
		return "nodes come and go with their zones", true
	case f.Effect == fields.RollsNodes:
		return "rolls nodes", true
	case f.Effect == fields.EvictsPods:
		return "evicts pods", true
	case f.Effect == fields.InPlace:
		return "in place", false
	}
	return "", false
}

func (g group) title() string {
	o := g[0]
	heading := verbOf(o).mark + " " + verbOf(o).title
	if len(g) > 1 {
		return fmt.Sprintf("%s %s", heading, text.Count(len(g), o.Kind))
	}
	return text.Line(heading + " " + o.Kind + " " + placeOf(o))
}

func placeOf(o *forecast.Object) string {
	if o.Resource == nil {
		return pathOf(o)
	}
	c := o.Resource.InCluster()
	return fmt.Sprintf("%s (%s/%s/%s)", pathOf(o), c.Project, c.Location, strings.TrimSuffix(c.Cluster+"/"+o.Resource.PoolID(), "/"))
}

// details says what the objects have in common, and then names them.
func (g group) details() (lines []line) {
	add := func(grave bool, label string, values ...string) {
		for _, value := range values {
			if value != "" {
				lines = append(lines, line{text.Line(label + value), grave})
			}
		}
	}
	o := g[0]
	if o.Err != nil {
		add(true, "", o.Err.Error())
	}
	if o.Adopts {
		add(false, "Adopts: ", "the resource exists already, and this new object would manage it")
	}
	if o.Outside {
		add(false, "Not in the files: ", "the change moves this object all the same")
	}
	for _, f := range o.Fields {
		effect, grave := effectOf(f, o.Replaces())
		if f.Escalation != "" {
			effect += ": " + f.Escalation
		}
		if effect == "" {
			add(false, f.Path+": ", f.Wanted)
		} else {
			add(grave, f.Path+": ", fmt.Sprintf("%s -> %s (%s)", f.Live, f.Wanted, effect))
		}
	}
	add(true, "Turns off: ", strings.Join(o.ProtectionsOff, ", "))
	for _, l := range o.Loosened {
		add(true, "Loosened: ", l.Message)
	}
	add(true, "Blocked: ", o.Blockers...)
	add(false, "Calls: ", strings.Join(methods(o), ", "))
	sum := g.impact()
	add(false, "Nodes: ", nodeCounts(sum))
	add(false, "Capacity: ", capacityChange(sum.Before, sum.After))
	for _, hold := range o.Holds {
		add(false, "Held: ", hold.Message)
	}
	add(false, "Note: ", o.Notes...)
	add(false, "Unknown: ", o.Unknown...)
	for _, member := range g {
		if len(g) > 1 {
			add(false, "* ", strings.TrimSuffix(placeOf(member)+": "+nodeCounts(member.Impact), ": "))
		}
	}
	return lines
}

// impact is that of all the objects at once, which only a RolloutPolicy can lessen.
func (g group) impact() forecast.Impact {
	sum := forecast.Impact{Before: &forecast.Capacity{}, After: &forecast.Capacity{}}
	plus := func(a, b *forecast.Capacity) *forecast.Capacity {
		if a == nil || b == nil {
			return nil
		}
		return &forecast.Capacity{Nodes: a.Nodes + b.Nodes, CPUs: a.CPUs + b.CPUs, MemoryBytes: a.MemoryBytes + b.MemoryBytes}
	}
	for _, o := range g {
		sum.NodesRolled += o.NodesRolled
		sum.NodesRemoved += o.NodesRemoved
		sum.NodesEvicted += o.NodesEvicted
		sum.NodesOut += o.NodesOut
		sum.PeakExtraNodes += o.PeakExtraNodes
		sum.Before, sum.After = plus(sum.Before, o.Before), plus(sum.After, o.After)
	}
	return sum
}

func nodeCounts(i forecast.Impact) string {
	var parts []string
	for _, count := range []struct {
		n     int64
		words string
	}{{i.NodesRolled, "rolled"}, {i.NodesRemoved, "removed"}, {i.NodesEvicted, "emptied"}, {i.NodesOut, "out at once"}, {i.PeakExtraNodes, "extra at the peak"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.words))
		}
	}
	return strings.Join(parts, ", ")
}

func capacityChange(before, after *forecast.Capacity) string {
	if before == nil || after == nil {
		return ""
	}
	var parts []string
	for _, amount := range []struct {
		from, to, unit int64
		noun           string
	}{
		{before.Nodes, after.Nodes, 1, "nodes"}, {before.CPUs, after.CPUs, 1, "CPUs"}, {before.MemoryBytes, after.MemoryBytes, 1 << 30, "GiB"},
	} {
		show := func(n int64) string {
			return strconv.FormatFloat(math.Round(float64(n)/float64(amount.unit)*10)/10, 'f', -1, 64)
		}
		change := show(amount.to - amount.from)
		if amount.to > amount.from {
			change = "+" + change
		}
		if amount.to != amount.from {
			parts = append(parts, fmt.Sprintf("%s -> %s %s (%s)", show(amount.from), show(amount.to), amount.noun, change))
		}
	}
	return strings.Join(parts, ", ")
}
