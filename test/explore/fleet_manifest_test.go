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

// memberObject returns a member as the engine takes it.
func memberObject(m *judge.Member, wants judge.Values) managed.Object {
	o := managed.Object{Table: tableOf(m), UID: m.Name, ExternalName: m.Name, Policy: gate.Policy{Create: true, Update: true, Delete: true}}
	wanted := fields.Doc{"location": m.Ref.Location}
	for f, value := range wants {
		if value != "" {
			wanted.Set(m.Path(judge.Field(f)), jsonValue(value))
		}
	}
	if !m.IsCluster() {
		wanted["cluster"], o.Disruption.ReplacePolicy = m.Ref.Cluster, shared.ReplaceCreateBeforeDelete
	}
	o.Spec = manifest.NewSpec(o.Table, wanted, nil)
	return o
}

func jsonValue(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return float64(n)
	}
	return text
}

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
		s.Stages = append(s.Stages, v1alpha1.Stage{
			Name: fmt.Sprint("stage", i), Soak: r.Soak.String(), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"env": strconv.Itoa(i)}},
		})
	}
	if r.Always && r.Stages > 0 {
		s.Stages[r.Stages-1].Approval = "Always"
	}
	for _, a := range r.Approved {
		s.Approved = append(s.Approved, v1alpha1.Approval{Stage: s.Stages[a.Stage].Name, Change: manifest.ChangeID(a.Path, jsonValue(a.Value))})
	}
	return s
}
