package overview

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/status"
)

// maxStalls keeps the table in sight when a whole fleet has one fault.
const maxStalls = 10

// Stalls returns a block for each object that needs a person, and of which no other block says why.
func Stalls(objects []shared.Managed) string {
	var blocks []string
	for _, mg := range objects {
		stalled, replacement := mg.GetCondition(status.TypeStalled), steer.ReplacementOf(mg)
		hasOtherBlock := isStalledDrain(stalled) || len(steer.Holds(mg)) > 0 || isHeld(mg) || (replacement != nil && replacement.IsHalted())
		if stalled.Status == corev1.ConditionTrue && !hasOtherBlock {
			blocks = append(blocks, fmt.Sprintf("\nStalled: %s\n  %s\n", text.Line(kube.Arguments(mg)), text.Line(stalled.Message)))
		}
	}
	slices.Sort(blocks)
	if more := len(blocks) - maxStalls; more > 0 {
		blocks = append(blocks[:maxStalls], fmt.Sprintf("\nAnd %d more are stalled.\n", more))
	}
	return strings.Join(blocks, "")
}
