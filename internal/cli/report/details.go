package report

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/workload"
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
	case f.Escalation == plan.ByRollBy:
		return "takes a new pool", true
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

// A block collects lines.
type block struct {
	lines []line
	// indent goes before each line.
	indent string
}

// add gives each value that is not empty a line of its own.
func (b *block) add(grave bool, label string, values ...string) {
	for _, value := range values {
		if value != "" {
			b.lines = append(b.lines, line{b.indent + text.Line(label+value), grave})
		}
	}
}

// details says what the objects have in common, and then names them.
func (g group) details() []line {
	b, o := &block{}, g[0]
	if o.Err != nil {
		b.add(true, "", o.Err.Error())
	}
	if o.MovedFrom != nil && len(g) == 1 {
		b.add(false, "Moved from: ", formerPlace(o))
	}
	if o.Adopts {
		b.add(false, "Adopts: ", "the resource exists already, and this new object would manage it")
	}
	if o.Outside {
		b.add(false, "Not in the files: ", "the change moves this object all the same")
	}
	b.addFields(o, o.Fields)
	for _, l := range o.Loosened {
		b.add(true, "Loosened: ", l.Message)
	}
	b.addWorkloads(o.Workloads)
	b.addOutcome(g)
	if o.OnceAccepted == nil {
		b.addDrains(g)
	}
	b.add(false, "Note: ", o.Notes...)
	b.add(false, "Unknown: ", o.Unknown...)
	if o.OnceAccepted != nil {
		b.addAcceptance(g)
	}
	if len(g) > 1 {
		b.addMembers(g)
	}
	return b.lines
}

func formerPlace(o *forecast.Object) string {
	return o.Kind + " " + path.Join(o.MovedFrom.Namespace, o.MovedFrom.Name)
}

func (b *block) addFields(o *forecast.Object, listed []forecast.Field) {
	replaces := o.Replaces() || (o.OnceAccepted != nil && o.OnceAccepted.Replaces())
	for _, f := range listed {
		effect, grave := effectOf(f, replaces)
		if f.Escalation != "" {
			effect += ": " + f.Escalation
		}
		if f.OthersStay {
			effect += "; the other entries stay"
		}
		if effect == "" {
			b.add(false, f.Path+": ", f.Wanted)
		} else {
			b.add(grave, f.Path+": ", fmt.Sprintf("%s -> %s (%s)", f.Live, f.Wanted, effect))
		}
	}
}

// addOutcome tells what is sent, what that does, and what stands in its way.
func (b *block) addOutcome(g group) {
	o, sum := g[0], g.impact()
	b.add(true, "Turns off: ", strings.Join(o.ProtectionsOff, ", "))
	b.add(true, "Blocked: ", blockersOf(o)...)
	b.add(false, "Calls: ", strings.Join(methods(o), ", "))
	b.add(false, "Nodes: ", nodeCounts(sum))
	b.add(false, "Capacity: ", capacityChange(sum.Before, sum.After))
	for _, hold := range o.Holds {
		// A hold with a token is among the blockers.
		if hold.Accept == "" {
			b.add(false, "Held: ", hold.Message)
		}
	}
}

// blockersOf shortens the provider's message for workloads at risk, since the lines above it have named them.
func blockersOf(o *forecast.Object) []string {
	var blockers []string
	for _, blocker := range o.Blockers {
		isForWorkloads := func(h forecast.Hold) bool { return h.Reason == plan.WorkloadsAtRisk && h.Message == blocker }
		if len(o.Workloads) > 0 && slices.ContainsFunc(o.Holds, isForWorkloads) {
			blocker = "the provider holds this change while workloads are at risk"
		}
		if !slices.Contains(blockers, blocker) {
			blockers = append(blockers, blocker)
		}
	}
	return blockers
}

// addAcceptance tells how to overrule the holds, and what the plan would then be.
func (b *block) addAcceptance(g group) {
	o := g[0]
	b.add(true, "To accept, add to the annotation "+shared.AnnotationAccept+": ", strings.Join(o.Tokens(), ","))
	b.add(false, "Once accepted: ", string(o.OnceAccepted.Action))
	accepted := make(group, len(g))
	for i, member := range g {
		accepted[i] = member.OnceAccepted
	}
	inner := &block{indent: "  "}
	inner.addFields(accepted[0], without(accepted[0].Fields, o.Fields))
	inner.addWorkloads(slices.DeleteFunc(slices.Clone(accepted[0].Workloads), func(i workload.Impact) bool {
		return slices.ContainsFunc(o.Workloads, func(shown workload.Impact) bool { return shown.Workload == i.Workload && shown.Effect == i.Effect })
	}))
	inner.addOutcome(accepted)
	inner.addDrains(accepted)
	inner.add(false, "Note: ", without(accepted[0].Notes, o.Notes)...)
	b.lines = append(b.lines, inner.lines...)
}

func without[T comparable](list, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(unwanted, item) })
}

func (b *block) addMembers(g group) {
	for _, member := range g {
		name := placeOf(member)
		if member.MovedFrom != nil {
			name += ", moved from " + formerPlace(member)
		}
		b.add(false, "* ", strings.TrimSuffix(name+": "+nodeCounts(member.Impact), ": "))
	}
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
