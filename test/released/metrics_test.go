package released

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const metricsFile = "metrics.txt"

// promisedMetric matches the families that the manual names.
var promisedMetric = regexp.MustCompile(`^(provider_gke|crossplane_managed_resource|controller_runtime)_`)

// raiseMetrics takes a pool through its life, as some metrics have no series until then.
func raiseMetrics(e *harness.Env) {
	e.ClusterName = "metrics"
	e.AddCluster(e.ClusterName, e.Location)
	e.Inject(gkesim.Fault{Match: gkesim.Match{Ref: e.ClusterRef(), Method: gkesim.PoolsCreate}, Status: 429, Count: 1})
	gone := e.NodePool("deleted", `{forProvider: {nodeCount: 1}}`)
	kept := e.NodePool("measured", `{forProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 3}}, disruption: {budgets: [{nodes: "1"}]}}`)
	gone.WaitSettled()
	gone.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	gone.WaitSettled()
	gone.DeleteAndWait()
	kept.WaitSettled()
	e.WaitMetric(1, "provider_gke_node_pool_allowed_disruptions", "object_name="+kept.Name)

	// Some series exist only while an operation runs.
	e.Sim.Hold(e.ClusterRef())
	kept.PatchSpec(rollEdit)
	waitFollowing(e, kept)
}

// servedMetrics returns a line for each metric with its type, and one for each of its labels.
func servedMetrics(e *harness.Env) []string {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(e.Metrics().Text))
	e.Must(err)
	var lines []string
	for name, family := range families {
		if !promisedMetric.MatchString(name) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s %s", name, family.GetType()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				lines = append(lines, fmt.Sprintf("%s{%s}", name, label.GetName()))
			}
		}
	}
	return lines
}
