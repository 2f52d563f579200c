package overview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// Drains returns a block for each replacement that is halted, and for each drain that waits.
func Drains(objects []shared.Managed) string {
	var blocks []string
	for _, mg := range objects {
		name, r := text.Line(kube.Arguments(mg)), steer.ReplacementOf(mg)
		switch stalled := mg.GetCondition(status.TypeStalled); {
		case isStalledDrain(stalled):
			blocks = append(blocks, fmt.Sprintf("\nStalled: %s\n  %s\n%s", name, text.Line(stalled.Message), waysOutOfDrain(r, name)))
		case drainOfDeletion(mg) != nil:
			// Only the condition says what a deletion's drain waits for.
			if message := mg.GetCondition(xpv2.TypeReady).Message; message != "" {
				blocks = append(blocks, fmt.Sprintf("\nDraining: %s\n  %s\n", name, text.Line(message)))
			}
		case r == nil:
		case r.WaitingFor != "":
			blocks = append(blocks, fmt.Sprintf("\nDraining: %s\n  Waiting for %s\n", name, text.Line(r.WaitingFor)))
		case r.IsHalted() && !r.GoesBack():
			blocks = append(blocks, fmt.Sprintf("\nHalted: %s\n%s", name, describeHalt(r, name)))
		}
	}
	slices.Sort(blocks)
	return strings.Join(blocks, "")
}

func isStalledDrain(stalled xpv2.Condition) bool {
	return string(stalled.Reason) == string(plan.DrainBlocked)
}

func waysOutOfDrain(r *steer.Replacement, name string) string {
	if r == nil || r.ID == "" || r.GoesBack() {
		return ""
	}
	return "  To keep both pools for now: kubectl gke-pools roll cancel " + name + "\n  To go back: kubectl gke-pools roll rollback " + name + "\n"
}

func describeHalt(r *steer.Replacement, name string) string {
	subject := "  The replacement for " + text.Line(strings.Join(r.Fields, ", "))
	toGoOn := "  To go on: kubectl gke-pools roll resume " + name + "\n"
	if r.Step == shared.StepRolledBack {
		return subject + " has been rolled back. To give it up, revert the edit.\n" + toGoOn
	}
	return subject + " has stopped part-way, and both pools are billed.\n" + toGoOn + "  To go back: kubectl gke-pools roll rollback " + name + "\n"
}

// drainOfDeletion returns nil unless the provider is moving the pods off a deleted object's pool.
func drainOfDeletion(mg shared.Managed) *drain.Progress {
	if !meta.WasDeleted(mg) {
		return nil
	}
	record := objectindex.Journal(mg).Drain
	if record == nil || record.Pool == "" || record.Progress.IsOver {
		return nil
	}
	return &record.Progress
}

// stateOfReplacement is for the column ROLL.
func stateOfReplacement(r *steer.Replacement) string {
	switch {
	case r.GoesBack():
		return "Replacing (going back)"
	case r.IsHalted():
		return "Replacing (halted)"
	}
	return "Replacing"
}

// withPodsLeft is for the column PROGRESS. left is nil until the pods have been counted.
func withPodsLeft[N int | int64](step string, left *N) string {
	if left == nil || *left == 0 {
		return step
	}
	return fmt.Sprintf("%s (%s left)", step, text.Count(int(*left), "pod"))
}
