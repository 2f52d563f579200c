package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// Resumed is a halt that a policy's spec.resumed now ends.
type Resumed struct {
	Policy *fleet.RolloutPolicy
	Halt   fleet.Halt
	// Added is false if spec.resumed named the halt already.
	Added bool
	// Dropped counts the spent items that were taken out of spec.resumed.
	Dropped int
}

// Resume ends the halt of a change or, without a change, the one halt that stands.
func Resume(ctx context.Context, c client.Client, name, change string) (Resumed, error) {
	var r Resumed
	err := edit(ctx, c, name, func(p *fleet.RolloutPolicy) error {
		halt, err := chooseHalt(p, Fold(change))
		if err != nil {
			return err
		}
		// A retry keeps the change, so that it cannot resume another that has halted since.
		change = halt.Change

		had := len(p.Spec.Resumed)
		p.Spec.Resumed = slices.DeleteFunc(p.Spec.Resumed, func(item fleet.Resumption) bool {
			return !slices.ContainsFunc(p.Status.Halts, func(h fleet.Halt) bool { return ends(item, h) })
		})
		r = Resumed{Policy: p, Halt: halt, Dropped: had - len(p.Spec.Resumed)}
		r.Added = !slices.ContainsFunc(p.Spec.Resumed, func(item fleet.Resumption) bool { return ends(item, halt) })
		if r.Added {
			p.Spec.Resumed = append(p.Spec.Resumed, fleet.Resumption{Change: halt.Change, HaltedAt: halt.HaltedAt})
		}
		return nil
	})
	if err != nil {
		return Resumed{}, fmt.Errorf("cannot resume in RolloutPolicy %.253q: %w", name, err)
	}
	return r, nil
}

// ends reports whether an item of spec.resumed is for a halt. The two may spell one instant differently.
func ends(item fleet.Resumption, halt fleet.Halt) bool {
	named, namedErr := time.Parse(time.RFC3339, item.HaltedAt)
	halted, haltedErr := time.Parse(time.RFC3339, halt.HaltedAt)
	return Fold(item.Change) == halt.Change && namedErr == nil && haltedErr == nil && named.Equal(halted)
}

func chooseHalt(p *fleet.RolloutPolicy, change string) (fleet.Halt, error) {
	for _, halt := range p.Status.Halts {
		if halt.Change == change {
			return halt, nil
		}
	}
	standing := StandingHalts(p)
	var choices strings.Builder
	for _, halt := range standing {
		choices.WriteString("\n  " + text.Line(DescribeHalt(halt)))
	}
	switch {
	case len(standing) == 0 && p.Spec.Paused:
		return fleet.Halt{}, errors.New("no change is halted, but the policy is paused; set spec.paused to false or, if it is a stop, run stop --lift")
	case len(standing) == 0:
		return fleet.Halt{}, errors.New("no change is halted")
	case change != "":
		return fleet.Halt{}, fmt.Errorf("change %s is not halted; these are:%s", change, &choices)
	case len(standing) > 1:
		return fleet.Halt{}, fmt.Errorf("%d changes are halted; name one:%s", len(standing), &choices)
	}
	return standing[0], nil
}

// StandingHalts returns the halts of a policy that nobody has ended.
func StandingHalts(p *fleet.RolloutPolicy) []fleet.Halt {
	return slices.DeleteFunc(slices.Clone(p.Status.Halts), func(h fleet.Halt) bool { return h.State != fleet.HaltStands })
}

// DescribeHalt names a halt's change and time.
func DescribeHalt(h fleet.Halt) string {
	if h.Path == "" {
		return fmt.Sprintf("change %s, halted at %s", h.Change, h.HaltedAt)
	}
	return fmt.Sprintf("change %s (%s: %s), halted at %s", h.Change, h.Path, h.Value, h.HaltedAt)
}

var failureVerbs = map[shared.FailureCause]string{
	shared.CauseFailed:    "failed",
	shared.CauseCancelled: "was cancelled",
	shared.CauseRegressed: "saw its workloads get worse",
	shared.CauseBroke:     "broke",
	shared.CauseVanished:  "vanished while its operation ran",
}

// DescribeFailures returns a line for each member that a halt lists: who, when and why.
func DescribeFailures(h fleet.Halt) []string {
	var lines []string
	for _, f := range h.Failures {
		line := f.String()
		if f.Stage != "" {
			line += " in stage " + f.Stage
		}
		line += " " + failureVerbs[f.Cause]
		if f.At != "" {
			line += " at " + f.At
		}
		if f.Message != "" {
			line += ": " + f.Message
		}
		lines = append(lines, line)
	}
	if h.OmittedUntil != "" {
		lines = append(lines, "More members failed, the last at "+h.OmittedUntil)
	}
	return lines
}

// ResumeCommand returns the command line that ends a halt.
func ResumeCommand(policy string, h fleet.Halt) string {
	return fmt.Sprintf("kubectl gke-pools resume %s %s", policy, h.Change)
}

// ResumptionYAML returns the item of spec.resumed that ends a halt.
func ResumptionYAML(h fleet.Halt) string {
	return fmt.Sprintf("- {change: %q, haltedAt: %q}", h.Change, h.HaltedAt)
}
