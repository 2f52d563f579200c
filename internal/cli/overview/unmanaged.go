package overview

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/inventory"
)

// Unmanaged returns a block with the pools that have no object. It needs every object of the control plane.
func Unmanaged(objects []shared.Managed) string {
	pools := inventory.UnmanagedPools(objects)
	if len(pools) == 0 {
		return ""
	}
	rows := [][]string{{"CLUSTER", "POOL", "MACHINE", "VERSION", "IMAGE"}}
	var projects []string
	for _, pool := range pools {
		projects = append(projects, "projects/"+pool.Name.Project)
		rows = append(rows, []string{placeOf(pool.Name.InCluster()), pool.Name.PoolID(), pool.MachineType, pool.Version, pool.ImageType})
	}
	command := "kubectl gke-pools import " + text.Line(strings.Join(slices.Compact(projects), " ")) + " --unmanaged"
	return "\nPools that no object manages:\n" + align("  ", rows) + "  To import them: " + command + "\n"
}
