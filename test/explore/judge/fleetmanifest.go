package judge

import (
	"slices"
	"strconv"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// SlowestCall is the longest that a pass waits for one call to the API server.
const SlowestCall = 700 * time.Millisecond

// A Field is one that the fleet's scripts edit. A Cluster has only the version.
type Field int

// The fields.
const (
	MachineField Field = iota
	PodsField
	SizeField
	VersionField
)

// Values holds a text for each field.
type Values [VersionField + 1]string

// FleetVersions are in order. Pools start on the first, and control planes on the second.
var FleetVersions = []string{"1.32.10-gke.50", gkesim.DefaultVersion, "1.34.3-gke.1300"}

// Machines are the machine types that manifests ask for. A fleet's pools start on the first.
var Machines = []string{"e2-standard-2", "e2-standard-4", "n2-standard-4"}

// A Member is what never changes of a NodePool or a Cluster in a fleet.
type Member struct {
	Name string
	Ref  gkesim.Ref
	// Env is 0 for a canary. Only the second policy goes by Web.
	Env int
	Web bool
	// Nodes is a pool's first size.
	Nodes int
}

// IsCluster reports whether the member is a Cluster.
func (m *Member) IsCluster() bool { return m.Ref.Pool == "" }

// First returns what the member asks for, and runs, at the start.
func (m *Member) First() Values {
	if m.IsCluster() {
		return Values{VersionField: FleetVersions[1]}
	}
	return Values{Machines[0], "32", strconv.Itoa(m.Nodes), FleetVersions[0]}
}

// Path returns where a field is in the member's forProvider.
func (m *Member) Path(f Field) string {
	if m.IsCluster() {
		return "minMasterVersion"
	}
	return Values{"nodeConfig.machineType", "maxPodsPerNode", "nodeCount", "version"}[f]
}

// A Change is a path and its target value.
type Change struct{ Path, Value string }

// A Policy is what a person has written of a RolloutPolicy. A zero leaves a budget out.
type Policy struct {
	Name    string
	OnlyWeb bool

	Rolls, Percent, PerCluster, Nodes int

	// Stages counts the stages. A member's stage is its Env, or the last.
	Stages int
	Soak   time.Duration
	// Always makes the last stage need an approval.
	Always   bool
	Approved []Approval
	// PausedAt is zero unless the policy is paused.
	PausedAt time.Time
}

// An Approval lets one stage take one change.
type Approval struct {
	Stage int
	Change
}

// Governs reports whether the policy selects a member.
func (r *Policy) Governs(m *Member) bool { return m.Web || !r.OnlyWeb }

func (r *Policy) stageOf(m *Member) int { return max(min(m.Env, r.Stages-1), 0) }

// Approve adds an approval for a member's stage.
func (r *Policy) Approve(m *Member, c Change) {
	if a := (Approval{r.stageOf(m), c}); r.Governs(m) && r.Stages > 0 && !slices.Contains(r.Approved, a) {
		r.Approved = append(r.Approved, a)
	}
}
