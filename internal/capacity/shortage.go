package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// Shortage says why Compute cannot start the machines of a pool's groups, or returns "".
func Shortage(groups []gke.GroupName, errors map[gke.GroupName]gke.GroupError, now time.Time) string {
	var parts []string
	for _, group := range groups {
		if e := errors[group]; e.IsRecent(now) {
			// Compute's own message names an instance, which is another each time.
			parts = append(parts, fmt.Sprintf("Compute cannot start machines (%s). %s", e.Code, cmp.Or(e.Cause.Advice(group.Zone), "See the errors of instance group "+group.Name+" in "+group.Zone)))
		}
	}
	return strings.Join(parts, ". ")
}

// running counts, like the size, the larger set of nodes in each zone.
func running(in Input) (nodes int64) {
	for _, groups := range groupsByZone(in) {
		var blue, green int64
		for _, g := range groups {
			if slices.Contains(in.GreenGroups, g) {
				green += in.Sizes[g].Running
			} else {
				blue += in.Sizes[g].Running
			}
		}
		nodes += max(blue, green)
	}
	return nodes
}

func gpus(pool fields.Doc, nodes int64) *int64 {
	var each float64
	for _, accelerator := range pool.Items("config.accelerators") {
		each += fields.AsDoc(accelerator).Number("acceleratorCount")
	}
	if each == 0 {
		return nil
	}
	return new(nodes * int64(each))
}

func missingNodes(in Input, c *shared.Capacity) (notes []string) {
	if in.Idle && *c.RunningNodes < *c.Nodes {
		notes = append(notes, fmt.Sprintf("%d of the %d nodes are running.", *c.RunningNodes, *c.Nodes))
	}
	if in.Shortage != "" {
		notes = append(notes, in.Shortage+".")
	}
	if in.Idle && c.MinNodes != nil && *c.Nodes < *c.MinNodes {
		notes = append(notes, fmt.Sprintf("The pool is below its minimum of %d nodes: GKE's autoscaler adds nodes only for pods that need them.", *c.MinNodes))
	}
	return notes
}
