package explore

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	managed "github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/test/explore/judge"
)

func labelsOf(m *judge.Member) map[string]string {
	return map[string]string{"env": strconv.Itoa(m.Env), "web": strconv.FormatBool(m.Web)}
}

func tableOf(m *judge.Member) *fields.Table {
	if m.IsCluster() {
		return fields.Cluster()
	}
	return fields.NodePool()
}

// object returns a member as the engine takes it.
func (r *revision) object() managed.Object {
	o := managed.Object{
		Table: tableOf(r.Member), UID: r.Name, ExternalName: r.Name, Generation: r.generation, Annotations: r.annotations,
		Status: r.status.PoolStatus, ObservedID: r.status.AtProvider.Text("id"),
	}
	if !r.observes {
		o.Policy = gate.Policy{Create: true, Update: true, Delete: true}
	}
	wanted := fields.Doc{"location": r.Ref.Location}
	for f, value := range r.wants {
		if c := r.Change(judge.Field(f), value); value != "" {
			wanted.Set(c.Path, jsonValue(c))
		}
	}
	o.Disruption.Workloads = workloadsOf(r.HaltsOnRegression, r.StartupGrace)
	if r.triesForEver {
		o.Disruption.MaxRollAttempts = new(int64(0))
	}
	if r.Emulates {
		wanted.Set("rollbackSafeUpgrade.controlPlaneSoakDuration", "21600s")
	}
	if !r.IsCluster() {
		wanted["cluster"] = r.Ref.Cluster
		o.Disruption.ReplacePolicy, o.Disruption.FollowControlPlane = shared.ReplaceCreateBeforeDelete, r.Follows
	}
	o.Spec = manifest.NewSpec(o.Table, wanted, nil)
	return o
}

// firstManifest leaves out the version of a pool that follows its control plane.
func firstManifest(m *judge.Member) judge.Values {
	first := m.First()
	if m.Follows {
		first[judge.VersionField] = ""
	}
	return first
}

func jsonValue(c judge.Change) any {
	n, err := strconv.Atoi(c.Value)
	switch {
	case err != nil:
		return c.Value
	case c.Field == judge.ZonesField:
		// A Cluster's nodeLocations leave out the zone of its control plane.
		zones := []any{}
		for _, zone := range judge.FleetZones[1:n] {
			zones = append(zones, zone)
		}
		return zones
	}
	return float64(n)
}

func changeID(c judge.Change) string { return manifest.ChangeID(c.Path, jsonValue(c)) }

func stageName(stage int) string { return fmt.Sprint("stage", stage) }

func specOf(r *judge.Policy) v1alpha1.RolloutPolicySpec {
	s := v1alpha1.RolloutPolicySpec{Paused: !r.PausedAt.IsZero()}
	if r.OnlyWeb {
		s.Selector.MatchLabels = map[string]string{"web": "true"}
	}
	budget := func(count int, b v1alpha1.Budget) {
		if count > 0 {
			s.Budgets = append(s.Budgets, b)
		}
	}
	budget(r.Rolls, v1alpha1.Budget{Rolls: strconv.Itoa(r.Rolls)})
	budget(r.Percent, v1alpha1.Budget{Rolls: strconv.Itoa(r.Percent) + "%"})
	budget(r.PerCluster, v1alpha1.Budget{Rolls: strconv.Itoa(r.PerCluster), Per: "Cluster"})
	budget(r.Nodes, v1alpha1.Budget{Nodes: strconv.Itoa(r.Nodes)})
	for i := range r.Stages {
		stage := v1alpha1.Stage{Name: stageName(i), Soak: r.Soak.String(), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"env": strconv.Itoa(i)}}}
		if r.Always && i == r.Stages-1 {
			stage.Approval = v1alpha1.ApprovalAlways
		}
		s.Stages = append(s.Stages, stage)
	}
	for _, a := range r.Approved {
		approval := v1alpha1.Approval{Stage: stageName(a.Stage), Change: changeID(a.Change)}
		for skipped := range a.Skips {
			approval.Skip = append(approval.Skip, stageName(skipped))
		}
		s.Approved = append(s.Approved, approval)
	}
	return s
}
