package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/workload"
)

// A Risk is a value of --fail-on.
type Risk string

// The risks.
const (
	Roll         Risk = "roll"
	Remove       Risk = "remove"
	Replace      Risk = "replace"
	Delete       Risk = "delete"
	Blocked      Risk = "blocked"
	Impact       Risk = "impact"
	Protection   Risk = "protection"
	ControlPlane Risk = "control-plane"
	Any          Risk = "any"
)

// Risks are all of them, in the order of the help text.
var Risks = []Risk{Roll, Remove, Replace, Delete, Blocked, Impact, Protection, ControlPlane, Any}

// Has reports whether one of the lines that lead the report stands for the risk. Going by
// those lines keeps the exit status from ever disagreeing with what a reviewer sees.
func Has(f *forecast.Forecast, risk Risk) bool {
	return slices.ContainsFunc(alerts(f), func(a alert) bool { return risk == Any || slices.Contains(a.risks, risk) })
}

// namesInAlert is how many objects one of the leading lines names.
const namesInAlert = 5

// An alert is a line that leads the report. Only its names hold users' text.
type alert struct {
	what  string
	risks []Risk
	names []string
}

// loosenedLimits are the lines for limits on disruption that a change relaxes.
var loosenedLimits = []struct {
	limit forecast.Limit
	what  string
}{
	{forecast.LimitBudget, "Loosens a budget"},
	{forecast.LimitStages, "Loosens the stages of a policy"},
	{forecast.LimitMembers, "Takes members out of a policy"},
	{forecast.LimitPause, "Lifts the pause of a policy"},
}

// alerts returns what a reviewer must see, the gravest first.
func alerts(f *forecast.Forecast) (all []alert) {
	add := func(what string, names []string, risks ...Risk) {
		if len(names) > 0 {
			all = append(all, alert{what: what, risks: risks, names: names})
		}
	}
	objects := func(applies func(*forecast.Object) bool) []string { return objectNames(f.Objects, applies) }
	policies := func(applies func(*forecast.Rollout) bool) []string { return policyNames(f.Rollouts, applies) }
	counted := func(n int64, applies func(*forecast.Object) bool) string {
		return nodes(n, slices.ContainsFunc(f.Objects, func(o *forecast.Object) bool { return o.Uncounted && applies(o) }))
	}
	s := summaryOf(f.Objects)

	// This one fails the command whatever --fail-on says.
	add("Could not be planned", objects(func(o *forecast.Object) bool { return o.Err != nil }), Blocked)
	add("Strands", workloadNames(f.Objects, suffering(workload.Stranded)), Impact)
	add("Overrides the PodDisruptionBudget of", workloadNames(f.Objects, suffering(workload.Blocked)), Impact)
	add("Cannot finish draining, because of", workloadNames(f.Objects, awaitedWithoutEnd), Impact)
	add("Cannot see the workloads", objects(func(o *forecast.Object) bool { return o.MustSeeWorkloads }), Impact)
	add("Deletes", objects((*forecast.Object).Deletes), Delete)
	add("Replaces", objects((*forecast.Object).Replaces), Replace)
	add("Upgrades the control plane", objects((*forecast.Object).UpgradesControlPlane), ControlPlane)
	add("Rebuilds the control plane", objects(func(o *forecast.Object) bool { return o.RebuildsControlPlane }), ControlPlane)
	add("Rolls "+counted(s.NodesRolled, (*forecast.Object).Rolls), objects((*forecast.Object).Rolls), Roll)
	add("Removes "+counted(s.NodesRemoved, (*forecast.Object).Removes), objects((*forecast.Object).Removes), Remove)
	add("Evicts the pods of "+counted(s.NodesEvicted, (*forecast.Object).Evicts), objects((*forecast.Object).Evicts), Roll, Remove)
	add("Blocked", objects(func(o *forecast.Object) bool { return o.Action == forecast.Blocked }), Blocked)
	add("Needs approval", awaitedApprovals(f.Rollouts), Blocked)
	add("Skips a stage", policies((*forecast.Rollout).SkipsStages), Protection)
	add("Deletes a policy", policies(func(r *forecast.Rollout) bool { return r.Deleted }), Delete, Protection)
	// An old warning, such as of an approval that has been used, must not fail every later change.
	add("Has a policy with warnings", policies(func(r *forecast.Rollout) bool { return r.Edited && len(r.Warnings) > 0 }), Protection)
	for _, l := range loosenedLimits {
		loosens := func(loosened []forecast.Loosening) bool {
			return slices.ContainsFunc(loosened, func(found forecast.Loosening) bool { return found.Limit == l.limit })
		}
		add(l.what, slices.Concat(
			policies(func(r *forecast.Rollout) bool { return loosens(r.Loosened) }),
			objects(func(o *forecast.Object) bool { return loosens(o.Loosened) }),
		), Protection)
	}
	for _, name := range protectionsOff(f.Objects) {
		add("Turns off "+name, objects(func(o *forecast.Object) bool { return slices.Contains(o.ProtectionsOff, name) }), Protection)
	}
	return all
}

func objectNames(objects []*forecast.Object, applies func(*forecast.Object) bool) (names []string) {
	for _, o := range objects {
		if applies(o) {
			names = append(names, o.Kind+" "+pathOf(o))
		}
	}
	return names
}

func policyNames(rollouts []*forecast.Rollout, applies func(*forecast.Rollout) bool) (names []string) {
	for _, r := range rollouts {
		if applies(r) {
			names = append(names, "RolloutPolicy "+r.Policy)
		}
	}
	return names
}

func awaitedApprovals(rollouts []*forecast.Rollout) (names []string) {
	for _, r := range rollouts {
		for _, a := range r.Approvals {
			names = append(names, fmt.Sprintf("%s in %s of %s", a.Change, a.Stage, r.Policy))
		}
	}
	return names
}

func protectionsOff(objects []*forecast.Object) (names []string) {
	for _, o := range objects {
		names = append(names, o.ProtectionsOff...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// list joins the first of the names, each in the given style.
func (a alert) list(style func(string) string) string {
	var shown []string
	for _, name := range a.names[:min(len(a.names), namesInAlert)] {
		shown = append(shown, style(name))
	}
	if more := len(a.names) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

func nodes(n int64, uncounted bool) string {
	switch {
	case uncounted && n == 0:
		return "an unknown number of nodes"
	case uncounted:
		return "at least " + text.Count(int(n), "node")
	}
	return text.Count(int(n), "node")
}
