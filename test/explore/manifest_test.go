package explore

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	managed "github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// objectOf returns a manifest as the engine takes it.
func objectOf(m judge.Manifest) managed.Object {
	o := managed.Object{
		Table: fields.NodePool(), ExternalName: m.ExternalName,
		Policy: gate.Policy{Create: m.Create, Update: m.Update, Delete: m.Delete},
	}
	wanted, initial := fields.Doc{"location": m.Location}, fields.Doc{}
	set := func(path string, value any, given bool) {
		if given {
			wanted.Set(path, value)
		}
	}
	set("nodeConfig.machineType", m.Machine, m.Machine != "")
	set("nodeLocations", m.NodeLocations(), m.Zones > 0)
	o.Disruption.MaxRollAttempts = new(m.Attempts)
	o.Disruption.Workloads = workloadsOf(m.HaltsOnRegression, m.StartupGrace)
	if m.Budget != "" {
		o.Disruption.Budgets = []shared.Budget{{Nodes: m.Budget}}
	}
	if m.Freezes {
		freeze := shared.Budget{Nodes: "0", Schedule: "0 0 * * *", Duration: judge.FreezeLength.String()}
		o.Disruption.Budgets = append(o.Disruption.Budgets, freeze)
	}
	if m.IsCluster {
		o.Table = fields.Cluster()
		set("minMasterVersion", m.Version, m.Version != "")
		set("resourceLabels.team", m.Label, m.Label != "")
		wanted["initialNodeCount"], wanted["deletionProtection"] = 1.0, m.Protected
		o.Spec = manifest.NewSpec(o.Table, wanted, nil)
		return o
	}
	wanted["cluster"] = judge.HostCluster.Cluster
	set("nodeConfig.labels.team", m.Label, m.Label != "")
	set("version", m.Version, m.Version != "")
	set("management.autoUpgrade", false, m.Version != "")
	set("upgradeSettings.strategy", "BLUE_GREEN", m.BlueGreen)
	set("maxPodsPerNode", float64(m.Pods), m.Pods > 0)
	set("nodeCount", float64(m.NodeCount), m.NodeCount > 0)
	set("autoscaling.maxNodeCount", float64(m.MaxNodes), m.WantsAutoscaler())
	if m.MaxNodes > 0 && m.SeedOnly {
		initial.Set("autoscaling.maxNodeCount", float64(m.MaxNodes))
	}
	o.Spec, o.ProtectsPool = manifest.NewSpec(o.Table, wanted, initial), m.Protected
	if m.Replace {
		o.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	}
	return o
}
