package explore

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	managed "github.com/providergke/provider-gke/internal/object"
)

// A wish is a manifest, in terms that the laws can read without the planner.
// A zero leaves a field out.
type wish struct {
	cluster               bool
	externalName, account string
	location              string

	machine, label string
	pods, zones    int
	nodeCount      int
	// version pins a pool's nodes, or is a Cluster's minMasterVersion.
	version string
	// maxNodes turns autoscaling on, in initProvider if seedOnly.
	maxNodes int
	seedOnly bool

	replace, protected bool
	blueGreen          bool
	attempts           int64
	// budget is a number of nodes, or "".
	budget string
	// accept is the annotation that overrules holds.
	accept string

	create, update, delete, paused bool
}

// nodeLocations are zones of the manifest's own region.
func (w wish) nodeLocations() []any {
	return []any{w.location + "-a", w.location + "-b", w.location + "-c"}[:w.zones]
}

func (w wish) mayWrite() bool { return w.update || w.delete }

// mayInherit reports whether the object would keep a deleted one's resource from being deleted.
func (w wish) mayInherit() bool { return w.mayWrite() || w.create }

// wantsAutoscaler reports whether forProvider asks for one.
func (w wish) wantsAutoscaler() bool { return w.maxNodes > 0 && !w.seedOnly }

func (w wish) object() managed.Object {
	o := managed.Object{
		Table: fields.NodePool(), ExternalName: w.externalName,
		Policy: gate.Policy{Create: w.create, Update: w.update, Delete: w.delete},
	}
	wanted, initial := fields.Doc{"location": w.location}, fields.Doc{}
	set := func(path string, value any, given bool) {
		if given {
			wanted.Set(path, value)
		}
	}
	set("nodeConfig.machineType", w.machine, w.machine != "")
	set("nodeLocations", w.nodeLocations(), w.zones > 0)
	o.Disruption.MaxRollAttempts = new(w.attempts)
	if w.budget != "" {
		o.Disruption.Budgets = []shared.Budget{{Nodes: w.budget}}
	}
	if w.cluster {
		o.Table = fields.Cluster()
		set("minMasterVersion", w.version, w.version != "")
		set("resourceLabels.team", w.label, w.label != "")
		wanted["initialNodeCount"], wanted["deletionProtection"] = 1.0, w.protected
		o.Spec = manifest.NewSpec(o.Table, wanted, nil)
		return o
	}
	wanted["cluster"] = hostCluster.Cluster
	set("nodeConfig.labels.team", w.label, w.label != "")
	set("version", w.version, w.version != "")
	set("management.autoUpgrade", false, w.version != "")
	set("upgradeSettings.strategy", "BLUE_GREEN", w.blueGreen)
	set("maxPodsPerNode", float64(w.pods), w.pods > 0)
	set("nodeCount", float64(w.nodeCount), w.nodeCount > 0)
	set("autoscaling.maxNodeCount", float64(w.maxNodes), w.wantsAutoscaler())
	if w.maxNodes > 0 && w.seedOnly {
		initial.Set("autoscaling.maxNodeCount", float64(w.maxNodes))
	}
	o.Spec, o.ProtectsPool = manifest.NewSpec(o.Table, wanted, initial), w.protected
	if w.replace {
		o.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	}
	return o
}

func (w wish) String() string {
	o := w.object()
	return fmt.Sprintf("%s %q %v initProvider %v %+v %+v protected %v %s", o.Table.Kind, w.externalName, o.Spec.For, o.Spec.Init, o.Disruption, o.Policy, w.protected, w.accept)
}
