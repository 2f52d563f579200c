// Package approval checks, shows and stores what a person allows in a RolloutPolicy:
// the approvals of changes, and the resumptions that end halts.
package approval

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

var changeID = regexp.MustCompile(`^[0-9a-f]{8}$`)

// Fold returns a name or an ID as the provider reads it.
func Fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// CheckChange refuses what can be no change's ID.
func CheckChange(id string) error {
	if !changeID.MatchString(Fold(id)) {
		return fmt.Errorf("%.80q is not a change's ID, which has 8 hexadecimal digits; plan and status show them", id)
	}
	return nil
}

// CheckStage refuses a stage that a policy lacks.
func CheckStage(p *fleet.RolloutPolicy, stage string) error {
	names := stageNames(p)
	switch {
	case len(names) == 0:
		return errors.New("the policy has no stages, so no change needs an approval")
	case !slices.Contains(names, Fold(stage)):
		return fmt.Errorf("there is no stage %.80q; the stages are %s", stage, strings.Join(names, ", "))
	}
	return nil
}

// CheckSkip refuses to skip anything but a stage before the approved stage, which must be one of the policy's.
func CheckSkip(p *fleet.RolloutPolicy, stage, skipped string) error {
	earlier := stagesBefore(p, stage)
	switch {
	case len(earlier) == 0:
		return fmt.Errorf("cannot skip %.80q, as no stage comes before %s", skipped, Fold(stage))
	case !slices.Contains(earlier, Fold(skipped)):
		return fmt.Errorf("cannot skip %.80q; the stages before %s are %s", skipped, Fold(stage), strings.Join(earlier, ", "))
	}
	return nil
}

func stageNames(p *fleet.RolloutPolicy) []string {
	var names []string
	for _, s := range p.Spec.Stages {
		names = append(names, s.Name)
	}
	return names
}

func stagesBefore(p *fleet.RolloutPolicy, stage string) []string {
	names := stageNames(p)
	if at := slices.Index(names, Fold(stage)); at >= 0 {
		return names[:at]
	}
	return nil
}

// FindChange returns the change that a policy's status lists under an ID.
func FindChange(p *fleet.RolloutPolicy, id string) (change fleet.Change, listed bool) {
	for _, c := range p.Status.Changes {
		if c.ID == id {
			return c, true
		}
	}
	return fleet.Change{}, false
}

// Command returns the command line that gives an approval.
func Command(policy string, a fleet.Approval) string {
	words := []string{"kubectl gke-pools approve", policy, a.Stage, a.Change}
	for _, stage := range a.Skip {
		words = append(words, "--skip", stage)
	}
	return strings.Join(words, " ")
}

// YAML returns an item of spec.approved. A stage may have a name such as 1 or no, hence the quotes.
func YAML(a fleet.Approval) string {
	if len(a.Skip) == 0 {
		return fmt.Sprintf("- {stage: %q, change: %q}", a.Stage, a.Change)
	}
	quoted := make([]string, len(a.Skip))
	for i, stage := range a.Skip {
		quoted[i] = strconv.Quote(stage)
	}
	return fmt.Sprintf("- {stage: %q, change: %q, skip: [%s]}", a.Stage, a.Change, strings.Join(quoted, ", "))
}
