package gkesim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Settings change how GKE behaves within a scope. The zero value is the best
// guess at real GKE; the switches select the other reading where no recording
// settles it. Each needs a probe in package conformance, or a reason there.
type Settings struct {
	// OperationDuration overrides the simulator's own. In JSON it is text, such as "2s".
	OperationDuration time.Duration `json:"-"`

	// StepDuration gives each RUNNING step of an operation this long, in place of a share of
	// OperationDuration. A roll of more nodes then takes longer. In JSON it is text too.
	StepDuration time.Duration `json:"-"`

	// MaxOperations is how many operations a cluster runs at once. The default is 100.
	MaxOperations int `json:"maxOperations,omitempty"`

	// IgnoreFields are update fields that are accepted and have no effect, such
	// as machineType, nodeCount, autoscaling or desiredAddonsConfig.
	IgnoreFields []string `json:"ignoreFields,omitempty"`

	// ChangeAtStart shows a pool's new settings as soon as its update runs, not
	// when it ends. They stay if it then fails.
	ChangeAtStart bool `json:"changeAtStart,omitempty"`

	// StatusTrails leaves a pool RUNNING while it is updated or deleted.
	StatusTrails bool `json:"statusTrails,omitempty"`

	// EmptyBlocks answers with empty objects for pool blocks that are not set.
	EmptyBlocks bool `json:"emptyBlocks,omitempty"`

	// ReorderLists answers with a pool's zones, scopes, tags and taints sorted.
	ReorderLists bool `json:"reorderLists,omitempty"`

	// MergeBlocks merges kubelet, Linux and containerd updates into the live
	// block, so that a field left out is kept.
	MergeBlocks bool `json:"mergeBlocks,omitempty"`

	// SpotTaint gives Spot pools a taint.
	SpotTaint bool `json:"spotTaint,omitempty"`

	// RequireOwnedLabels refuses a resource label update that drops GKE's keys.
	RequireOwnedLabels bool `json:"requireOwnedLabels,omitempty"`

	// RejectOwnedLabels refuses resource labels that include GKE's keys.
	RejectOwnedLabels bool `json:"rejectOwnedLabels,omitempty"`

	// ChannelNeedsManagement refuses to turn off auto-upgrade or auto-repair on
	// a release channel.
	ChannelNeedsManagement bool `json:"channelNeedsManagement,omitempty"`

	// AutoscalerRewritesCount makes the autoscaler move initialNodeCount.
	AutoscalerRewritesCount bool `json:"autoscalerRewritesCount,omitempty"`

	// SerialOperations lets a cluster run one operation at a time.
	SerialOperations bool `json:"serialOperations,omitempty"`

	// BareConflicts words a conflict the older way, with no machine-readable reason.
	BareConflicts bool `json:"bareConflicts,omitempty"`

	// FirstFieldOnly applies only the first field, by name, of a pool's update.
	FirstFieldOnly bool `json:"firstFieldOnly,omitempty"`

	// CancelWithoutCode ends a cancelled operation with a code that does not say so.
	CancelWithoutCode bool `json:"cancelWithoutCode,omitempty"`

	// UpdateInfoGoes drops a pool's blue-green state when its upgrade stops part-way.
	UpdateInfoGoes bool `json:"updateInfoGoes,omitempty"`

	// RefuseIdleRollback answers 400 where there is nothing to roll back.
	RefuseIdleRollback bool `json:"refuseIdleRollback,omitempty"`

	// RollbackKeepsSettings has a rollback put back only the version that a pool shows.
	RollbackKeepsSettings bool `json:"rollbackKeepsSettings,omitempty"`

	// RealSoak makes a blue-green soak last the pool's nodePoolSoakDuration.
	RealSoak bool `json:"realSoak,omitempty"`

	// CompleteEndsOperation ends a blue-green upgrade as soon as it is completed.
	CompleteEndsOperation bool `json:"completeEndsOperation,omitempty"`

	// PatchMayLead lets a pool run a newer patch than its control plane.
	PatchMayLead bool `json:"patchMayLead,omitempty"`

	// AliasLeads reads a pool's 1.33 as the newest such release, whatever its control plane runs.
	AliasLeads bool `json:"aliasLeads,omitempty"`

	// NoUpgradeInfo answers 404 to the calls for upgrade information.
	NoUpgradeInfo bool `json:"noUpgradeInfo,omitempty"`

	// EndOfSupport is when every version's standard support ends, as a date or in RFC 3339.
	EndOfSupport string `json:"endOfSupport,omitempty"`

	// OldestErrorFirst lists an instance group's errors in that order.
	OldestErrorFirst bool `json:"oldestErrorFirst,omitempty"`

	// NoCustomMachineTypes makes Compute answer 404 for custom machine types.
	NoCustomMachineTypes bool `json:"noCustomMachineTypes,omitempty"`
}

func (c Settings) ignores(field string) bool { return slices.Contains(c.IgnoreFields, field) }

type scoped[T any] struct {
	scope Ref
	value T
}

type shortage struct{ zone, status string }

// rules are the standing orders that drivers have given.
type rules struct {
	settings  []scoped[Settings]
	holds     []scoped[struct{}]
	failures  []scoped[string]
	shortages []scoped[shortage]
}

// dropWithin removes the rules that were given for a scope or any part of it.
func dropWithin[T any](list []scoped[T], scope Ref) []scoped[T] {
	return slices.DeleteFunc(list, func(r scoped[T]) bool { return scope.covers(r.scope) })
}

func indexCovering[T any](list []scoped[T], ref Ref) int {
	return slices.IndexFunc(list, func(r scoped[T]) bool { return r.scope.covers(ref) })
}

// Configure replaces the settings of exactly this scope. Where scopes overlap,
// the non-zero fields of the one configured last win.
func (s *Sim) Configure(scope Ref, c Settings) {
	defer s.lock()()
	c.IgnoreFields = slices.Clone(c.IgnoreFields)
	s.rules.settings = slices.DeleteFunc(s.rules.settings, func(r scoped[Settings]) bool { return r.scope == scope })
	s.rules.settings = append(s.rules.settings, scoped[Settings]{scope, c})
	for _, p := range s.poolsIn(scope) {
		s.publish(p)
	}
}

func (s *Sim) settings(ref Ref) Settings {
	c := Settings{OperationDuration: s.options.OperationDuration, MaxOperations: 100}
	for _, r := range s.rules.settings {
		if !r.scope.covers(ref) {
			continue
		}
		c.OperationDuration = cmp.Or(r.value.OperationDuration, c.OperationDuration)
		c.StepDuration = cmp.Or(r.value.StepDuration, c.StepDuration)
		_ = json.Unmarshal(encode(r.value), &c) // Overlays the fields that are set.
	}
	return c
}

// A textDuration is a duration that JSON spells as "1.5s".
type textDuration time.Duration

func (d *textDuration) UnmarshalText(raw []byte) error {
	parsed, err := time.ParseDuration(string(raw))
	if err != nil || parsed < 0 {
		return fmt.Errorf("cannot read duration %q: write it like 1.5s", raw)
	}
	*d = textDuration(parsed)
	return nil
}
