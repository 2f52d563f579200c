package overview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// Holds returns a block for each object with a step that waits for a person to accept it.
func Holds(objects []shared.Managed) string {
	var blocks []string
	for _, mg := range objects {
		holds := steer.Holds(mg)
		if len(holds) == 0 {
			continue
		}
		name, scope := kube.ShortName(mg), ""
		if mg.GetNamespace() != "" {
			scope = " -n " + mg.GetNamespace()
		}
		block := fmt.Sprintf("\nHeld: %s%s\n  %s\n", name, scope, text.Line(steer.Explanation(mg)))
		for _, hold := range holds {
			block += fmt.Sprintf("  To accept %s: kubectl gke-pools accept %s %s%s\n", text.Line(hold.Field), name, text.Line(hold.Accept), scope)
		}
		blocks = append(blocks, block)
	}
	slices.Sort(blocks)
	return strings.Join(blocks, "")
}
