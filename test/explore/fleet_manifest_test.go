package explore

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	managed "github.com/providergke/provider-gke/internal/object"
)

// A field is one that the fleet's scripts edit. A Cluster has only the version.
type field int

const (
	machineField field = iota
	podsField
	sizeField
	versionField
)

// values holds a text for each field.
type values [versionField + 1]string

// versions are in order. Pools start on the first, and control planes on the second.
var versions = []string{"1.32.10-gke.50", gkesim.DefaultVersion, "1.34.3-gke.1300"}

// A member is what never changes of a NodePool or a Cluster.
type member struct {
	name string
	ref  gkesim.Ref
	// env is 0 for a canary. Only the second policy goes by web.
	env int
	web bool
	// nodes is a pool's first size.
	nodes int
}

func (m *member) isCluster() bool { return m.ref.Pool == "" }

func (m *member) first() values {
	if m.isCluster() {
		return values{versionField: versions[1]}
	}
	return values{machines[0], "32", strconv.Itoa(m.nodes), versions[0]}
}

func (m *member) path(f field) string {
	if m.isCluster() {
		return "minMasterVersion"
	}
	return values{"nodeConfig.machineType", "maxPodsPerNode", "nodeCount", "version"}[f]
}

func (m *member) labels() map[string]string {
	return map[string]string{"env": strconv.Itoa(m.env), "web": strconv.FormatBool(m.web)}
}

func (m *member) table() *fields.Table {
	if m.isCluster() {
		return fields.Cluster()
	}
	return fields.NodePool()
}

func (m *member) object(wants values) managed.Object {
	o := managed.Object{Table: m.table(), UID: m.name, ExternalName: m.name, Policy: gate.Policy{Create: true, Update: true, Delete: true}}
	wanted := fields.Doc{"location": m.ref.Location}
	for f, value := range wants {
		if value != "" {
			wanted.Set(m.path(field(f)), jsonValue(value))
		}
	}
	if !m.isCluster() {
		wanted["cluster"], o.Disruption.ReplacePolicy = m.ref.Cluster, shared.ReplaceCreateBeforeDelete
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

// A change is a path and its target.
type change struct{ path, value string }

// rules are a RolloutPolicy, in terms that the laws can read. A zero leaves a budget out.
type rules struct {
	name    string
	onlyWeb bool

	rolls, percent, perCluster, nodes int

	// stages counts them. A member's is its env, or the last.
	stages int
	soak   time.Duration
	// always makes the last stage need an approval.
	always   bool
	approved []approval
	// pausedAt is zero unless it is paused.
	pausedAt time.Time
}

type approval struct {
	stage int
	change
}

func (r *rules) governs(m *member) bool { return m.web || !r.onlyWeb }
func (r *rules) stageOf(m *member) int  { return max(min(m.env, r.stages-1), 0) }

func (r *rules) approve(m *member, c change) {
	if a := (approval{r.stageOf(m), c}); r.governs(m) && r.stages > 0 && !slices.Contains(r.approved, a) {
		r.approved = append(r.approved, a)
	}
}

func (r *rules) spec() v1alpha1.RolloutPolicySpec {
	s := v1alpha1.RolloutPolicySpec{Paused: !r.pausedAt.IsZero()}
	if r.onlyWeb {
		s.Selector.MatchLabels = map[string]string{"web": "true"}
	}
	budget := func(count int, b v1alpha1.Budget) {
		if count > 0 {
			s.Budgets = append(s.Budgets, b)
		}
	}
	budget(r.rolls, v1alpha1.Budget{Rolls: strconv.Itoa(r.rolls)})
	budget(r.percent, v1alpha1.Budget{Rolls: strconv.Itoa(r.percent) + "%"})
	budget(r.perCluster, v1alpha1.Budget{Rolls: strconv.Itoa(r.perCluster), Per: "Cluster"})
	budget(r.nodes, v1alpha1.Budget{Nodes: strconv.Itoa(r.nodes)})
	for i := range r.stages {
		s.Stages = append(s.Stages, v1alpha1.Stage{
			Name: fmt.Sprint("stage", i), Soak: r.soak.String(), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"env": strconv.Itoa(i)}},
		})
	}
	if r.always && r.stages > 0 {
		s.Stages[r.stages-1].Approval = "Always"
	}
	for _, a := range r.approved {
		s.Approved = append(s.Approved, v1alpha1.Approval{Stage: s.Stages[a.stage].Name, Change: manifest.ChangeID(a.path, jsonValue(a.value))})
	}
	return s
}
