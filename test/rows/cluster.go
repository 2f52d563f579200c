package rows

import (
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
)

// borrowedSamples returns the NodePool samples of the rows that a Cluster shares.
func borrowedSamples(t *testing.T) []Sample {
	t.Helper()
	const (
		containerd = "nodeConfig.containerdConfig"
		defaults   = "nodePoolDefaults.nodeConfigDefaults.containerdConfig"
	)
	var samples []Sample
	for _, s := range Samples(t, fields.NodePool()) {
		path, with := s.Row.Path, s.with
		if !Under(path, "nodeConfig") {
			continue
		}
		s.Row, s.with = fields.Cluster().Row(path), fields.Doc{}
		s.Also = slices.Concat(s.Also, []string{"nodePool"})
		Put(s.with, "nodeConfig", with["nodeConfig"])
		// A pool's sample may count on its cluster having Workload Identity.
		s.with.Set("workloadIdentityConfig.workloadPool", Project+".svc.id.goog")
		if path == "nodeConfig.flexStart" {
			// It needs autoscaling, which a Cluster cannot give its first pool.
			s.Call, s.First = Refused, true
		}
		samples = append(samples, s)

		if rest, found := strings.CutPrefix(path, containerd); found {
			s.Row, s.with, s.Also = fields.Cluster().Row(defaults+rest), fields.Doc{}, nil
			s.Call = "clusters.update update.desiredContainerdConfig"
			Put(s.with, defaults, with.Get(containerd))
			samples = append(samples, s)
		}
	}
	return samples
}
