package judge

import (
	"slices"
	"strconv"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// SlowestCall is the longest that a pass waits for one call to the API server.
const SlowestCall = 700 * time.Millisecond

// A Field is one that the fleet's scripts edit. A Cluster has only the version and the zones.
type Field int

// The fields.
const (
	MachineField Field = iota
	PodsField
	SizeField
	// ZonesField holds how many of FleetZones a Cluster has.
	ZonesField
	VersionField
)

// Values holds a text for each field.
type Values [VersionField + 1]string

var (
	// FleetVersions are in order. Control planes and the pools that follow them start on the second, and other pools on the first.
	FleetVersions = []string{"1.32.10-gke.50", gkesim.DefaultVersion, "1.33.9-gke.100", "1.34.3-gke.1300"}

	// FleetZones begin with the zone of every control plane.
	FleetZones = []string{"us-central1-a", "us-central1-b", "us-central1-c"}

	// Machines are the machine types that manifests ask for. A fleet's pools start on the first.
	Machines = []string{"e2-standard-2", "e2-standard-4", "n2-standard-4"}
)

// The paths of the two versions.
const (
	controlPlanePath = "minMasterVersion"
	poolVersionPath  = "version"
)

// A Member is what never changes of a NodePool or a Cluster in a fleet.
type Member struct {
	Name string
	Ref  gkesim.Ref
	// Env is 0 for a canary. A pool has its Cluster's, if the fleet has Clusters.
	Env int
	// Web is the label by which a policy may select its members.
	Web bool
	// Nodes is a pool's first size, in each zone.
	Nodes int
	// Outgrown is set for a pool that was created with one node, which is all that GKE's record of the pool shows.
	Outgrown bool
	// Follows is set for a pool that takes its version from its control plane.
	Follows bool
	// Emulates is set for a Cluster that makes minor upgrades in two steps.
	Emulates bool
	// HasAllZones is set for a Cluster that begins in all of FleetZones.
	HasAllZones bool
	// HaltsOnRegression and StartupGrace are from spec.disruption.workloads.
	HaltsOnRegression bool
	StartupGrace      time.Duration
}

// IsCluster reports whether the member is a Cluster.
func (m *Member) IsCluster() bool { return m.Ref.Pool == "" }

// First returns what the member asks for, and runs, at the start.
func (m *Member) First() Values {
	if m.HasAllZones {
		return Values{ZonesField: strconv.Itoa(len(FleetZones)), VersionField: FleetVersions[1]}
	}
	if m.IsCluster() {
		return Values{VersionField: FleetVersions[1]}
	}
	first := Values{MachineField: Machines[0], PodsField: "32", SizeField: strconv.Itoa(m.Nodes), VersionField: FleetVersions[0]}
	if m.Follows {
		first[VersionField] = FleetVersions[1]
	}
	return first
}

// Change returns the change that gives one of the member's fields a value.
func (m *Member) Change(f Field, value string) Change {
	if m.IsCluster() && f == VersionField {
		return Change{f, controlPlanePath, value}
	}
	return Change{f, Values{"nodeConfig.machineType", "maxPodsPerNode", "nodeCount", "nodeLocations", poolVersionPath}[f], value}
}

// A Change is a field, its path in forProvider, and a target value.
type Change struct {
	Field       Field
	Path, Value string
}

func (c Change) String() string { return c.Path + " " + c.Value }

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

// An Approval is consent to one change in one stage.
type Approval struct {
	Stage int
	Change
	// Skips is how many stages it skips, counted from the first.
	Skips int
}

// Governs reports whether the policy selects a member.
func (r *Policy) Governs(m *Member) bool { return m.Web || !r.OnlyWeb }

func (r *Policy) stageOf(m *Member) int { return max(min(m.Env, r.Stages-1), 0) }

// Approve adds an approval for a member's stage, which skips up to so many earlier stages. It reports whether that is new.
func (r *Policy) Approve(m *Member, c Change, skips int) bool {
	wanted := Approval{r.stageOf(m), c, min(skips, r.stageOf(m))}
	known, isApproved := r.approval(m, c)
	if r.Stages == 0 || (isApproved && known.Skips >= wanted.Skips) {
		return false
	}
	r.Approved = slices.DeleteFunc(slices.Clone(r.Approved), func(a Approval) bool { return a == known })
	r.Approved = append(r.Approved, wanted)
	return true
}

func (r *Policy) approval(m *Member, c Change) (Approval, bool) {
	for _, a := range r.Approved {
		if a.Stage == r.stageOf(m) && a.Change == c {
			return a, true
		}
	}
	return Approval{}, false
}

// needsConsent reports whether a member's stage has approval: Always.
func (r *Policy) needsConsent(m *Member) bool { return r.Always && r.stageOf(m) == r.Stages-1 }

// pauseHolds reports whether a policy has been paused for long enough. A write that has its slot
// is sent, however the policy has changed since.
func (r *Policy) pauseHolds() bool {
	return !r.PausedAt.IsZero() && time.Since(r.PausedAt) > 8*SlowestCall
}
