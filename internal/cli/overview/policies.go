package overview

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/rollout"
)

// namesInCell is how many held members a stage's row names.
const namesInCell = 3

// Policies returns a block for each policy that governs one of the objects or, with all, for each.
// It leaves stops to Stops.
func Policies(policies []*fleet.RolloutPolicy, objects []shared.Managed, all bool) string {
	var out strings.Builder
	for _, p := range policiesToShow(policies, objects, all) {
		if p.CancelsRolls() {
			continue
		}
		compiled, held := rollout.Compile(p), map[string][]string{}
		for _, mg := range objects {
			if !compiled.Governs(mg.GetNamespace(), mg.GetLabels()) {
				continue
			}
			var stage string
			if len(p.Spec.Stages) > 0 {
				stage = p.Spec.Stages[compiled.StageOf(mg.GetLabels())].Name
			}
			if isHeld(mg) {
				held[stage] = append(held[stage], join("/", mg.GetNamespace(), kube.ShortName(mg)))
			}
		}
		writePolicy(&out, p, held)
	}
	return out.String()
}

// policiesToShow returns those that govern one of the objects or, with all, every one.
func policiesToShow(policies []*fleet.RolloutPolicy, objects []shared.Managed, all bool) []*fleet.RolloutPolicy {
	if all {
		return policies
	}
	return slices.DeleteFunc(slices.Clone(policies), func(p *fleet.RolloutPolicy) bool {
		compiled := rollout.Compile(p)
		return !slices.ContainsFunc(objects, func(mg shared.Managed) bool { return compiled.Governs(mg.GetNamespace(), mg.GetLabels()) })
	})
}

func isHeld(mg shared.Managed) bool {
	return slices.ContainsFunc(mg.SharedStatus().Findings, func(f shared.Finding) bool {
		return f.Reason == string(plan.RolloutBlocked) || f.Reason == string(plan.AwaitingApproval)
	})
}

// writePolicy is given the held members by stage.
func writePolicy(out *strings.Builder, p *fleet.RolloutPolicy, held map[string][]string) {
	s := p.Status
	if s.State == "" {
		fmt.Fprintf(out, "\nRolloutPolicy %s: the provider has yet to read it\n", p.Name)
		return
	}
	fmt.Fprintf(out, "\nRolloutPolicy %s: %s\n", p.Name, text.Line(headline(p)))
	stages, rows := s.Stages, [][]string{{"STAGE", "MEMBERS", "ROLLING", "WAITING", "HELD"}}
	if len(stages) == 0 {
		stages = []fleet.StageStatus{{Members: s.Members, Rolling: s.Rolling, Waiting: s.Waiting}}
	}
	for _, stage := range stages {
		rows = append(rows, []string{stage.Name, fmt.Sprint(stage.Members), fmt.Sprint(stage.Rolling), fmt.Sprint(stage.Waiting), firstOf(held[stage.Name])})
	}
	out.WriteString(align("  ", rows))

	var notes []string
	if c := meta.FindStatusCondition(s.Conditions, "Stalled"); c != nil && c.Status == metav1.ConditionTrue {
		notes = append(notes, c.Message)
	}
	rows = [][]string{{"CHANGE", "FIELD", "VALUE", "STATE", "STAGE", "DONE"}}
	for _, c := range s.Changes {
		rows = append(rows, []string{c.ID, c.Path, c.Value, string(c.State), c.Stage, fmt.Sprintf("%d/%d", c.Done, c.Done+c.Rolling+c.Waiting+c.Failed)})
		if c.Message != "" {
			notes = append(notes, c.ID+": "+c.Message)
		}
		if c.Blind != "" {
			notes = append(notes, c.ID+": its proof says nothing of workloads: "+c.Blind)
		}
	}
	if len(s.Changes) > 0 {
		out.WriteString(align("  ", rows))
	}
	if s.OmittedChanges > 0 {
		notes = append(notes, "The list leaves out "+text.Count(int(s.OmittedChanges), "change"))
	}
	for _, halt := range approval.StandingHalts(p) {
		notes = append(notes, "Halt: "+approval.DescribeHalt(halt))
		for _, failure := range approval.DescribeFailures(halt) {
			notes = append(notes, "  "+failure)
		}
		notes = append(notes, "  To let other members start on it: "+approval.ResumeCommand(p.Name, halt))
	}
	for _, warning := range s.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	for _, note := range notes {
		fmt.Fprintf(out, "  %s\n", text.Line(note))
	}
}

// headline returns a policy's state, and what that word alone would not tell.
func headline(p *fleet.RolloutPolicy) string {
	line := string(p.Status.State)
	if p.Status.State == fleet.Frozen {
		line += " (its budgets allow nothing now)"
	}
	if p.DeletionTimestamp != nil {
		line += "; deleted, but it stays and governs while a change is under way or halted"
	}
	return line
}

func firstOf(names []string) string {
	slices.Sort(names)
	if more := len(names) - namesInCell; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInCell], ", "), more)
	}
	return strings.Join(names, ", ")
}
